"""A unit as a DataFrame."""

from __future__ import annotations

from collections.abc import Iterator
from types import NoneType
from typing import TYPE_CHECKING, Any

from . import records
from .document import PARQUET, collector_paused, too_deep
from .frames import dump_frame, integers, load_frame
from .records import Pivot, Record

if TYPE_CHECKING:
    import pandas as pd

    from .unit import Unit

__all__ = ["PARQUET", "dump_frame", "exact_as_floats", "load_frame", "to_pandas"]


def to_pandas(unit: Unit, path: str | None = None) -> pd.DataFrame:
    """Nested objects become dotted columns; lists stay lists; integers keep every digit."""
    import pandas as pd

    if unit.entry.media_type == PARQUET and path is None:
        return pd.DataFrame(load_frame(unit.content))
    columns: dict[str, Any] = {}
    with collector_paused():
        rows = records.of_unit(unit, path)
        try:
            for name, values, kinds in _flattened(rows, "", Pivot()):
                while name in columns:  # {"a.b": 1} beside {"a": {"b": 2}}
                    name += "_"
                columns[name] = _series(values, kinds)
        except RecursionError:
            raise too_deep(unit.address) from None
    return pd.DataFrame(columns, index=pd.RangeIndex(len(rows)))


def _flattened(rows: list[Record], prefix: str, pivot: Pivot) -> Iterator[tuple[str, list[Any], set[type]]]:
    for name, values in pivot(rows):
        kinds = set(map(type, values))
        objects = [value if type(value) is dict else {} for value in values] if dict in kinds else []
        if not any(objects):
            yield prefix + name, values, kinds
            continue
        if kinds - {dict, NoneType}:
            others = [None if type(value) is dict else value for value in values]
            yield prefix + name, others, kinds - {dict} | {NoneType}
        yield from _flattened(objects, f"{prefix}{name}.", pivot)


def _series(values: list[Any], kinds: set[type]) -> Any:
    import pandas as pd

    present = kinds - {NoneType}
    if present == {int}:
        return integers(values)
    if present == {bool}:
        return pd.Series(values, dtype="boolean" if NoneType in kinds else bool)
    if present == {float} or (present == {int, float} and exact_as_floats(values)):
        return pd.Series(values, dtype=float)
    return pd.Series(values) if present == {str} else pd.Series(values, dtype=object)


def exact_as_floats(values: list[Any]) -> bool:
    return all(abs(value) <= 2**53 for value in values if type(value) is int)
