"""JSON records as Arrow, with no value changed to fit a column."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, chain
from types import NoneType
from typing import Any

import pyarrow as pa

from ..errors import BadArgument
from ..record.records import Pivot, Record
from ..record.table import exact_as_floats
from ..record.values import as_text, plain

DEEPEST = 24
"""Below this, nested values are JSON text."""
_WIDEST = 1000
"""So is an object with more keys than this, which are surely data."""


def from_records(rows: list[Record]) -> pa.Table:
    """Objects become structs and arrays lists. A column of mixed kinds is text."""
    columns = dict(_columns(rows, Pivot(), 0))
    return pa.table(columns or ({"value": pa.nulls(len(rows))} if rows else {}))


def _columns(rows: list[Record], pivot: Pivot, depth: int) -> Iterator[tuple[str, pa.Array]]:
    return ((name, _array(values, pivot, depth)) for name, values in pivot(rows))


def _array(values: list[Any], pivot: Pivot, depth: int) -> pa.Array:
    kinds = set(map(type, values)) - {NoneType}
    if kinds <= {str} or kinds == {bool}:
        return pa.array(values)
    if kinds == {int}:
        for kind in (pa.int64(), pa.uint64(), pa.decimal128(38)):
            try:
                return pa.array(values, kind)
            except (OverflowError, pa.ArrowInvalid):
                continue
    elif kinds <= {int, float} and exact_as_floats(values):
        return pa.array(values, pa.float64())
    elif kinds == {list} and depth < DEEPEST:
        offsets = pa.array([0, *accumulate(len(value or ()) for value in values)], pa.int32())
        items = _array(list(chain.from_iterable(filter(None, values))), pivot, depth + 1)
        return pa.ListArray.from_arrays(offsets, items, mask=_nulls(values))
    elif kinds == {dict} and depth < DEEPEST and 0 < len(set().union(*filter(None, values))) <= _WIDEST:
        fields = dict(_columns([value or {} for value in values], pivot, depth + 1))
        return pa.StructArray.from_arrays(list(fields.values()), list(fields), mask=_nulls(values))
    return pa.array([None if value is None else as_text(value) for value in values], pa.string())


def _nulls(values: list[Any]) -> pa.Array:
    return pa.array([value is None for value in values], pa.bool_())


def from_frame(frame: Any) -> pa.Table:
    """A DataFrame or Series; a named index gives columns too."""
    frame = frame.to_frame("value" if frame.name is None else frame.name) if frame.ndim == 1 else frame
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    arrays = [_from_series(column) for _, column in frame.items()]
    names = [
        "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name) for name in frame
    ]
    return pa.Table.from_arrays(arrays, names)


def _from_series(column: Any) -> pa.Array:
    if column.dtype != object or not {dict, list, int, str} & set(map(type, column)):
        with suppress(pa.ArrowException):
            return pa.array(column)
    try:
        return _array(plain(column.tolist()), Pivot(), 0)
    except BadArgument:  # Python objects, in a column that the query may not even read
        return pa.array(list(map(str, column)), mask=column.isna().to_numpy())
