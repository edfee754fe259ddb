"""jq over units and values: exact, with no view of the environment or of files, and interruptible."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from ..errors import LimitExceeded, QueryError
from . import document, paths
from .document import Document, NotJson
from .paths import Key, Step, Unsure
from .values import clip, plain

if TYPE_CHECKING:
    from .unit import Unit

T = TypeVar("T")

_LARGE_BYTES = 1024 * 1024
_BATCH = 256
_MAKES_NUMBERS = r"tonumber|fromjson|\d{16}|\d[eE]|\.0+(?!\d)"
"""jq that could bring in a number of a kind that `fits_doubles` rules out of the data."""


def run(expression: str, unit: Unit, timeout: float | None = None) -> list[Any]:
    """Every result of `expression` on the unit's JSON, as fresh values. `timeout` is in seconds."""
    text = paths.normalized(expression)
    return _reading(unit, lambda found: _on_document(text, found, unit.address, timeout))


def on_value(expression: str, value: Any) -> list[Any]:
    """Every result of `expression` on Python data, sharing nothing with it."""
    text = paths.normalized(expression)
    steps, rest = paths.split(text)
    try:
        with suppress(Unsure):
            if not rest:
                return [plain(result) for result in paths.follow(steps, [value])]
        return _with_libjq(text, msgspec.json.encode(plain(value)), "the value", None)
    except RecursionError:
        raise document.too_deep("The value") from None


def on_json(expression: str, data: bytes) -> list[Any]:
    """Every result of `expression` on valid JSON text."""
    try:
        return _on_document(paths.normalized(expression), Document(data), "the data", None)
    except RecursionError:
        raise document.too_deep("The data") from None


def load(unit: Unit) -> Any:
    """The unit's JSON; for a table, its records."""
    return _reading(unit, lambda found: document.decode(found.at([])))


def is_json(unit: Unit) -> bool:
    if unit.entry.media_type == document.PARQUET:
        return True
    if unit.entry.media_type.startswith(("image/", "audio/", "video/", "font/")):
        return False
    try:
        return _reading(unit, lambda _: True)
    except (NotJson, LimitExceeded):
        return False


def children(unit: Unit, keys: list[Key]) -> document.Level:
    """The children of the value at `keys`, as JSON text, not to be changed; None if it has none."""
    with suppress(Unsure):
        return _reading(unit, lambda found: found.level(keys))
    return None


def plain_path(expression: str) -> list[Key] | None:
    """The keys and indexes of an expression that is nothing more."""
    steps, rest = paths.split(paths.normalized(expression))
    keys = paths.leading_keys(steps)
    return keys if not rest and len(keys) == len(steps) else None


def path_text(keys: list[Key]) -> str:
    """The inverse of `plain_path`."""
    return paths.text_of(keys)


def _reading(unit: Unit, work: Callable[[Document], T]) -> T:
    try:
        with suppress(ValueError), document.opened(unit) as found:
            return work(found)
        with document.opened(unit, strict=False) as found:
            return work(found)
    except RecursionError:
        raise document.too_deep(unit.address) from None


def _on_document(text: str, found: Document, where: str, timeout: float | None) -> list[Any]:
    steps, rest = paths.split(text)
    keys = paths.leading_keys(steps)
    with suppress(Unsure):
        if rest and len(keys) == len(steps):
            return _with_libjq(rest, found.at(keys), where, timeout, found)
        if not rest:
            return _followed(found, [], steps)
    return _with_libjq(text, found.at([]), where, timeout, found)


def _followed(found: Document, start: list[Key], steps: paths.Steps) -> list[Any]:
    """A large list is decoded a batch at a time, so that `[.[].id]` never holds all its records."""
    more = paths.leading_keys(steps)
    keys, steps = start + more, steps[len(more) :]
    if steps == (Step("length"),):
        return [paths.length(found.level(keys))]
    text = found.at(keys)
    if steps and isinstance(first := steps[0], Step) and len(text) >= _LARGE_BYTES:
        if first.kind == "collect":
            return paths.follow(steps[1:], [_followed(found, keys, first.inner)])
        if first.kind == "each" and steps[1:]:
            items, results = paths.follow((first,), [found.level(keys)]), []
            with document.collector_paused():
                for at in range(0, len(items), _BATCH):
                    batch = document.decode(msgspec.json.encode(items[at : at + _BATCH]))
                    results += paths.follow(steps[1:], batch)
            return results
    return paths.follow(steps, [document.decode(text)])


def _with_libjq(
    text: str, data: msgspec.Raw | bytes, where: str, timeout: float | None, whole: Document | None = None
) -> list[Any]:
    from . import jq_pool

    large = len(data) >= _LARGE_BYTES and not re.search(_MAKES_NUMBERS, text)
    try:
        return jq_pool.run(text, data, where, timeout, doubles=bool(large and whole and whole.fits_doubles))
    except msgspec.ValidationError:
        raise QueryError(f"{clip(text, 200)} gives a number too large to hold. Add `| tostring`.") from None
