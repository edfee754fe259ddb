"""Stage 2. Turn the values that the user happened to use into typed parameters."""

from __future__ import annotations

import ast
from collections import Counter
from typing import Any

import msgspec

from ..cells.heap import reach
from ..cells.statement import Statement
from ..errors import CrystallizeError, RoteError
from ..flow.model import Parameter
from ..flow.parameters import type_of
from ..govern.redaction import HANDLE
from ..record.values import plain
from .draft import Draft, Source

NOT_LITERAL = object()


def run(draft: Draft) -> None:
    draft.parameters = {}
    marked = [one for one in draft.kept if one.parameter and assigned_name(one)]
    if not any(one.parameter and one.run for one in draft.statements):
        marked = sorted({*marked, *_implied(draft)}, key=lambda one: one.index)
    newest = {assigned_name(one): one for one in marked}
    for statement in marked:
        name = assigned_name(statement)
        assert name is not None
        if not _same_value(statement, newest[name]):
            draft.notes.append(
                f"Some steps ran with an earlier {name} ({statement.where}), which stays fixed in the flow. "
                "For them to follow the parameter, run their cells again and crystallize anew."
            )
        elif parameter := _parameter(draft, statement, name):
            draft.parameters[statement] = parameter
    names = {parameter.name for parameter in draft.parameters.values()}
    for name, value in draft.wishes.lifted.items():
        if name not in names:
            what = f"uses the value {value!r}" if value else f"has a variable {name} set to a plain value"
            raise CrystallizeError(f"--param {name}: no step of the flow {what}.")


def _same_value(one: Statement, other: Statement) -> bool:
    value = literal_of(one)
    return one is other or (value is not NOT_LITERAL and repr(value) == repr(literal_of(other)))


def assigned_name(statement: Statement) -> str | None:
    match statement.node:
        case (
            ast.Assign(targets=[ast.Name(id=name)])
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr())
        ):
            return name
    return None


def assigned_value(statement: Statement) -> ast.expr:
    """What an assignment assigns, or a lone expression itself."""
    node = statement.node
    assert isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr) and node.value
    return node.value


def literal_of(statement: Statement) -> Any:
    """The value that `name = …` assigns, if it is a literal that JSON holds exactly."""
    if assigned_name(statement) is None or statement.magic:
        return NOT_LITERAL
    node = assigned_value(statement)
    if not isinstance(node, ast.Constant | ast.List | ast.Dict | ast.UnaryOp):
        return NOT_LITERAL
    try:
        value = ast.literal_eval(node)
        survives = repr(msgspec.json.decode(msgspec.json.encode(plain(value)))) == repr(value)
        return value if survives else NOT_LITERAL
    except (ValueError, TypeError, RoteError):
        return NOT_LITERAL


def is_inline(source: Source) -> bool:
    """A call takes a plain literal as it is, with no step to make it."""
    version = source.version
    whole = not (version.changers or version.before or source.path)
    return whole and literal_of(version.provider) is not NOT_LITERAL


def _implied(draft: Draft) -> list[Statement]:
    """With no parameters cell in sight (nbclient sends no tags): plain values that calls use as `$name`, and
    those of a cell that holds nothing else."""
    binders = Counter(name for one in draft.kept for name in one.binds)
    changed = {thing for one in draft.kept for thing in one.changed}
    taken = [(user, source.version) for user in draft.kept for source in draft.sources[user].values()]
    passed = {version.provider for user, version in taken if user.magic or user.calls}
    altered = {version.provider for _, version in taken if not changed.isdisjoint(reach(version.value))}
    mixed = {one.run.id for one in draft.statements if one.run and not _is_plain(one)}

    def is_implied(one: Statement) -> bool:
        name = assigned_name(one)
        if not (name and one.run) or binders[name] > 1 or one in altered:
            return False
        stands_out = one in passed or (one.run.id not in mixed and not name.isupper())
        return stands_out and literal_of(one) not in (NOT_LITERAL, None, [], {})

    return list(filter(is_implied, draft.kept))


def _is_plain(statement: Statement) -> bool:
    return _is_quiet(statement) or literal_of(statement) is not NOT_LITERAL


def _is_quiet(statement: Statement) -> bool:
    return statement.is_import or isinstance(statement.node, ast.Pass)


def _parameter(draft: Draft, statement: Statement, name: str) -> Parameter | None:
    value = literal_of(statement)
    last_line = statement.text.rpartition("\n")[2].encode()
    comment = last_line[statement.node.end_col_offset :].decode().strip(" #")
    parameter = Parameter(name=name, description=comment or None)
    if isinstance(value, str) and HANDLE.fullmatch(value):
        parameter.secret = parameter.required = True
    elif value is not NOT_LITERAL and not HANDLE.search(repr(value)):
        parameter.type, parameter.default = type_of(value), value
    elif _is_computed_from_parameters(draft, statement):
        recorded = statement.run.values.get(name) if statement.run else None
        parameter.type = recorded[0] if recorded else "any"
        parameter.default_function = f"default_{name.lower()}"
    else:
        return None
    return parameter


def _is_computed_from_parameters(draft: Draft, statement: Statement) -> bool:
    if draft.effects[statement] or statement.http:
        return False
    return all(one in draft.parameters or _is_quiet(one) for one in statement.needs)
