"""Which statements go to the top of the file: imports, constants, and the notebook's own functions.

A function that reads notebook variables goes there too if it can take them as keywords instead.
"""

from __future__ import annotations

import ast
from collections import defaultdict

from ..cells import text
from ..cells.frames import bound_by, free_names, local_names
from ..cells.heap import reach
from ..cells.statement import Statement
from .draft import Draft
from .reify import assigned_name

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


def run(draft: Draft) -> None:
    python = [one for one in draft.kept if not draft.is_declarative(one) and one not in draft.parameters]
    draft.code = {one: one.text for one in draft.kept}
    binders: dict[str, list[Statement]] = defaultdict(list)
    for statement in draft.kept:
        for name in statement.binds:
            binders[name].append(statement)
    definitions = [one for one in python if isinstance(one.node, (*_FUNCTIONS, ast.ClassDef))]
    in_bodies = {name for one in definitions for name in free_names(one.node)}
    shared = _changed_values(draft)
    top = {
        one
        for one in python
        if all(_means_the_same(one, other, name) for name in one.binds for other in binders[name])
        and (
            isinstance(one.node, _IMPORTS)
            or one in definitions
            or (one not in shared and _is_constant(one, in_bodies))
        )
    }
    free = {
        one: (free_names(one.node) - one.binds) & set(binders)
        for one in top
        if not isinstance(one.node, _IMPORTS)
    }
    while True:
        extra = _keywords(free, top, binders)
        stuck = {one for one, names in extra.items() if names and not _can_take(one, names, python, binders)}
        if not stuck:
            break
        top -= stuck
    draft.hoisted = [one for one in python if one in top]
    lifted = {
        one.node.name: sorted(names)
        for one, names in extra.items()
        if names and isinstance(one.node, _FUNCTIONS)
    }
    for statement in python if lifted else ():
        draft.code[statement] = _with_keywords(statement, lifted)


def _changed_values(draft: Draft) -> set[Statement]:
    changed = {thing for one in draft.kept for thing in one.changed}
    versions = {source.version for sources in draft.sources.values() for source in sources.values()}
    return {version.provider for version in versions if changed & reach(version.value)}


def _means_the_same(one: Statement, other: Statement, name: str) -> bool:
    if isinstance(one.node, _IMPORTS) and isinstance(other.node, _IMPORTS):
        return _imported(one.node, name) == _imported(other.node, name)
    return one is other or ast.dump(one.node) == ast.dump(other.node)


def _imported(node: ast.Import | ast.ImportFrom, name: str) -> tuple[str | None, str]:
    alias = next(alias for alias in node.names if name in bound_by(alias))
    return getattr(node, "module", None), alias.name if alias.asname else name


def _is_constant(statement: Statement, in_bodies: set[str]) -> bool:
    name = assigned_name(statement)
    if name is None or statement.entry or not (name.isupper() or name in in_bodies):
        return False
    calls = [ast.unparse(node.func) for node in ast.walk(statement.node) if isinstance(node, ast.Call)]
    return set(calls) <= {"re.compile", "frozenset", "Path", "timedelta", "namedtuple", "rote.secret"}


def _keywords(
    free: dict[Statement, set[str]], top: set[Statement], binders: dict[str, list[Statement]]
) -> dict[Statement, set[str]]:
    """For each candidate, the variables that it reads, itself or through others, and that are not at the top."""
    extra = {
        one: {name for name in names if binders[name][0] not in top}
        for one, names in free.items()
        if one in top
    }
    growing = True
    while growing:
        growing = False
        for one, names in extra.items():
            through = {more for name in free[one] for more in extra.get(binders[name][0], ())}
            growing |= not through <= names
            names |= through
    return extra


def _can_take(
    function: Statement, names: set[str], python: list[Statement], binders: dict[str, list[Statement]]
) -> bool:
    node = function.node
    if not isinstance(node, _FUNCTIONS) or node.decorator_list or node.body[0].lineno == node.lineno:
        return False
    if names & (set(function.reads) | local_names(node)) or any(
        isinstance(n, ast.Global) for n in ast.walk(node)
    ):
        return False
    rebound = any(len(binders[name]) > 1 for name in names)
    for user in python:
        if node.name in free_names(user.node):
            inner = [
                n
                for n in ast.walk(user.node)
                if isinstance(n, (*_FUNCTIONS, ast.Lambda, ast.ClassDef, ast.comprehension))
            ]
            shadowed = {
                name
                for scope in inner
                for n in ast.walk(getattr(scope, "target", scope))
                for name in bound_by(n)
            }
            called = {id(n.func) for n in ast.walk(user.node) if isinstance(n, ast.Call)}
            mentions = [n for n in ast.walk(user.node) if isinstance(n, ast.Name) and n.id == node.name]
            formatted = any(
                n in mentions
                for f in ast.walk(user.node)
                if isinstance(f, ast.JoinedStr)
                for n in ast.walk(f)
            )
            passed_on = any(id(mention) not in called for mention in mentions)
            if shadowed & names or formatted or (passed_on and rebound):  # `partial` would fix today's value
                return False
    return True


def _with_keywords(statement: Statement, lifted: dict[str, list[str]]) -> str:
    node, edits = statement.node, []
    visible = free_names(node)
    calls = {id(one.func): one for one in ast.walk(node) if isinstance(one, ast.Call)}
    for mention in ast.walk(node):
        if isinstance(mention, ast.Name) and mention.id in lifted and mention.id in visible:
            keywords = ", ".join(f"{name}={name}" for name in lifted[mention.id])
            call = calls.get(id(mention))
            edits += (
                _adding(call, keywords, statement.text)
                if call
                else [text.replacing(mention, f"partial({mention.id}, {keywords})")]
            )
    code = text.edited(statement.text, edits)
    return (
        _with_header(code, lifted[node.name])
        if isinstance(node, _FUNCTIONS) and node.name in lifted
        else code
    )


def _adding(call: ast.Call, keywords: str, source: str) -> list[text.Edit]:
    given = sorted([*call.args, *(one.value for one in call.keywords)], key=text.end)
    line, column = text.end(call)
    if given and text.end(given[-1]) == (line, column):  # f(x for x in xs)
        return [
            (text.start(given[0]), text.start(given[0]), "("),
            ((line, column), (line, column), f", {keywords})"),
        ]
    between = source.encode().split(b"\n")[text.end(given[-1])[0] - 1 : line] if given else [b","]
    between[-1] = between[-1][: column - 1]
    between[0] = between[0][text.end(given[-1])[1] :] if given else b","
    comma = "" if any(b"," in part.partition(b"#")[0] for part in between) else ", "
    return [((line, column - 1), (line, column - 1), comma + keywords)]


def _with_header(code: str, names: list[str]) -> str:
    node = ast.parse(code).body[0]
    assert isinstance(node, _FUNCTIONS)
    first = min([node.body[0].lineno, *(one.lineno for one in getattr(node.body[0], "decorator_list", ()))])
    node.args.kwonlyargs += map(ast.arg, names)
    node.args.kw_defaults += [None] * len(names)
    lines, node.body = code.split("\n"), [ast.Pass()]
    comments = [line for line in lines[node.lineno : first - 1] if line.lstrip().startswith("#")]
    return "\n".join(
        [*lines[: node.lineno - 1], ast.unparse(node).rpartition("\n")[0], *comments, *lines[first - 1 :]]
    )
