"""Which line of a cell is running, or failed."""

from __future__ import annotations

import linecache
import sys
from contextlib import suppress
from types import FrameType
from typing import Any

Namespace = dict[str, Any]
"""The notebook's globals, by which a cell's frames are known."""


def running_lines(thread: int, namespace: Namespace) -> list[int]:
    """The cell's line, then the line in the body of each magic under way, such as `%%time`.

    `thread` runs the cell. Any thread or task may ask.
    """
    frame, lines = sys._current_frames().get(thread), list[int]()
    while frame:
        if _is_cell(frame, namespace):
            lines.insert(0, frame.f_lineno)
        frame = frame.f_back
    return lines


def awaiting_line(namespace: Namespace) -> int | None:
    """A cell suspended in `await` is on no stack, but some task is waiting on it."""
    import asyncio

    with suppress(RuntimeError):  # no event loop runs on this thread
        for task in asyncio.all_tasks():
            waiting: Any = task.get_coro()
            while frame := getattr(waiting, "cr_frame", None):
                if _is_cell(frame, namespace):
                    return int(frame.f_lineno)
                waiting = waiting.cr_await
    return None


def failed_line(error: BaseException, namespace: Namespace) -> int:
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_globals is not namespace:
        traceback = traceback.tb_next
    return traceback.tb_lineno if traceback else 0


def _is_cell(frame: FrameType, namespace: Namespace) -> bool:
    return frame.f_code.co_name == "<module>" and frame.f_globals is namespace


def running_source(namespace: dict[str, Any]) -> str:
    """The text of the cell that this thread is running, if it is running one."""
    frame: FrameType | None = sys._getframe()
    source = ""
    while frame:
        if _is_cell(frame, namespace):
            source = "".join(linecache.getlines(frame.f_code.co_filename))
        frame = frame.f_back
    return source
