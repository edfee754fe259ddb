"""A batch: one call for each item, confirmed once, with an outcome for each."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..errors import OutcomeUnknown, RoteError
from ..govern import secrets
from ..reach.base import Response
from ..reach.process.interrupts import interrupt
from ..record import query
from ..record.entry import Call, Entry
from ..record.progress import Progress
from ..record.scope import Resolver
from ..record.unit import Unit
from .context import ITEM, Attempt, Context
from .door import already_sent, key_for
from .items import item_resolvers
from .job import Job, begin, plan, without_secrets
from .paged import run_paged
from .recording import Recording

if TYPE_CHECKING:
    from .door import Executor

CONCURRENCY = 10
"""For reads. Writes go one at a time, in order, unless a flow says otherwise."""
MAX_UNANSWERED = 3
"""After so many writes in a row of unknown outcome, the rest wait: each would have to be checked by hand."""

Task = Callable[[], Unit]


class _State(Struct):
    """What a batch's earlier tries left."""

    round: int = 0
    """How often `--again` has sent it anew."""
    unit: int | None = None
    parts: list[int] = []
    """The reads that succeeded. The guard remembers the writes."""


def run_batch(executor: Executor, call: Call, context: Context) -> Unit:
    workspace = executor.workspace
    outer = Resolver(context.scope, lenient=context.lenient)
    rows = item_resolvers(call, context, outer)
    one = Call(call.type, call.fields)
    jobs = [] if context.compute else _jobs(executor, one, rows, context)
    entry = _entry(call, outer, jobs)
    fact = _fact(call, jobs, rows, context)
    state = msgspec.convert(workspace.fact(fact, {}), _State)
    if entry.writes and not (context.recording and context.recording.strict):
        if state.unit and not context.again:
            return already_sent(workspace[state.unit])
        if context.again and (state.unit or _all_done(executor, jobs, state)):
            state = _State(state.round + 1)
    for job in jobs if state.round else ():
        job.key += f"#{fact[-8:]}.{state.round}"
    done = [workspace[part] for part in state.parts]
    inner = replace(
        context, part=True, uses=(), progress=None, recording=context.recording or Recording(done)
    )
    if context.compute:
        tasks = _computations(executor, one, [resolver for resolver, _ in rows], inner, done)
    else:
        tasks = _Requests(executor, inner).tasks(jobs)
    workspace.set_fact(fact, state)
    start = time.perf_counter()
    workers = context.concurrency or (1 if entry.writes else CONCURRENCY)
    parts = _run_all(tasks, min(workers, context.ceiling or workers), entry.label, context)
    entry.latency_ms = (time.perf_counter() - start) * 1000
    outer.uses[:] = dict.fromkeys([*outer.uses, *(use for resolver, _ in rows for use in resolver.uses)])
    entry.parts = [part.id for part in parts]
    if parts:
        entry.tool, entry.guard = entry.tool or parts[0].entry.tool, parts[0].entry.guard
        entry.more_pages = any(part.entry.more_pages for part in parts)
    unit = executor.record(entry, _joined(parts), context)
    kept = [] if unit.ok or entry.writes else [part.id for part in parts if part.ok]
    workspace.set_fact(fact, _State(state.round, unit.id if unit.ok else None, kept))
    if skipped := sum(part.entry.writes and part.entry.guard != "replayed" for part in parts if part.notice):
        unit.notice = f"{skipped} of {len(parts)} items were already sent, so not sent again"
    return unit


def _jobs(
    executor: Executor, call: Call, rows: Sequence[tuple[Resolver, Any]], context: Context
) -> list[Job]:
    jobs = [_planned(executor, call, *row, context, index) for index, row in enumerate(rows)]
    attempt = context.attempt or Attempt()
    for job in jobs:
        executor.judge(job)
        job.key = f":{job.entry.digest}:1" if job.passes else key_for(job, attempt)
    executor.tell_repeats(jobs, context)
    if jobs:
        secrets.unlock_for(one.token_env for one in getattr(jobs[0].request, "credentials", ()))
    return jobs


def _fact(call: Call, jobs: Sequence[Job], rows: Sequence[tuple[Resolver, Any]], context: Context) -> str:
    """Where the batch's state is kept. Only a flow knows when a computation's inputs have changed."""
    if context.compute:
        step = context.attempt and context.attempt.step
        items = [resolver.scope.lookup("item") for resolver, _ in rows]
        kind, identity = f"items:{step}", repr((call, items, step or time.time()))
    else:
        kind, identity = "batch", " ".join(job.key for job in jobs)
    return f"{kind}:{hashlib.sha256(identity.encode()).hexdigest()[:32]}"


def _all_done(executor: Executor, jobs: Sequence[Job], state: _State) -> bool:
    """Each row went out earlier, alone or in some other batch."""
    sent = (executor.guard.intents.get(job.key) for job in jobs)
    return not state.round and all(one and one.state == "done" for one in sent)


def _planned(
    executor: Executor, call: Call, resolver: Resolver, row: Any, context: Context, index: int
) -> Job:
    try:
        return plan(call, resolver, executor.workspace.name, context.directory, row)
    except RoteError as error:
        error.args = (f"Item {index}: {error} Nothing was sent.",)
        raise


def _entry(call: Call, outer: Resolver, jobs: Sequence[Job]) -> Entry:
    if not jobs:
        return begin(without_secrets(call), call.type, outer)
    first = jobs[0].entry
    entry = begin(Call(call.type, first.call.fields, without_secrets(call).each), first.origin, outer)
    entry.target, entry.tool, entry.method = first.target, first.tool, first.method
    entry.effect = next((job.entry.effect for job in jobs if job.entry.writes), first.effect)
    entry.bound, entry.variables = entry.bound | first.bound, entry.variables | first.variables
    return entry


class _Requests:
    """`--again` on an unfinished batch sends the rows whose outcome is unknown, never those that are done."""

    def __init__(self, executor: Executor, context: Context) -> None:
        self.executor, self.given = executor, context
        self.context = replace(context, again=False, retry_unknown=context.again or context.retry_unknown)
        self.unanswered = 0

    def tasks(self, jobs: Sequence[Job]) -> list[Task]:
        tasks: list[Task] = []
        waiting = []
        for job in jobs:
            if job.pages == "all":
                tasks.append(partial(run_paged, self.executor, job, self.given))
            elif (earlier := self._earlier(job)) is not None:
                tasks.append(earlier)
            else:
                waiting += [] if job.passes else [job.subject]
                tasks.append(partial(self._send, job))
        self.executor.guard.admit(waiting, self.context.nonces, self.context.permit)
        return tasks

    def _earlier(self, job: Job) -> Task | None:
        try:
            unit = self.executor.recall(job, self.context)
        except OutcomeUnknown as error:
            if "write" not in error.details:  # it is about the step, not this row
                raise
            return partial(self._unsent, job, str(error), unknown=True)
        return None if unit is None else lambda: unit

    def _send(self, job: Job) -> Unit:
        if self.unanswered >= MAX_UNANSWERED:
            return self._unsent(job, f"Not sent, as the {MAX_UNANSWERED} writes before it got no answer")
        unit = self.executor.send(job, self.context, in_batch=True)[0]
        self.unanswered = self.unanswered + 1 if unit.entry.extra.get("unknown") else 0
        return unit

    def _unsent(self, job: Job, why: str, **extra: bool) -> Unit:
        return self.executor.record(job.entry, Response(error=why, extra=extra), self.context)


def _computations(
    executor: Executor, call: Call, resolvers: Sequence[Resolver], context: Context, done: Sequence[Unit]
) -> list[Task]:
    finished = {unit.entry.statement: unit for unit in done}

    def task(index: int) -> Unit:
        place = ("item", index)
        ITEM.set(f"{ITEM.get()}[{index}]")  # each task has a context of its own
        return finished.get(place) or executor.compute(
            call, resolvers[index], replace(context, statement=place)
        )

    return [partial(task, index) for index in range(len(resolvers))]


def _run_all(tasks: Sequence[Task], workers: int, label: str, context: Context) -> list[Unit]:
    report = context.progress or (lambda _: None)
    pool = ThreadPoolExecutor(workers, "rote-batch")
    try:
        futures = [pool.submit(copy_context().run, task) for task in tasks]
        report(Progress(label, 0, len(tasks)))
        for count, future in enumerate(as_completed(futures), 1):
            future.result()
            report(Progress(label, count, len(tasks)))
        return [future.result() for future in futures]
    except KeyboardInterrupt:
        pool.shutdown(wait=False, cancel_futures=True)
        interrupt()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        report(Progress(label, len(tasks), len(tasks), finished=True))


def _joined(parts: Sequence[Unit]) -> Response:
    """The list of the rows' bodies, with null for each that failed."""
    failed = [(index, part) for index, part in enumerate(parts) if not part.ok]
    response = Response(body=b"[" + b",".join(_as_json(part) for part in parts) + b"]")
    if views := {part.entry.view for part in parts} - {None}:
        response.view = f"map({views.pop()})"
    if any(part.entry.extra.get("partial") for part in parts):
        response.extra = {"partial": True}
    if failed:
        index, first = failed[0]
        response.extra = {"failed": [index for index, _ in failed]}
        advice = "Run it again to retry those alone"
        if unknown := [index for index, part in failed if part.entry.extra.get("unknown")]:
            response.extra["unknown_items"] = unknown
            advice = (
                f"{len(unknown)} may have taken effect, and `rote guard show` lists them. "
                "Running it again retries only the others"
            )
        response.error = (
            f"{len(failed)} of {len(parts)} items failed, first item {index}: "
            f"{(first.entry.error or '').rstrip('.')}. {advice}"
        )
    return response


def _as_json(part: Unit) -> bytes:
    if not part.ok or not part.entry.size:
        return b"null"
    try:
        return bytes(msgspec.json.decode(part.content, type=msgspec.Raw))
    except (ValueError, RecursionError):
        return msgspec.json.encode(part.json() if query.is_json(part) else part.text)
