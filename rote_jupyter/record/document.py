"""A unit's body as JSON text, indexed so that one field is read without building the rest."""

from __future__ import annotations

import codecs
import gc
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Raw

from ..errors import LimitExceeded, QueryError, StorageError
from .paths import Key, Unsure, child

if TYPE_CHECKING:
    from .unit import Unit

PARQUET = "application/vnd.apache.parquet"
JSON_LINES = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines")
CACHE_BYTES = 80 * 1024 * 1024
"""The most that cached bodies and their indexes hold, over all workspaces."""

_INDEXED_BYTES = 16 * 1024
"""A smaller value is scanned again sooner than it is remembered."""
_ENTRY_BYTES: dict[type, int] = {list: 64, dict: 180}
_KIND = {b"0123456789+": b"0", b"eE": b"e", b"-": b"-", b" \t\r\n,:[]}": b" "}
_KINDS = b"".join(next((kind for group, kind in _KIND.items() if byte in group), b"a") for byte in range(256))
_NULL = Raw(b"null")
_level = msgspec.json.Decoder(dict[str, Raw] | list[Raw] | None).decode
_checked = msgspec.json.Decoder(Raw).decode

Level = dict[str, Raw] | list[Raw] | None


class NotJson(QueryError):
    code = "not_json"


class Document:
    """Valid JSON, with the children of each large value that a read has passed through."""

    def __init__(self, data: bytes) -> None:
        self.weight = len(data)
        self._data = data
        self._levels: dict[tuple[Key, ...], Level] = {}
        # Indexing the root checks the syntax too, at no more cost.
        if len(data) >= _INDEXED_BYTES and data[:1] in b"{[":
            self._root = Raw(data)
            self._children((), self._root)
        else:
            self._root = _checked(data)

    @cached_property
    def fits_doubles(self) -> bool:
        """No long integer, which a double would round, nor a `1.0` or `1e3`, which jq.py would make an int.

        Text that looks like such a number counts as one, which costs only time.
        """
        if re.search(rb"\.0+[\s,\]}]", self._data):
            return False
        kinds = self._data.translate(_KINDS)
        return not (
            b" " + b"0" * 16 in kinds or b"-" + b"0" * 16 in kinds or re.search(rb"e(?<=0e)0+ ", kinds)
        )

    def at(self, keys: list[Key]) -> Raw:
        """The text of the value at `keys`."""
        found = self._root
        for depth, key in enumerate(keys):
            found = child(self._children(tuple(keys[:depth]), found), key) or _NULL
        return found

    def level(self, keys: list[Key]) -> Level:
        """The children of the value at `keys`. They belong to the cache."""
        return self._children(tuple(keys), self.at(keys))

    def _children(self, keys: tuple[Key, ...], text: Raw) -> Level:
        if (level := self._levels.get(keys)) is None:
            try:
                level = _level(text)
            except msgspec.ValidationError:
                raise Unsure from None
            if level is not None and len(text) >= _INDEXED_BYTES:
                self._levels[keys] = level
                self.weight += len(level) * _ENTRY_BYTES[type(level)]
        return level


_cache: dict[Path, Document] = {}
"""Least recently used first. Body files never change, and their names are never used again."""
_lock = threading.Lock()


@contextmanager
def opened(unit: Unit, *, strict: bool = True) -> Iterator[Document]:
    """The unit's document. `strict=False` is the second try, for a body that is not quite standard JSON."""
    source = unit.source
    document = _cache.get(source) if strict and isinstance(source, Path) else None
    document = document or Document(_standard(unit, source) if strict else _mended(unit))
    try:
        yield document
    finally:
        if isinstance(source, Path):
            _keep(source, document)


def _keep(source: Path, document: Document) -> None:
    with _lock:
        _cache.pop(source, None)
        if document.weight <= CACHE_BYTES:
            _cache[source] = document
        excess = sum(kept.weight for kept in _cache.values()) - CACHE_BYTES
        while excess > 0 and _cache:
            excess -= _cache.pop(next(iter(_cache))).weight


def _standard(unit: Unit, source: bytes | Path) -> bytes:
    data = _read(unit, source)
    if unit.entry.media_type == PARQUET:
        from .frames import load_frame
        from .values import plain

        return msgspec.json.encode(plain(load_frame(data)))
    if not data.isascii() and _charset(unit) not in ("", "utf-8", "utf8"):
        data = unit.text.encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    if unit.entry.media_type in JSON_LINES:
        return b"[" + b",".join(line for line in data.splitlines() if line.strip()) + b"]"
    return data


def _read(unit: Unit, source: bytes | Path) -> bytes:
    try:
        return source if isinstance(source, bytes) else source.read_bytes()
    except OSError as error:
        raise StorageError(f"Cannot read the body of {unit.address}: {error}.") from error


def _charset(unit: Unit) -> str:
    return unit.headers.get("content-type", "").lower().partition("charset=")[2].split(";")[0].strip('" ')


def _mended(unit: Unit) -> bytes:
    try:
        return standardized(_standard(unit, unit.source))
    except RecursionError:
        raise too_deep(unit.address) from None
    except ValueError as error:
        raise _not_json(unit, error) from None


def standardized(data: bytes | str, *, strict: bool = True) -> bytes:
    """As jq reads them: NaN is null, a number out of range the largest, half a surrogate pair U+FFFD.

    A `ValueError` names the line at fault. Unless `strict`, a string may hold a bare tab or line break.
    """
    import json

    def number(text: str) -> float | None:
        return None if text == "NaN" else max(-sys.float_info.max, min(float(text), sys.float_info.max))

    value = json.loads(data, parse_float=number, parse_constant=number, strict=strict)
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def _not_json(unit: Unit, error: ValueError) -> NotJson:
    kind, size = unit.entry.media_type, unit.entry.size
    if not size:
        return NotJson(f"{unit.address} has an empty body, so there is no JSON to read.")
    if "json" in kind:
        return NotJson(f"{unit.address} is labelled {kind} but is not valid JSON: {error}. Read its .text.")
    way = ".text" if kind.startswith("text/") or "xml" in kind else ".content"
    return NotJson(
        f"{unit.address} is {kind or 'of no stated type'} ({size:,} B), not JSON. "
        f"See it with `show {unit.address}`, or read its {way} in Python."
    )


def too_deep(what: str) -> LimitExceeded:
    return LimitExceeded(f"{what} is nested deeper than Python reads ({sys.getrecursionlimit():,} levels).")


def decode(text: Raw | bytes) -> Any:
    """Fresh Python values."""
    if len(text) < _INDEXED_BYTES:
        return msgspec.json.decode(text)
    with collector_paused():
        return msgspec.json.decode(text)


@contextmanager
def collector_paused() -> Iterator[None]:
    """JSON has no cycles, and looking for them in each new container takes longer than building it."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()
