"""Cutting the kept statements into steps: one for each call, and one for each cell's stretch of Python."""

from __future__ import annotations

import ast
import builtins
import keyword
import re

from ..cells.frames import free_names
from ..cells.heap import Thing
from ..cells.statement import Statement
from ..errors import CrystallizeError
from ..record.reference import references
from .draft import Draft, Group, Source
from .filter import name_for, unique
from .reify import NOT_LITERAL, literal_of

JOINED = 8
"""The most statements in a function that joins several cells."""


def run(draft: Draft) -> bool:
    """False if some calls turned out to belong inside a function, so that the stages must start over."""
    top = {*draft.hoisted, *draft.parameters}
    wanted = {
        s.version.provider
        for one in draft.kept
        if not draft.is_declarative(one)
        for s in draft.sources[one].values()
    }
    wanted |= {source.version.provider for source in draft.results.values()}
    wanted |= {
        s.version.provider for sources in draft.sources.values() for s in sources.values() if not is_inline(s)
    }
    placed = [
        one for one in draft.kept if one not in top and (one in wanted or literal_of(one) is NOT_LITERAL)
    ]
    until = _ties(draft, placed)
    draft.groups, reach = [], -1
    for statement in placed:
        tied = statement.index <= reach
        if tied and draft.is_declarative(statement):
            if statement.run is None:
                raise CrystallizeError(
                    f"{statement.where} was made outside the notebook, amid cells that must stay together."
                )
            draft.in_python.add(statement)
            return False
        last = draft.groups[-1].statements[-1] if draft.groups and not draft.groups[-1].declarative else None
        same_cell = (
            last
            and last.run is statement.run
            and (last in draft.for_effect) == (statement in draft.for_effect)
        )
        if tied or (same_cell and not draft.is_declarative(statement)):
            draft.groups[-1].statements.append(statement)
        else:
            draft.groups.append(Group([statement], draft.is_declarative(statement)))
        reach = max(reach, until.get(statement, -1))
    _tidy(draft)
    _connect(draft)
    _name(draft)
    return True


def _tidy(draft: Draft) -> None:
    """Nobody writes a function to return `2`, or to make the empty list that the next function fills."""
    users: dict[Statement, set[Statement | None]] = {}
    for user, sources in [*draft.sources.items(), (None, draft.results)]:
        for source in sources.values():
            for writer in source.version.writers:
                users.setdefault(writer, set()).add(user)

    def is_given(one: Statement) -> bool:
        return isinstance(literal_of(one), str | int | float | None) and None not in users.get(one, ())

    def is_quiet(group: Group) -> bool:
        return not group.declarative and not any(
            draft.effects[s] or s.http or s.files for s in group.statements
        )

    tidy: list[Group] = []
    for group in draft.groups:
        if not group.declarative and all(map(is_given, group.statements)):
            continue
        before = tidy[-1] if tidy and not group.declarative else None
        both = [*before.statements, *group.statements] if before else []
        private = before and all(users.get(one, {None}) <= set(both) for one in before.statements)
        renames = all(isinstance(getattr(one.node, "value", None), ast.Name) for one in group.statements)
        if (
            before
            and private
            and len(both) <= JOINED
            and (is_quiet(before) or renames)
            and both[-1] not in draft.for_effect
        ):
            before.statements = both
        else:
            tidy.append(group)
    draft.groups = tidy


def is_inline(source: Source) -> bool:
    """A call takes a plain literal as it is, with no step to make it."""
    version = source.version
    return (
        not (version.changers or version.before or source.path)
        and literal_of(version.provider) is not NOT_LITERAL
    )


def _ties(draft: Draft, placed: list[Statement]) -> dict[Statement, int]:
    """For a statement that must share a function with later ones: the index of the last of them.

    That is so for code that reads the function's variables, a connection that is bound to its thread, and a plot.
    """
    variables = {name for one in [*placed, *draft.parameters] for name in one.binds}
    among, first = set(placed), dict[Thing, Statement]()
    until: dict[Statement, int] = {}
    reads_variables: dict[Thing, bool] = {}
    makers = {
        t: s.version.provider
        for one in reversed(placed)
        for s in draft.sources[one].values()
        for t in s.version.value
        if t.pinned
    }
    for statement in placed:
        owners = [one for one in statement.after if one.plots and statement.plots]
        for thing in statement.seen:
            if thing.code and thing.code[2] in among:
                if thing not in reads_variables:
                    node = (
                        ast.parse(draft.code[thing.code[2]])
                        if hasattr(thing.code[0], "name")
                        else thing.code[0]
                    )
                    reads_variables[thing] = bool(
                        (free_names(node) - {getattr(thing.code[0], "name", "")}) & variables
                    )
                owners += [thing.code[2]] * reads_variables[thing]
            elif thing.pinned:
                owners.append(first.setdefault(thing, makers.get(thing, statement)))
        if not draft.is_declarative(statement):
            until.update(dict.fromkeys(owners, statement.index))
    return until


def _connect(draft: Draft) -> None:
    home = {statement: group for group in draft.groups for statement in group.statements}
    hoisted = set(draft.hoisted)
    offered = list(draft.results.values())
    for group in draft.groups:
        mentioned: set[str] = set()
        bound: set[str] = set()
        if not group.declarative:
            mentioned = set(re.findall(r"\w+", " ".join(draft.code[one] for one in group.statements)))
        for statement in group.statements:
            for name, source in draft.sources[statement].items():
                provider = source.version.provider
                if group.declarative:
                    offered += [source] * (not is_inline(source))
                elif home.get(provider) is not group and provider not in hoisted and name in mentioned:
                    earlier = group.inputs.setdefault(name, source.version).provider
                    if (earlier is not provider or name in bound) and not (
                        earlier.parameter and earlier.text == provider.text
                    ):
                        raise CrystallizeError(
                            f"{statement.where} needs two values of `{name}` in one function. Rename one."
                        )
                    offered.append(source)
            bound |= statement.binds
    for source in offered:
        if (owner := home.get(source.version.provider)) and not owner.declarative:
            owner.outputs[source.name] = source.version


def _name(draft: Draft) -> None:
    taken = {"item", "item_index", "resource", *(one.name for one in draft.parameters.values())}
    for group in draft.groups:  # an item's field must not read as a step
        call = group.declarative and group.statements[0].magic and group.statements[0].magic.call
        if call and call.each:
            taken |= {one.name for one in references(call.fields)} - set(draft.sources[group.statements[0]])
    functions = {
        "present",
        "rote",
        *dir(builtins),
        *keyword.kwlist,
        *(n for one in draft.kept for n in one.binds),
    }
    results = {
        source.version.provider: name
        for name, source in reversed(draft.results.items())
        if source.path is None
    }
    tags = {
        source.version.provider: name
        for sources in draft.sources.values()
        for name, source in sources.items()
        if source.path is None and not name.startswith("unit_")
    }
    for group in draft.groups:
        last = group.statements[-1]
        if group.declarative:
            named = min(last.binds, default=None) or results.get(last) or tags.get(last) or ""
            group.name = unique(named if named[:1].isalpha() else name_for(draft, last), taken)
        else:
            outputs = sorted(group.outputs, key=lambda name: (group.outputs[name].provider.index, name))
            group.outputs = {name: group.outputs[name] for name in outputs}
            noun = _noun(group)
            group.function = unique(f"{_verb(draft, group, noun)}_{noun}", functions)
            functions.add(group.function)
            group.name = unique(noun if len(outputs) == 1 else group.function, taken)
        taken.add(group.name)


def _noun(group: Group) -> str:
    if group.outputs:
        return "_and_".join(list(group.outputs)[-2:]).lower().strip("_") or "value"
    return (
        (next(reversed(group.inputs), "plot" if group.statements[-1].plots else "state")).lower().strip("_")
    )


def _verb(draft: Draft, group: Group, noun: str) -> str:
    statements = group.statements
    if any(one.http == "write" or any(made.writes for made in draft.effects[one]) for one in statements):
        return "send"
    if any(one.http or (draft.effects[one] and not one.entry) for one in statements):
        return "fetch"
    if not group.outputs:
        return "save" if any(one.sink for one in statements) else "update"
    return "update" if noun in group.inputs else "compute"
