"""Finding the earlier response that a pasted id came from."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache
from typing import Any

from ..errors import RoteError
from ..record.query import is_json, path_text
from ..record.reference import Reference
from ..record.unit import Unit
from ..record.values import as_text
from ..record.workspace import INLINE_BYTES, Workspace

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
    def __init__(self, workspace: Workspace | None) -> None:
        self.workspace = workspace
        self._unit = cache(self._read_unit)
        self._small: dict[int, bytes] = {}

    def find(self, value: Any, before: int | None) -> Reference | None:
        """The newest unit before `before` that holds `value` and was not itself asked for by it."""
        text = as_text(value)
        for id in range((before or 0) - 1, max((before or 0) - MAX_UNITS, 0), -1):
            unit = self._unit(id)
            if unit is None or text in unit.entry.url or text in unit.entry.request_body:
                continue
            if text.encode() in self._body(id) and (keys := _place_in(unit, text)) is not None:
                return Reference(str(id), path_text(keys))
        return None

    def _read_unit(self, id: int) -> Unit | None:
        unit = self.workspace[id] if self.workspace is not None else None
        usable = unit and unit.entry.size <= MAX_BODY and unit.entry.origin != "capture"
        return unit if usable else None

    def _body(self, id: int) -> bytes:
        unit = self._unit(id)
        assert unit is not None
        if unit.entry.size > INLINE_BYTES:
            return unit.content
        return self._small.get(id) or self._small.setdefault(id, unit.content)


def _place_in(unit: Unit, text: str) -> list[str | int] | None:
    """The shallowest place that holds `text`."""
    if not is_json(unit):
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
