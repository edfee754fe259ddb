"""Looking at what a workspace holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..api.session import Session
from ..errors import NotFound
from ..record.unit import Unit
from .grammar import command
from .results import Listing, Note
from .workspace import local_time

if TYPE_CHECKING:
    from ..record.dag import Dag

SHOWN_UNITS = 200


@command("ls")
def list_units(session: Session, *, all: bool = False) -> Listing:
    """List the newest 200 units, with their names, state and inputs; with `--all`, every one."""
    states = session.states(session.workspace.sketches())
    names: dict[int | None, list[str]] = {}
    for name, binding in session.workspace.names().items():
        if binding.kind != "variable":
            names.setdefault(binding.unit, []).append(name)
    shown = session.workspace.units(after=0 if all else max(len(states) - SHOWN_UNITS, 0))
    rows = [
        {
            "id": unit.id,
            "unit": unit.address,
            "name": ", ".join(names.get(unit.id, ())),
            "origin": unit.entry.origin,
            "call": unit.entry.label,
            "status": unit.status,
            "state": states.get(unit.id, "ok"),
            "bytes": unit.entry.size,
            "ms": round(unit.entry.latency_ms),
            "uses": list(dict.fromkeys(f"@{use.unit}" for use in unit.entry.uses)),
            "time": local_time(unit.entry.started_at),
        }
        for unit in shown
    ]
    footer = (
        f"The newest {len(shown)} of {len(states):,}; --all lists every one."
        if len(shown) < len(states)
        else ""
    )
    columns = ["unit", "name", "call", "status", "state", "bytes", "ms", "uses", "time"]
    return Listing(rows, f"Workspace {session.name} is empty.", columns, footer)


@command("show")
def show(session: Session, address: str, *, part: int | None = None) -> Unit:
    """Show a unit; with `--json`, all that is kept about it. `--part N` shows a row of a batch, or a page."""
    unit = session.unit(address)
    if part is None:
        return unit
    if not 0 <= part < len(unit.entry.parts):
        raise NotFound(
            f"{unit.address} has {len(unit.entry.parts)} parts, counted from 0; {part} is not one."
        )
    return unit.workspace[unit.entry.parts[part]]


@command("dag")
def dag(session: Session) -> Dag:
    """Draw the units, and the fields that flowed between them."""
    return session.dag()


@command("ps")
def status(session: Session) -> Note:
    """The workspace's health, and its latest activity."""
    workspace = session.workspace
    units = workspace.sketches()
    states = list(session.states(units).values())
    counts = {state: states.count(state) for state in ("failed", "stale", "superseded")}
    unknown = workspace.db.value("SELECT count(*) FROM writes WHERE state = 'sending'")
    saved, size = workspace.tokens_saved(), sum(unit.size for unit in units)
    lines = [
        f"Workspace {workspace.name}: {len(units):,} units, {size:,} bytes"
        + "".join(f", {count} {state}" for state, count in counts.items() if count),
        *([f"Reading by reference has saved about {saved:,} tokens."] if saved else []),
        *([f"Writes whose outcome is unknown: {unknown}."] if unknown else []),
        *([f"Model: {session.model}"] if session.model else []),
        *([f"Replaying {session.recording.strict}."] if session.recording else []),
        *(f"  {workspace[unit.id]!r}" for unit in units[-5:]),
    ]
    facts = {"workspace": workspace.name, "units": len(units), "bytes": size, "tokens_saved": saved}
    return Note("\n".join(lines), facts | counts | {"unknown_writes": unknown, "model": session.model})
