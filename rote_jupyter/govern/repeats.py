"""Telling a write that is run again from one that is meant again: on, off, on.

The second `on` is a new write, with a key of its own, because another write has undone the first. It is not new
when the same cell, or the same script, is merely run again. Flows need none of this: each step counts its own.
"""

from __future__ import annotations

import os
import time
from collections.abc import Container
from contextlib import suppress
from urllib.parse import quote

import msgspec
from msgspec import Struct

from ..record.entry import Entry
from ..record.unit import Unit
from ..record.workspace import Workspace
from .intents import Intents

_PROCESS = os.urandom(8).hex()
_OPPOSITES = {"stop": "start", "disable": "enable", "resume": "pause", "deactivate": "activate"}
_OPPOSITES |= {"close": "open", "reopen": "open", "off": "on"}
_SWITCHES = {
    *_OPPOSITES.values(),
    *"lock archive block follow star pin mute publish subscribe suspend".split(),
}
_IDS = ("id", "uuid", "sid", "gid", "key", "name", "slug", "number")
_LARGEST_CREATED = 256 * 1024


class Place(Struct, array_like=True):
    """Where a write was asked for, and when."""

    cell: str | None
    run: str
    """One run of the cell; where there are no cell ids, the process."""
    at: float

    @classmethod
    def now(cls, cell: str | None, statement: tuple[str, int] | None) -> Place:
        return cls(cell, statement[0] if cell and statement else _PROCESS, time.time())


class _Change(Struct, array_like=True):
    """The latest write to a resource."""

    key: str
    method: str
    place: Place


class Repeats:
    def __init__(self, workspace: Workspace, intents: Intents) -> None:
        self.workspace, self.intents = workspace, intents

    def key(self, first: str, place: Place, batch: Container[str] = ()) -> str:
        """The key of the write that `first` spells, asked for at `place`. The keys in `batch` undo nothing."""
        fact = f"asked:{place.cell or ''}:{first}"
        with self.workspace.db.transaction():
            count = self.workspace.db.value(
                "SELECT count(*) FROM writes WHERE key > ? AND key < ? AND NOT instr(key, '#')",
                (f"{first}^", f"{first}_"),
            )
            latest = f"{first}^{count}" if count else first
            asked = msgspec.convert(self.workspace.fact(fact), tuple[str, Place] | None)
            key, before = asked or (latest, None)
            change = self._undoing(latest)
            if change and change.key not in batch and _is_meant_again(before, change.place, place):
                key = f"{first}^{count + 1}"
            self.workspace.set_fact(fact, (key, place))
        return key

    def note(self, key: str, unit: Unit, place: Place) -> None:
        """The write took effect, or may have."""
        for resource in _resources(unit):
            self.workspace.set_fact(f"changed:{resource}", _Change(_first(key), unit.entry.method, place))

    def _undoing(self, key: str) -> _Change | None:
        sent = self.intents.get(key)
        if not (sent and sent.state == "done" and sent.unit):
            return None
        unit = self.workspace[sent.unit]
        for resource in _resources(unit):
            change = msgspec.convert(self.workspace.fact(f"changed:{resource}"), _Change | None)
            if change and change.key != _first(key) and _undoes(change.method, unit.entry):
                return change
        return None


def _first(key: str) -> str:
    return key.partition("^")[0].partition("#")[0]


def _is_meant_again(before: Place | None, change: Place, now: Place) -> bool:
    """Another cell's write, or one that followed in the same run, comes again if everything is run again."""
    if before is None:
        return True
    own = now.cell is None or change.cell == now.cell
    return own and change.at > before.at and (change.run != before.run or now.run == before.run)


def _undoes(method: str, earlier: Entry) -> bool:
    if earlier.method == "POST" and not _switch(earlier.url):
        return method == "DELETE"
    return not (method == earlier.method == "DELETE")


def _resources(unit: Unit) -> list[str]:
    """What the write replaced, removed, switched or made. Nothing, where HTTP does not say."""
    entry = unit.entry
    path = entry.url.partition("?")[0].rstrip("/")
    if entry.method not in ("POST", "PUT", "PATCH", "DELETE"):
        return []
    if switch := _switch(entry.url):
        return [switch]
    if entry.method != "POST":
        return [path]
    with suppress(ValueError, RecursionError):
        made = msgspec.json.decode(unit.content) if entry.size < _LARGEST_CREATED else None
        made = made.get("data", made) if isinstance(made, dict) else None
        ids = [made.get(name) for name in _IDS] if isinstance(made, dict) else []
        return [f"{path}/{quote(str(id), safe='')}" for id in ids if type(id) in (str, int)]
    return []


def _switch(url: str) -> str | None:
    """`/jobs/1/start` and `/jobs/1/stop` are one resource, as are `…/lock` and `…/unlock`."""
    parent, _, verb = url.partition("?")[0].rstrip("/").rpartition("/")
    verb = _OPPOSITES.get(verb) or verb.removeprefix("un")
    return f"{parent}/{verb}" if verb in _SWITCHES else None
