"""Going on with an earlier run: which steps are restored, and what the others may not repeat."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from graphlib import TopologicalSorter
from itertools import islice

from .. import home
from ..errors import GuardError, NotFound
from ..executor import Attempt, Executor, Recording
from ..flow import file
from ..flow.model import Flow
from ..govern.approvals import RECENT_RUNS, Nonces
from ..govern.intents import step_of
from ..govern.redaction import redactor
from ..govern.relogin import has_lost_secret, may_repeat, sets_cookie
from ..record.unit import Unit
from ..record.workspace import Workspace
from . import checkpoint
from .run import Outcome, Run


def find_run(flow: Flow, word: str) -> Workspace:
    """A run of `flow`, by its id or as `latest`. A `flow test` is none: its writes were never sent."""
    for workspace in _runs(flow, None if word == "latest" else word):
        if not any(unit.entry.guard == "replayed" for unit in workspace.units(parts=True)):
            return workspace
        workspace.close()
    what = "has not been run" if word == "latest" else f"has no run {word}"
    raise NotFound(f"{flow.name} {what}, so there is nothing to resume.")


def run_awaiting(flow: Flow, nonces: Sequence[str]) -> str | None:
    """The run to resume, for a user who gave only a nonce. A new run would repeat the steps before the write."""
    if not nonces:
        return None
    for workspace in islice(_runs(flow, None), RECENT_RUNS):
        with closing(workspace):
            if any(map(Nonces(workspace).issued, nonces)):
                return workspace.name
    raise GuardError(
        f"No recent run of {flow.name} issued that nonce. Nothing ran. Add the --resume that came with it.",
        code="write_guard_invalid_nonce",
    )


def _runs(flow: Flow, only: str | None) -> Iterator[Workspace]:
    """Newest first."""
    for name in sorted(os.listdir(home.folder("workspaces")), reverse=True):
        path = home.root() / "workspaces" / name / "workspace.db"
        if name.startswith("run_") and only in (None, name) and path.is_file():
            workspace = Workspace(name)
            if workspace.fact("run", {}).get("path") == str(flow.path):
                yield workspace
            else:
                workspace.close()


class Earlier:
    """What the attempts so far left in the run's workspace."""

    def __init__(self, run: Run, executor: Executor) -> None:
        self.run, self.executor = run, executor
        workspace, flow = run.workspace, run.flow
        self.inner: dict[str, list[Unit]] = {}
        with workspace.db.transaction():
            self.edited = _edited(flow, workspace)
            void: dict[str, int] = workspace.fact("void", {})
            for name in _downstream(flow, self.edited) if self.edited else ():
                void[name] = len(workspace)
                workspace.db.rows("DELETE FROM facts WHERE instr(key, ?) = 1", (f"items:{name}:",))
            workspace.set_fact("void", void)
        self.refused_at = 0.0
        """When a token was last refused: one from before then may have expired."""
        self.done: dict[str, Unit] = {}
        for unit in workspace.units(parts=True):
            step = unit.entry.cell or ""
            if unit.entry.status == 401:
                self.refused_at = max(self.refused_at, unit.entry.started_at)
            if unit.id < 0:
                self.inner.setdefault(step, []).append(unit)
            elif unit.ok and step in flow.steps and unit.id > void.get(step, 0):
                self.done[step] = unit
        self.writes: dict[str, list[str]] = {}
        for key in executor.guard.intents.standing():
            self.writes.setdefault(re.sub(r"(\[\d+\])+$", "", step_of(key)), []).append(key)

    def restore(self, *, presenting: bool) -> None:
        """Restore every finished step, but those whose value is gone and is needed again."""
        flow = self.run.flow
        for name in _downstream(flow, self._built_on_a_failure()):
            self.done.pop(name, None)
        todo = [name for name in flow.steps if name not in self.done]
        needed = [source for name in todo for source in flow.steps[name].after]
        if presenting:
            used = {source for step in flow.steps.values() for source in step.after}
            presented = flow.source.partition("\ndef present(")[2]
            for name, unit in self.done.items():
                shown = name in presented if presented else name not in used
                if shown and unit.entry.call.type == "python":
                    needed.append(name)
        while needed:
            name = needed.pop()
            if name in self.done and self._is_lost(self.done[name]):
                self._forget_login(self.done.pop(name))
                needed += flow.steps[name].after
        for name, unit in self.done.items():
            self.run.steps[name] = Outcome("restored", unit)
            self.run.scope.units[name] = unit

    def _built_on_a_failure(self) -> set[str]:
        """Functions that went on after a call of theirs failed, and that an unfinished step draws on.

        What they returned may be an error's body. "Not found" is an answer, not such a failure.
        """
        flow, found = self.run.flow, set()
        for name, unit in self.done.items():
            last = {one.entry.digest: one for one in self.inner.get(name, ()) if one.entry.digest}
            failed = any(not one.ok and one.status not in (404, 410) for one in last.values())
            if failed and unit.entry.call.type == "python" and _downstream(flow, [name]) - set(self.done):
                found.add(name)
        return found

    def attempt(self, step: str) -> tuple[Attempt, Recording | None]:
        """A function that runs again gets the responses that it had, and sends no write twice."""
        definition = self.run.flow.steps.get(step)
        if definition and definition.call.type not in ("python", "script"):
            return Attempt(step, self.writes.get(step, ())), None
        kept = []
        for unit in self.inner.get(step, ()):
            if unit.ok and unit.entry.digest:
                if self._is_lost(unit) or (sets_cookie(unit.entry) and may_repeat(unit.entry)):
                    self._forget_login(unit)
                elif not unit.entry.writes:
                    kept.append(unit)
        return Attempt(step, self.writes.get(step, ())), Recording(kept)

    def _is_lost(self, unit: Unit) -> bool:
        entry = unit.entry
        if entry.call.type == "python":
            return not checkpoint.is_whole(unit)
        if not entry.redacted or not may_repeat(entry):
            return False
        return entry.started_at < self.refused_at or has_lost_secret(unit)

    def _forget_login(self, unit: Unit) -> None:
        if key := unit.entry.extra.get("write"):
            self.executor.guard.reopen(key)


def _edited(flow: Flow, workspace: Workspace) -> set[str]:
    """The steps whose definition or Python differs from the last attempt's."""
    source = workspace.fact("source")
    current = redactor().known(flow.source.encode()).decode()
    if source in (flow.source, current):
        return set()
    workspace.set_fact("source", current)
    before = file.parse(source, flow.path)
    old, new = _code(before), _code(flow)
    return {
        name
        for name, step in flow.steps.items()
        if name not in before.steps
        or before.steps[name].definition != step.definition
        or old.get(name) != new.get(name)
    } | {"(presentation)"}


def _code(flow: Flow) -> dict[str, list[str]]:
    """For each python step: its function, and every top-level statement that it reaches by name."""
    if flow.is_play:
        return {}
    defined: dict[str, list[ast.stmt]] = {}
    for statement in ast.parse(flow.source).body:
        names = [statement.name] if hasattr(statement, "name") else _names(statement, ast.Store)
        for name in names:
            defined.setdefault(name, []).append(statement)
    code = {}
    for name, step in flow.steps.items():
        if step.call.type == "python":
            reached = [str(step.call.fields.get("function") or name)]
            for word in reached:
                for statement in defined.get(word, ()):
                    reached += [
                        one for one in dict.fromkeys(_names(statement, ast.Load)) if one not in reached
                    ]
            code[name] = [ast.dump(statement) for word in reached for statement in defined.get(word, ())]
    return code


def _names(statement: ast.stmt, use: type) -> list[str]:
    return [
        node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, use)
    ]


def _downstream(flow: Flow, changed: Iterable[str]) -> set[str]:
    found = set(changed)
    for name in TopologicalSorter({name: step.after for name, step in flow.steps.items()}).static_order():
        if found.intersection(flow.steps[name].after):
            found.add(name)
    return found
