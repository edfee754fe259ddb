"""Cutting the kept statements into steps: one for each call, and one for each cell's stretch of Python."""

from __future__ import annotations

import ast
import re

from ..cells.frames import free_names
from ..cells.heap import Thing
from ..cells.statement import Statement
from ..errors import CrystallizeError
from . import naming, tidying
from .draft import Draft, Group, Source, homes_of
from .reify import NOT_LITERAL, is_inline, literal_of


def run(draft: Draft) -> bool:
    """False if a call turned out to belong inside a function, so that the stages must start over."""
    if not _cut(draft, _placed(draft)):
        return False
    tidying.run(draft)
    _connect(draft)
    naming.name_groups(draft)
    return True


def _placed(draft: Draft) -> list[Statement]:
    """The statements that need a step: not those at the top of the file, nor a literal that only calls take."""
    taken = [
        source
        for user, sources in draft.sources.items()
        for source in sources.values()
        if not (draft.is_declarative(user) and is_inline(source))
    ]
    wanted = {source.version.provider for source in (*taken, *draft.results.values())}
    top = {*draft.hoisted, *draft.parameters}
    return [one for one in draft.kept if one not in top and (one in wanted or literal_of(one) is NOT_LITERAL)]


def _cut(draft: Draft, placed: list[Statement]) -> bool:
    ties, tied_until = _ties(draft, placed), -1
    draft.groups = []
    for statement in placed:
        tied, declarative = statement.index <= tied_until, draft.is_declarative(statement)
        if tied and declarative:
            if statement.run is None:
                raise CrystallizeError(
                    f"{statement.where} was made outside the notebook, amid cells that must stay together."
                )
            draft.in_python.add(statement)
            return False
        if tied or (not declarative and draft.groups and _continues(draft, draft.groups[-1], statement)):
            draft.groups[-1].statements.append(statement)
        else:
            draft.groups.append(Group([statement], declarative))
        tied_until = max(tied_until, ties.get(statement, -1))
    return True


def _continues(draft: Draft, group: Group, statement: Statement) -> bool:
    last = group.statements[-1]
    same_purpose = (last in draft.for_effect) == (statement in draft.for_effect)
    return not group.declarative and last.run is statement.run and same_purpose


def _ties(draft: Draft, placed: list[Statement]) -> dict[Statement, int]:
    """For a statement that must share a function with later ones: the index of the last of them.

    That is so for code that reads the function's variables, a connection that is bound to its thread, and a plot.
    """
    owners = _owners(draft, placed)
    until: dict[Statement, int] = {}
    for statement in placed:
        if not draft.is_declarative(statement):
            tied = [one for one in statement.after if one.plots and statement.plots]
            tied += [owners[thing] for thing in statement.seen if thing in owners]
            until.update(dict.fromkeys(tied, statement.index))
    return until


def _owners(draft: Draft, placed: list[Statement]) -> dict[Thing, Statement]:
    """For each thing that cannot leave the function that made it: the statement that made it."""
    variables = {name for one in [*placed, *draft.parameters] for name in one.binds}
    among, owners, examined = set(placed), dict[Thing, Statement](), set[Thing]()
    for statement in placed:
        for thing in statement.seen - examined:
            if thing.code and thing.code.statement in among:
                node = ast.parse(draft.code[thing.code.statement]) if thing.name else thing.code.node
                if (free_names(node) - {thing.name}) & variables:
                    owners[thing] = thing.code.statement
            elif thing.pinned:
                versions = (source.version for source in draft.sources[statement].values())
                makers = (one.provider for one in versions if thing in one.value and one.provider in among)
                owners[thing] = next(makers, statement)
        examined |= statement.seen
    return owners


def _connect(draft: Draft) -> None:
    """Give each function its inputs, and as outputs whatever other steps and the results take from it."""
    homes, hoisted = homes_of(draft), set(draft.hoisted)
    taken = list(draft.results.values())
    for group in draft.groups:
        if group.declarative:
            taken += [one for one in draft.sources[group.statements[0]].values() if not is_inline(one)]
        else:
            taken += _take_inputs(draft, group, hoisted)
    for source in sorted(taken, key=lambda one: (one.version.provider.index, one.name)):
        if (owner := homes.get(source.version.provider)) and not owner.declarative:
            owner.outputs[source.name] = source.version


def _take_inputs(draft: Draft, group: Group, hoisted: set[Statement]) -> list[Source]:
    mentioned = set(re.findall(r"\w+", " ".join(draft.code[one] for one in group.statements)))
    own, bound, taken = set(group.statements), set[str](), []
    for statement in group.statements:
        for name, source in draft.sources[statement].items():
            provider = source.version.provider
            if provider in own or provider in hoisted or name not in mentioned:
                continue
            earlier = group.inputs.setdefault(name, source.version).provider
            same_parameter = earlier.parameter and earlier.text == provider.text
            if (earlier is not provider or name in bound) and not same_parameter:
                raise CrystallizeError(
                    f"{statement.where} needs two values of `{name}` in one function. Rename one."
                )
            taken.append(source)
        bound |= statement.binds
    return taken
