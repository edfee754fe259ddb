"""The small JSON files that sharing keeps. Each has a `format`."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

import msgspec

from .. import home
from ..errors import StorageError

T = TypeVar("T")


def load(path: Path, kind: type[T]) -> T | None:
    try:
        document = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, object])
        if document.get("format") != 1:
            raise ValueError(f"it has format {document.get('format')}, and this version reads format 1")
        return msgspec.convert(document, kind)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise StorageError(f"Cannot read {path}: {error}. Correct it, or restore it.") from None


def encoded(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def save(path: Path, value: object) -> None:
    home.write_atomic(path, encoded(value), durable=True)
