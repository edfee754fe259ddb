"""Stage 3. Turn variables into references between steps, and keep in order what must stay in order."""

from __future__ import annotations

from typing import Any

import msgspec

from ..cells.lineage import joined
from ..cells.magics import variable_for
from ..cells.statement import Statement
from ..record.query import on_value, path_text
from ..record.reference import Reference, as_template, join, map_text, scan
from ..record.values import as_text
from . import ordering
from .draft import Draft, Group, Source, homes_of
from .refusals import from_nowhere
from .reify import is_inline, literal_of

__all__ = ["homes_of", "reference_to", "run"]


def run(draft: Draft) -> None:
    homes = homes_of(draft)
    order, unstorable = ordering.order(draft), ordering.unstorable(draft)
    place = {group: index for index, group in enumerate(draft.groups)}
    draft.steps = {}
    for group in draft.groups:
        after = (order[group] | {homes[one] for one in _needs(draft, group) if one in homes}) - {group}
        step = _call(draft, group, homes, after) if group.declarative else _function(draft, group, homes)
        if group in unstorable:
            step["checkpoint"] = False
        if after:
            step["depends_on"] = [one.name for one in sorted(after, key=place.__getitem__)]
        draft.steps[group.name] = step


def _needs(draft: Draft, group: Group) -> list[Statement]:
    versions = [source.version for one in group.statements for source in draft.sources[one].values()]
    writers = [writer for version in versions for writer in (version.provider, *version.changers)]
    return writers + [earlier for one in group.statements for earlier in one.after]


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
    assert statement.call
    call, sources = statement.call, draft.sources[statement]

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
            elif is_inline(source) and not _has_a_home(draft, source, homes):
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
    results = on_value(reference.path, value) if reference.path else [value]
    return results[0] if len(results) == 1 else results


def _for_each(each: Any, after: set[str]) -> dict[str, Any]:
    if isinstance(each, str) and each.lstrip().startswith("["):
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
    if _has_a_home(draft, source, homes):
        return str(reference_to(draft, source, homes))
    return as_template(literal_of(source.version.provider))


def _has_a_home(draft: Draft, source: Source, homes: dict[Statement, Group]) -> bool:
    """A step or a parameter gives it; what has neither is a literal."""
    return source.version.provider in homes or source.version.provider in draft.parameters
