"""Pages as one body. Records are copied as bytes, so they stay exactly as they arrived."""

from __future__ import annotations

import re
from typing import Any

import msgspec
from msgspec import Raw

from ..errors import BadArgument
from .envelope import HOLDERS, MORE, NEXT, elements, fold, members, opens

_NOT_JSON = (ValueError, RecursionError)


def join(bodies: list[bytes], items: str | None) -> bytes:
    """The pages' envelope with its lists run together, and the last page's word on what follows."""
    try:
        return msgspec.json.encode(_merged([Raw(body) for body in bodies if body], _steps(items or ""), 0))
    except _NOT_JSON:
        raise BadArgument("The pages are not JSON, so they cannot be joined.") from None


def records(body: bytes, items: str | None) -> list[Raw]:
    """A page's records: the list at `items`, or else its longest."""
    try:
        found = _descend(Raw(body), items) if items else max(lists(body), key=len, default=None)
        return elements(found) if found is not None and opens(found) == b"[" else []
    except _NOT_JSON:
        return []


def at(body: bytes, path: str) -> Any:
    try:
        found = _descend(Raw(body), path)
        return None if found is None else msgspec.json.decode(found)
    except _NOT_JSON:
        return None


def _steps(path: str) -> list[str]:
    return [key.strip('"') for key in re.findall(r'"[^"]*"|[^.\[\]]+', path)]


def _descend(raw: Raw, path: str) -> Raw | None:
    for key in _steps(path):
        if opens(raw) == b"[" and re.fullmatch(r"-?[0-9]+", key):
            found = elements(raw)[int(key) :][:1]
        else:
            found = [value for name, value in members(raw).items() if name == key]
        if not found:
            return None
        raw = found[0]
    return raw


def lists(raw: bytes | Raw, depth: int = 0) -> list[Raw]:
    """The outermost lists in a body, less those about the page itself."""
    if opens(raw) == b"[":
        return [Raw(raw)]
    inside = {name: value for name, value in members(raw).items() if depth < 8 and opens(value) in b"[{"}
    data = [value for name, value in inside.items() if fold(name) not in HOLDERS] or inside.values()
    return [found for value in data for found in lists(value, depth + 1)]


def _merged(pages: list[Raw], items: list[str], depth: int) -> Any:
    kinds = {opens(page) for page in pages} - {b"n"}
    if kinds == {b"["}:
        return [record for page in pages if opens(page) == b"[" for record in elements(page)]
    if kinds != {b"{"} or depth > 8:
        if depth == 0 and pages:
            raise ValueError("pages of different shapes")
        return pages[-1] if pages else []
    objects = [members(page) for page in pages]
    joined: dict[str, Any] = {}
    for name in {name: None for found in objects for name in found}:
        values = [found[name] for found in objects if name in found]
        if items:
            holds_records = name == items[0]
        else:
            holds_records = opens(values[0]) + opens(values[-1]) != b"nn" and not _describes(
                name, values, objects
            )
        if holds_records:
            joined[name] = _merged(values, items[1:], depth + 1)
        elif name in objects[-1] or fold(name) not in NEXT + MORE:
            joined[name] = values[-1]
    return joined


def _describes(name: str, values: list[Raw], objects: list[dict[str, Raw]]) -> bool:
    """Whether a member is about the page, as are a cursor and a list of columns that every page repeats."""
    if all(opens(value) not in b"[{" for value in values):
        return True
    data = {
        key: raw for key, raw in objects[0].items() if opens(raw) in b"[{" and fold(key) not in HOLDERS + NEXT
    }
    if fold(name) in HOLDERS + NEXT and (opens(values[0]) == b"{" or fold(name) == "links"):
        return bool(data)
    others_differ = any(raw != objects[-1].get(key) for key, raw in data.items())
    return len(values) > 1 and others_differ and all(value == values[0] for value in values)
