"""A flow's recording: the responses that it was made from, and the result they gave. `flow test` replays it.

It lies in `$ROTE_HOME/recordings/`, apart from the flow, so that sharing the flow never shares the data.
"""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from .. import home
from ..errors import NotFound
from ..flow.model import Flow
from ..record.unit import Unit
from ..record.workspace import Workspace

SHELF = "recordings"


def _name(path: Path) -> str:
    return f"{home.slug(path.parent.name)}-{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"


def find(path: Path) -> Workspace | None:
    try:
        return Workspace(_name(path), create=False, shelf=SHELF)
    except NotFound:
        return None


def save(flow: Flow, units: list[Unit], facts: dict[str, Any]) -> None:
    if (old := find(flow.path)) is not None:
        old.remove()
    recording = Workspace(_name(flow.path), kind="recording", shelf=SHELF)
    with recording.db.transaction():
        for unit in units:
            _copy(unit, recording)
        for key, value in (facts | {"generated": essence(flow)}).items():
            recording.set_fact(key, value)
    recording.close()


def _copy(unit: Unit, recording: Workspace) -> None:
    if unit.entry.parts:
        for part in unit.parts:
            _copy(part, recording)
    elif unit.entry.digest:
        recording.add(replace(unit.entry, supersedes=None, uses=[]), unit.content)


def essence(flow: Flow) -> str:
    """Stands for all of a flow but its metadata, which releasing and repinning change: it shows a hand edit."""
    from ..flow.frontmatter import rewritten

    kept = {key: value for key, value in flow.frontmatter.items() if key not in ("metadata", "provenance")}
    return hashlib.sha256(
        f"{kept}{rewritten(flow.source, {'name': ''}, play=flow.is_play)}".encode()
    ).hexdigest()
