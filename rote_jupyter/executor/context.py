"""Who is calling, from where, and on what terms."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from msgspec import Struct

from ..errors import OutcomeUnknown, RoteError
from ..govern.intents import step_of
from ..govern.permit import Permit
from ..govern.repeats import Place
from ..record.entry import Call, Effect, Entry, Use
from ..record.progress import Reporter
from ..record.scope import Resolver, Scope
from ..record.unit import Unit
from .recording import Recording

ITEM = ContextVar("rote_item", default="")
"""`[3]` inside the fourth item of a computed batch. Items run in any order, so each counts its own writes."""


class Attempt:
    """One run of a cell or step. Its second identical write is another write; a re-run's is the same one."""

    def __init__(self, step: str = "", earlier: Sequence[str] = ()) -> None:
        self.step = step
        self.unmatched = set(earlier)
        """Writes that an earlier attempt at this step sent, and that this one has not asked for yet."""
        self.held: RoteError | None = None
        """Why the guard or a recording held a call back, lest the step's own `except` hide it."""
        self._seen: dict[str, int] = {}
        self._lock = threading.Lock()

    def key(self, digest: str) -> str:
        stem = f"{self.step}{ITEM.get()}:{digest}"
        with self._lock:
            self._seen[stem] = self._seen.get(stem, 0) + 1
            key = f"{stem}:{self._seen[stem]}"
        self.unmatched.discard(key)
        return key

    def require_no_stray(self, label: str) -> None:
        """Before a new write: an earlier one that was not asked for again may be this one, with a new timestamp."""
        place = self.step + ITEM.get()
        if any(step_of(key) == place for key in self.unmatched.copy()):
            raise OutcomeUnknown(
                f"Step {place} wrote before, and now asks for a different write ({label}), which may be a repeat. "
                "Nothing was sent. To send it all the same, add --again."
            )


class Computed(Struct, kw_only=True):
    """The result of a step that runs here: Python, SQL, another flow."""

    body: bytes
    media_type: str = "application/json"
    tool: str = ""
    target: str = ""
    effect: Effect = "read"
    digest: str = ""
    """Set by a step that a recording can answer."""
    error: str | None = None
    extra: dict[str, Any] = {}


class Context(Struct, kw_only=True):
    scope: Scope
    lenient: bool = False
    directory: Path | None = None
    compute: Callable[[Call, Resolver], Computed] | None = None
    """Set when the call's type is computed here rather than sent."""

    name: str | None = None
    cell: str | None = None
    statement: tuple[str, int] | None = None
    model: str | None = None
    uses: Sequence[Use] = ()
    """Units that reached the call through Python rather than through a reference."""
    supersedes: Callable[[Entry], int | None] | None = None

    attempt: Attempt | None = None
    nonces: Sequence[str] = ()
    again: bool = False
    retry_unknown: bool = False
    """Send anew a write whose outcome is unknown, but never one that is done."""
    permit: Permit | None = None
    audit_only: bool = False
    """The user's own HTTP in a notebook: a write is logged, and neither held nor skipped."""
    recording: Recording | None = None

    part: bool = False
    """Record under no address: a call inside a flow's Python step."""
    concurrency: int | None = None
    ceiling: int | None = None
    """No batch runs more items at once than this."""
    progress: Reporter | None = None
    made: Callable[[Unit], None] | None = None
    """Told of each captured call, whose caller gets a response rather than a unit."""

    def place(self) -> Place | None:
        """Where a person asks for a write. None in a flow, and for a write that is never held."""
        if self.audit_only or (self.attempt and self.attempt.step):
            return None
        return Place.now(self.cell, self.statement)
