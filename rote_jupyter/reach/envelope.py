"""Looking into a JSON body without building it, and the names that APIs give to their paging fields."""

from __future__ import annotations

import re
from functools import lru_cache

import msgspec
from msgspec import Raw

# Names are compared as `fold` leaves them.
NEXT = tuple(
    "next nexturl nextlink odatanextlink nextpageurl nextpageuri nextpagelink nextrecordsurl nexthref "
    "nextpage nextpagetoken nextcursor nextpagecursor nexttoken nextmarker nextcontinuationtoken "
    "continuationtoken nextoffset continue".split()
)
MORE = ("hasmore", "hasnext", "hasnextpage", "more", "moreavailable")
HOLDERS = tuple(
    "meta metadata links paging pagination page pageinfo responsemetadata info cursor cursors".split()
)

elements = msgspec.json.Decoder(list[Raw]).decode
_members = msgspec.json.Decoder(dict[str, Raw]).decode


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def members(raw: bytes | Raw) -> dict[str, Raw]:
    return _members(raw) if opens(raw) == b"{" else {}


def opens(raw: bytes | Raw) -> bytes:
    """The first byte of a JSON value, which tells its kind."""
    return bytes(memoryview(raw)[:64]).lstrip()[:1]
