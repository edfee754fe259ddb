"""Fewer, fuller steps. Nobody writes a function to return `2`, or the empty list that the next one fills."""

from __future__ import annotations

import ast

from ..cells.statement import Statement
from .draft import Draft, Group, homes_of
from .reify import NOT_LITERAL, literal_of

JOINED = 8
"""The most statements in a function that joins several cells."""

Users = dict[Statement, set[Statement | None]]
"""Who takes each statement's value. None is the flow's result."""


def run(draft: Draft) -> None:
    users: Users = {}
    for user, sources in [*draft.sources.items(), (None, draft.results)]:
        for source in sources.values():
            for writer in source.version.writers:
                users.setdefault(writer, set()).add(user)
    homes = homes_of(draft)
    tidy: list[Group] = []
    for group in draft.groups:
        if group.declarative:
            tidy.append(group)
        elif all(_is_given(one, users) for one in group.statements):
            continue
        elif later := _only_user(draft, group, users, homes):
            later.statements[:0] = group.statements
        elif tidy and _joins(draft, tidy[-1], group, users):
            tidy[-1].statements += group.statements
        else:
            tidy.append(group)
    draft.groups = tidy


def _is_given(statement: Statement, users: Users) -> bool:
    """A scalar is written into the inputs of the steps that take it."""
    return isinstance(literal_of(statement), str | int | float | None) and None not in users.get(
        statement, ()
    )


def _only_user(draft: Draft, group: Group, users: Users, homes: dict[Statement, Group]) -> Group | None:
    """For a group of nothing but literals: the one function that takes them, and so can begin with them."""
    if any(literal_of(one) is NOT_LITERAL for one in group.statements):
        return None
    takers = {
        homes.get(user) if user else None for one in group.statements for user in users.get(one, {None})
    }
    later = takers.pop() if len(takers) == 1 else None
    if later is None or later.declarative or later is group:
        return None
    names, own = (
        {name for one in group.statements for name in one.binds},
        {*group.statements, *later.statements},
    )
    sources = [source for one in later.statements for source in draft.sources[one].values()]
    clashes = any(source.name in names and source.version.provider not in own for source in sources)
    return None if clashes else later


def _joins(draft: Draft, before: Group, group: Group, users: Users) -> bool:
    both = {*before.statements, *group.statements}
    if before.declarative or len(both) > JOINED or group.statements[-1] in draft.for_effect:
        return False
    private = all(
        users.get(one, {None} if one.binds or one.changed else set()) <= both for one in before.statements
    )
    quiet = not any(draft.effects[one] or one.http or one.files for one in before.statements)
    renames = all(isinstance(getattr(one.node, "value", None), ast.Name) for one in group.statements)
    return private and (quiet or renames)
