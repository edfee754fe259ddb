"""Passing an interrupt on to calls that wait in other threads, which Python never tells of one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_waiting: set[Callable[[], object]] = set()


@contextmanager
def on_interrupt(stop: Callable[[], object]) -> Iterator[None]:
    """`stop` is called from another thread, and must not block."""
    _waiting.add(stop)
    try:
        yield
    finally:
        _waiting.discard(stop)


def interrupt() -> None:
    """For whoever catches a `KeyboardInterrupt` while its worker threads are making calls."""
    for stop in _waiting.copy():
        stop()
