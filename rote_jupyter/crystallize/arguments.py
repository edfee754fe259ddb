"""The literals in a call's arguments, and in the words of a URL."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ..govern.redaction import HANDLE
from ..record.entry import Call
from ..record.reference import Reference, join, scan

Change = Callable[[str, Any], Reference | None]
"""Given an argument's name and its literal: the reference to put in its place, if any."""

_NOT_ARGUMENTS = ("endpoint", "method", "pages", "paging", "timeout_ms", "flow")
_URL_WORD = re.compile(rf"{HANDLE.pattern}|^https?://[^/?#]+|(?<=[/=])[^/?&#=]+(?![^/?&#]*=)")


def replaced(call: Call, change: Change) -> Call:
    fields = {
        key: value if key in _NOT_ARGUMENTS else _replaced(key, value, change)
        for key, value in call.fields.items()
    }
    return Call(call.type, fields, call.each)


def literals_of(call: Call) -> list[tuple[str, Any]]:
    found: list[tuple[str, Any]] = []
    replaced(call, lambda name, value: found.append((name, value)))
    return found


def cut(literal: str, key: str, change: Change) -> list[str | Reference]:
    """`literal`, with `change` tried on each secret in it and, if it is a URL, on each of its words."""
    pieces: list[str | Reference] = []
    position = 0
    is_url = key == "url" or literal.startswith(("http://", "https://", "/"))
    for match in (_URL_WORD if is_url else HANDLE).finditer(literal):
        before = re.search(r"([\w-]+)[=/]$", literal[: match.start()])
        if found := change(before[1] if before else "base_url", match[0]):
            pieces += [literal[position : match.start()], found]
            position = match.end()
    return [piece for piece in [*pieces, literal[position:]] if piece != ""]


def _replaced(key: str, value: Any, change: Change) -> Any:
    if isinstance(value, dict):
        return {name: _replaced(name, item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_replaced(key, item, change) for item in value]
    if isinstance(value, str):
        return _replaced_in_text(key, value, change)
    return str(found) if value is not None and (found := change(key, value)) else value


def _replaced_in_text(key: str, template: str, change: Change) -> str:
    pieces = scan(template)
    match pieces:
        case [str(whole)] if key != "url" and (found := change(key, whole)):
            return str(found)
    parts: list[str | Reference] = []
    for piece in pieces:
        parts += cut(piece, key, change) if isinstance(piece, str) else [piece]
    return join(parts) if parts != pieces else template
