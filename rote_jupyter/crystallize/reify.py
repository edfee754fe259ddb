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
from .draft import Draft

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
        if repr(literal_of(statement)) != repr(literal_of(newest[name])) or (
            statement is not newest[name] and literal_of(statement) is NOT_LITERAL
        ):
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


def assigned_name(statement: Statement) -> str | None:
    match statement.node:
        case (
            ast.Assign(targets=[ast.Name(id=name)])
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr())
        ):
            return name
    return None


def literal_of(statement: Statement) -> Any:
    """The value that `name = …` assigns, if it is a literal that JSON holds exactly."""
    if assigned_name(statement) is None or statement.magic:
        return NOT_LITERAL
    try:
        value = ast.literal_eval(getattr(statement.node, "value"))  # noqa: B009
        return (
            value
            if repr(msgspec.json.decode(msgspec.json.encode(plain(value)))) == repr(value)
            else NOT_LITERAL
        )
    except (ValueError, TypeError, RoteError):
        return NOT_LITERAL


def _implied(draft: Draft) -> list[Statement]:
    """With no parameters cell in sight (nbclient sends no tags): plain values that calls use as `$name`, and
    those of a cell that holds nothing else."""
    binders = Counter(name for one in draft.kept for name in one.binds)
    changed = {thing for one in draft.kept for thing in one.changed}
    passed = {
        source.version.provider
        for one in draft.kept
        if one.magic or one.calls
        for source in draft.sources[one].values()
    }
    mixed = {
        one.run.id
        for one in draft.statements
        if one.run and literal_of(one) is NOT_LITERAL and not _is_quiet(one)
    }
    found = []
    for one in draft.kept:
        name, value = assigned_name(one), literal_of(one)
        if (
            name
            and one.run
            and value is not NOT_LITERAL
            and value not in (None, [], {})
            and binders[name] == 1
        ):
            versions = (
                [
                    s.version
                    for user in draft.kept
                    for s in draft.sources[user].values()
                    if s.version.provider is one
                ]
                if isinstance(value, list | dict)
                else []
            )
            untouched = not any(changed & reach(version.value) for version in versions)
            if untouched and (one in passed or (one.run.id not in mixed and not name.isupper())):
                found.append(one)
    return found


def _is_quiet(statement: Statement) -> bool:
    return isinstance(statement.node, ast.Import | ast.ImportFrom | ast.Pass)


def _parameter(draft: Draft, statement: Statement, name: str) -> Parameter | None:
    value = literal_of(statement)
    comment = (
        statement.text.rpartition("\n")[2].encode()[statement.node.end_col_offset :].decode().strip(" #")
    )
    parameter = Parameter(name=name, description=comment or None)
    if isinstance(value, str) and HANDLE.fullmatch(value):
        parameter.secret = parameter.required = True
    elif value is not NOT_LITERAL and not HANDLE.search(repr(value)):
        parameter.type, parameter.default = type_of(value), value
    else:
        inputs = [source.version.provider for source in draft.sources[statement].values()]
        if (
            draft.effects[statement]
            or statement.http
            or not all(one in draft.parameters or _is_quiet(one) for one in inputs)
        ):
            return None
        recorded = statement.run.values.get(name) if statement.run else None
        parameter.type, parameter.default_function = (
            recorded[0] if recorded else "any",
            f"default_{name.lower()}",
        )
    return parameter
