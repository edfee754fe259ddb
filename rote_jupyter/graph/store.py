"""The graph in SQLite. It is a cache: one that cannot be opened is made again."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ..errors import StorageError
from ..record.database import Database
from .model import FORMAT, Edge, Facts, Node, Problem

INDEXES = {
    "nodes_by_key": "nodes (key)",
    "nodes_by_name": "nodes (name)",
    "nodes_by_kind": "nodes (kind)",
    "edges_by_source": "edges (source)",
    "edges_by_target": "edges (target, kind)",
}
SCHEMA = """
CREATE TABLE sources (id INTEGER PRIMARY KEY, path TEXT UNIQUE NOT NULL, signature TEXT, digest TEXT);
CREATE TABLE facts (digest TEXT UNIQUE NOT NULL, facts BLOB NOT NULL);
CREATE TABLE asked (owner INTEGER PRIMARY KEY, names TEXT NOT NULL);
CREATE TABLE nodes (key, kind, name, path, line, end, text, provenance, status);
CREATE TABLE edges (source, kind, target, provenance, confidence, line, owner);
CREATE TABLE problems (code, path, line, message);
CREATE TABLE unindexed (key TEXT PRIMARY KEY);
CREATE TABLE marks (name TEXT PRIMARY KEY, value)
"""
"""`facts` is keyed by a source's path and content. `asked` has the names that linking a source looked up."""

decode_facts = msgspec.msgpack.Decoder(Facts).decode
_EDGE = "SELECT source, kind, target, provenance, confidence, line FROM edges"
_AMONG = "IN (SELECT value FROM json_each(?))"


class Store(Database):
    def __init__(self, folder: Path) -> None:
        path = folder / f"graph-{FORMAT}.db"
        try:
            super().__init__(path, SCHEMA, FORMAT)
        except StorageError as error:
            if type(error.__cause__) is not sqlite3.DatabaseError:  # its subclasses are not damage
                raise
            remove(folder)
            super().__init__(path, SCHEMA, FORMAT)
        self._inode = path.stat().st_ino
        self.rows("PRAGMA cache_size = -64000")
        self.rows("PRAGMA temp_store = MEMORY")

    @property
    def replaced(self) -> bool:
        """Someone has deleted or rebuilt the file since it was opened."""
        try:
            return self.path.stat().st_ino != self._inode
        except OSError:
            return True

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._lock:
            try:
                self._db.executemany(sql, rows)
            except sqlite3.Error as error:
                raise self._failure(error) from error

    def _failure(self, error: Exception) -> StorageError:
        return StorageError(f"Cannot use {self.path}: {error}. `rote graph sync --rebuild` makes it again.")

    def index(self, table: str) -> None:
        """Indexes are made after a table's first filling, which is faster than keeping them through it."""
        for name, columns in INDEXES.items():
            if name.startswith(table):
                self.rows(f"CREATE INDEX IF NOT EXISTS {name} ON {columns}")

    def mark(self, name: str) -> Any:
        return self.value("SELECT value FROM marks WHERE name = ?", (name,))

    def set_mark(self, name: str, value: Any) -> None:
        self.rows("INSERT OR REPLACE INTO marks VALUES (?, ?)", (name, value))

    def facts(self, path: str) -> Facts | None:
        found = self.value("SELECT facts FROM sources JOIN facts USING (digest) WHERE path = ?", (path,))
        return decode_facts(found) if found else None

    def nodes(self, where: str, *parameters: Any) -> list[Node]:
        return [Node(*row) for row in self.rows(f"SELECT * FROM nodes WHERE {where}", parameters)]

    def each(self, keys: Iterable[str]) -> list[Node]:
        found = self.nodes(f"key {_AMONG} ORDER BY key, path DESC", _listed(keys))
        return list({node.key: node for node in found}.values())

    def node(self, key: str) -> Node | None:
        """A tool that is called but not installed is a node too, so that a fresh clone can be asked about it."""
        if found := self.nodes("key = ? ORDER BY path LIMIT 1", key):
            return found[0]
        if key.startswith("tool:") and self.value("SELECT 1 FROM edges WHERE target = ?", (key,)):
            return Node(key, "tool", key.partition("/")[2], "", status="not installed")
        return None

    def edges(self, end: str, keys: Iterable[str], where: str = "") -> list[Edge]:
        """The edges whose `end`, source or target, is one of `keys`."""
        return list(map(Edge._make, self.rows(f"{_EDGE} WHERE {end} {_AMONG} {where}", (_listed(keys),))))

    def problems(self) -> list[Problem]:
        return [Problem(*row) for row in self.rows("SELECT * FROM problems ORDER BY path, line, message")]


def remove(folder: Path) -> None:
    for file in folder.glob("graph-*.db*"):
        file.unlink(missing_ok=True)


def _listed(keys: Iterable[str]) -> str:
    return msgspec.json.encode(list(keys)).decode()
