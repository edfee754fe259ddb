"""Stage 5, for Python: the files of the flow's folder."""

from __future__ import annotations

import ast
import re

from ..cells import text
from ..cells.frames import free_names
from ..cells.statement import Statement
from ..flow import frontmatter
from . import formatting, packages
from .draft import Draft, Group, Source, homes_of
from .refusals import star_import
from .reify import assigned_value
from .resolve import reference_to

MAIN = "main.py"
_ENDING = 'if __name__ == "__main__":\n    rote.main(__file__)\n'
_IMPLIED = {"partial": "functools", "display": "IPython.display"}


def files(draft: Draft) -> dict[str, bytes]:
    first = [
        one for one in draft.hoisted if isinstance(one.node, ast.Import | ast.ImportFrom) and not one.after
    ]
    definitions = dict.fromkeys(draft.code[one] for one in draft.hoisted if one not in first)
    functions = [_function(draft, group) for group in draft.groups if not group.declarative]
    body = "\n\n".join([*definitions, *_defaults(draft), *functions, _presentation(draft)])
    imports = [ast.unparse(one.node) for one in first]
    imports += [*_implied_imports(draft, body), "import rote_jupyter as rote"]
    imports.sort(key=lambda line: "__future__" not in line)
    code = formatting.tidied("\n".join(dict.fromkeys(imports)) + f"\n\n{body}\n\n{_ENDING}", draft)
    needed = packages.needed_by(code, draft)
    source = f"{needed.header}{frontmatter.block(draft.frontmatter, play=False)}\n{code}"
    return {MAIN: source.encode(), **needed.local_files}


def _function(draft: Draft, group: Group) -> str:
    body = _body(draft, group)
    tree = ast.parse(body)
    if any(one.plots for one in group.statements) and "plt" in free_names(tree) and "plt.close(" not in body:
        body += '\nplt.close("all")'
    if group.outputs:
        body = _returning(body, list(group.outputs))
    keyword = "async def" if any(map(_waits, _own(tree))) else "def"
    return f"{keyword} {group.function}({', '.join(group.inputs)}):\n{text.indented(body)}"


def _body(draft: Draft, group: Group) -> str:
    wanted = {name for one in group.statements for name in draft.sources[one]} | set(group.outputs)
    lines, previous = _declarations(group), group.statements[0]
    for statement in group.statements:
        if previous.run is not statement.run:
            lines.append("")
        code = _with_comment_above(draft.code[statement], statement)
        lines.append(_inside_a_function(code, statement, f"unit_{statement.unit}" in wanted))
        previous = statement
    return "\n".join(lines)


def _with_comment_above(code: str, statement: Statement) -> str:
    """The formatter would break a line in brackets to make room for the comment beside it."""
    above, newline, last = code.rpartition("\n")
    node = statement.node
    if code != statement.text or node.lineno != node.end_lineno or len(last) + 4 <= formatting.LINE_LENGTH:
        return code
    own, comment = last.encode()[: node.end_col_offset], last.encode()[node.end_col_offset :].strip()
    return f"{above}{newline}{comment.decode()}\n{own.decode()}" if comment.startswith(b"#") else code


def _declarations(group: Group) -> list[str]:
    """In a function a name is local from the first line on, which in a notebook it is not."""
    statements = group.statements
    local = {name for one in statements for name in one.binds}
    shadowed = {name for one in statements for name in one.builtins} & local
    assigned = {
        name for one in statements if not one.seen or hasattr(one.node, "targets") for name in one.binds
    }
    unassigned = _nonlocals(group) - assigned - set(group.inputs)
    return [
        *(f"from builtins import {name}" for name in sorted(shadowed - set(group.inputs))),
        *(f"{name} = None" for name in sorted(unassigned)),
    ]


def _nonlocals(group: Group) -> set[str]:
    """The names that the group's own functions declare `global`."""
    found = set()
    for statement in group.statements:
        if "global" in statement.text:
            inner = set(ast.walk(statement.node)) - set(_own(statement.node))
            found |= {name for node in inner if isinstance(node, ast.Global) for name in node.names}
    return found


def _waits(node: ast.AST) -> bool:
    return isinstance(node, ast.Await | ast.AsyncFor | ast.AsyncWith) or bool(getattr(node, "is_async", 0))


def _own(tree: ast.AST) -> list[ast.AST]:
    """Its nodes, but for those inside a `def`."""
    nodes = [tree]
    for node in nodes:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes += ast.iter_child_nodes(node)
    return nodes


def _inside_a_function(code: str, statement: Statement, name_the_unit: bool) -> str:
    if not name_the_unit and "global" not in code:
        return code
    node = ast.parse(code).body[0]
    top = set(_own(node))
    edits = [
        text.replacing(one, "pass" if one in top else f"nonlocal {', '.join(one.names)}")
        for one in ast.walk(node)
        if isinstance(one, ast.Global)
    ]
    if name_the_unit:
        edits.append(text.inserting(node, f"unit_{statement.unit} = "))
    return text.edited(code, edits)


def _returning(body: str, outputs: list[str]) -> str:
    last = ast.parse(body).body[-1]
    if isinstance(last, ast.Assign) and [ast.unparse(target) for target in last.targets] == outputs:
        target = last.targets[0]
        assignment = re.match(r"\w+\s*=\s*", body.split("\n")[target.lineno - 1])
        deferred = (node for node in ast.walk(last) if isinstance(node, ast.Lambda | ast.GeneratorExp))
        if assignment and not any(outputs[0] in free_names(node) for node in deferred):
            end = (target.lineno, len(assignment[0].encode()))
            return text.edited(body, [(text.start(target), end, "return ")])
    return f"{body}\nreturn {', '.join(outputs)}"


def _defaults(draft: Draft) -> list[str]:
    functions = {}
    for statement, parameter in draft.parameters.items():
        if function := parameter.default_function:
            sources = draft.sources[statement]
            names = [name for name in sources if sources[name].version.provider in draft.parameters]
            value = ast.unparse(assigned_value(statement))
            functions[function] = f"def {function}({', '.join(names)}):\n    return {value}"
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
    """For the names that the notebook had without importing them."""
    bound = {name for one in draft.hoisted for name in one.binds}
    modules = {name: module for name, module in _IMPLIED.items() if f"{name}(" in body and name not in bound}
    for statement in draft.kept:
        if (
            statement.missing
            and not draft.is_declarative(statement)
            and (module := star_import(draft, statement))
        ):
            modules |= dict.fromkeys(statement.missing, module)
    return [f"from {module} import {name}" for name, module in modules.items()]
