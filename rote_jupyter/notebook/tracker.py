"""What a kernel's cells mean for one workspace: where variables came from, and which units are replaced."""

from __future__ import annotations

import ast
import threading
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

from IPython.display import publish_display_data
from msgspec.structs import replace

from ..cells import journal
from ..cells.journal import CellRun
from ..errors import RoteError
from ..govern.redaction import redactor
from ..govern.source import hide_in_source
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
        """Store the cell, and leave in its output what a saved notebook needs to be crystallized."""
        self._remember(run, {})
        try:
            self._store()
        except RoteError as error:
            print(f"rote could not store this cell's text: {error}")
        if run.made or run.values:
            from ..crystallize.saved import provenance

            publish_display_data({"text/plain": ""}, {"rote": provenance(self.redacted(run))})

    def _store(self) -> None:
        for run in self.cells[len(self._stored) :]:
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
        source = hide_in_source(run.source)
        if before_line is not None:  # the cell is still running
            with suppress(SyntaxError):
                ends = [node.end_lineno or 0 for node in ast.parse(source).body]
                source = "\n".join(
                    source.split("\n")[: max((end for end in ends if end < before_line), default=0)]
                )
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
            alike = (unit for unit, tool in islice(current.items(), LOOKED_AT) if tool == entry.tool)
            same = next(alike, None) or (named.unit if named and named.unit in current else None)
            if same := same or (next(iter(current)) if len(current) == 1 and not run.made else None):
                del current[same]
                return same
            if run.cell or not named or named.kind == "variable" or named.unit is None:
                return None
            earlier = self.workspace[named.unit].entry
            edited = (
                (earlier.statement or ("",))[0] != run.id
                and earlier.tool == entry.tool
                and not earlier.writes
            )
            return named.unit if edited and all(use.unit != named.unit for use in entry.uses) else None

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


def parameter_values(run: CellRun, variables: Mapping[str, Any]) -> dict[str, Any]:
    """The small values that a parameters cell bound: what a computed default came to on this day."""
    import re

    from ..flow.parameters import TYPES, type_of
    from ..record.values import plain

    values = {}
    for name in set(re.findall(r"[^\W\d]\w*(?=[\w\s,]*(?::[^=\n]*)?=[^=])", run.source.replace("\\n", "\n"))):
        kind = type_of(value := variables.get(name))
        if type(value) is TYPES.get(kind) and kind not in ("array", "object"):
            values[name] = [kind, plain(value)]
    return values
