"""The notebook as a session's host: it lends its variables, and says where each call stands."""

from __future__ import annotations

import ast
import os
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..api.caller import CALLER, Host
from ..api.session import Session
from ..cells.journal import CellRun, Made
from ..cells.syntax import keep_question_marks
from ..record.unit import Unit
from .cell_log import CellLog

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ..executor import Attempt, Context, Executor
    from ..record.scope import Binding
    from ..record.workspace import Workspace
    from .tracker import Tracker


class Kernel(Host):
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.session = Session(host=self)
        self.log = CellLog(shell, self._finished)
        self._attempt: Attempt | None = None
        self._tracker: Tracker | None = None
        self._own: Workspace | None = None
        self._lock = threading.Lock()
        """A cell's threads may all make their first call at once."""
        shell.input_transformers_cleanup.append(keep_question_marks)

    def close(self) -> None:
        self.log.close()
        self.shell.input_transformers_cleanup.remove(keep_question_marks)
        self.capture(False)

    @property
    def tracker(self) -> Tracker:
        from .tracker import Tracker

        workspace = self.session.workspace
        with self._lock:
            self._tracker = self._tracker or Tracker(self.log.runs, workspace)
            return self._tracker

    def _finished(self, run: CellRun) -> None:
        self._attempt = None
        if not self.session.opened:
            return
        self.tracker.finish(run)
        if (run.made or run.values) and hasattr(self.shell, "kernel"):  # a terminal saves no outputs
            from ..crystallize.saved import provenance

            self.shell.display_pub.publish(
                {"text/plain": ""}, {"rote": provenance(self.tracker.redacted(run))}
            )

    def open(self) -> Workspace:
        from ..api.workspaces import for_kernel

        with self._lock:
            if self._own is None:
                self._own = for_kernel(self._notebook.stem or "notebook")
            return self._own

    @property
    def _notebook(self) -> Path:
        path = os.environ.get("JPY_SESSION_NAME") or self.shell.user_ns.get("__vsc_ipynb_file__")
        return Path(str(path or ""))

    def moved(self, workspace: Workspace) -> None:
        self._tracker = None
        if self._notebook.suffix == ".ipynb":
            workspace.set_fact("notebook", self._notebook.name)

    def variable(self, name: str) -> Binding | None:
        from ..record.scope import Binding

        local, variables = CALLER.get().variables, self.shell.user_ns
        if name not in local and not self._is_the_users(name):
            return None
        value = local[name] if name in local else variables[name]
        if isinstance(value, Unit) or self.log.running is None:
            return Binding(value)
        return Binding(value, tuple(self.tracker.behind(self.log.running, self.log.line(), name)))

    def _is_the_users(self, name: str) -> bool:
        variables, ipythons = self.shell.user_ns, self.shell.user_ns_hidden
        return name in variables and not (name in ipythons and ipythons[name] is variables[name])

    def variables(self) -> Iterable[str]:
        return [*CALLER.get().variables, *self.log.variables()]

    def assign(self, name: str, value: Any) -> None:
        if name.isidentifier():
            self.shell.user_ns[name] = value

    def place(self, context: Context, *, from_python: bool) -> None:
        from ..executor import Attempt

        if (run := self.log.running) is None:
            return
        self._attempt = self._attempt or Attempt()
        line = self.log.line()
        context.cell, context.statement, context.attempt = run.cell, (run.id, line), self._attempt
        context.supersedes = lambda entry: self.tracker.superseded_by(entry, run)
        if from_python:
            context.uses = self.tracker.behind(run, line)

    def made(self, unit: Unit) -> None:
        if self.log.running is not None and unit.id > 0:
            self.log.running.made.append(Made.of(unit, *self.log.lines()))

    def runs(self, workspace: Workspace) -> list[CellRun]:
        earlier = [run for run in super().runs(workspace) if run.kernel != self.log.kernel]
        running, line = self.log.running, self.log.line()
        return earlier + [
            self.tracker.redacted(run, line if run is running else None) for run in self.log.runs
        ]

    def outdated(self) -> set[int]:
        return self.tracker.outdated(self.log.running)

    def results(self) -> list[str]:
        return self.tracker.results(self.log.running)

    def stale_cells(self) -> set[str]:
        return self.tracker.stale_cells(self.log.running)

    def execute(self, code: str) -> Any:
        """Run a magic's body as a cell. Its value is its last line's, or what that line assigns."""
        shell = self.shell
        source = shell.transform_cell(code)
        tree, file = ast.parse(source), shell.compile.cache(source)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body.pop()
        exec(compile(tree, file, "exec"), shell.user_global_ns, shell.user_ns)
        match last:
            case ast.Expr(value=value):
                return eval(compile(ast.Expression(value), file, "eval"), shell.user_global_ns, shell.user_ns)
            case ast.Assign(targets=[ast.Name(id=name), *_]):
                return shell.user_ns[name]
        return None

    def capture(self, on: bool) -> None:
        if on or "rote_jupyter.executor.capture" in sys.modules:
            from ..executor import capture

            (capture.install if on else capture.uninstall)(self._where)

    def _where(self) -> tuple[Executor, Context] | None:
        from ..record.entry import Call
        from ..runner import ambient

        if self.log.running is None or ambient.current():
            return None
        context = self.session.context(Call("http", {}), from_python=True)
        context.audit_only, context.made = True, self.made
        return self.session.executor, context
