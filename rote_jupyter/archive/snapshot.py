"""A live workspace at one moment, as the rows of the six tables."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ..errors import LimitExceeded, StorageError
from ..record.entry import Entry, Name, estimate_tokens
from ..record.workspace import Workspace
from .files import Row

LARGEST_BODY = 1024**3
_PAGE = 1000
_encode = msgspec.json.Encoder().encode
decode_entry = msgspec.json.Decoder(Entry).decode


class State(Struct):
    """All of a workspace but its units. Nonces and grants stay behind: an archive approves nothing."""

    facts: dict[str, Raw]
    names: dict[str, Raw]
    superseded: list[tuple[int, int]]
    reads: list[tuple[int, str, int, int, float]]
    writes: list[tuple[str, str, int | None]]
    files: dict[str, bytes]


class Snapshot:
    """Units never change, so fixing their range is enough to read them later, outside any lock."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, rows = workspace, workspace.db.rows
        with workspace.db.transaction():
            self.units, self.lowest, self.highest = rows(
                "SELECT count(*), min(coalesce(min(id), 0), 0), max(coalesce(max(id), 0), 0) FROM units"
            )[0]
            ends = rows("SELECT id, entry FROM units WHERE id IN (?, ?)", (self.lowest, self.highest))
            self.state = State(
                {key: Raw(value) for key, value in rows("SELECT * FROM facts ORDER BY key")},
                {name: Raw(binding) for name, binding in rows("SELECT * FROM names ORDER BY rowid")},
                rows("SELECT * FROM superseded ORDER BY unit"),
                rows("SELECT * FROM reads ORDER BY rowid"),
                rows("SELECT * FROM writes ORDER BY key"),
                {path.name: path.read_bytes() for path in side_files(workspace.path)},
            )
        self.tips = {(id, micros(decode_entry(entry).started_at)) for id, entry in ends}
        """The newest unit and part. A workspace that holds both has grown from this one."""
        self.digest = hashlib.sha256(_encode([self.state, self.units, sorted(self.tips)])).hexdigest()[:16]
        self.id: str = self._fact("about", "uid") or hashlib.sha256(workspace.name.encode()).hexdigest()[:32]
        self._key, self._flow = (self.id, workspace.name), self._fact("run", "flow")

    def _fact(self, key: str, field: str | None = None) -> Any:
        value = msgspec.json.decode(self.state.facts.get(key, b"null"))
        return value.get(field) if field and value else value

    def holds(self, tips: set[tuple[int, int]]) -> bool:
        for id, started in tips:
            entry = self.workspace.db.value("SELECT entry FROM units WHERE id = ?", (id,))
            if entry is None or micros(decode_entry(entry).started_at) != started:
                return False
        return True

    def entries(self) -> Iterator[tuple[int, bytes, Entry]]:
        """Addressed units first, so that a part's parent is known when the part comes."""
        sql = "SELECT id, entry FROM units WHERE id BETWEEN ? AND ? ORDER BY id"
        for low, high in ((1, self.highest), (self.lowest, -1)):
            for start in range(low, high + 1, _PAGE):
                for id, text in self.workspace.db.rows(sql, (start, min(start + _PAGE - 1, high))):
                    yield id, text, decode_entry(text)

    def rows(self, table: str, *, bodies: bool, archived_ms: int | None = None) -> Iterator[Row]:
        """Without `bodies`, nothing that was sent or received is given, nor anything cut from it."""
        if table == "workspaces":
            return iter([self._workspace(bodies, archived_ms)])
        rows: Iterator[Row] = getattr(self, f"_{table}")(bodies)
        return rows

    def _workspace(self, bodies: bool, archived_ms: int | None) -> Row:
        return (
            *self._key, self._fact("about", "kind"), self._flow, self._fact("outcome", "status"),
            self._fact("model"), micros(self._fact("about", "created_at") or 0),
            archived_ms and archived_ms * 1000, self.units, bodies, self.digest,
            _encode(self.state) if bodies else None,
        )  # fmt: skip

    def _commands(self, bodies: bool) -> Iterator[Row]:
        superseded, parents = dict(self.state.superseded), {}
        for id, text, e in self.entries():
            parents.update(dict.fromkeys(e.parts, id))
            sent = bool(e.digest) and not e.parts and e.call.each is None and e.guard != "replayed"
            yield (
                *self._key, id, parents.get(id), len(e.parts), e.name, e.origin, e.target, e.tool, e.effect,
                e.guard, e.method or None, e.url or None, sent, e.ok, e.status, e.error, micros(e.started_at),
                e.latency_ms, e.model, self._flow, e.cell, superseded.get(id), e.request_headers,
                _encode(e.call.fields).decode() if bodies else None, text if bodies else None,
            )  # fmt: skip

    def _responses(self, bodies: bool) -> Iterator[Row]:
        for id, _, e in self.entries():
            if bodies and e.size > LARGEST_BODY:
                raise LimitExceeded(
                    f"@{id} of {self.workspace.name} is over 1 GiB, too large for one Parquet value. "
                    "Archive this workspace with --no-bodies."
                )
            facts = id, e.status, e.media_type, e.size, estimate_tokens(e.size), e.more_pages, e.headers
            yield (*self._key, *facts, body_of(self.workspace, id) if bodies else None)

    def _dependencies(self, _: bool) -> Iterator[Row]:
        for id, _text, entry in self.entries():
            yield from ((*self._key, id, use.unit, use.path, use.via) for use in entry.uses)

    def _variables(self, bodies: bool) -> Iterator[Row]:
        for name, text in self.state.names.items():
            found = msgspec.json.decode(text, type=Name)
            shown = found.kind == "variable" and (bodies or found.unit is None)
            value = _encode(found.value).decode() if shown else None
            yield (*self._key, name, found.kind, found.unit, found.path, value)

    def _queries(self, _: bool) -> Iterator[Row]:
        return ((*self._key, *read, micros(at)) for *read, at in self.state.reads)


def body_of(workspace: Workspace, unit: int) -> bytes:
    source = workspace.body(unit)
    try:
        return source if isinstance(source, bytes) else source.read_bytes()
    except OSError as error:
        raise StorageError(f"Cannot read the body of @{unit} in {workspace.name}: {error}.") from error


def side_files(folder: Path) -> list[Path]:
    """Such as a run's output. Opening a file that SQLite has locked would drop the lock."""
    return sorted(path for path in folder.iterdir() if is_side_file(path.name) and path.is_file())


def is_side_file(name: str) -> bool:
    ours = name.startswith(("workspace.db", ".")) or name.endswith(".lock") or name in ("", "bodies")
    return not ours and Path(name).name == name


def micros(seconds: float) -> int:
    return round(seconds * 1_000_000)
