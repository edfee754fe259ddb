"""Stage 3. Turn variables into references between steps, and keep in order what must stay in order."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from ..cells.heap import Thing, reach
from ..cells.lineage import joined
from ..cells.magics import variable_for
from ..cells.statement import Statement
from ..record.query import path_text
from ..record.reference import Reference, as_template, join, map_text, scan
from ..record.values import as_text
from .draft import Draft, Group, Source
from .effects import UNKNOWN
from .filter import from_nowhere
from .grouping import is_inline
from .reify import literal_of


def run(draft: Draft) -> None:
    homes = homes_of(draft)
    order, unstorable = _order(draft, homes), _sharing_changes(draft)
    place = {group: index for index, group in enumerate(draft.groups)}
    draft.steps = {}
    for group in draft.groups:
        after = order[group]
        for statement in group.statements:
            needs = [
                one
                for s in draft.sources[statement].values()
                for one in (s.version.provider, *s.version.changers)
            ]
            after |= {homes[one] for one in [*needs, *statement.after] if one in homes}
        after.discard(group)
        step = _call(draft, group, homes, after) if group.declarative else _function(draft, group, homes)
        if group in unstorable:
            step["checkpoint"] = False
        if after:
            step["depends_on"] = [one.name for one in sorted(after, key=place.__getitem__)]
        draft.steps[group.name] = step


def homes_of(draft: Draft) -> dict[Statement, Group]:
    return {statement: group for group in draft.groups for statement in group.statements}


def reference_to(
    draft: Draft, source: Source, homes: dict[Statement, Group], path: str | None = None
) -> Reference:
    provider, path = source.version.provider, joined(source.path, path)
    if provider in draft.parameters:
        return Reference(draft.parameters[provider].name, path)
    group = homes[provider]
    if len(group.outputs) > 1:
        return Reference(
            group.name, path_text([source.name]) + (f" | {path}" if path not in (None, ".") else "")
        )
    return Reference(group.name, path)


def _call(draft: Draft, group: Group, homes: dict[Statement, Group], after: set[Group]) -> dict[str, Any]:
    statement = group.statements[0]
    assert statement.magic and statement.magic.call
    call, sources = statement.magic.call, draft.sources[statement]

    def renamed(text: str) -> Any:
        pieces: list[str | Reference] = []
        found = scan(text)
        for piece in found:
            if isinstance(piece, str) or (call.each and piece.name in ("item", "item_index")):
                pieces.append(piece)
            elif (source := sources.get(variable_for(piece.name))) is None:
                is_field = call.each and text is not call.each and not piece.name.isdecimal()
                if not is_field and (piece.path is not None or len(found) == 1):
                    raise from_nowhere(variable_for(piece.name), statement)
                pieces.append(piece if is_field else str(piece))
            elif is_inline(source) and source.version.provider not in {*draft.parameters, *homes}:
                value = _inline(literal_of(source.version.provider), piece)
                if len(found) == 1:
                    return as_template(value)
                pieces.append(as_text(value))
            else:
                pieces.append(reference_to(draft, source, homes, piece.path))
        return join(pieces)

    step: dict[str, Any] = ({} if call.type == "adapter" else {"type": call.type}) | map_text(
        call.fields, renamed
    )
    if step.get("params") == {}:
        del step["params"]
    if call.each:
        step |= _for_each(renamed(call.each), {one.name for one in after})
    return step


def _inline(value: Any, reference: Reference) -> Any:
    from ..record.query import on_value

    results = on_value(reference.path, value) if reference.path else [value]
    return results[0] if len(results) == 1 else results


def _for_each(each: Any, after: set[str]) -> dict[str, Any]:
    if isinstance(each, str) and each.lstrip().startswith("["):
        import msgspec

        return {"for_each": msgspec.json.decode(each)}
    reference = scan(each)[0] if isinstance(each, str) else None
    if not isinstance(reference, Reference) or reference.name not in after:
        return {"for_each": each}
    return {"for_each": reference.path or "."} | (
        {"for_each_source": reference.name} if len(after) > 1 else {}
    )


def _function(draft: Draft, group: Group, homes: dict[Statement, Group]) -> dict[str, Any]:
    step: dict[str, Any] = {"type": "python", "function": group.function}
    if group.inputs:
        step["inputs"] = {name: _input(draft, Source(name, v), homes) for name, v in group.inputs.items()}
    if len(group.outputs) > 1:
        step["outputs"] = list(group.outputs)
    sends = any(draft.effects[one] or one.http for one in group.statements)
    if not group.outputs and not sends and any(one.sink for one in group.statements):
        step["sink"] = True
    return step


def _input(draft: Draft, source: Source, homes: dict[Statement, Group]) -> Any:
    provider = source.version.provider
    if provider in homes or provider in draft.parameters:
        return str(reference_to(draft, source, homes))
    return as_template(literal_of(provider))


def _order(draft: Draft, homes: dict[Statement, Group]) -> dict[Group, set[Group]]:
    """Whoever alters a thing comes after all who touched it before, and before all who touch it later."""
    places = {
        key for one in draft.kept for made in draft.effects[one] for key in (made.target, made.host) if key
    }
    places.add(UNKNOWN)
    altered_by: dict[Hashable, Group] = {}
    touched_by: dict[Hashable, set[Group]] = {}
    order: dict[Group, set[Group]] = {}
    for group in draft.groups:
        touches: set[Hashable] = set()
        alters: set[Hashable] = set()
        for statement in group.statements:
            touches |= statement.seen
            alters |= statement.changed
            if statement.files or (
                statement.magic and statement.magic.call and statement.magic.call.type.startswith("process")
            ):
                (alters if statement.sink else touches).add("files")
            if statement.plots:
                alters.add("plot")
            for made in draft.effects[statement]:
                keys = (
                    places
                    if made.target == UNKNOWN or _runs_a_flow(statement)
                    else {made.target, made.host} - {""}
                )
                serial = statement.entry is not None and statement.entry.extra.get("serial")
                browsing = (
                    statement.magic
                    and statement.magic.call
                    and statement.magic.call.type.startswith("browser")
                )
                (alters if made.writes else touches).update(keys)
                alters.update(["browser"] * bool(serial or browsing))
            if statement.http and not statement.made:
                (alters if statement.http == "write" else touches).update(places)
        order[group] = {altered_by[key] for key in touches | alters if key in altered_by}
        for key in alters:
            if readers := touched_by.pop(key, None):
                order[group] |= readers
            altered_by[key] = group
        for key in touches - alters:
            touched_by.setdefault(key, set()).add(group)
    return order


def _runs_a_flow(statement: Statement) -> bool:
    return any(call.type == "flow" for call in statement.calls) or bool(
        statement.entry and statement.entry.origin == "flow"
    )


def _sharing_changes(draft: Draft) -> set[Group]:
    """A checkpoint is a copy, so it cannot stand for an object that one step makes and another changes."""
    existing: set[Thing] = set()
    shared: set[Thing] = set()
    for group in draft.groups:
        existing |= reach(thing for version in group.inputs.values() for thing in version.value)
        changed = {thing for one in group.statements for thing in one.changed}
        shared |= {thing for thing in changed if thing in existing or thing.kind in ("module", "code")}
    return {
        group
        for group in draft.groups
        if not group.declarative
        and not shared.isdisjoint(
            reach(thing for version in group.outputs.values() for thing in version.value).union(
                *(one.changed for one in group.statements)
            )
        )
    }
