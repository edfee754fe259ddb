"""A private event loop on a thread, so that async libraries work alike under a script, a cell or `await`."""

from __future__ import annotations

import asyncio
import contextvars
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from .interrupts import on_interrupt

T = TypeVar("T")

_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""By process: a fork inherits the loop but not its thread."""
_starting = threading.Lock()


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    with _starting:
        if (loop := _loops.get(os.getpid())) is None:
            # ipykernel sets a policy whose loops cannot start a process on Windows
            loop = _loops[os.getpid()] = getattr(asyncio, "ProactorEventLoop", asyncio.SelectorEventLoop)()
            threading.Thread(target=loop.run_forever, name="rote-loop", daemon=True).start()
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, work, loop)


def run(work: Coroutine[Any, Any, T]) -> T:
    """An interrupt cancels `work`; in a worker thread, that raises `concurrent.futures.CancelledError`."""
    future = submit(work)
    try:
        with on_interrupt(future.cancel):
            return future.result()
    finally:
        future.cancel()
