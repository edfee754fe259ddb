"""Finding the earlier response that a pasted id came from."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..errors import RoteError
from ..record.query import is_json, path_text
from ..record.reference import Reference
from ..record.unit import Unit
from ..record.values import as_text

MAX_BODY = 20 * 1024 * 1024
MAX_UNITS = 200
"""How far back to look. An id is pasted from something that the user has just seen."""


def is_distinctive(value: Any) -> bool:
    """An id, rather than a word, a count, a year or a date that two calls could share by chance."""
    text = as_text(value)
    if text.isdecimal():
        return len(text) >= 4 and not re.fullmatch(r"(19|20)\d\d|\d0{3,}", text)
    return bool(re.fullmatch(r"(?=.*\d)(?!\d{4}-\d\d-\d\d)[\w.:-]{6,200}", text))


class Pasted:
    def __init__(self, units: Mapping[int, Unit]) -> None:
        self.units = units
        self._found: dict[tuple[str, int], list[str | int] | None] = {}

    def find(self, value: Any, before: int | None) -> Reference | None:
        """The newest unit before `before` that holds `value` and was not itself asked for by it."""
        text = as_text(value)
        for id in range((before or 0) - 1, max((before or 0) - MAX_UNITS, 0), -1):
            unit = self.units.get(id)
            if unit is None or not unit.ok or unit.entry.size > MAX_BODY or unit.entry.origin == "capture":
                continue
            if (text, id) not in self._found:
                asked = text in unit.entry.url or text in unit.entry.request_body
                self._found[text, id] = None if asked else _place_in(unit, text)
            if (keys := self._found[text, id]) is not None:
                return Reference(str(id), path_text(keys))
        return None


def _place_in(unit: Unit, text: str) -> list[str | int] | None:
    """The shallowest place that holds `text`."""
    if text.encode() not in unit.content or not is_json(unit):
        return None
    with suppress(RoteError):
        queue: list[tuple[list[str | int], Any]] = [([], unit.json())]
        for keys, value in queue:
            if isinstance(value, dict | list):
                queue += [
                    ([*keys, k], v)
                    for k, v in (value.items() if isinstance(value, dict) else enumerate(value))
                ]
            elif as_text(value) == text:
                return keys
    return None
