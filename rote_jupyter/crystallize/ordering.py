"""What must stay in order though no value passes between the steps, and what a checkpoint cannot hold."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from ..cells.heap import Thing, reach
from ..cells.statement import Statement, Version
from .draft import Draft, Group
from .effects import UNKNOWN


def order(draft: Draft) -> dict[Group, set[Group]]:
    """Whoever alters a thing comes after all who touched it before, and before all who touch it later."""
    made = [made for one in draft.kept for made in draft.effects[one]]
    servers = {UNKNOWN, *(one.target for one in made), *(one.host for one in made)} - {""}
    altered_by: dict[Hashable, Group] = {}
    touched_by: dict[Hashable, set[Group]] = {}
    after: dict[Group, set[Group]] = {}
    for group in draft.groups:
        access = _Access(draft, group, servers)
        after[group] = {altered_by[key] for key in access.touches | access.alters if key in altered_by}
        for key in access.alters:
            after[group] |= touched_by.pop(key, set())
            altered_by[key] = group
        for key in access.touches - access.alters:
            touched_by.setdefault(key, set()).add(group)
    return after


class _Access:
    """The objects, servers and other shared things that one step uses."""

    def __init__(self, draft: Draft, group: Group, servers: set[str]) -> None:
        self.touches: set[Hashable] = set()
        self.alters: set[Hashable] = set()
        for statement in group.statements:
            self._local(statement)
            self._remote(draft, statement, servers)

    def _note(self, keys: Iterable[Hashable], *, altering: bool) -> None:
        (self.alters if altering else self.touches).update(keys)

    def _local(self, statement: Statement) -> None:
        kind = statement.call.type if statement.call else ""
        self.touches |= statement.seen
        self.alters |= statement.changed
        if statement.files or kind.startswith("process"):
            self._note(["files"], altering=statement.sink)
        if statement.reads_environment or statement.sets_environment or kind:
            self._note(["environment"], altering=statement.sets_environment)
        if statement.plots:
            self.alters.add("plot")
        if kind.startswith("browser") or (statement.entry and statement.entry.extra.get("serial")):
            self.alters.add("browser")

    def _remote(self, draft: Draft, statement: Statement, servers: set[str]) -> None:
        for made in draft.effects[statement]:
            anywhere = made.target == UNKNOWN or _runs_a_flow(statement)
            self._note(servers if anywhere else {made.target, made.host} - {""}, altering=made.writes)
        if statement.http and not statement.made:
            self._note(servers, altering=statement.http == "write")


def _runs_a_flow(statement: Statement) -> bool:
    recorded = statement.entry is not None and statement.entry.origin == "flow"
    return recorded or any(call.type == "flow" for call in statement.calls)


def unstorable(draft: Draft) -> set[Group]:
    """A checkpoint is a copy, so it cannot stand for an object that one step makes and another changes."""
    given: set[Thing] = set()
    shared: set[Thing] = set()
    for group in draft.groups:
        given |= _held(group.inputs)
        shared |= {one for one in _changed(group) if one in given or one.kind in ("module", "code")}
    functions = (group for group in draft.groups if not group.declarative)
    return {group for group in functions if not shared.isdisjoint(_held(group.outputs) | _changed(group))}


def _held(variables: dict[str, Version]) -> set[Thing]:
    return reach(thing for version in variables.values() for thing in version.value)


def _changed(group: Group) -> set[Thing]:
    return {thing for one in group.statements for thing in one.changed}
