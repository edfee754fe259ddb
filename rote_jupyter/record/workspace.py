"""A workspace: one address space of units, in `$ROTE_HOME/workspaces/<name>/`."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from .. import home
from ..errors import NotFound, StorageError, UsageError, suggest
from .database import Database
from .entry import Entry, Name, Read, Sketch, estimate_tokens
from .unit import Unit

FORMAT = 1
INLINE_BYTES = 32 * 1024
"""Larger bodies are files: SQLite would write them twice."""

SCHEMA = """
CREATE TABLE units (id INTEGER PRIMARY KEY, entry BLOB NOT NULL, file TEXT, body BLOB);
CREATE TABLE superseded (unit INTEGER PRIMARY KEY, by INTEGER NOT NULL);
CREATE TABLE names (name TEXT PRIMARY KEY, binding BLOB NOT NULL);
CREATE TABLE reads (unit INTEGER, expression TEXT, source_tokens INTEGER, result_tokens INTEGER, at REAL);
CREATE TABLE facts (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE writes (key TEXT PRIMARY KEY, state TEXT NOT NULL, unit INTEGER);
CREATE TABLE approvals (key TEXT, nonce TEXT, state TEXT NOT NULL, expires REAL, PRIMARY KEY (key, nonce));
CREATE INDEX approvals_by_nonce ON approvals (nonce);
CREATE TABLE grants (target TEXT, tool TEXT, remaining INTEGER NOT NULL, PRIMARY KEY (target, tool))
"""

_encode = msgspec.json.Encoder().encode
_decode_entry = msgspec.json.Decoder(Entry).decode
_decode_sketch = msgspec.json.Decoder(Sketch).decode
_decode_name = msgspec.json.Decoder(Name).decode


class Workspace:
    def __init__(
        self, name: str, *, create: bool = True, kind: str = "lasting", shelf: str = "workspaces"
    ) -> None:
        """`kind` is `lasting`, `kernel` (one kernel's life) or `run` (one run of a flow)."""
        self.name = home.checked_name(name, "workspace")
        self.path = home.root() / shelf / name
        new = not (self.path / "workspace.db").exists()
        if new and not create:
            raise NotFound(f"No workspace is named {name}.{suggest(name, names())} See `rote workspace ls`.")
        if new:
            home.folder(shelf, name, "bodies")
        self.db = Database(self.path / "workspace.db", SCHEMA, FORMAT)
        if new:
            self.set_fact("about", {"kind": kind, "created_at": time.time(), "uid": os.urandom(16).hex()})

    def add(self, entry: Entry, body: bytes, *, part: bool = False, id: int | None = None) -> Unit:
        """Record a unit under the next address. `id` is for restoring an archive."""
        entry.size = len(body)
        file = self._store(body) if len(body) > INLINE_BYTES else None
        address = "(SELECT min(coalesce(min(id), 0), 0) - 1 FROM units)" if part else _NEXT
        sql = f"INSERT INTO units VALUES (coalesce(?, {address}), ?, ?, ?)"
        row = (id, _encode(entry), file, None if file else body)
        if entry.supersedes is None:
            return Unit(self, self.db.insert(sql, row), entry)
        with self.db.transaction():
            unit = Unit(self, self.db.insert(sql, row), entry)
            self.db.rows("INSERT OR IGNORE INTO superseded VALUES (?, ?)", (entry.supersedes, unit.id))
        return unit

    def _store(self, body: bytes) -> str:
        """The file is whole before any row names it, so a crash leaves at most an orphan."""
        path = self.path / "bodies" / os.urandom(12).hex()
        try:
            path.write_bytes(body)
        except OSError as error:
            path.unlink(missing_ok=True)
            raise StorageError(
                f"Cannot store a body in {self.path}: {error.strerror}. What was recorded before is kept."
            ) from error
        return path.name

    def body(self, unit: int) -> bytes | Path:
        file, body = self.db.rows("SELECT file, body FROM units WHERE id = ?", (unit,))[0]
        return self.path / "bodies" / str(file) if file else bytes(body)

    def __getitem__(self, key: int | str) -> Unit:
        """A unit by number or name: `3`, `"@3"`, `"pulls"`."""
        word = str(key).removeprefix("@")
        if isinstance(key, int) or word.isdecimal():
            entry = len(word) < 19 and self.db.value("SELECT entry FROM units WHERE id = ?", (int(word),))
            if not entry:
                held = f"holds @1 to @{len(self)}" if len(self) else "is empty"
                raise NotFound(f"There is no @{word}: workspace {self.name} {held}.")
            return Unit(self, int(word), _decode_entry(entry))
        binding = self.binding(word)
        if binding is None or binding.kind == "variable" or binding.unit is None:
            tags = [name for name, found in self.names().items() if found.kind != "variable"]
            raise NotFound(f"No unit is named @{word} in workspace {self.name}.{suggest(word, tags, '@')}")
        return self[binding.unit]

    def __len__(self) -> int:
        return max(int(self.db.value("SELECT max(id) FROM units") or 0), 0)

    def __iter__(self) -> Iterator[Unit]:
        return iter(self.units())

    def units(self, *, after: int = 0, parts: bool = False) -> list[Unit]:
        """Units in the order they were made; with `parts`, the rows of batches and the pages come first."""
        rows = self.db.rows("SELECT id, entry FROM units WHERE id > ? ORDER BY id", (after,))
        if parts:
            rows = self.db.rows("SELECT id, entry FROM units WHERE id < 0 ORDER BY id DESC") + rows
        return [Unit(self, id, _decode_entry(entry)) for id, entry in rows]

    def sketches(self) -> list[Sketch]:
        found = []
        for start in range(0, len(self), 5000):  # so that the entries' text is never all in memory
            for id, entry in self.db.rows(
                "SELECT id, entry FROM units WHERE id > ? ORDER BY id LIMIT 5000", (start,)
            ):
                found.append(sketch := _decode_sketch(entry))
                sketch.id = id
        return found

    def superseded(self) -> dict[int, int]:
        return dict(self.db.rows("SELECT unit, by FROM superseded"))

    def superseded_by(self, unit: int) -> int | None:
        newer: int | None = self.db.value("SELECT by FROM superseded WHERE unit = ?", (unit,))
        return newer

    def binding(self, name: str) -> Name | None:
        found = self.db.value("SELECT binding FROM names WHERE name = ?", (name,))
        return _decode_name(found) if found else None

    def names(self) -> dict[str, Name]:
        rows = self.db.rows("SELECT name, binding FROM names ORDER BY rowid")
        return {name: _decode_name(binding) for name, binding in rows}

    def bind(self, name: str, binding: Name) -> None:
        self.db.rows("INSERT OR REPLACE INTO names VALUES (?, ?)", (checked_label(name), _encode(binding)))

    def unbind(self, name: str) -> None:
        self.db.rows("DELETE FROM names WHERE name = ?", (name,))

    def log_read(self, unit: Unit, expression: str, result: Any) -> None:
        row = (unit.id, expression, unit.tokens, estimate_tokens(len(_encode(result))), time.time())
        self.db.insert("INSERT INTO reads VALUES (?, ?, ?, ?, ?)", row)

    def reads(self) -> list[Read]:
        return [Read(*row) for row in self.db.rows("SELECT * FROM reads ORDER BY rowid")]

    def tokens_saved(self) -> int:
        return int(self.db.value("SELECT total(max(source_tokens - result_tokens, 0)) FROM reads"))

    def fact(self, key: str, default: Any = None) -> Any:
        """A small JSON value kept about the workspace: `about`, `model`, `run`, `pending`, …"""
        found = self.db.value("SELECT value FROM facts WHERE key = ?", (key,))
        return default if found is None else msgspec.json.decode(found)

    def set_fact(self, key: str, value: Any) -> None:
        self.db.rows("INSERT OR REPLACE INTO facts VALUES (?, ?)", (key, _encode(value)))

    def close(self) -> None:
        self.db.close()

    def remove(self) -> None:
        import shutil

        self.close()
        shutil.rmtree(self.path)


_NEXT = "(SELECT max(coalesce(max(id), 0), 0) + 1 FROM units)"


def names() -> list[str]:
    return sorted(path.parent.name for path in home.root().glob("workspaces/*/workspace.db"))


def checked_label(name: str) -> str:
    if not name.replace("-", "_").isidentifier():
        raise UsageError(f"{name!r} cannot be a name: start with a letter, then use letters, digits and '_'.")
    return name
