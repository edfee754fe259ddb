"""Starting each step as soon as its own inputs are ready."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable

from ..errors import RoteError
from ..flow.model import Step
from ..reach.process.interrupts import interrupt
from ..record.progress import Progress, Reporter
from ..record.unit import Unit
from . import conditions
from .run import AVAILABLE, Outcome, Run

CONCURRENCY = 32
REPORT_SECONDS = 0.1


class Scheduler:
    """A worker that finishes a step takes the next ready one itself, so a chain costs no hand-overs.

    A step that fails blocks only what depends on it. Steps already `restored` are not run.
    """

    def __init__(self, run: Run, perform: Callable[[Step], Unit], limit: int | None) -> None:
        self.run, self.perform, self.limit = run, perform, limit or CONCURRENCY
        todo = {name for name, outcome in run.steps.items() if outcome.status == "pending"}
        self.dependents: dict[str, list[str]] = {name: [] for name in run.steps}
        self.waiting: dict[str, int] = {}
        for name, step in run.flow.steps.items():
            if name in todo:
                self.waiting[name] = sum(source in todo for source in step.after)
                for source in step.after:
                    self.dependents[source].append(name)
        self.ready = deque(name for name, count in self.waiting.items() if not count)
        self.left = len(todo)
        self.workers = self.starting = 0
        self.lock = threading.Lock()
        self.finished = threading.Event()
        self.crash: BaseException | None = None
        self.start = time.perf_counter()

    def run_all(self, progress: Reporter | None) -> None:
        if self.left:
            self._hire()
        try:
            while self.left and not self.crash:
                self._report(progress, finished=False)
                self.finished.wait(REPORT_SECONDS)
        except KeyboardInterrupt:
            self.limit = 0
            interrupt()
            raise
        finally:
            self.limit = 0  # after a crash too, nothing more starts
            self._report(progress, finished=True)
        if self.crash:
            raise self.crash

    def _report(self, progress: Reporter | None, *, finished: bool) -> None:
        if progress:
            total = len(self.run.steps)
            running = ", ".join(
                name for name, outcome in self.run.steps.items() if outcome.status == "running"
            )
            progress(
                Progress(
                    self.run.flow.name, total - self.left, total, finished, running, lambda: self.run.dag
                )
            )

    def _hire(self) -> None:
        """One at a time: each new worker hires the next if steps are still waiting when it begins."""
        with self.lock:
            if self.starting or not self.ready or self.workers >= self.limit:
                return
            self.workers += 1
            self.starting += 1
        threading.Thread(target=self._work, name="rote-step", daemon=True).start()

    def _work(self) -> None:
        name: str | None = None
        try:
            while True:
                with self.lock:
                    if name is None:
                        self.starting -= 1
                    else:
                        self._release(name)
                    if not self.ready or not self.limit:
                        self.workers -= 1
                        return
                    name = self.ready.popleft()
                if self.ready:
                    self._hire()
                self._step(self.run.flow.steps[name], self.run.steps[name])
        except BaseException as error:
            self.crash = error
            self.finished.set()

    def _release(self, name: str) -> None:
        for dependent in self.dependents[name]:
            self.waiting[dependent] -= 1
            if not self.waiting[dependent]:
                self.ready.append(dependent)
        self.left -= 1
        if not self.left:
            self.finished.set()

    def _step(self, step: Step, outcome: Outcome) -> None:
        outcomes = self.run.steps
        if missing := [source for source in step.after if outcomes[source].status not in AVAILABLE]:
            outcome.blocked_by = [source for source in missing if outcomes[source].status != "skipped"]
            outcome.status = "blocked" if outcome.blocked_by else "skipped"
            outcome.message = f"needs {', '.join(outcome.blocked_by or missing)}"
            return
        start = time.perf_counter()
        try:
            if step.condition is not None and not conditions.holds(step.condition, self.run.scope):
                outcome.status, outcome.message = "skipped", "its condition is false"
                return
            outcome.status, outcome.start_ms = "running", (start - self.start) * 1000
            outcome.unit = unit = self.perform(step)
            if unit.ok:
                self.run.scope.units[step.name] = unit
                outcome.status = "partial" if unit.entry.extra.get("partial") else "completed"
                outcome.message = "only the first page: it has no `pages`" if unit.entry.more_pages else ""
            else:
                outcome.status, outcome.message = "failed", f"{unit.entry.label}: {unit.entry.error}"
        except RoteError as error:
            outcome.status, outcome.message, outcome.error = "failed", str(error), error
        outcome.duration_ms = (time.perf_counter() - start) * 1000
