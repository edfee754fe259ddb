"""The notebook as a session's host: it notes each cell that runs, and says where each call stands.

Noting a cell keeps its text and nothing else: no value is looked at or held. The text is analysed only when a
call or a command needs to know where a variable came from.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any

from ..api.caller import CALLER, Host
from ..api.session import Session
from ..cells.journal import CellRun, Made
from ..cells.syntax import keep_question_marks
from ..record.unit import Unit

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

    from ..executor import Attempt, Context, Executor
    from ..record.scope import Binding
    from ..record.workspace import Workspace
    from .tracker import Tracker


class Kernel(Host):
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.session = Session(host=self)
        self.id = os.urandom(4).hex()
        self.cells: list[CellRun] = []
        self.running: CellRun | None = None
        self._thread = threading.get_ident()
        self._attempt: Attempt | None = None
        self._tracker: Tracker | None = None
        self._identities: dict[str, int] | None = None
        self._depth = 0
        for number, source in enumerate(
            shell.history_manager.input_hist_parsed if shell.history_manager else ()
        ):
            if source:  # work from before the extension was loaded counts too, this very cell included
                self._begin(source, number)
                self.cells[-1].failed_line = (
                    0 if number in getattr(shell.history_manager, "exceptions", ()) else None
                )
        if self.running and "load_ext" in self.running.source:
            self._depth = 1
            self._read_metadata(self.running)
        else:
            self.running = None
        shell.events.register("pre_run_cell", self._before)
        shell.events.register("post_run_cell", self._after)
        shell.input_transformers_cleanup.append(keep_question_marks)

    def close(self) -> None:
        self.shell.events.unregister("pre_run_cell", self._before)
        self.shell.events.unregister("post_run_cell", self._after)
        self.shell.input_transformers_cleanup.remove(keep_question_marks)
        self.capture(False)

    @property
    def tracker(self) -> Tracker:
        if self._tracker is None:
            from .tracker import Tracker

            self._tracker = Tracker(self.cells, self.session.workspace)
        return self._tracker

    def _begin(self, source: str, number: int | None) -> CellRun:
        self.running = CellRun(
            id=f"{self.id}-{len(self.cells)}", kernel=self.id, source=source, at=time.time(), number=number
        )
        self.running.parameters = source.startswith("# Parameters\n")  # the cell that papermill injects
        self.cells.append(self.running)
        self._attempt = None
        return self.running

    def _read_metadata(self, run: CellRun) -> None:
        kernel = getattr(self.shell, "kernel", None)
        metadata = (kernel.get_parent() or {}).get("metadata") or {} if kernel else {}
        run.cell, run.deleted = metadata.get("cellId") or run.cell, list(metadata.get("deletedCells") or ())
        run.parameters |= "parameters" in (metadata.get("tags") or ())

    def _before(self, info: ExecutionInfo) -> None:
        self._depth += 1
        if self._depth > 1:  # `%%capture` and its like run a cell within the cell
            return
        source = getattr(info, "transformed_cell", None)
        if source is None:
            try:
                source = self.shell.transform_cell(info.raw_cell or "")
            except Exception:
                source = ""
        manager = self.shell.history_manager
        run = self._begin(source, len(manager.input_hist_raw) if manager and info.store_history else None)
        run.cell, self._thread = info.cell_id, threading.get_ident()
        self._read_metadata(run)
        unreadable = (
            "exec(" in source or "globals(" in source or source.count("get_ipython") > source.count("('rote'")
        )
        self._identities = (
            {name: id(value) for name, value in self.shell.user_ns.items()} if unreadable else None
        )

    def _after(self, result: ExecutionResult | None) -> None:
        self._depth = max(self._depth - 1, 0)
        run = self.running
        if self._depth or run is None:
            return
        self.running = None
        if result is None or result.error_before_exec:
            run.failed_line = 0
        elif result.error_in_exec:
            run.failed_line = self._failed_line(result.error_in_exec)
        if (before := self._identities) is not None:
            variables = self.shell.user_ns
            run.rebound = [name for name in self.variables() if before.get(name) != id(variables[name])]
        if run.parameters or "('rote', 'params" in run.source:
            from .tracker import parameter_values

            run.values = parameter_values(run, self.shell.user_ns)
        if self.session.opened:
            self.tracker.finish(run)

    def _failed_line(self, error: BaseException) -> int:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals is not self.shell.user_global_ns:
            traceback = traceback.tb_next
        return traceback.tb_lineno if traceback else 0

    def _line(self) -> int:
        """The line of the running cell that is executing, whichever thread or task asks."""
        frame, line = sys._current_frames().get(self._thread), 0
        while frame:
            if self._is_cell(frame):
                line = frame.f_lineno
            frame = frame.f_back
        return line or (self._awaiting_line() if self.running else 0)

    def _is_cell(self, frame: FrameType) -> bool:
        return frame.f_code.co_name == "<module>" and frame.f_globals is self.shell.user_global_ns

    def _awaiting_line(self) -> int:
        """A cell suspended in `await` is on no stack, but some task is waiting on it."""
        import asyncio

        with suppress(RuntimeError):
            for task in asyncio.all_tasks():
                waiting: Any = task.get_coro()
                while frame := getattr(waiting, "cr_frame", None):
                    if self._is_cell(frame):
                        return int(frame.f_lineno)
                    waiting = waiting.cr_await
        return len(self.running.source.rstrip().split("\n")) if self.running else 0

    def open(self) -> Workspace:
        from ..api.workspaces import for_kernel

        return for_kernel(self._notebook.stem or "notebook")

    @property
    def _notebook(self) -> Path:
        return Path(
            str(os.environ.get("JPY_SESSION_NAME") or self.shell.user_ns.get("__vsc_ipynb_file__") or "")
        )

    def moved(self, workspace: Workspace) -> None:
        self._tracker = None
        if self._notebook.suffix == ".ipynb":
            workspace.set_fact("notebook", self._notebook.name)

    def variable(self, name: str) -> Binding | None:
        from ..record.scope import Binding

        local, variables = CALLER.get().variables, self.shell.user_ns
        if name not in local and (
            name not in variables or self.shell.user_ns_hidden.get(name, self) is variables[name]
        ):
            return None
        value = local[name] if name in local else variables[name]
        if isinstance(value, Unit) or self.running is None:
            return Binding(value)
        return Binding(value, tuple(self.tracker.behind(self.running, self._line(), name)))

    def variables(self) -> Iterable[str]:
        hidden = self.shell.user_ns_hidden
        return [
            *CALLER.get().variables,
            *(n for n in list(self.shell.user_ns) if n[0] != "_" and n not in hidden),
        ]

    def assign(self, name: str, value: Any) -> None:
        if name.isidentifier():
            self.shell.user_ns[name] = value

    def place(self, context: Context, *, from_python: bool) -> None:
        from ..executor import Attempt

        if (run := self.running) is None:
            return
        self._attempt = self._attempt or Attempt()
        line = self._line()
        context.cell, context.statement, context.attempt = run.cell, (run.id, line), self._attempt
        context.supersedes = lambda entry: self.tracker.superseded_by(entry, run)
        if from_python:
            context.uses = self.tracker.behind(run, line)

    def made(self, unit: Unit) -> None:
        if self.running is not None and unit.id > 0:
            self.running.made.append(Made.of(unit, self._line()))

    def runs(self, workspace: Workspace) -> list[CellRun]:
        earlier = [run for run in super().runs(workspace) if run.kernel != self.id]
        line = self._line()
        return earlier + [
            self.tracker.redacted(run, line if run is self.running else None) for run in self.cells
        ]

    def outdated(self) -> set[int]:
        return self.tracker.outdated(self.running)

    def results(self) -> list[str]:
        return self.tracker.results(self.running)

    def stale_cells(self) -> set[str]:
        return self.tracker.stale_cells(self.running)

    def execute(self, code: str) -> Any:
        import ast

        body = ast.parse(self.shell.transform_cell(code))
        name = self.shell.compile.cache(self.shell.transform_cell(code))
        last = body.body[-1] if body.body else None
        if isinstance(last, ast.Expr):
            body.body.pop()
        exec(compile(body, name, "exec"), self.shell.user_global_ns, self.shell.user_ns)
        if isinstance(last, ast.Expr):
            return eval(
                compile(ast.Expression(last.value), name, "eval"),
                self.shell.user_global_ns,
                self.shell.user_ns,
            )
        if isinstance(last, ast.Assign) and isinstance(last.targets[0], ast.Name):
            return self.shell.user_ns[last.targets[0].id]
        return None

    def capture(self, on: bool) -> None:
        if on or "rote_jupyter.executor.capture" in sys.modules:
            from ..executor import capture

            capture.install(self._where) if on else capture.uninstall(self._where)

    def _where(self) -> tuple[Executor, Context] | None:
        from ..record.entry import Call
        from ..runner import ambient

        if self.running is None or ambient.current():
            return None
        context = self.session.context(Call("http", {}), from_python=True)
        context.audit_only, context.made = True, self.made
        return self.session.executor, context
