"""The first look at a body, at a cost that does not grow with its size."""

from __future__ import annotations

import re
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from ... import home
from ...commands.results import printed
from ...errors import RoteError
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


def picture(unit: Unit, most_bytes: int) -> str | None:
    """The image that a unit is or holds, as a data URL, if it is no larger than `most_bytes`."""
    entry = unit.entry
    if entry.media_type in IMAGES:
        return _data_url(entry.media_type, unit.content) if entry.size <= most_bytes else None
    if file := screenshot(unit):
        return _data_url("image/jpeg", file.read_bytes()) if file.stat().st_size <= most_bytes else None
    block = image_block(unit)
    return f"data:{block['mimeType']};base64,{block['data']}" if block and entry.size <= most_bytes else None


def has_picture(unit: Unit) -> bool:
    return bool(unit.entry.media_type in IMAGES or screenshot(unit) or image_block(unit))


def screenshot(unit: Unit) -> Path | None:
    """A restored archive may name any path, so only a screenshot inside the home is read."""
    if not (name := unit.entry.extra.get("screenshot")):
        return None
    file = (home.root() / str(name)).resolve()
    return (
        file
        if file.suffix == ".jpg" and file.is_relative_to(home.root().resolve()) and file.is_file()
        else None
    )


def image_block(unit: Unit) -> dict[str, str] | None:
    """The first image among an MCP result's content."""
    if unit.entry.origin != "adapter" or not re.search(rb'"type":\s*"image"', _start(unit)):
        return None
    with suppress(RoteError):
        for block in query.run(".content[]", unit):
            if isinstance(block, dict) and block.get("mimeType") in IMAGES and "data" in block:
                return block
    return None


def output_of(unit: Unit) -> str:
    """What a process printed."""
    return printed(unit, START_BYTES)


def _data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"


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

    from ...record.frames import parquet_file

    source = unit.source
    with parquet_file(source) if isinstance(source, bytes) else ParquetFile(source) as file:
        if file.metadata.num_rows * file.metadata.num_columns <= 20_000:
            return Body("json", query.children(unit, []))
        rows = next(file.iter_batches(20)).to_pandas()
    return Body("json", split(msgspec.json.encode(plain(rows))), cut=True)
