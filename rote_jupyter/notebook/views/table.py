"""A page of a list of records, with nested objects flattened into columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

from ...record.document import Level
from ...record.paths import Key
from ...record.query import path_text
from ...record.values import as_text, clip
from .tree import kind_of, split

SMALL, LARGE = (5, 10), (20, 60)
"""Rows and columns."""
_DEPTH = 3

Column = tuple[str, ...]


class Cell(NamedTuple):
    text: str
    kind: str
    path: str


class Table(NamedTuple):
    keys: list[Key]
    columns: list[Column]
    numeric: list[bool]
    rows: list[tuple[int, list[Cell]]]
    hidden_columns: int
    start: int
    step: int
    total: int
    sort: Column | None
    descending: bool
    large: bool
    cut: bool


def find_records(level: Level, depth: int = _DEPTH) -> tuple[list[Key], list[Raw]] | None:
    """The list of objects that a body is, or that makes up most of it."""
    if isinstance(level, list):
        return ([], level) if level and all(kind_of(item) == "object" for item in level[:20]) else None
    if not level or not depth:
        return None
    key = max(level, key=lambda key: len(level[key]))
    most = 2 * len(level[key]) > sum(map(len, level.values()))
    if most and kind_of(level[key]) in ("object", "array"):
        found = find_records(split(level[key]), depth - 1)
        return found and ([key, *found[0]], found[1])
    return None


def sorted_order(records: list[Raw], column: Column, descending: bool) -> list[int]:
    """Numbers, then text; missing values come last either way."""
    values = [dict(_flat(msgspec.json.decode(record))).get(column) for record in records]

    def rank(index: int) -> tuple[bool, Any]:
        value = values[index]
        return (False, value) if isinstance(value, int | float) else (True, as_text(value).casefold())

    present = sorted((i for i, value in enumerate(values) if value is not None), key=rank, reverse=descending)
    return present + [i for i, value in enumerate(values) if value is None]


def table(
    keys: list[Key],
    records: list[Raw],
    order: Sequence[int] | None = None,
    *,
    start: int = 0,
    sort: Column | None = None,
    descending: bool = False,
    large: bool = False,
    cut: bool = False,
) -> Table:
    height, width = LARGE if large else SMALL
    shown = (order or range(len(records)))[start : start + height]
    # The first records come first, so that columns keep their places from page to page.
    sample = [*range(min(height, len(records))), *shown]
    flat = {index: dict(_flat(msgspec.json.decode(records[index]))) for index in sample}
    every = list(dict.fromkeys(column for record in flat.values() for column in record))
    columns = every[:width]
    rows = [(i, [_cell(flat[i], column, [*keys, i, *column]) for column in columns]) for i in shown]
    numeric = [any(cells[n].kind == "number" for _, cells in rows) for n in range(len(columns))]
    hidden = len(every) - len(columns)
    return Table(
        keys, columns, numeric, rows, hidden, start, height, len(records), sort, descending, large, cut
    )


def _flat(value: Any, column: Column = ()) -> Iterator[tuple[Column, Any]]:
    if isinstance(value, dict) and value and len(column) < _DEPTH:
        for key, item in value.items():
            yield from _flat(item, (*column, key))
    elif column or value != {}:
        yield column, value


def _cell(record: dict[Column, Any], column: Column, keys: list[Key]) -> Cell:
    if column not in record:
        return Cell("", "absent", "")
    value = record[column]
    kind = "null" if value is None else "number" if type(value) in (int, float) else "text"
    return Cell(clip(as_text(value), 48), kind, path_text(keys))
