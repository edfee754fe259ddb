"""Merging small archives into one.

The merged archive is published and read back before a source goes, and holds the best of its own sources
whatever else the store has. So an interruption, or a second compactor, can only leave a workspace in two
places, where readers count it once.
"""

from __future__ import annotations

import os
import time
from collections import Counter, defaultdict
from typing import NamedTuple

from . import catalog, files
from .catalog import Copy
from .files import BadArchive
from .store import Store
from .tables import SCHEMAS

SMALL_BYTES = 64 * 1024 * 1024


class Compaction(NamedTuple):
    folders: int
    workspaces: int
    into: str | None


def compact(store: Store) -> Compaction:
    held: defaultdict[str, list[Copy]] = defaultdict(list)
    for copy in catalog.copies(store):
        held[copy.folder].append(copy)
    places = Counter(copy.id for copies in held.values() for copy in copies)
    sources = {
        folder: copies
        for folder, copies in held.items()
        if any(places[copy.id] > 1 for copy in copies) or store.size(folder) < SMALL_BYTES
    }
    kept = _settle(sources)
    if len(sources) < 2:
        return Compaction(0, 0, None)
    merged = f"merged-{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{os.urandom(4).hex()}"
    _merge(store, kept, merged)
    for folder in sources:
        store.remove(folder)
    return Compaction(len(sources), len(kept), merged)


def _settle(sources: dict[str, list[Copy]]) -> list[Copy]:
    """The copies to keep. A folder leaves `sources` if it has something that they lack."""
    while True:
        found = [copy for copies in sources.values() for copy in copies]
        best = catalog.latest(found)
        needed = {
            copy.folder for copy in found if best[copy.id] is not copy and not best[copy.id].replaces(copy)
        }
        if not needed:
            return sorted(best.values(), key=lambda copy: copy.id)
        for folder in needed:
            del sources[folder]


def _merge(store: Store, kept: list[Copy], merged: str) -> None:
    ids: defaultdict[str, list[str]] = defaultdict(list)
    for copy in kept:
        ids[copy.folder].append(copy.id)
    written = {}
    with store.adding(merged) as draft:
        for table in SCHEMAS:
            pieces = (piece for folder in ids for piece in store.read(folder, table, ids[folder]))
            written[table] = files.write(draft / f"{table}.parquet", table, pieces)
        units = sum(copy.units for copy in kept)
        if (written["workspaces"], written["commands"], written["responses"]) != (len(kept), units, units):
            raise BadArchive(
                _odd_one(kept), "does not hold the units that its name or its `workspaces` promise"
            )
    for table, count in written.items():
        if sum(piece.num_rows for piece in store.read(merged, table)) != count:
            raise BadArchive(store.shown_path(merged, table), "is not what was written")


def _odd_one(kept: list[Copy]) -> str:
    for copy in kept:
        for table, count in (("workspaces", 1), ("commands", copy.units), ("responses", copy.units)):
            if sum(1 for _ in copy.store.cells(copy.folder, table, copy.id, "workspace")) != count:
                return copy.store.shown_path(copy.folder, table)
    return kept[0].store.shown
