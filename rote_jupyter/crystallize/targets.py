"""What a flow returns: the targets that the user named, or else every current result."""

from __future__ import annotations

import ast

from ..cells.heap import NOTHING, of_kind
from ..cells.lineage import field_access, joined
from ..cells.magics import variable_for
from ..cells.statement import Statement, Version
from ..errors import CrystallizeError, suggest
from .draft import Draft, Source
from .naming import name_for, unique


def named(draft: Draft, word: str) -> tuple[str, Source]:
    """The result's name and source, for a unit, a tag or a variable."""
    name = word.lstrip("@$")
    variable = variable_for(name)
    if version := draft.versions.get(variable):
        return min(version.provider.binds, default=name) if name.isdecimal() else name, Source(
            variable, version
        )
    workspace = draft.exploration.workspace
    kept = workspace.binding(name) if workspace is not None else None
    if kept and (unit := f"unit_{kept.unit}") in draft.versions:
        return name, Source(unit, draft.versions[unit], kept.path)
    if number := int(name) if name.isdecimal() else kept and kept.unit:
        if holder := _variable_holding(draft, number, word):
            return named(draft, holder)
        if workspace is not None and not workspace[number].ok:
            raise CrystallizeError(f"{word} failed, so it cannot be a target.")
    names = [one for one in draft.versions if not one.startswith("unit_")]
    raise CrystallizeError(
        f"{word} is no unit, tag or variable of {draft.exploration.title}.{suggest(name, names)}",
        code="unknown_target",
    )


def _variable_holding(draft: Draft, unit: int, word: str) -> str | None:
    for statement in reversed(draft.statements):
        if statement.binds and any(one.unit == unit and one.ok for one in statement.made):
            name, *others = statement.binds
            if not others and name in draft.versions and draft.versions[name].provider is statement:
                return name
            raise CrystallizeError(
                f"{word} was made by Python, at {statement.where}. Target the variable you want."
            )
    return None


def origin(draft: Draft, source: Source) -> Source:
    """`source` seen through plain field accesses, if they lead back to a call or a parameter."""
    found = source
    while not (found.version.changers or found.version.before):
        provider = found.version.provider
        if draft.is_declarative(provider) or provider.parameter:
            return found if provider.magic or found.path is None else source
        access = field_access(provider)
        if access is None or access[0] not in provider.reads or provider.problem or provider.entry:
            break
        name, path = access
        found = Source(name, provider.reads[name], joined(path, found.path))
    return source


def every_result(draft: Draft, current: list[Statement]) -> list[tuple[str, Source]]:
    """Each current call, and each variable computed from calls that nothing else goes on to use."""
    results = _calls(draft, current)
    return list((results | {n: s for n, s in _leaves(draft, current).items() if n not in results}).items())


def _calls(draft: Draft, current: list[Statement]) -> dict[str, Source]:
    workspace = draft.exploration.workspace
    names = workspace.names() if workspace is not None else {}
    tags = {one.unit: name for name, one in names.items() if one.kind == "tag"}
    results: dict[str, Source] = {}
    for statement in current:
        if statement.magic or statement.entry:
            variable, numbered = min(statement.binds, default=None), f"unit_{statement.unit}"
            name = variable or tags.get(statement.unit) or name_for(draft, statement)
            version = draft.versions.get(numbered) or Version(NOTHING, statement)
            results[unique(name, results)] = Source(variable or numbered, version)
    return results


def _leaves(draft: Draft, current: list[Statement]) -> dict[str, Source]:
    fed = _fed_by_calls(draft).intersection(current)
    assigned = {name for one in current for name in _assigned_names(one.node)}
    used = {
        version
        for one in current
        if one.binds or one.changed or one.magic or one.sink
        for version in one.reads.values()
    }
    return {
        name: Source(name, version)
        for name, version in draft.versions.items()
        if name in assigned and name[0] != "_" and version not in used
        if (provider := version.provider) in fed
        and not (provider.magic or provider.plots or provider.problem)
        if not of_kind(version.value, "module", "code", "client", "file", "iterator")
    }


def _fed_by_calls(draft: Draft) -> set[Statement]:
    fed: set[Statement] = set()
    for statement in draft.statements:
        if draft.effects[statement] or statement.http or not fed.isdisjoint(statement.needs):
            fed.add(statement)
    return fed


def _assigned_names(node: ast.stmt) -> list[str]:
    targets = [node.target] if isinstance(node, ast.AnnAssign) else getattr(node, "targets", [])
    parts = (part for target in targets for part in getattr(target, "elts", [target]))
    return [part.id for part in parts if isinstance(part, ast.Name)]
