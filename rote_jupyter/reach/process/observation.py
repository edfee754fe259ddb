"""What a process's unit holds."""

from __future__ import annotations

import hashlib
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec


def stream(data: bytes | bytearray, *, truncated: bool = False) -> dict[str, Any]:
    try:
        text, encoding = data.decode(), "utf8"
    except UnicodeDecodeError:
        text, encoding = data.decode(errors="replace"), "utf8_lossy"
    sizes = {"bytes": len(data), "preview_bytes": len(data), "truncated": truncated}
    return {"text": text, **sizes, "encoding": encoding}


def is_document(text: str | bytearray) -> bool:
    """Whether `text` is one JSON object or array."""
    try:
        return bytes(memoryview(msgspec.json.decode(text, type=msgspec.Raw))[:1]) in (b"{", b"[")
    except (ValueError, RecursionError):
        return False


def exit_of(returncode: int) -> dict[str, Any]:
    if returncode >= 0:
        return {"kind": "code", "code": returncode}
    name = str(-returncode)
    with suppress(ValueError):
        name = signal.Signals(-returncode).name
    return {"kind": "signal", "signal": -returncode, "name": name}


def last_lines(text: str, limit: int = 600) -> str:
    """Whole lines only: redaction could not recognise a secret that was cut in two."""
    tail = text.rstrip()[-limit - 1 :]
    lines = tail.splitlines()[len(tail) > limit :]
    return "\n".join([line for line in lines if line.strip()][-5:])


def state(path: Path) -> object:
    """Equal for equal contents; None if there is no such file."""
    try:
        if not path.is_file():
            return path.stat().st_mtime_ns
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return None


def change(before: object, after: object) -> str:
    if before is None:
        return "missing" if after is None else "created"
    return "deleted" if after is None else "unchanged" if before == after else "modified"
