"""Stage 5, for Python: the files of the flow's folder."""

from __future__ import annotations

import ast
import re
import subprocess
import sys

import msgspec

from ..cells import text
from ..cells.frames import free_names
from ..cells.statement import Statement
from ..errors import CrystallizeError
from ..flow import frontmatter
from . import packages
from .draft import Draft, Group, Source
from .filter import from_nowhere, star_imports
from .resolve import homes_of, reference_to

MAIN = "main.py"


def files(draft: Draft) -> dict[str, bytes]:
    functions = [_function(draft, group) for group in draft.groups if not group.declarative]
    hoisted = list(dict.fromkeys(draft.hoisted))
    imports = [ast.unparse(one.node) for one in hoisted if isinstance(one.node, ast.Import | ast.ImportFrom)]
    definitions = dict.fromkeys(
        draft.code[one] for one in hoisted if not isinstance(one.node, ast.Import | ast.ImportFrom)
    )
    body = "\n\n".join([*definitions, *_defaults(draft), *functions, _presentation(draft)])
    imports += [*_implied_imports(draft, body), "import rote_jupyter as rote"]
    imports.sort(key=lambda line: "__future__" not in line)
    ending = 'if __name__ == "__main__":\n    rote.main(__file__)\n'
    code = _tidied("\n".join(dict.fromkeys(imports)) + f"\n\n{body}\n\n{ending}", draft)
    needed = packages.needed_by(code, draft)
    source = f"{needed.header}{frontmatter.block(draft.frontmatter, play=False)}\n{code}"
    return {MAIN: source.encode(), **needed.local_files}


def _function(draft: Draft, group: Group) -> str:
    wanted = {name for one in group.statements for name in draft.sources[one]} | set(group.outputs)
    lines, previous = [], None
    for statement in group.statements:
        lines += [""] * (previous is not None and previous.run is not statement.run)
        lines.append(_inside_a_function(draft.code[statement], statement, f"unit_{statement.unit}" in wanted))
        previous = statement
    body = "\n".join(lines)
    tree = ast.parse(body)
    outer = {name for node in ast.walk(tree) if isinstance(node, ast.Nonlocal) for name in node.names}
    assigned = {
        name for one in group.statements if not one.seen or hasattr(one.node, "targets") for name in one.binds
    }
    body = (
        "".join(
            f"{name} = None\n" for name in sorted((outer & _globals(group)) - assigned - set(group.inputs))
        )
        + body
    )
    if any(one.plots for one in group.statements) and "plt" in free_names(tree) and "plt.close(" not in body:
        body += '\nplt.close("all")'
    if group.outputs:
        body = _returning(body, list(group.outputs))
    waits = any(
        isinstance(node, ast.Await | ast.AsyncFor | ast.AsyncWith) or getattr(node, "is_async", 0)
        for node in _own(tree)
    )
    return f"{'async ' * waits}def {group.function}({', '.join(group.inputs)}):\n{text.indented(body)}"


def _globals(group: Group) -> set[str]:
    return {
        name
        for one in group.statements
        for node in ast.walk(one.node)
        if isinstance(node, ast.Global)
        for name in node.names
    }


def _own(tree: ast.AST) -> list[ast.AST]:
    nodes = [tree]
    for node in nodes:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes += ast.iter_child_nodes(node)
    return nodes


def _inside_a_function(code: str, statement: Statement, name_the_unit: bool) -> str:
    node = ast.parse(code).body[0]
    top = set(map(id, _own(node)))
    edits = [
        text.replacing(one, "pass" if id(one) in top else f"nonlocal {', '.join(one.names)}")
        for one in ast.walk(node)
        if isinstance(one, ast.Global)
    ]
    if name_the_unit:
        edits.append((text.start(node), text.start(node), f"unit_{statement.unit} = "))
    return text.edited(code, edits)


def _returning(body: str, outputs: list[str]) -> str:
    last = ast.parse(body).body[-1]
    if isinstance(last, ast.Assign) and [ast.unparse(target) for target in last.targets] == outputs:
        target = last.targets[0]
        line = body.split("\n")[target.lineno - 1]
        if (match := re.match(r"\w+\s*=\s*", line)) and not any(
            isinstance(n, ast.Lambda | ast.GeneratorExp) for n in ast.walk(last)
        ):
            return text.edited(
                body, [(text.start(target), (target.lineno, len(match[0].encode())), "return ")]
            )
    return f"{body}\nreturn {', '.join(outputs)}"


def _defaults(draft: Draft) -> list[str]:
    functions = {}
    for statement, parameter in draft.parameters.items():
        if parameter.default_function:
            names = [
                name
                for name, source in draft.sources[statement].items()
                if source.version.provider in draft.parameters
            ]
            value = ast.unparse(getattr(statement.node, "value"))  # noqa: B009
            functions[parameter.name] = (
                f"def {parameter.default_function}({', '.join(names)}):\n    return {value}"
            )
    return list(functions.values())


def _presentation(draft: Draft) -> str:
    homes = homes_of(draft)

    def value(source: Source) -> str:
        provider = source.version.provider
        if provider in draft.hoisted:
            return source.name
        name = reference_to(draft, source, homes).name
        if provider in draft.parameters:
            code = f"run.params[{name!r}]"
        else:
            code = f"run[{name!r}]" + (f"[{source.name!r}]" if len(homes[provider].outputs) > 1 else "")
        return f"rote.query({code}, {source.path!r})" if source.path else code

    values = {name: value(source) for name, source in draft.results.items()}
    fields = ", ".join(f"{name!r}: {code}" for name, code in values.items())
    result = next(iter(values.values())) if len(draft.wishes.targets) == 1 else f"{{{fields}}}"
    return f"def present(run: rote.Run, out: rote.FlowOutput) -> None:\n    out.result({result})"


def _implied_imports(draft: Draft, body: str) -> list[str]:
    imports = ["from functools import partial"] * ("partial(" in body) + [
        "from IPython.display import display"
    ] * ("display(" in body)
    taken = {name for one in draft.hoisted for name in one.binds}
    imports = [line for line in imports if line.rpartition(" ")[2] not in taken]
    for statement in draft.kept:
        if statement.missing and not draft.is_declarative(statement):
            imports += [
                f"from {module} import {name}"
                for module in star_imports(draft, statement)
                for name in statement.missing
            ]
    return imports


def _tidied(code: str, draft: Draft) -> str:
    """Formatted, with its imports sorted and pruned. What the user's own code trips over is marked, not changed."""
    by_name = re.search(
        r"\.(query|eval|sql|execute)\(", code
    )  # pandas and DuckDB find variables in their text
    rules = "I,F401,F541,E401,E703,E731" + ("" if by_name else ",F841")
    fixed = _ruff(code, "check", f"--select={rules}", "--fix-only", "--unsafe-fixes")
    code = _ruff(fixed, "format", "--line-length=88")
    lines = code.split("\n")
    marks: dict[int, list[str]] = {}
    for finding in msgspec.json.decode(
        _ruff(code, "check", "--extend-select=F821", "--ignore=I,INP", "--output-format=json", "--exit-zero")
    ):
        if finding["code"] == "F821":
            name = finding["message"].split("`")[1]
            raise from_nowhere(
                name, next((one for one in draft.kept if name in free_names(one.node)), draft.kept[-1])
            )
        marks.setdefault(finding["noqa_row"], []).append(finding["code"])
    for row, codes in marks.items():
        lines[row - 1] += f"  # noqa: {', '.join(dict.fromkeys(codes))}"
    return "\n".join(lines)


def _ruff(code: str, *arguments: str) -> str:
    from ruff import find_ruff_bin

    command = [
        find_ruff_bin(),
        *arguments,
        "--isolated",
        "--no-cache",
        "--quiet",
        f"--target-version=py3{min(sys.version_info.minor, 14)}",
        "-",
    ]
    done = subprocess.run(command, input=code, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise CrystallizeError(
            f"The notebook's Python does not fit inside functions: {done.stderr.strip()[:300]}"
        )
    return done.stdout
