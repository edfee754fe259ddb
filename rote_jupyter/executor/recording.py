"""Earlier responses, to be served in place of a request."""

from __future__ import annotations

import threading
from collections.abc import Iterable

from ..errors import NotFound
from ..record.entry import Entry
from ..record.unit import Unit
from ..record.workspace import Workspace


class Recording:
    """Identical requests get their responses in the recorded order.

    A `strict` one (replay, `flow test`) sends nothing: it repeats the last response, and a miss is an error.
    Any other (a retry, a resumed step) serves each response once and lets the rest be sent.
    """

    def __init__(self, units: Iterable[Unit], *, strict: str | None = None) -> None:
        self.strict = strict
        self._lock = threading.Lock()
        self._responses: dict[str, list[Unit]] = {}
        for unit in units:
            if unit.entry.digest and not unit.entry.parts:
                self._responses.setdefault(unit.entry.digest, []).append(unit)

    @classmethod
    def of(cls, workspace: Workspace) -> Recording:
        units = workspace.units(parts=True)
        old = set(workspace.superseded())
        old.update(part for unit in units if unit.id in old for part in unit.entry.parts)
        current = {unit.entry.digest for unit in units if unit.id not in old}
        kept = [unit for unit in units if unit.id not in old or unit.entry.digest not in current]
        return cls(sorted(kept, key=lambda unit: unit.entry.started_at), strict=workspace.name)

    def take(self, entry: Entry) -> Unit | None:
        with self._lock:
            found = self._responses.get(entry.digest)
            if found:
                return found[0] if self.strict and len(found) == 1 else found.pop(0)
        if self.strict:
            raise NotFound(
                f"{entry.method} {entry.url} is not in the recording {self.strict}, so nothing was sent. "
                "To make real calls, run `replay off`.",
                code="replay_miss",
            )
        return None
