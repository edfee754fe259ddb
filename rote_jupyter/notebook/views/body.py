"""The first look at a body, at a cost that does not grow with its size."""

from __future__ import annotations

from base64 import b64encode
from io import BytesIO
from typing import NamedTuple

import msgspec

from ...record import query
from ...record.document import JSON_LINES, PARQUET, Level
from ...record.unit import Unit
from ...record.values import plain
from .tree import split

WHOLE_BYTES = 1024 * 1024
START_BYTES = 128 * 1024
IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif", "image/svg+xml")
"""Shown through `<img>`, where an SVG's scripts do not run."""


class Body(NamedTuple):
    kind: str
    """json, text, image, bytes or empty."""
    level: Level = None
    text: str = ""
    cut: bool = False
    """Only its start was read."""


def first_look(unit: Unit) -> Body:
    size, media_type = unit.entry.size, unit.entry.media_type
    if not size:
        return Body("empty")
    if media_type in IMAGES:
        return Body("image")
    if media_type == PARQUET:
        return _first_rows(unit)
    if size <= WHOLE_BYTES and query.is_json(unit):
        level = query.children(unit, [])
        return Body("json", level) if level else Body("text", text=text_of(unit))
    if size > WHOLE_BYTES and media_type not in JSON_LINES and (level := _start_of_json(unit)):
        return Body("json", level, cut=True)
    if b"\0" in _start(unit) and not media_type.startswith("text/"):
        return Body("bytes")
    return Body("text", text=text_of(unit), cut=size > START_BYTES)


def text_of(unit: Unit) -> str:
    from httpx import Response

    kind = unit.headers.get("content-type", unit.entry.media_type)
    return Response(200, headers={"content-type": kind}, content=_start(unit)).text


def image_source(unit: Unit) -> str:
    return f"data:{unit.entry.media_type};base64,{b64encode(unit.content).decode()}"


def _start(unit: Unit) -> bytes:
    source = unit.source
    if isinstance(source, bytes):
        return source[:START_BYTES]
    with source.open("rb") as file:
        return file.read(START_BYTES)


def _start_of_json(unit: Unit) -> Level:
    import jiter

    try:
        value = jiter.from_json(_start(unit), partial_mode="trailing-strings")
    except ValueError:
        return None
    return split(msgspec.json.encode(value)) if isinstance(value, dict | list) else None


def _first_rows(unit: Unit) -> Body:
    from pyarrow.parquet import ParquetFile

    source = unit.source
    with ParquetFile(BytesIO(source) if isinstance(source, bytes) else source) as file:
        if file.metadata.num_rows * file.metadata.num_columns <= 20_000:
            return Body("json", query.children(unit, []))
        rows = next(file.iter_batches(20)).to_pandas()
    return Body("json", split(msgspec.json.encode(plain(rows))), cut=True)
