"""Which of the guard's modes applies to a call."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from ..record.entry import Effect

Mode = Literal["allow", "audit", "confirm", "deny"]


class Subject(Struct):
    """A call as the guard sees it. Nothing in it is secret."""

    key: str
    """Stands for this very request, as one of its kind in its cell, batch or step."""
    target: str
    tool: str
    effect: Effect
    adapter: Path | None
    preview: dict[str, Any]
    """`method`, `url`, `headers` and `body`, for the person who confirms."""


def mode_for(adapter: Path | None, target: str, tool: str, effect: Effect) -> Mode:
    return "allow" if effect == "read" else "audit" if effect == "query" else "confirm"
