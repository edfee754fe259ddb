"""The cells that this kernel has run.

Noting a cell keeps its text and nothing else: no value is looked at or held. The text is analysed only when a
call or a command needs to know where a variable came from.
"""

from __future__ import annotations

import os
import re
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..cells.journal import CellRun
from . import position

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

_ASSIGNED_NAME = r"[^\W\d]\w*(?=[\w\s,]*(?::[^=\n]*)?=[^=])"


class CellLog:
    def __init__(self, shell: InteractiveShell, finished: Callable[[CellRun], None]) -> None:
        self.shell, self._finished = shell, finished
        self.kernel = os.urandom(4).hex()
        self.runs: list[CellRun] = []
        self.running: CellRun | None = None
        self._thread = threading.get_ident()
        self._identities: dict[str, int] | None = None
        self._depth = 0
        self._catch_up()
        shell.events.register("pre_run_cell", self._before)
        shell.events.register("post_run_cell", self._after)

    def close(self) -> None:
        self.shell.events.unregister("pre_run_cell", self._before)
        self.shell.events.unregister("post_run_cell", self._after)

    def lines(self) -> list[int]:
        """Where the running cell stands: see `position.running_lines`."""
        if self.running is None:
            return [0]
        namespace = self.shell.user_global_ns
        return position.running_lines(self._thread, namespace) or [
            position.awaiting_line(namespace) or self.running.source.rstrip().count("\n") + 1
        ]

    def line(self) -> int:
        return self.lines()[0]

    def variables(self) -> list[str]:
        hidden = self.shell.user_ns_hidden
        return [name for name in list(self.shell.user_ns) if name[:1] != "_" and name not in hidden]

    def _catch_up(self) -> None:
        """Work from before the extension was loaded counts too, the cell that loads it included."""
        history = self.shell.history_manager
        for number, source in enumerate(history.input_hist_parsed if history else ()):
            if source:
                run = self._note(source, number)
                run.failed_line = 0 if number in getattr(history, "exceptions", ()) else None
        source = position.running_source(self.shell.user_global_ns)
        if source and not (self.runs and self.runs[-1].source.strip() == source.strip()):
            self._note(source, None)  # `ipython script.ipy` keeps no history
        if source:
            self.running, self._depth = self.runs[-1], 1
            self._read_metadata(self.running)

    def _note(self, source: str, number: int | None) -> CellRun:
        id = f"{self.kernel}-{len(self.runs)}"
        run = CellRun(id=id, kernel=self.kernel, source=source, at=time.time(), number=number)
        run.parameters = run.injected
        if run.injected and self.runs and self.runs[-1].cell is None:  # papermill sends neither ids nor tags
            tagged = self.runs[-1]
            tagged.parameters, tagged.values = True, _parameter_values(tagged.source, self.shell.user_ns)
        self.runs.append(run)
        return run

    def _read_metadata(self, run: CellRun) -> None:
        kernel = getattr(self.shell, "kernel", None)
        request = (kernel.get_parent() if kernel else None) or {}
        metadata = request.get("metadata") or {}
        run.cell = metadata.get("cellId") or run.cell
        run.deleted = list(metadata.get("deletedCells") or ())
        run.parameters |= "parameters" in (metadata.get("tags") or ())

    def _before(self, info: ExecutionInfo) -> None:
        self._depth += 1
        if self._depth > 1:  # `%%capture` and its like run a cell within the cell
            return
        history = self.shell.history_manager
        number = len(history.input_hist_raw) if history and info.store_history else None
        run = self.running = self._note(self._source(info), number)
        run.cell, self._thread = info.cell_id, threading.get_ident()
        self._read_metadata(run)
        self._identities = None
        if _may_bind_unseen(run.source):
            self._identities = {name: id(value) for name, value in self.shell.user_ns.items()}

    def _source(self, info: ExecutionInfo) -> str:
        source: str | None = getattr(info, "transformed_cell", None)
        try:
            return self.shell.transform_cell(info.raw_cell or "") if source is None else source
        except Exception:  # IPython is about to report it
            return ""

    def _after(self, result: ExecutionResult | None) -> None:
        self._depth = max(self._depth - 1, 0)
        run, variables = self.running, self.shell.user_ns
        if self._depth or run is None:
            return
        self.running = None
        if result is None or result.error_before_exec:
            run.failed_line = 0
        elif result.error_in_exec:
            run.failed_line = position.failed_line(result.error_in_exec, self.shell.user_global_ns)
        if (before := self._identities) is not None:
            run.rebound = [name for name in self.variables() if before.get(name) != id(variables[name])]
        if run.parameters or "('rote', 'params" in run.source:
            run.values = _parameter_values(run.source, variables)
        self._finished(run)


def _may_bind_unseen(source: str) -> bool:
    return "exec(" in source or "globals(" in source or source.count("get_ipython") > source.count("('rote'")


def _parameter_values(source: str, variables: dict[str, Any]) -> dict[str, Any]:
    """The small values that a parameters cell bound: what a computed default came to on this day."""
    from ..flow.parameters import TYPES, type_of
    from ..record.values import plain

    values = {}
    for name in set(re.findall(_ASSIGNED_NAME, source.replace("\\n", "\n"))):
        kind = type_of(value := variables.get(name))
        if type(value) is TYPES.get(kind) and kind not in ("array", "object"):
            values[name] = [kind, plain(value)]
    return values
