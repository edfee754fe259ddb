"""`--all-pages`: each page is a part, and together they are one unit."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ..reach.base import Request, Response
from ..record.progress import Progress
from ..record.unit import Unit
from . import pages
from .context import Context
from .door import response_of
from .job import Job, describe
from .recording import Recording

if TYPE_CHECKING:
    from .door import Executor


def run_paged(executor: Executor, job: Job, context: Context) -> Unit:
    """After a failure, the same call goes on from the page that failed."""
    workspace, entry = executor.workspace, job.entry
    unfinished = f"pages:{entry.digest}"
    earlier = workspace.fact(unfinished, [])
    recording = context.recording or Recording(workspace[part] for part in ([] if context.again else earlier))
    for_pages = replace(context, part=True, recording=recording, uses=())
    parts: list[Unit] = []

    def send(request: Request) -> Response:
        page = Job(describe(request, entry.call), request, job.revealed, "all")
        unit, response = executor.run(page, for_pages)
        parts.append(unit)
        return response or response_of(unit)

    def report(done: int, finished: bool = False) -> None:
        if context.progress:
            context.progress(Progress(f"{entry.label}: pages", done, finished=finished))

    start, whole = time.perf_counter(), False
    try:
        response = pages.fetch_all(job.request, send, report)
        whole = response.error is None
    finally:
        report(len(parts), finished=True)
        if earlier or not whole:
            workspace.set_fact(unfinished, [] if whole else [part.id for part in parts if part.ok])
    entry.parts, entry.latency_ms = [part.id for part in parts], (time.perf_counter() - start) * 1000
    entry.guard = parts[0].entry.guard
    return executor.record(entry, response, context)
