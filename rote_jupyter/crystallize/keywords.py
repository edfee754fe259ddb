"""Rewriting a function that reads notebook variables, and its callers, so that it takes them as keywords."""

from __future__ import annotations

import ast

from ..cells import text
from ..cells.frames import FUNCTIONS, bound_by, free_names, local_names
from ..cells.statement import Statement

_NAMED_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def can_take(function: Statement, names: set[str], users: list[Statement], *, rebound: bool) -> bool:
    """`rebound` says that one of `names` is assigned more than once."""
    node = function.node
    if not isinstance(node, _NAMED_FUNCTIONS) or node.decorator_list or node.body[0].lineno == node.lineno:
        return False
    assigns_globals = any(isinstance(inner, ast.Global) for inner in ast.walk(node))
    if assigns_globals or names & (set(function.reads) | local_names(node)):
        return False
    callers = (user.node for user in users if node.name in user.text and node.name in free_names(user.node))
    return all(_can_give(caller, node.name, names, rebound) for caller in callers)


def _can_give(caller: ast.stmt, function: str, names: set[str], rebound: bool) -> bool:
    nodes = list(ast.walk(caller))
    mentions = {node for node in nodes if isinstance(node, ast.Name) and node.id == function}
    formatted = {inner for node in nodes if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
    passed_on = mentions - {node.func for node in nodes if isinstance(node, ast.Call)}
    scopes = [node for node in nodes if isinstance(node, (*FUNCTIONS, ast.ClassDef))]
    loops = [node.target for node in nodes if isinstance(node, ast.comprehension)]
    shadowed = {name for scope in (*scopes, *loops) for node in ast.walk(scope) for name in bound_by(node)}
    fixes_a_value = bool(passed_on) and rebound  # as `partial` would
    owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    return not (shadowed & names or mentions & (formatted | owners) or fixes_a_value)


def rewritten(statement: Statement, lifted: dict[str, list[str]]) -> str:
    """`lifted` holds, for each function that takes keywords, their names."""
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
        if isinstance(node, _NAMED_FUNCTIONS) and node.name in lifted
        else code
    )


def _adding(call: ast.Call, keywords: str, source: str) -> list[text.Edit]:
    given = sorted([*call.args, *(one.value for one in call.keywords)], key=text.end)
    line, column = end = text.end(call)
    bracket = (line, column - 1)
    if not given:
        return [(bracket, bracket, keywords)]
    if text.end(given[-1]) == end:  # f(x for x in xs)
        return [text.inserting(given[0], "("), (end, end, f", {keywords})")]
    trailing = text.between(source, text.end(given[-1]), bracket)
    has_comma = any("," in part.partition("#")[0] for part in trailing.split("\n"))
    return [(bracket, bracket, keywords if has_comma else f", {keywords}")]


def _with_header(code: str, names: list[str]) -> str:
    node = ast.parse(code).body[0]
    assert isinstance(node, _NAMED_FUNCTIONS)
    first = text.first_line(node.body[0])
    node.args.kwonlyargs += map(ast.arg, names)
    node.args.kw_defaults += [None] * len(names)
    lines, node.body = code.split("\n"), [ast.Pass()]
    comments = [line for line in lines[node.lineno : first - 1] if line.lstrip().startswith("#")]
    return "\n".join(
        [*lines[: node.lineno - 1], ast.unparse(node).rpartition("\n")[0], *comments, *lines[first - 1 :]]
    )
