"""Names for steps and functions, taken from the notebook's own words."""

from __future__ import annotations

import ast
import builtins
import keyword
import re
from collections.abc import Container

from ..cells.statement import Statement
from ..record.reference import references
from .draft import Draft, Group

RESERVED = ("present", "rote")
"""The flow's file defines these itself."""


def name_groups(draft: Draft) -> None:
    steps = {"item", "item_index", "resource", *(one.name for one in draft.parameters.values())}
    steps |= _item_fields(draft)
    functions = {*RESERVED, *dir(builtins), *keyword.kwlist, *(n for one in draft.kept for n in one.binds)}
    given = _names_given(draft)
    for group in draft.groups:
        last = group.statements[-1]
        if group.declarative:
            name = min(last.binds, default=None) or given.get(last, "")
            group.name = unique(name if name[:1].isalpha() else name_for(draft, last), steps)
        else:
            noun = _noun(draft, group)
            group.function = unique(f"{_verb(draft, group, noun)}_{noun}", functions)
            functions.add(group.function)
            group.name = unique(noun if group.outputs else group.function, steps)
        steps.add(group.name)


def name_for(draft: Draft, statement: Statement) -> str:
    """A name for a call that the user left unnamed."""
    effects = draft.effects[statement]
    without_ids = re.sub(r"/[^/]*\d[^/]*", "", effects[0].tool if effects else "")
    return "_".join([word for word in _words(without_ids) if word != "api"][:5]) or "step"


def unique(name: str, taken: Container[str]) -> str:
    found, number = name, 1
    while found in taken:
        number += 1
        found = f"{name}_{number}"
    return found


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z][a-z0-9]*", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _item_fields(draft: Draft) -> set[str]:
    """In a batch, `$field` is a field of the item, and must not read as a step."""
    return {
        reference.name
        for one in draft.kept
        if draft.is_declarative(one) and one.call and one.call.each
        for reference in references(one.call.fields)
        if reference.name not in draft.sources[one]
    }


def _names_given(draft: Draft) -> dict[Statement, str]:
    """What results, and failing that other statements, call each statement's whole value."""
    taken = [item for sources in draft.sources.values() for item in sources.items()]
    named = [item for item in taken if not item[0].startswith("unit_")] + [*reversed(draft.results.items())]
    return {source.version.provider: name for name, source in named if source.path is None}


def _noun(draft: Draft, group: Group) -> str:
    if group.outputs:
        return "_and_".join(list(group.outputs)[-2:]).lower().strip("_") or "value"
    if called := next((one for one in reversed(group.statements) if draft.effects[one]), None):
        return name_for(draft, called)
    if any(one.plots for one in group.statements):
        return "plot"
    data = [name for name, version in group.inputs.items() if version.provider not in draft.parameters]
    if data:
        return data[-1].lower().strip("_") or "value"
    if any(one.sink for one in group.statements):
        return "files"
    return "environment" if any(one.sets_environment for one in group.statements) else "state"


def _verb(draft: Draft, group: Group, noun: str) -> str:
    statements = group.statements
    if any(one.http == "write" or any(made.writes for made in draft.effects[one]) for one in statements):
        return "send"
    if any(one.http or (draft.effects[one] and not one.entry) for one in statements):
        return "fetch"
    if group.outputs:
        return "update" if noun in group.inputs else "compute"
    if any(one.sink for one in statements):
        return "save"
    return "check" if isinstance(statements[-1].node, ast.Assert | ast.If) else "update"
