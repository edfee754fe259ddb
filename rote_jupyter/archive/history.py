"""The six views: every workspace once, from wherever its latest copy lies."""

from __future__ import annotations

import glob
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING

import pyarrow as pa

from ..record.workspace import Workspace
from . import catalog, files, live
from .files import BadArchive, Row
from .snapshot import Snapshot, body_of
from .store import ObjectStore, Store
from .tables import FOR_RESTORE, SCHEMAS

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LIVE_BODY = "_live_body"
"""As an SQL function, a live workspace's body is read only if the query looks at it."""
_PARALLEL_REQUESTS = 16


class History:
    def __init__(self, stores: list[Store], *, with_live: bool) -> None:
        copies = [copy for store in stores for copy in catalog.copies(store)]
        best = catalog.latest(copies)
        self.live: dict[str, str] = {}
        """The name of each workspace that is ahead of its archives, by id."""
        for found in sorted(live.survey(), key=lambda found: found.units) if with_live else ():
            copy = best.get(found.id)
            if copy is None or (
                found.units >= copy.units and not (copy.has_bodies and copy.digest == found.digest)
            ):
                self.live[found.id] = found.name
                best.pop(found.id, None)
        used = {(copy.store, copy.folder) for copy in best.values()}
        outdated: defaultdict[tuple[Store, str], list[str]] = defaultdict(list)
        self.unused = []
        for copy in copies:
            if (copy.store, copy.folder) not in used:
                self.unused.append((copy.store, copy.folder))
            elif best.get(copy.id) is not copy:
                outdated[copy.store, copy.folder].append(copy.id)
        self.groups: defaultdict[tuple[Store, tuple[str, ...]], list[str]] = defaultdict(list)
        """Folders that are read together: by store, and by the workspaces to leave out of them."""
        for store, folder in sorted(used, key=lambda place: place[1]):
            self.groups[store, tuple(outdated.get((store, folder), ()))].append(folder)

    @property
    def directories(self) -> tuple[str, ...]:
        roots = {store.root for store, _ in self.groups if not isinstance(store, ObjectStore)}
        return tuple(sorted({*roots, *map(glob.escape, roots)}))

    def define(self, connection: DuckDBPyConnection, table: str) -> None:
        """Create the view named `table`."""
        for store, folder in self.unused:
            try:
                _check(store, [folder], table)
            except BadArchive:
                if store.holds(folder):
                    raise
        names = [name for name in SCHEMAS[table].names if name not in FOR_RESTORE]
        columns = ", ".join(f'"{name}"' for name in names)
        selects = []
        for number, ((store, outdated), folders) in enumerate(self.groups.items()):
            source = _source(connection, f"_archived_{table}_{number}", store, folders, table)
            where = f" WHERE workspace_id NOT IN ({', '.join(map(literal, outdated))})" if outdated else ""
            selects.append(f"SELECT {columns} FROM {source}{where}")
        if self.live or not selects:
            connection.register(f"_live_{table}", self._live_table(table))
            columns = columns.replace('"body"', f"{LIVE_BODY}(workspace, unit) AS body")
            selects.append(f"SELECT {columns} FROM _live_{table}")
        connection.execute(f"CREATE TEMP VIEW {table} AS {' UNION ALL '.join(selects)}")

    def _live_table(self, table: str) -> pa.Table:
        def rows() -> Iterator[Row]:
            for name in self.live.values():
                with closing(Workspace(name, create=False)) as workspace:
                    yield from Snapshot(workspace).rows(table, bodies=table != "responses")

        schema = SCHEMAS[table]
        kept = [name for name in schema.names if name not in FOR_RESTORE]
        pieces = (piece.select(kept) for piece in files.batches(rows(), schema))
        return pa.concat_tables([schema.empty_table().select(kept), *pieces])

    def find_damage(self, tables: list[str]) -> None:
        """Raise for the first file that cannot be read through: DuckDB does not always say which it was."""
        for (store, _), folders in self.groups.items():
            for folder in folders:
                for table in tables:
                    for _piece in store.read(folder, table):
                        pass


def live_bodies(names: pa.Array, units: pa.Array) -> pa.Array:
    bodies = []
    for name, rows in groupby(zip(names.to_pylist(), units.to_pylist(), strict=True), key=lambda row: row[0]):
        with closing(Workspace(name, create=False)) as workspace:
            bodies += [body_of(workspace, unit) for _, unit in rows]
    return pa.array(bodies, pa.large_binary())


def _source(connection: DuckDBPyConnection, name: str, store: Store, folders: list[str], table: str) -> str:
    _check(store, folders, table)
    paths = [store.path(folder, table) for folder in folders]
    if isinstance(store, ObjectStore):
        import pyarrow.dataset

        connection.register(name, pyarrow.dataset.FileSystemDataset.from_paths(
            paths, SCHEMAS[table], pyarrow.dataset.ParquetFileFormat(), store.filesystem
        ))  # fmt: skip
        return name
    listed = ",".join(literal(glob.escape(path)) for path in paths)
    return f"read_parquet([{listed}], hive_partitioning = false)"


def _check(store: Store, folders: list[str], table: str) -> None:
    def open_it(folder: str) -> None:
        with store.opened(folder, table):
            pass

    if isinstance(store, ObjectStore):
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            list(pool.map(open_it, folders))
        return
    for folder in folders:
        if not files.looks_sound(store.path(folder, table), table):
            open_it(folder)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
