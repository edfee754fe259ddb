"""A flow as a notebook, to explore again and crystallize anew."""

from __future__ import annotations

import ast
import re
from typing import Any

from ..errors import FlowError
from ..record.reference import Reference, join, map_text, scan
from . import yaml
from .model import Flow, Parameter, Step


def cells(flow: Flow) -> list[tuple[str, str]]:
    """Each cell's kind (`markdown`, `code` or `parameters`) and text."""
    if flow.is_play or not flow.steps:
        raise FlowError(f"{flow.name} is not a Python flow with steps, so it has no notebook form.")
    body = ast.parse(flow.source).body
    lines = flow.source.split("\n")
    kept = [
        n for n in body[1:] if getattr(n, "name", "") != "present" and "__main__" not in ast.unparse(n)[:30]
    ]
    first = [min([n.lineno, *(d.lineno for d in getattr(n, "decorator_list", ()))]) for n in kept]
    pieces = ["\n".join(lines[start - 1 : node.end_lineno]) for start, node in zip(first, kept, strict=True)]
    code = "".join(
        ("\n" if piece.startswith(("import ", "from ")) else "\n\n\n") + piece for piece in pieces
    ).strip()
    found = [("markdown", f"# {flow.name}\n\n{flow.description}".strip()), ("code", "%load_ext rote_jupyter")]
    found += [("code", code)] if code else []
    if flow.parameters:
        found.append(
            ("parameters", "\n".join(["%%rote params", *(_assignment(one, body) for one in flow.parameters)]))
        )
    order = [node.id for layer in flow.dag().layers() for node in layer]
    found += [("code", _cell(flow.steps[name], flow)) for name in order]
    return [*found, ("code", _variable(order[-1]))]


def _variable(step: str) -> str:
    return re.sub(r"\W", "_", step)


def _assignment(parameter: Parameter, body: list[ast.stmt]) -> str:
    from .parameters import converted

    if parameter.secret:
        value = f"rote.secret({parameter.name.upper()!r})"
    elif parameter.default_function:
        function = next(
            n for n in body if isinstance(n, ast.FunctionDef) and n.name == parameter.default_function
        )
        only = function.body[0] if len(function.body) == 1 else None
        call = f"{function.name}({', '.join(one.arg for one in function.args.args)})"
        value = ast.unparse(only.value) if isinstance(only, ast.Return) and only.value else call
    else:
        value = repr(converted(parameter, parameter.default)).replace(
            "datetime.", "__import__('datetime').", "date" in parameter.type
        )
    return f"{parameter.name} = {value}" + (
        f"  # {' '.join(parameter.description.split())}" if parameter.description else ""
    )


def _cell(step: Step, flow: Flow) -> str:
    if step.condition is not None or (step.call.type == "python" and step.call.each):
        raise FlowError(
            f"Step {step.name} has a condition, or fans out over Python, and so has no notebook form."
        )

    def renamed(text: str) -> str:
        return join(
            [p._replace(name=_variable(p.name)) if isinstance(p, Reference) else p for p in scan(text)]
        )

    name, fields = _variable(step.name), map_text(step.call.fields, renamed)
    if step.call.type == "python":
        inputs = ", ".join(
            f"{key}={_expression(value)}" for key, value in (fields.get("inputs") or {}).items()
        )
        call = f"{fields.get('function') or step.name}({inputs})"
        call = f"await {call}" if f"async def {call.partition('(')[0]}(" in flow.source else call
        outputs = fields.get("outputs") or []
        return f"{name} = " + (
            f"dict(zip({outputs!r}, {call}))"
            if len(outputs) > 1
            else f"{{{outputs[0]!r}: {call}}}"
            if outputs
            else call
        )
    options = f" --as {name}" + (f" --each {renamed(step.call.each)}" if step.call.each else "")
    if step.call.type == "adapter" and set(fields) <= {"endpoint", "method", "params", "pages"}:
        options += {"all": " --all-pages", "first": " --first-page"}.get(fields.get("pages"), "")
        tool = fields["method"] if " " not in fields["method"] else f"'{fields['method']}'"
        line = f"rote call {fields['endpoint'].removeprefix('adapter/')} {tool}{options}"
        return f"%%{line}\n{yaml.dump(fields['params']).rstrip()}" if fields.get("params") else f"%{line}"
    return f"%%rote step {step.call.type}{options}\n{yaml.dump(fields).rstrip()}"


def _expression(value: Any) -> str:
    pieces = scan(value) if isinstance(value, str) else []
    if not any(isinstance(piece, Reference) for piece in pieces):
        return repr(map_text(value, lambda text: "".join(map(str, scan(text)))))
    if len(pieces) > 1:
        return " + ".join(repr(p) if isinstance(p, str) else f"str({_expression(str(p))})" for p in pieces)
    assert isinstance(pieces[0], Reference)
    name, path = pieces[0]
    if path is None:
        return name
    return f"{name}[{path[1:]!r}]" if re.fullmatch(r"\.\w+", path) else f"rote.query({name}, {path!r})"
