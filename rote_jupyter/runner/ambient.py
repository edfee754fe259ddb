"""Which flow step the running Python belongs to, so that its own calls are guarded and recorded there."""

from __future__ import annotations

from contextvars import ContextVar
from typing import NamedTuple

from msgspec.structs import replace

from ..executor import Context, Executor

THREADS = "(threads)"
"""Threads that a step starts do not inherit its context; their calls are kept under this name."""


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
    if step := _step.get():
        return Place(step[0], replace(step[1], part=True, compute=None))
    return runs[-1] if runs else None
