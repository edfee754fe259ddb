"""A flow as a notebook, to explore again and crystallize anew."""

from __future__ import annotations

import ast
import re
from typing import Any

from ..errors import FlowError
from ..record.reference import Reference, join, map_text, scan
from . import yaml
from .model import Flow, Parameter, Step
from .parameters import converted


def cells(flow: Flow) -> list[tuple[str, str]]:
    """Each cell's kind (`markdown`, `code` or `parameters`) and text."""
    if flow.is_play or not flow.steps:
        raise FlowError(f"{flow.name} is not a Python flow with steps, so it has no notebook form.")
    body = ast.parse(flow.source).body
    code = _definitions(flow.source, body)
    found = [("markdown", f"# {flow.name}\n\n{flow.description}".strip()), ("code", "%load_ext rote_jupyter")]
    found += [("code", code)] if code else []
    if assignments := [_assignment(one, body) for one in flow.parameters]:
        found.append(("parameters", "\n".join(["%%rote params", *assignments])))
    order = [node.id for layer in flow.dag().layers() for node in layer]
    found += [("code", _cell(flow.steps[name], flow)) for name in order]
    return [*found, ("code", _variable(order[-1]))]


def _definitions(source: str, body: list[ast.stmt]) -> str:
    """All of the file but its frontmatter, its presentation and its last lines."""
    lines, code = source.split("\n"), ""
    for node in body[1:]:
        runs_it = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
        if not runs_it and getattr(node, "name", "") != "present":
            first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
            code += "\n" if isinstance(node, ast.Import | ast.ImportFrom) else "\n\n\n"
            code += "\n".join(lines[first - 1 : node.end_lineno])
    return code.strip()


def _variable(step: str) -> str:
    return re.sub(r"\W", "_", step)


def _assignment(parameter: Parameter, body: list[ast.stmt]) -> str:
    comment = f"  # {' '.join(parameter.description.split())}" if parameter.description else ""
    return f"{parameter.name} = {_default(parameter, body)}{comment}"


def _default(parameter: Parameter, body: list[ast.stmt]) -> str:
    if parameter.secret:
        return f"rote.secret({parameter.name.upper()!r})"
    for node in body:
        if isinstance(node, ast.FunctionDef) and node.name == parameter.default_function:
            match node.body:
                case [ast.Return(value=ast.expr() as value)]:
                    return ast.unparse(value)
            return f"{node.name}({', '.join(one.arg for one in node.args.args)})"
    literal = repr(converted(parameter, parameter.default))
    return literal.replace("datetime.", "__import__('datetime').", 1) if "date" in parameter.type else literal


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
        return f"{name} = {_function_call(step, fields, flow)}"
    options = f" --as {name}" + (f" --each {renamed(step.call.each)}" if step.call.each else "")
    if step.call.type == "adapter" and set(fields) <= {"endpoint", "method", "params", "pages"}:
        options += {"all": " --all-pages", "first": " --first-page"}.get(fields.get("pages"), "")
        tool = fields["method"] if " " not in fields["method"] else f"'{fields['method']}'"
        line = f"rote call {fields['endpoint'].removeprefix('adapter/')} {tool}{options}"
        return f"%%{line}\n{yaml.dump(fields['params']).rstrip()}" if fields.get("params") else f"%{line}"
    return f"%%rote step {step.call.type}{options}\n{yaml.dump(fields).rstrip()}"


def _function_call(step: Step, fields: dict[str, Any], flow: Flow) -> str:
    function, outputs = fields.get("function") or step.name, fields.get("outputs") or []
    inputs = ", ".join(f"{key}={_expression(value)}" for key, value in (fields.get("inputs") or {}).items())
    call = (
        f"await {function}({inputs})" if f"async def {function}(" in flow.source else f"{function}({inputs})"
    )
    if len(outputs) > 1:
        return f"dict(zip({outputs!r}, {call}))"
    return f"{{{outputs[0]!r}: {call}}}" if outputs else call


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
