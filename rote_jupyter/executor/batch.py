"""A batch: one call for each item, confirmed once, with an outcome for each."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from ..errors import BadReference, LimitExceeded, OutcomeUnknown, RoteError
from ..reach.base import Response
from ..record import query
from ..record.entry import Call, Entry
from ..record.progress import Progress
from ..record.reference import references
from ..record.scope import Binding, Resolver, Scope
from ..record.unit import Unit
from ..record.values import plain
from .context import Attempt, Context
from .door import already_sent
from .job import Job, begin, plan
from .paged import run_paged
from .recording import Recording

if TYPE_CHECKING:
    from .door import Executor

MAX_ITEMS = 1_000_000
CONCURRENCY = 10
"""For reads. Writes go one at a time, in order, unless a flow says otherwise."""

Task = Callable[[], Unit]


class ItemScope:
    """Adds `$item`, `$item_index` and each field of the item."""

    def __init__(self, outer: _Remembered, item: Any, index: int, lenient: bool) -> None:
        self.outer, self.lenient = outer, lenient
        self.own = {"item": item, "item_index": index}
        self.fields = item if isinstance(item, dict) else {}

    def lookup(self, name: str) -> Binding | None:
        if name in self.own:
            return Binding(self.own[name])
        outer = self.outer.lookup(name)
        if name not in self.fields:
            return outer
        if outer is not None and not self.lenient and not _same(outer.value, self.fields[name]):
            raise BadReference(
                f"${name} is both a variable and a field of the item, with different values. "
                f"Write @item{{.{name}}} for the field, or rename the variable."
            )
        return Binding(self.fields[name])

    def names(self) -> Iterable[str]:
        return [*self.own, *self.fields, *self.outer.names()]


class _Remembered:
    """Looks each outer name up once, however many items there are."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.found: dict[str, Binding | None] = {}

    def lookup(self, name: str) -> Binding | None:
        if name not in self.found:
            self.found[name] = self.scope.lookup(name)
        return self.found[name]

    def names(self) -> Iterable[str]:
        return self.scope.names()


def item_resolvers(call: Call, context: Context, outer: Resolver) -> list[tuple[Resolver, Any]]:
    """A resolver for each item, and the item itself where its fields are to be the arguments."""
    items = outer.items(call.each or "")
    if len(items) > MAX_ITEMS:
        raise LimitExceeded(f"A batch takes at most {MAX_ITEMS:,} items; this one has {len(items):,}.")
    named = {reference.name for reference in references(call.fields)}
    scope = _Remembered(context.scope)
    fields = {key for item in items if isinstance(item, dict) for key in item}
    spread = not context.lenient and not named & {"item", "item_index", *fields}
    return [
        (
            Resolver(ItemScope(scope, item, index, context.lenient), lenient=context.lenient),
            item if spread and isinstance(item, dict) and call.type in ("adapter", "http") else None,
        )
        for index, item in enumerate(items)
    ]


def run_batch(executor: Executor, call: Call, context: Context) -> Unit:
    workspace = executor.workspace
    outer = Resolver(context.scope, lenient=context.lenient)
    rows = item_resolvers(call, context, outer)
    one = Call(call.type, call.fields)
    jobs = (
        [] if context.compute else [_planned(executor, one, *row, context, i) for i, row in enumerate(rows)]
    )
    entry = _entry(call, outer, jobs)
    digests = [job.entry.digest for job in jobs] or [context.cell or ""]
    fact = "batch:" + hashlib.sha256("".join(digests).encode()).hexdigest()[:32]
    state = workspace.fact(fact, {"round": 0, "unit": None, "parts": []})
    if state["unit"] and entry.writes and not (context.recording and context.recording.strict):
        if not context.again:
            return already_sent(workspace[state["unit"]])
        state = {"round": state["round"] + 1, "unit": None, "parts": []}
    done = [workspace[part] for part in state["parts"]]
    inner = replace(
        context, part=True, uses=(), progress=None, recording=context.recording or Recording(done)
    )
    if context.compute:
        tasks = _computations(executor, one, [resolver for resolver, _ in rows], inner, done)
    else:
        tasks = _requests(executor, jobs, inner, state["round"])
    workspace.set_fact(fact, state)
    start = time.perf_counter()
    workers = context.concurrency or (1 if entry.writes else CONCURRENCY)
    parts = _run_all(tasks, min(workers, context.ceiling or workers), entry.label, context)
    entry.latency_ms = (time.perf_counter() - start) * 1000
    for resolver, _ in rows:
        outer.uses += [use for use in resolver.uses if use not in outer.uses]
    entry.parts = [part.id for part in parts]
    if parts:
        entry.tool, entry.guard = entry.tool or parts[0].entry.tool, parts[0].entry.guard
        entry.more_pages = any(part.entry.more_pages for part in parts)
    unit = executor.record(entry, _joined(parts), context)
    kept = [] if unit.ok or entry.writes else [part.id for part in parts if part.ok]
    workspace.set_fact(fact, state | {"unit": unit.id if unit.ok else None, "parts": kept})
    return unit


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
        return begin(call, call.type, outer)
    first = jobs[0].entry
    entry = begin(Call(call.type, first.call.fields, call.each), first.origin, outer)
    entry.target, entry.tool, entry.method = first.target, first.tool, first.method
    entry.effect = next((job.entry.effect for job in jobs if job.entry.writes), first.effect)
    entry.bound, entry.variables = entry.bound | first.bound, entry.variables | first.variables
    return entry


def _requests(executor: Executor, jobs: Sequence[Job], context: Context, round: int) -> list[Task]:
    """`--again` on an unfinished batch sends the rows whose outcome is unknown, never those that are done."""
    attempt = context.attempt or Attempt()
    careful = replace(context, again=False, attempt=None)
    tasks: list[Task] = []
    waiting = []
    for job in jobs:
        job.key = attempt.key(job.entry.digest) + (f"#{round}" if round else "")
        attempt.unmatched.discard(job.key)
        if job.pages == "all":
            tasks.append(lambda job=job: run_paged(executor, job, context))  # type: ignore[misc]
            continue
        try:
            earlier = executor.recall(job, careful)
        except OutcomeUnknown as error:
            earlier = (
                None if context.again else executor.record(job.entry, Response(error=str(error)), context)
            )
        if earlier is None:
            waiting.append(job.subject)
            tasks.append(lambda job=job: executor.send(job, context, in_batch=True)[0])  # type: ignore[misc]
        else:
            tasks.append(lambda unit=earlier: unit)  # type: ignore[misc]
    executor.guard.admit(waiting, context.nonces, context.permit)
    return tasks


def _computations(
    executor: Executor, call: Call, resolvers: Sequence[Resolver], context: Context, done: Sequence[Unit]
) -> list[Task]:
    finished = {unit.entry.statement: unit for unit in done}

    def task(index: int) -> Unit:
        place = ("item", index)
        return finished.get(place) or executor.compute(
            call, resolvers[index], replace(context, statement=place)
        )

    return [lambda index=index: task(index) for index in range(len(resolvers))]  # type: ignore[misc]


def _run_all(tasks: Sequence[Task], workers: int, label: str, context: Context) -> list[Unit]:
    report = context.progress or (lambda _: None)
    pool = ThreadPoolExecutor(workers, "rote-batch")
    try:
        futures = [pool.submit(copy_context().run, task) for task in tasks]
        for count, future in enumerate(as_completed(futures), 1):
            future.result()
            report(Progress(label, count, len(tasks)))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)
        report(Progress(label, len(tasks), len(tasks), finished=True))


def _joined(parts: Sequence[Unit]) -> Response:
    """The list of the rows' bodies, with null for each that failed."""
    failed = [(index, part) for index, part in enumerate(parts) if not part.ok]
    response = Response(body=b"[" + b",".join(_as_json(part) for part in parts) + b"]")
    if views := {part.entry.view for part in parts} - {None}:
        response.view = f"map({views.pop()})"
    if failed:
        index, first = failed[0]
        response.extra = {"failed": [index for index, _ in failed]}
        response.error = (
            f"{len(failed)} of {len(parts)} items failed, first item {index}: "
            f"{(first.entry.error or '').rstrip('.')}. Run it again to retry those alone"
        )
    return response


def _as_json(part: Unit) -> bytes:
    if not part.ok or not part.entry.size:
        return b"null"
    try:
        return bytes(msgspec.json.decode(part.content, type=msgspec.Raw))
    except ValueError:
        return msgspec.json.encode(part.json() if query.is_json(part) else part.text)


def _same(value: Any, field: Any) -> bool:
    try:
        return bool(plain(value) == field)
    except RoteError:
        return False
