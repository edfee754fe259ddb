"""`type: flow`: runs the flow named by `flow` with `params`. The unit's body is that flow's result.

The other flow has a run of its own, with its own checks, guard and blessing. The caller's workspace keeps
that run's id, so that asking again goes on with it and repeats no write.
"""

from __future__ import annotations

import hashlib
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...errors import BadArgument, FlowError, GuardError, NotFound, OutcomeUnknown
from ...executor import Computed, Context, Executor
from ...flow import file, library
from ...flow.model import Flow
from ...govern.redaction import redactor
from ...reach.base import check_fields
from ...record.entry import Call, Entry
from ...record.reference import references
from ...record.scope import Resolver
from ...record.unit import Unit
from ...record.values import as_text
from ...record.workspace import Workspace
from .. import preflight
from ..body import Body
from ..output import FlowOutput
from ..run import Outcome, Run
from ..scope import RunScope
from ..start import Options, run_flow

FIELDS = frozenset({"flow", "params"})
TYPED: ContextVar[Options | None] = ContextVar("rote_flow_options", default=None)
"""The options of a `flow run` command. They are no part of its call, and so never reach a crystallized flow."""


class _Earlier(Struct):
    run: str
    digest: str
    finished: bool = False
    harmless: bool = False
    """It is known to have sent no write, and to hold none back."""


def compute(call: Call, resolver: Resolver, executor: Executor, context: Context) -> Computed:
    check_fields("flow", call.fields, FIELDS, ("flow",))
    caller = context.scope if isinstance(context.scope, RunScope) else None
    fields = resolver.resolve(call.fields)
    for name, value in resolver.seen.items():
        redactor().variable(name, value)  # a `$token` is a secret from here on
    word, params = str(as_text(fields.get("flow", ""))), fields.get("params") or {}
    if not isinstance(params, dict):
        raise BadArgument(f"The `params` for {word} must be an object of names and values.")
    shown = {name: as_text(redactor().variable(name, params[name])) for name in sorted(params)}
    digest = hashlib.sha256(repr((word, shown)).encode()).hexdigest()[:32]
    if context.recording and context.recording.strict:
        wanted = Entry(call=call, origin="flow", method="The flow", url=word, digest=digest)
        return _replayed(context.recording.take(wanted))

    flow = find(word, caller.flow if caller else None)
    options = replace(TYPED.get() or Options(), model=context.model, progress=context.progress)
    options.nonces, options.again = [*options.nonces, *context.nonces], context.again or context.retry_unknown
    if caller:
        options.callers = (*caller.callers, caller.flow.path.resolve())
        options.executor = caller.cluster.address if caller.cluster else None
        key = f"flow:{context.cell}:{context.statement[1] if context.statement else ''}"
    else:
        key = f"flow:{context.attempt.key(digest) if context.attempt else digest}"
    workspace = executor.workspace
    earlier = msgspec.convert(workspace.fact(key), _Earlier | None)
    if earlier and not options.resume:
        options.resume = _to_go_on(earlier, digest, options, in_run=caller is not None)
    options.started = lambda id: workspace.set_fact(key, _Earlier(id, digest))

    run = run_flow(flow, params, options)
    wrote = any(unit.entry.writes for unit in run.workspace.units(parts=True))
    held = next((one.error for one in run.steps.values() if isinstance(one.error, GuardError)), None)
    workspace.set_fact(key, _Earlier(run.id, digest, run.ok, harmless=not (wrote or held)))
    result = _computed(run, digest, wrote)
    run.workspace.close()
    if held:
        held.details.setdefault("workspace", run.id)
        nonce = held.details.get("nonce_token")
        if nonce and not caller:
            advice = (
                f"Run it again with --nonce {nonce}, or approve it with `rote guard confirm {nonce}` first."
            )
            held.args = (f"{flow.name}: {held}\n{advice}",)
        raise held
    return result


def _to_go_on(earlier: _Earlier, digest: str, options: Options, *, in_run: bool) -> str | None:
    """The run to resume, if any. A notebook reads afresh each time; a resumed flow keeps what it has."""
    if earlier.digest != digest:
        if earlier.harmless or options.again:
            return None
        raise OutcomeUnknown(
            f"This step ran its flow before, with other parameters ({earlier.run}), and that run may have "
            "written. Nothing was sent. To run it all the same, add --again."
        )
    if not in_run and (earlier.harmless or (earlier.finished and options.again)):
        return None
    return earlier.run


def _computed(run: Run, digest: str, wrote: bool) -> Computed:
    steps = {name: outcome.to_json() for name, outcome in run.steps.items()}
    extra = {"run": run.id, "duration_ms": run.duration_ms, "steps": steps}
    extra |= {"partial": True} if run.status == "partial" else {}
    result = Computed(body=msgspec.json.encode(run.output.json), target="flow", tool=run.flow.name)
    result.extra, result.digest, result.effect = extra, digest, "write" if wrote else "read"
    result.error = None if run.ok else run.ledger()
    return result


def _replayed(unit: Unit | None) -> Computed:
    assert unit is not None  # a strict recording raises on a miss
    entry = unit.entry
    return Computed(body=unit.content, target=entry.target, tool=entry.tool, effect=entry.effect,
                    error=entry.error, extra=entry.extra, digest=entry.digest)  # fmt: skip


def find(word: str, caller: Flow | None) -> Flow:
    """A path starts beside the calling flow; a name is first looked for among that flow's vendor's."""
    if caller:
        beside = caller.path.parent / word
        if (word.startswith(".") or beside.suffix in (".py", ".ts")) and beside.exists():
            return library.find(str(beside.resolve()))
        vendor = caller.reference.rpartition("/")[0]
        if vendor and "/" not in vendor + word:
            with suppress(NotFound):
                return library.find(f"{vendor}/{word}")
    return library.find(word)


def check(flow: Flow, callers: tuple[Path, ...], passed: set[Path] | None = None) -> None:
    """Before any step runs: every flow that this one names can run, and none leads back to a caller."""
    path, passed = flow.path.resolve(), set() if passed is None else passed
    if path in callers:
        chain = [file.load(one).name for one in (*callers[callers.index(path) :], path)]
        raise FlowError(f"These flows call each other: {' → '.join(chain)}.", code="flow_cycle")
    if path in passed:
        return
    for step in flow.steps.values():
        word = step.call.fields.get("flow")
        if step.call.type == "flow" and isinstance(word, str) and not references(word, lenient=True):
            other = find(word, flow)
            check(other, (*callers, path), passed)
            preflight.check(other)
    passed.add(path)


def run_of(unit: Unit) -> Run:
    """The run behind a flow's unit, as it then stood. NotFound if its workspace is gone."""
    extra: dict[str, Any] = unit.entry.extra
    workspace = Workspace(extra["run"], create=False)
    about = workspace.fact("run")
    flow = file.parse(workspace.fact("source"), Path(about["path"]))
    params = {name: kept[1] for name, kept in about["params"].items() if name}
    run = Run(flow, workspace, RunScope(flow, Body(flow), params))
    run.duration_ms = extra["duration_ms"]
    for name, facts in extra["steps"].items():
        own = workspace[facts["unit"]] if "unit" in facts else None
        run.steps[name] = Outcome(**facts | {"unit": own})
        if own:
            run.scope.units[name] = own
    saved = workspace.path / "output.json"
    if unit.ok and saved.exists():
        run.output = FlowOutput.restored(saved.read_bytes())
    else:
        run.output.result(unit)
    return run
