"""What a kernel's cells mean for one workspace: where variables came from, and which units are replaced."""

from __future__ import annotations

import ast
import threading
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ..cells import journal
from ..cells.journal import CellRun
from ..crystallize.secrets import hidden
from ..errors import RoteError
from ..govern.redaction import redactor
from ..record.entry import Entry, Use
from ..record.workspace import Workspace

if TYPE_CHECKING:
    from ..cells.history import History
    from ..cells.lineage import Lineage
    from ..cells.statement import Statement

LOOKED_AT = 200
"""How many of a cell's earlier calls a new one is matched against: a loop may have made thousands."""


class Tracker:
    def __init__(self, cells: list[CellRun], workspace: Workspace) -> None:
        self.cells, self.workspace = cells, workspace
        self._stored: dict[str, CellRun] = {}
        self._secrets = 0
        self._followed = 0
        self._analysis: tuple[History, Lineage] | None = None
        self._lock = threading.RLock()
        self._current: dict[str, dict[int, str]] = {}
        """By cell: the units that its earlier runs made and that nothing has superseded, each with its tool."""
        gone = workspace.superseded()
        for run in journal.read(workspace):
            self._remember(run, gone)

    def finish(self, run: CellRun) -> None:
        self._remember(run, {})
        try:
            self._store()
        except RoteError as error:
            print(f"rote could not store this cell's text: {error}")

    def _store(self) -> None:
        new = len(self._stored)
        if new and self.cells[-1].injected:  # only now is the cell before it known to hold the parameters
            new -= 1
        for run in self.cells[new:]:
            self._stored[run.id] = self.redacted(run)
            journal.write(self.workspace, self._stored[run.id])
        if redactor().count != self._secrets:  # an earlier cell may hold what is now known to be a secret
            self._secrets = redactor().count
            known = redactor().known
            leaky = [
                run
                for run in self._stored.values()
                if known(text := f"{run.source}{run.values}".encode()) != text
            ]
            if leaky:
                self._stored |= {run.id: self.redacted(run) for run in leaky}
                journal.overwrite(self.workspace, [self._stored[run.id] for run in leaky])

    def redacted(self, run: CellRun, before_line: int | None = None) -> CellRun:
        source = hidden(run.source)
        if before_line is not None:
            source = _finished_part(source, before_line)
        values = {
            name: [kind, redactor().variable(name, value)] for name, (kind, value) in run.values.items()
        }
        return replace(run, source=source, values=values)

    def _remember(self, run: CellRun, gone: Mapping[int, int]) -> None:
        for one in run.made:
            if one.workspace == self.workspace.name and one.ok and one.unit not in gone:
                self._current.setdefault(run.identity, {})[one.unit] = one.tool

    def superseded_by(self, entry: Entry, run: CellRun) -> int | None:
        """The unit that `entry` replaces: the same call in this cell's last run, or the one of the same name."""
        if not entry.ok:
            return None
        with self._lock:
            current = self._current.get(run.identity, {})
            named = self.workspace.binding(entry.name) if entry.name else None
            if same := _same_call(entry, run, current, named.unit if named else None):
                del current[same]
                return same
            if run.cell or not named or named.kind == "variable" or named.unit is None:
                return None
            return named.unit if self._is_an_edit_of(named.unit, entry, run) else None

    def _is_an_edit_of(self, unit: int, entry: Entry, run: CellRun) -> bool:
        """With no cell ids: another cell that gives the same name to a read of the same tool."""
        earlier = self.workspace[unit].entry
        same_run = earlier.statement is not None and earlier.statement[0] == run.id
        builds_on_it = any(use.unit == unit for use in entry.uses)
        return earlier.tool == entry.tool and not (same_run or builds_on_it or earlier.writes)

    def _follow(self, running: CellRun | None, line: int) -> tuple[History, Lineage]:
        if self._analysis is None:
            from ..cells.history import History
            from ..cells.lineage import Lineage
            from ..commands.magic_reader import read_magic

            history = History(read_magic)
            self._analysis = history, Lineage(history.dataflow.statements, self.workspace.name)
        for run in self.cells[self._followed :]:
            if run is not running:
                self._analysis[0].add_run(run)
                self._followed += 1
            elif line:
                self._analysis[0].add_run(run, line)
        return self._analysis

    def behind(self, run: CellRun, line: int, name: str | None = None) -> list[Use]:
        """The units behind a variable of the statement now running, or behind all of its variables."""
        with self._lock:
            history, lineage = self._follow(run, line)
            running = []
            for statement in reversed(history.dataflow.statements):
                if statement.run is not run or statement.lines[1] < line:
                    break
                running.append(statement)
            uses = [
                use
                for one in reversed(running)
                for use in lineage.of_inputs(one, name if len(running) == 1 else None)
            ]
            return list({(use.unit, use.path): use for use in reversed(uses)}.values())[::-1]

    def results(self, running: CellRun | None) -> list[str]:
        with self._lock:
            history, lineage = self._follow(running, 0)
            return lineage.results(history.dataflow.versions)

    def outdated(self, running: CellRun | None) -> set[int]:
        statements, stale = self._stale(running)
        fresh = {one.unit for s in statements if s not in stale for one in s.made}
        return {one.unit for s in stale for one in s.made if one.workspace == self.workspace.name} - fresh

    def stale_cells(self, running: CellRun | None) -> set[str]:
        newest = {run.cell: run for run in self.cells}
        runs = [one.run for one in self._stale(running)[1] if one.run]
        return {run.cell for run in runs if run.cell and newest[run.cell] is run}

    def _stale(self, running: CellRun | None) -> tuple[list[Statement], set[Statement]]:
        from ..cells.lineage import outdated

        with self._lock:
            statements = list(self._follow(running, 0)[0].dataflow.statements)
        finished = [run for run in self.cells if run is not running]
        return statements, outdated(statements, finished, self.workspace.superseded())


def _same_call(entry: Entry, run: CellRun, current: dict[int, str], named: int | None) -> int | None:
    """Among a cell's earlier units: one of the same tool, else of the same name, else its only one."""
    if alike := next((unit for unit, tool in islice(current.items(), LOOKED_AT) if tool == entry.tool), None):
        return alike
    if named in current:
        return named
    return next(iter(current)) if len(current) == 1 and not run.made else None


def _finished_part(source: str, running_line: int) -> str:
    with suppress(SyntaxError):
        ends = [node.end_lineno or 0 for node in ast.parse(source).body]
        return "\n".join(source.split("\n")[: max((end for end in ends if end < running_line), default=0)])
    return source
