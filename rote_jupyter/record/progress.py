"""What long work reports while it runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .dag import Dag


class Progress(NamedTuple):
    label: str
    """Names the work; every event of one piece of work has the same label."""
    done: int
    total: int | None = None
    finished: bool = False
    detail: str = ""
    dag: Callable[[], Dag] | None = None
    """For a run: its steps as they stand. Events are frequent, so call this only when about to draw."""


Reporter = Callable[[Progress], None]
"""Called on the thread that asked for the work."""
