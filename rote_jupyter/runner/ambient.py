"""Which flow step the running Python belongs to, so that its own calls are guarded and recorded there."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..executor import Context, Executor
from ..executor.context import ITEM

THREADS = "(threads)"
"""The calls of a thread that no step started, and of the presentation, are kept under this name."""


class Place(NamedTuple):
    executor: Executor
    context: Context


_step: ContextVar[tuple[Executor, Context] | None] = ContextVar("rote_step", default=None)
runs: list[Place] = []
"""For each run in progress, where the calls of such threads belong."""


class inside:
    def __init__(self, executor: Executor, context: Context) -> None:
        self.place = (executor, context)

    def __enter__(self) -> None:
        self.token = _step.set(self.place)

    def __exit__(self, *_: object) -> None:
        _step.reset(self.token)


def current() -> Place | None:
    step = _step.get()
    if step and any(run.executor is step[0] for run in runs):  # a thread may outlive its run
        return Place(step[0], replace(step[1], part=True, compute=None))
    return runs[-1] if runs else None


@cache
def follow_threads() -> None:
    """A step's threads belong to it: its blessing covers their writes, and a held write fails it.

    Outside a step, threads and pools behave as if untouched.
    """
    from concurrent.futures import ThreadPoolExecutor

    start, submit = threading.Thread.start, ThreadPoolExecutor.submit

    def started(thread: threading.Thread) -> None:
        if _step.get():
            thread.run = _carried(thread.run)  # type: ignore[method-assign]
        start(thread)

    def submitted(pool: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return submit(pool, _carried(function) if _step.get() else function, *arguments, **keywords)

    threading.Thread.start, ThreadPoolExecutor.submit = started, submitted  # type: ignore[method-assign,assignment]


def _carried(function: Callable[..., Any]) -> Callable[..., Any]:
    step, item = _step.get(), ITEM.get()

    def carried(*arguments: Any, **keywords: Any) -> Any:
        tokens = _step.set(step), ITEM.set(item)
        try:
            return function(*arguments, **keywords)
        finally:
            _step.reset(tokens[0])
            ITEM.reset(tokens[1])

    return carried
