"""Which workspaces a store holds, and which copy of each counts."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import pyarrow as pa

from .files import BadArchive
from .store import Store

T = TypeVar("T")

_SINGLE = re.compile(r"(.+)~(\w+)~(\d+)~(full|bare)~(\d+)~([0-9a-f]+)~[0-9a-f]+")
_TRIES = 20


class Copy(NamedTuple):
    """One workspace in one folder."""

    workspace: str
    id: str
    units: int
    has_bodies: bool
    archived_ms: int
    digest: str
    store: Store
    folder: str

    @property
    def rank(self) -> tuple[int, bool, int]:
        """Workspaces only grow, so of two copies the larger is the later."""
        return self.units, self.has_bodies, self.archived_ms

    def started(self) -> dict[int, int]:
        """When each unit began, which tells a workspace from a restored copy that has gone its own way."""
        return dict(self.store.cells(self.folder, "commands", self.id, "unit", "started_at"))

    def replaces(self, older: Copy) -> bool:
        """Whether deleting `older` loses nothing."""
        if self.rank < older.rank or older.has_bodies > self.has_bodies:
            return False
        return self.digest == older.digest or older.started().items() <= self.started().items()


def folder_name(workspace: str, id: str, units: int, bodies: bool, archived_ms: int, digest: str) -> str:
    """A lone workspace's folder says all that a catalog needs, so that listing opens no file."""
    kind = "full" if bodies else "bare"
    return f"{workspace}~{id}~{units}~{kind}~{archived_ms}~{digest}~{os.urandom(3).hex()}"


def is_single(folder: str) -> bool:
    return _SINGLE.fullmatch(folder) is not None


def copies(store: Store) -> list[Copy]:
    return [copy for folder in store.folders() for copy in copies_in(store, folder)]


def copies_in(store: Store, folder: str) -> list[Copy]:
    if match := _SINGLE.fullmatch(folder):
        name, id, units, kind, archived, digest = match.groups()
        return [Copy(name, id, int(units), kind == "full", int(archived), digest, store, folder)]
    found = []
    columns = ["workspace", "workspace_id", "units", "has_bodies", "archived_at", "digest"]
    for piece in store.read(folder, "workspaces", columns=columns):
        piece = piece.set_column(4, "archived_at", piece["archived_at"].cast(pa.int64()))
        for name, id, units, bodies, archived, digest in zip(*piece.to_pydict().values(), strict=True):
            found.append(Copy(name, id, units, bodies, archived // 1000, digest, store, folder))
    return found


def latest(found: Iterable[Copy]) -> dict[str, Copy]:
    """Of equal copies, the merged one: the other is about to be deleted."""
    return {copy.id: copy for copy in sorted(found, key=lambda copy: (copy.rank, not is_single(copy.folder)))}


def retrying(work: Callable[[], T]) -> T:
    """`work`, begun again if it failed while another process was replacing archives under it."""
    failures: list[str] = []
    while True:
        try:
            return work()
        except BadArchive as error:
            # Damage fails the same way twice; a folder that was replaced is not listed again.
            if str(error) in failures or len(failures) == _TRIES:
                raise
            time.sleep(0.1 * len(failures))
            failures.append(str(error))
