"""One attempt at a run, from its checks to its presentation."""

from __future__ import annotations

import datetime as dt
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from .. import home, reach
from ..errors import BadArgument, MissingExtra, UsageError
from ..executor import Attempt, Context, Executor, Recording
from ..flow.model import Flow, Step
from ..govern.permit import Permit
from ..govern.redaction import redactor
from ..reach.browser import lifetime
from ..record.entry import Call
from ..record.progress import Reporter
from ..record.unit import Unit
from ..record.workspace import Workspace
from . import ambient, inputs, preflight, printing, steps
from .body import Body
from .output import FlowOutput
from .resume import Earlier, find_run, run_awaiting
from .run import Outcome, Run, Unavailable
from .schedule import Scheduler
from .scope import RunScope
from .steps.python import failure

if TYPE_CHECKING:
    from .cluster.driver import Cluster


class Options(Struct, kw_only=True):
    resume: str | None = None
    """A run's id, or `latest`."""
    nonces: Sequence[str] = ()
    again: bool = False
    """Send anew the writes whose outcome is unknown."""
    max_concurrency: int | None = None
    recording: Recording | None = None
    """Serve every call from here, and leave out the steps that only write files."""
    model: str | None = None
    progress: Reporter | None = None
    executor: str | None = None
    """The address of a Dask scheduler, for the Python and process steps."""
    callers: tuple[Path, ...] = ()
    started: Callable[[str], None] | None = None
    """Told the run's id before any step."""


def run_flow(flow: Flow, given: Mapping[str, Any], options: Options) -> Run:
    """The run, whether or not its steps succeeded: see `Run.require_ok`."""
    start = time.perf_counter()
    permit = check(flow, options.callers)
    preflight.unlock(flow)
    if not options.started:  # a flow step knows its own earlier run, and is given every nonce of its caller's
        options = replace(options, resume=options.resume or run_awaiting(flow, options.nonces))
    with ExitStack() as cleanup:
        cleanup.enter_context(printing.redacted())
        body = Body(flow)
        cleanup.callback(body.close)
        cluster = _cluster(options.executor, body, cleanup) if options.executor else None
        if options.resume:
            workspace = find_run(flow, options.resume)
            params = inputs.bind(flow, body, given, workspace.fact("run")["params"])
        else:
            params = inputs.bind(flow, body, given)
            workspace = _new_workspace(flow, inputs.saved(params, given))
        _hold(workspace, cleanup, wait=not options.resume)
        run = Run(flow, workspace, RunScope(flow, body, params))
        run.scope.callers, run.scope.cluster = options.callers, cluster
        if options.started:
            options.started(run.id)
        _Attempt(run, options, permit).carry_out()
    run.duration_ms = (time.perf_counter() - start) * 1000
    if run.ok:  # a run that stopped keeps its page, for --resume
        lifetime.close(workspace.path)
    workspace.set_fact("outcome", {"status": run.status, "duration_ms": run.duration_ms})
    return run


def check(flow: Flow, callers: tuple[Path, ...] = (), *, planning: bool = False) -> Permit:
    """Everything that can stop a run before it starts. Mere `planning` starts no program to ask its version."""
    permit = preflight.check(flow, callers)
    if callers or any(step.call.type == "flow" for step in flow.steps.values()):
        from .steps.flow import check as check_calls

        check_calls(flow, callers)
    if flow.is_play or flow.path.with_name("deps.toml").exists() or "@resource{" in flow.source:
        from .play import package

        package.check(flow, versions=not planning)
    return permit


def _cluster(address: str, body: Body, cleanup: ExitStack) -> Cluster:
    try:
        import distributed  # noqa: F401
    except ImportError:
        raise MissingExtra("dask", "--executor") from None
    from .cluster.driver import Cluster

    cluster = Cluster(address, body)
    cleanup.callback(cluster.close)
    return cluster


def _new_workspace(flow: Flow, params: dict[str, Any]) -> Workspace:
    now = dt.datetime.now(dt.UTC)
    workspace = Workspace(f"run_{now:%Y%m%d_%H%M%S.%f}_{os.urandom(2).hex()}", kind="run")
    with workspace.db.transaction():
        workspace.set_fact("run", {"flow": flow.name, "path": str(flow.path), "params": params})
        workspace.set_fact("source", redactor().known(flow.source.encode()).decode())
    return workspace


def _hold(workspace: Workspace, cleanup: ExitStack, *, wait: bool) -> None:
    """One attempt at a time. SQLite's own lock serves: it is portable, and ends with its process."""
    import sqlite3

    lock = sqlite3.connect(workspace.path / "attempt.lock", timeout=30 if wait else 0, isolation_level=None)
    cleanup.callback(lock.close)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        raise UsageError(
            f"{workspace.name} is still running, so it cannot be resumed yet.", code="busy"
        ) from None


class _Attempt:
    def __init__(self, run: Run, options: Options, permit: Permit) -> None:
        self.run, self.options, self.permit = run, options, permit
        self.lenient, self.cluster = run.flow.lenient, run.scope.cluster
        self.executor = self.cluster.executor(run.workspace) if self.cluster else Executor(run.workspace)
        self.directory: Path | None = None
        if self.lenient and not run.flow.is_script:
            from .play.package import run_directory

            self.directory = run_directory(run.flow, run.workspace)
        self.earlier = Earlier(run, self.executor) if options.resume else None
        self.saved = run.workspace.path / "output.json"

    def carry_out(self) -> None:
        run = self.run
        if self.earlier:
            if self.earlier.edited:
                self.saved.unlink(missing_ok=True)
            self.earlier.restore(presenting=not self.saved.exists())
        if self.options.recording:
            self._leave_out_sinks()
        stray = ambient.Place(self.executor, self._context(ambient.THREADS, part=True))
        ambient.runs.append(stray)
        try:
            Scheduler(run, self._perform, self.options.max_concurrency).run_all(self.options.progress)
            if self.cluster:
                for name, outcome in run.steps.items():
                    if outcome.status == "completed":
                        outcome.message = self.cluster.whereabouts(name) or outcome.message
            if self.saved.exists():
                run.output = FlowOutput.restored(self.saved.read_bytes())
                return
            self._present()
        finally:
            ambient.runs[:] = [place for place in ambient.runs if place is not stray]
        if run.ok:
            home.write_atomic(self.saved, run.output.saved())

    def _perform(self, step: Step) -> Unit:
        context = self._context(step.name)
        context.name = step.name
        if step.call.each is not None:
            context.concurrency, context.ceiling = self._concurrency(step), self.options.max_concurrency
        context.compute = steps.computer(step.call.type, self.executor, context)
        return self.executor.perform(_without_unknown_keys(step.call) if self.lenient else step.call, context)

    def _concurrency(self, step: Step) -> int | None:
        limit: Any = step.max_concurrency
        if isinstance(limit, str):
            limit = self.run.params[limit[1:]]
            if limit is not None and not (str(limit).isdecimal() and int(limit)):
                raise BadArgument(
                    f"Its max_concurrency, {step.max_concurrency}, must be 1 or more, not {limit!r}."
                )
        if limit is None and self.cluster and step.call.type in ("python", "process.exec"):
            return self.cluster.concurrency
        return None if limit is None else int(limit)

    def _context(self, step: str, *, part: bool = False) -> Context:
        options = self.options
        attempt, recording = self.earlier.attempt(step) if self.earlier else (Attempt(step), None)
        return Context(
            scope=self.run.scope,
            lenient=self.lenient,
            directory=self.directory,
            cell=step,
            model=options.model,
            attempt=attempt,
            nonces=options.nonces,
            retry_unknown=options.again,
            permit=self.permit,
            recording=options.recording or recording,
            part=part,
        )

    def _leave_out_sinks(self) -> None:
        flow = self.run.flow
        needed = {
            source
            for step in flow.steps.values()
            for source in step.after
            if not step.call.fields.get("sink")
        }
        for name, step in flow.steps.items():
            if step.call.fields.get("sink") and name not in needed:
                self.run.steps[name] = Outcome("skipped", message="a test writes no files")

    def _present(self) -> None:
        """It runs after a failure too, and may report what is there. If it breaks, the ledger still stands."""
        run, flow = self.run, self.run.flow
        try:
            present: Callable[[Run, FlowOutput], None] | None = None
            if flow.is_play:
                from .play.presentation import presenter

                present = presenter(flow)
            elif "def present(" in flow.source:
                present = run.scope.body.find("present")
            if present:
                run.output.presented = True
                present(run, run.output)
            else:
                used = {source for step in flow.steps.values() for source in step.after}
                run.output.result({name: run.get(name) for name in flow.steps if name not in used})
        except Exception as error:
            if run.ok or not isinstance(error, Unavailable):
                run.presentation_error = redactor().text(failure(error, str(flow.path)))


def _without_unknown_keys(call: Call) -> Call:
    """A public play's steps may carry notes of their author's. In our own flows such a key is a slip."""
    name = call.type.replace(".", "_")
    module = f"{steps.__name__}.{name}" if name in steps.names() else f"{reach.__name__}.types.{name}"
    known = getattr(import_module(module), "FIELDS", call.fields)
    fields = {key: value for key, value in call.fields.items() if key in known}
    if isinstance(fields.get("stdin"), dict):
        fields["stdin"] = {key: value for key, value in fields["stdin"].items() if key in ("file", "text")}
    return Call(call.type, fields, call.each)
