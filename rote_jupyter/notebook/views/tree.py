"""One level of a JSON value at a time. Values stay as text until shown, so big integers keep their digits."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec import Raw

from ...record.document import Level
from ...record.paths import Key
from ...record.query import path_text
from ...record.values import clip
from .base import counted, size

_KINDS = {"{": "object", "[": "array", '"': "string", "t": "boolean", "f": "boolean", "n": "null"}
_COUNTED_BYTES = 256 * 1024
"""A larger container is described by its size, which needs no parsing."""

split = msgspec.json.Decoder(dict[str, Raw] | list[Raw]).decode


def kind_of(text: Raw) -> str:
    return _KINDS.get(chr(memoryview(text)[0]), "number")


def glimpse(text: Raw, limit: int) -> str:
    """The start of a value's JSON, on one line."""
    if len(text) <= _COUNTED_BYTES and kind_of(text) == "string":
        return '"' + clip(msgspec.json.decode(text), limit) + '"'
    start = bytes(memoryview(text)[: limit * 8]).decode(errors="ignore")
    return clip(" ".join(start.split()), limit)


class Branch(NamedTuple):
    keys: list[Key]
    text: Raw

    @property
    def path(self) -> str:
        return path_text(self.keys)

    @property
    def kind(self) -> str:
        return kind_of(self.text)

    @property
    def opens(self) -> bool:
        return self.kind in ("object", "array") and len(self.text) > 2

    @property
    def extent(self) -> str:
        if len(self.text) > _COUNTED_BYTES:
            return size(len(self.text))
        return counted(len(split(self.text)), "item" if self.kind == "array" else "field")

    def glimpse(self, limit: int) -> str:
        return glimpse(self.text, limit)


class Tree(NamedTuple):
    """Some of the children of the value at `keys`."""

    keys: list[Key]
    branches: list[Branch]
    end: int
    remaining: int
    cut: bool
    """Made from the start of a large body, so no count is known."""


def tree(level: Level, keys: list[Key], start: int, count: int, *, cut: bool = False) -> Tree:
    level = level or []
    children: Iterable[tuple[Key, Raw]] = level.items() if isinstance(level, dict) else enumerate(level)
    branches = [Branch([*keys, key], text) for key, text in islice(children, start, start + count)]
    end = start + len(branches)
    return Tree(keys, branches, end, len(level) - end, cut)
