"""The end of stage 5: fed the recorded responses, the written file's steps make the recorded requests.

Nothing is sent and no user code runs, so a step that Python feeds cannot be proved here.
"""

from __future__ import annotations

from typing import Any
from urllib.parse import urlsplit

from ..errors import CrystallizeError, RoteError
from ..executor import Context
from ..executor.items import item_resolvers
from ..executor.job import plan
from ..flow.model import Flow, Step
from ..flow.parameters import converted
from ..record.entry import Call, Entry
from ..record.reference import references
from ..record.scope import UNSET, Resolver
from ..record.unit import Unit
from ..runner import steps
from ..runner.body import Body
from ..runner.scope import RunScope
from .draft import Draft
from .reify import literal_of


def prove(flow: Flow, draft: Draft) -> list[str]:
    """The names of the steps that are proved. A step that would make another request is an error."""
    workspace = draft.exploration.workspace
    if workspace is None:
        return []
    scope = RunScope(flow, Body(flow), recorded_parameters(flow, draft))
    proved = []
    for group in draft.groups:
        statement, step = group.statements[0], flow.steps[group.name]
        if not group.declarative or statement.entry is None or statement.unit is None:
            continue
        unit = workspace[statement.unit]
        unknown = {*flow.steps, *(one.name for one in flow.parameters)} - {*scope.units, *scope.params}
        fed = not any(one.name in unknown for one in references([step.call.fields, step.call.each]))
        if fed and step.call.type.replace(".", "_") not in steps.names():
            _compare(step, unit, scope, statement.where)
            proved.append(step.name)
        scope.units[step.name] = unit
    return proved


def recorded_parameters(flow: Flow, draft: Draft) -> dict[str, Any]:
    """The value that each parameter had, where that is known. A secret's is its handle."""
    declared = {parameter.name: parameter for parameter in flow.parameters}
    values = {}
    for statement, own in draft.parameters.items():
        parameter = declared[own.name]
        if parameter.secret:
            values[own.name] = literal_of(statement)
        elif not parameter.default_function:
            values[own.name] = UNSET if parameter.default is None else converted(parameter, parameter.default)
        elif statement.run and own.name in statement.run.values:
            values[own.name] = converted(parameter, statement.run.values[own.name][1])
    return values


def _compare(step: Step, unit: Unit, scope: RunScope, where: str) -> None:
    workspace, call = unit.workspace.name, Call(step.call.type, step.call.fields)
    try:
        if step.call.each is None:
            rows, recorded = [(Resolver(scope), None)], [unit]
        else:
            rows, recorded = item_resolvers(step.call, Context(scope=scope), Resolver(scope)), unit.parts
        made = [plan(call, resolver, workspace, None, row).entry for resolver, row in rows]
    except RoteError as error:
        raise CrystallizeError(
            f"Step {step.name} ({where}) could not repeat its call: {error}", code="proof_failed"
        ) from None
    different = next(
        ((a, b.entry) for a, b in zip(made, recorded, strict=False) if not _alike(a, b.entry)), None
    )
    if different or len(made) != len(recorded):
        detail = (
            f"it would send {_shown(different[0])}, not {_shown(different[1])}"
            if different
            else "it would make another number of calls"
        )
        raise CrystallizeError(
            f"Step {step.name} ({where}) would not repeat the recorded request: {detail}. No flow was written. "
            "Run that call again, then crystallize.",
            code="proof_failed",
        )


def _alike(made: Entry, recorded: Entry) -> bool:
    """An adapter may since have been pointed at another server."""
    if made.digest == recorded.digest:
        return True
    a, b = urlsplit(made.url), urlsplit(recorded.url)
    moved = made.origin == "adapter" and a.netloc != b.netloc
    return moved and (made.tool, a[2:], made.request_body) == (recorded.tool, b[2:], recorded.request_body)


def _shown(entry: Entry) -> str:
    return f"{entry.method} {entry.url} {entry.request_body[:200]}".strip()
