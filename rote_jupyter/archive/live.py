"""The live workspaces, each opened only if its files have changed since it was last looked at."""

from __future__ import annotations

import os
import time
from contextlib import closing, suppress

import msgspec
from msgspec import Struct

from .. import home
from ..errors import NotFound, StorageError
from ..record.workspace import Workspace
from .snapshot import Snapshot

_SETTLED_NS = 2_000_000_000
"""A file changed more lately than this could change again under the same timestamp."""


class Live(Struct, array_like=True):
    name: str
    id: str
    units: int
    digest: str
    stamp: list[int]


def survey() -> list[Live]:
    root, cache = str(home.folder("workspaces")), home.folder("cache") / "live-1.json"
    before: dict[str, Live] = {}
    with suppress(OSError, ValueError):
        before = msgspec.json.decode(cache.read_bytes(), type=dict[str, Live])
    now = {}
    for name in sorted(os.listdir(root)):
        if stamp := _stamp(f"{root}/{name}"):
            known = before.get(name)
            with suppress(NotFound):  # removed meanwhile
                now[name] = known if known and known.stamp == stamp else _look(name, stamp)
    if now != before:
        with suppress(StorageError):  # only a cache
            home.write_atomic(cache, msgspec.json.encode(now))
    return list(now.values())


def _stamp(folder: str) -> list[int]:
    """An empty log is no log: each reader makes one, and the last to close deletes it."""
    stamp = []
    for name in ("workspace.db", "workspace.db-wal"):
        try:
            found = os.stat(f"{folder}/{name}")
        except (FileNotFoundError, NotADirectoryError):
            break
        stamp += [found.st_mtime_ns, found.st_size] if found.st_size else []
    return stamp


def _look(name: str, stamp: list[int]) -> Live:
    settled = time.time_ns() - max(stamp[::2]) > _SETTLED_NS
    with closing(Workspace(name, create=False)) as workspace:
        snapshot = Snapshot(workspace)
    return Live(name, snapshot.id, snapshot.units, snapshot.digest, stamp if settled else [])
