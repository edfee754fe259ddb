"""Archiving a workspace, and removing it once its archive has been read back."""

from __future__ import annotations

import os
import shutil
import time
from itertools import zip_longest
from typing import Literal, NamedTuple

from ..errors import StorageError
from ..record.workspace import Workspace
from . import catalog, files
from .catalog import Copy
from .files import BadArchive
from .snapshot import Snapshot, body_of
from .store import Store
from .tables import SCHEMAS


class Outcome(NamedTuple):
    copy: Copy
    state: Literal["archived", "unchanged", "behind"]
    """`behind`: the store has this workspace with more units, from a copy restored elsewhere."""
    snapshot: Snapshot


def archive(workspace: Workspace, store: Store, earlier: list[Copy], *, bodies: bool = True) -> Outcome:
    """`earlier` is what the store holds."""
    snapshot = Snapshot(workspace)
    earlier = sorted((copy for copy in earlier if copy.id == snapshot.id), key=lambda copy: copy.rank)
    for copy in reversed(earlier):
        if copy.digest == snapshot.digest and copy.has_bodies >= bodies:
            for table in SCHEMAS:  # "unchanged" must not vouch for a damaged archive
                with store.opened(copy.folder, table):
                    pass
            return Outcome(copy, "unchanged", snapshot)
    if earlier and not snapshot.holds(_tips(started := earlier[-1].started())):
        if snapshot.tips <= started.items() and earlier[-1].has_bodies >= bodies:
            return Outcome(earlier[-1], "behind", snapshot)
        # It has parted from another copy of itself. From here on it is another workspace, and both are kept.
        workspace.set_fact("about", workspace.fact("about", {}) | {"uid": os.urandom(16).hex()})
        snapshot, earlier = Snapshot(workspace), []
    copy = _write(snapshot, store, bodies, after=max((old.archived_ms for old in earlier), default=0))
    for old in earlier:
        if catalog.is_single(old.folder) and copy.replaces(old):
            store.remove(old.folder)
    return Outcome(copy, "archived", snapshot)


def _tips(started: dict[int, int]) -> set[tuple[int, int]]:
    return {(id, started[id]) for id in (min(started), max(started))} if started else set()


def _write(snapshot: Snapshot, store: Store, bodies: bool, after: int) -> Copy:
    now = max(time.time_ns() // 1_000_000, after + 1)  # another machine's clock may run ahead
    facts = snapshot.workspace.name, snapshot.id, snapshot.units, bodies, now, snapshot.digest
    copy = Copy(*facts, store, catalog.folder_name(*facts))
    with store.adding(copy.folder) as draft:
        for table, schema in SCHEMAS.items():
            rows = snapshot.rows(table, bodies=bodies, archived_ms=now)
            files.write(draft / f"{table}.parquet", table, files.batches(rows, schema))
    return copy


def read_back(outcome: Outcome) -> None:
    """Read all six files from where they now lie, and compare each unit with the workspace's."""
    copy, snapshot = outcome.copy, outcome.snapshot
    store, folder = copy.store, copy.folder
    for table, schema in SCHEMAS.items():
        for _ in store.read(folder, table, [copy.id], [name for name in schema.names if name != "body"]):
            pass
    archived = store.cells(folder, "commands", copy.id, "unit", "entry")
    for found, kept in zip_longest(archived, snapshot.entries()):
        if kept is None or found != (kept[0], kept[1] if copy.has_bodies else None):
            raise BadArchive(store.shown_path(folder, "commands"), f"differs from workspace {copy.workspace}")
    count = 0
    for unit, body in store.cells(folder, "responses", copy.id, "unit", "body"):
        count += not copy.has_bodies or body == body_of(snapshot.workspace, unit)
        del body
    if count != snapshot.units:
        raise BadArchive(store.shown_path(folder, "responses"), f"differs from workspace {copy.workspace}")


def remove(outcome: Outcome) -> str | None:
    """Delete the workspace, or say why it stays."""
    if outcome.state == "behind":
        return "the archive is of a later copy"
    read_back(outcome)
    workspace = outcome.snapshot.workspace
    grave = workspace.path.parent.with_name(f".removed-{os.urandom(4).hex()}")
    # SQLite grants this lock only to a database's sole user, and keeps it until we close.
    workspace.db.rows("PRAGMA busy_timeout = 0")
    workspace.db.rows("PRAGMA locking_mode = EXCLUSIVE")
    try:
        digest = Snapshot(workspace).digest
    except StorageError:
        return "a kernel or a run has it open"
    if digest != outcome.copy.digest:
        return "it changed while it was archived"
    workspace.path.rename(grave)
    workspace.close()
    shutil.rmtree(grave)
    return None
