"""Stage 1. Keep what the targets need, and make the user decide about any other write."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ..cells.lineage import replaced_runs
from ..cells.statement import Statement
from ..errors import CrystallizeError
from ..record.values import clip
from . import decisions, refusals, targets
from .draft import Draft, Source


def run(draft: Draft) -> bool:
    """False if a dropped write had left its mark on a variable, so that the cells must be followed anew."""
    draft.sources.clear()
    current = _current(draft)
    _follow_the_page(draft)
    wanted = [targets.named(draft, word) for word in draft.wishes.targets]
    wanted = wanted or targets.every_result(draft, decisions.unopposed(draft, current))
    draft.results = {name: targets.origin(draft, source) for name, source in wanted}
    needed = _slice(draft, [], draft.results.values())
    incidental = _incidental(draft, needed)
    decisions.refuse_dropping(draft, needed - incidental)
    loose = {one for one in current if one not in needed and draft.acts(one)} | incidental
    chosen = decisions.chosen(draft, sorted(loose, key=lambda one: one.index))
    if dropped := incidental.difference(chosen):
        draft.wishes.left_out |= {one.place for one in dropped}
        return False
    draft.for_effect = _slice(draft, chosen) - needed
    kept = needed | draft.for_effect
    kept |= _slice(draft, _checks(draft, current, kept))
    draft.kept = sorted(kept, key=lambda one: one.index)
    if not any(one.magic or not one.parameter for one in kept):
        raise CrystallizeError(
            f"There is nothing to crystallize in {draft.exploration.title}. Make a call first, or name a "
            "variable with --target."
        )
    for statement in draft.kept:
        refusals.check(draft, statement)
    return True


def summary(draft: Draft) -> list[str]:
    """What was left out, and why."""
    workspace, gone = draft.exploration.workspace, draft.exploration.superseded()
    kept = {made.unit for one in draft.kept for made in draft.effects[one]}
    reasons: dict[str, list[str]] = {"failed": [], "superseded": [], "not needed": []}
    if workspace is None:
        reasons["not needed"] = [
            one.where for one in draft.statements if one.magic and one not in draft.sources
        ]
    else:
        for unit in workspace.sketches():
            if unit.id not in kept:
                why = "failed" if unit.error else "superseded" if unit.id in gone else "not needed"
                reasons[why].append(f"@{unit.id}")
    return [f"Left out, {why}: {clip(', '.join(which), 200)}." for why, which in reasons.items() if which]


def _standing(draft: Draft) -> list[Statement]:
    """The statements that ran to their end, in cells that have not been run again or deleted since."""
    replaced = replaced_runs(draft.exploration.runs)
    return [one for one in draft.statements if not one.failed and not (one.run and one.run.id in replaced)]


def _current(draft: Draft) -> list[Statement]:
    gone = draft.exploration.superseded()
    name = draft.wishes.name.rpartition("/")[2]

    def tries_this_flow(statement: Statement) -> bool:
        flows = (str(call.fields.get("flow")) for call in statement.calls if call.type == "flow")
        return any(flow.rpartition("/")[2] == name for flow in flows)

    def is_superseded(statement: Statement) -> bool:
        recalled = statement.run is not None and draft.acts(statement)  # a sent write gives its old unit
        return statement.unit in gone and not recalled

    return [one for one in _standing(draft) if not tries_this_flow(one) and not is_superseded(one)]


def _follow_the_page(draft: Draft) -> None:
    """A browser step has no reference to its page, but needs whatever opened that page and acted on it."""
    last = None
    for statement in _standing(draft):
        kind = statement.call.type if statement.call else ""
        if kind.startswith("browser."):
            if last and kind != "browser.navigate" and last not in statement.after:
                statement.after.append(last)
            if kind not in ("browser.snapshot", "browser.extract"):
                last = statement


def _slice(draft: Draft, roots: list[Statement], wanted: Iterable[Source] = ()) -> set[Statement]:
    """All that `roots` and `wanted` need. It notes in `draft.sources` what each statement takes."""
    found: set[Statement] = set()
    statements, sources, seen = list(roots), list(wanted), set[Source]()
    while statements or sources:
        if sources and (source := sources.pop()) not in seen:
            seen.add(source)
            version = source.version
            statements += [version.provider, *version.changers]
            if version.before:  # its provider may leave it as it was, so must be given it
                sources.append(carried := Source(source.name, version.before))
                draft.sources.setdefault(version.provider, {}).setdefault(source.name, carried)
        if statements and (statement := statements.pop()) not in found:
            found.add(statement)
            taken = _taken_by(draft, statement)
            draft.sources.setdefault(statement, {}).update(taken)
            sources += taken.values()
            statements += statement.after
    return found


def _incidental(draft: Draft, needed: set[Statement]) -> set[Statement]:
    """The needed writes whose own value nothing takes."""
    taken = [
        *draft.results.values(),
        *(one for sources in draft.sources.values() for one in sources.values()),
    ]
    valued = {one.version.provider for one in taken if one.name in one.version.provider.binds}
    return {one for one in needed - valued if decisions.is_incidental(draft, one)}


def _taken_by(draft: Draft, statement: Statement) -> dict[str, Source]:
    taken = {name: Source(name, version) for name, version in statement.reads.items()}
    if not draft.is_declarative(statement):
        return taken
    if "rote" not in {
        keyword.arg for node in ast.walk(statement.node) for keyword in getattr(node, "keywords", ())
    }:
        taken.pop("rote", None)  # a step is not run through the Python API
    return {name: targets.origin(draft, source) for name, source in taken.items()}


def _checks(draft: Draft, current: list[Statement], kept: set[Statement]) -> list[Statement]:
    """Each `assert`, or `if …: raise`, on the flow's own values. The writes that follow one wait for it."""
    if draft.wishes.language != "py":
        return []
    checks = [
        one
        for one in current
        if _is_check(one.node)
        and not (draft.effects[one] or one.http or one.problem or one.missing)
        and any(not source.is_import for source in one.needs)
        and all(source in kept or source.is_import for source in one.needs)
    ]
    for statement in filter(draft.acts, kept if checks else ()):
        statement.after += [
            one for one in checks if one.index < statement.index and one not in statement.after
        ]
    return checks


def _is_check(node: ast.stmt) -> bool:
    if isinstance(node, ast.If):
        return not node.orelse and isinstance(node.body[-1], ast.Raise)
    return isinstance(node, ast.Assert)
