"""The guard's daily record of its decisions, in which an edit shows.

Each line ends with a keyed hash of the rest, which holds the hash of the line before, from day to day.
`logs/head` names the last line, so that lines cut from the end show too.
"""

from __future__ import annotations

import hashlib
import os
import time
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from .. import home
from ..errors import StorageError
from ..record.values import clip
from .files import locked

FORMAT = 1
_FILES = "write_guard_*.jsonl"
_SEAL = b',"hash":"'
_START = "0" * 32
_LONGEST_LINE = 32 * 1024


class Trail(NamedTuple):
    lines: list[dict[str, Any]]
    problems: list[str]


def append(folder: Path, **facts: Any) -> None:
    """`folder` is an adapter's or a host's. Raises unless the line is stored."""
    logs = folder / "logs"
    facts = {name: clip(fact, 1000) if isinstance(fact, str) else fact for name, fact in facts.items()}
    try:
        with locked(home.folder(str(logs)) / ".lock"), _opened(logs / "head") as head:
            now = time.time()
            today = logs / _FILES.replace("*", time.strftime("%Y-%m-%d", time.gmtime(now)))
            previous = _named_by(head.read())
            tail = _tail(today) or _tail(max(logs.glob(_FILES), default=today))
            last = _parsed(tail.rstrip(b"\n").rpartition(b"\n")[2])
            if last and last["previous"] == previous:  # its writer was killed before it moved the head
                previous = last["hash"]
            start = msgspec.json.encode({"format": FORMAT, "at": now, **facts, "previous": previous})[:-1]
            own = _hash(start)
            gap = b"\n" if tail[-1:] not in (b"", b"\n") else b""
            _add(today, gap + start + _SEAL + own.encode() + b'"}\n')
            head.seek(0)
            head.write((own + _hash(own.encode())).encode())
    except OSError as error:
        raise StorageError(
            f"Cannot add to the trail in {logs}: {error.strerror}. Nothing was sent."
        ) from None


def read(folder: Path) -> Trail:
    """Every line, oldest first, and each place where the chain is broken."""
    logs, trail = folder / "logs", Trail([], [])
    if not logs.is_dir():
        return trail
    with locked(logs / ".lock"):
        head = _named_by((logs / "head").read_bytes()) if (logs / "head").exists() else _START
        days = [(path, path.read_bytes()) for path in sorted(logs.glob(_FILES))]
    expected: str | None = _START
    for path, data in days:
        for number, raw in enumerate(data.splitlines(), 1):
            if not raw:
                continue
            line = _parsed(raw)
            if line is None:
                trail.problems.append(f"{path}, line {number}, was changed.")
            elif line["format"] != FORMAT:
                raise StorageError(
                    f"{path} has format {line['format']}; this rote-jupyter reads {FORMAT}. Upgrade it."
                )
            else:
                if expected and line["previous"] != expected:
                    trail.problems.append(f"{path}: lines before line {number} were removed or moved.")
                trail.lines.append(line)
            expected = line["hash"] if line else None
    ends = (trail.lines[-1]["hash"], trail.lines[-1]["previous"]) if trail.lines else (_START,)
    if expected and head not in ends:
        trail.problems.append(f"{logs}: the last lines were removed, or `head` was changed.")
    return trail


def _opened(path: Path) -> Any:
    return open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)


def _add(path: Path, line: bytes) -> None:
    """A full disk leaves no half line."""
    with _opened(path) as file:
        size = file.seek(0, os.SEEK_END)
        try:
            while line:
                line = line[file.write(line) :]
        except OSError:
            file.truncate(size)
            raise


def _tail(path: Path) -> bytes:
    try:
        with path.open("rb", buffering=0) as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_LINE, 0))
            return file.read()
    except FileNotFoundError:
        return b""


def _parsed(raw: bytes) -> dict[str, Any] | None:
    start, _, end = raw.rpartition(_SEAL)
    return msgspec.json.decode(raw) if end == _hash(start).encode() + b'"}' else None


def _named_by(head: bytes) -> str:
    return head[:32].decode() if head[32:64] == _hash(head[:32]).encode() else _START


def _hash(data: bytes) -> str:
    return hashlib.blake2b(data, key=_key(os.environ.get("ROTE_HOME")), digest_size=16).hexdigest()


@lru_cache(maxsize=4)
def _key(_home: str | None) -> bytes:
    return home.key("trail")
