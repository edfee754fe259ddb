"""DataFrames and Series as Parquet, only where they come back exactly as they were."""

from __future__ import annotations

import io
import warnings
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import StorageError

_SERIES = b"rote.series"
"""In a file's metadata, marks one column as a Series: `named` or `unnamed`."""


def dump_frame(value: object) -> bytes | None:
    """`value` as Parquet, or None if it is no plain DataFrame or Series, or Parquet would change it."""
    if type(value) not in (pd.DataFrame, pd.Series):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            data = _dump(value)
            return data if _identical(value, load_frame(data)) else None
        except (pa.ArrowException, StorageError, ValueError, TypeError, OverflowError, AssertionError):
            return None


def _dump(value: Any) -> bytes:
    series = isinstance(value, pd.Series)
    table = pa.Table.from_pandas(
        value.to_frame("value" if value.name is None else value.name) if series else value
    )
    if series:
        mark = {_SERIES: b"unnamed" if value.name is None else b"named"}
        table = table.replace_schema_metadata(table.schema.metadata | mark)
    return dump_table(table)


def dump_table(table: pa.Table) -> bytes:
    sink = io.BytesIO()
    pq.write_table(table, sink, compression="zstd")
    return sink.getvalue()


def load_table(data: bytes) -> pa.Table:
    try:
        return pq.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise StorageError(f"The body is not readable Parquet: {error}") from None


def load_frame(data: bytes) -> Any:
    """The DataFrame or Series in Parquet bytes, ours or anyone's."""
    table = load_table(data)
    if table.schema.pandas_metadata is None:
        return from_arrow(table)
    frame = table.to_pandas(integer_object_nulls=True).copy()  # Arrow's own buffers are read-only
    if mark := table.schema.metadata.get(_SERIES):
        series = frame.iloc[:, 0]
        return series if mark == b"named" else series.rename(None)
    return frame


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Integers stay exact beside nulls, and nested values become lists and dicts."""
    columns = {index: _column(column) for index, column in enumerate(table.columns)}
    frame = pd.DataFrame(columns, index=pd.RangeIndex(table.num_rows))
    frame.columns = pd.Index(table.column_names)
    return frame


def _column(column: pa.ChunkedArray) -> Any:
    kind = column.type
    if pa.types.is_nested(kind):
        return pd.Series(column.to_pylist(maps_as_pydicts="strict"), dtype=object)
    if pa.types.is_decimal(kind) and kind.scale == 0:  # DuckDB sums integers into these
        values = [None if value is None else int(value) for value in column.to_pylist()]
        fits = all(value is None or -(2**63) <= value < 2**63 for value in values)
        return pd.Series(values, dtype="Int64" if fits else object)
    if pa.types.is_integer(kind):
        nullable = pd.UInt64Dtype() if kind == pa.uint64() else pd.Int64Dtype()
        return column.to_pandas(types_mapper=lambda _: nullable)
    return column.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)


def _identical(before: Any, after: Any) -> bool:
    compare = (
        pd.testing.assert_series_equal if isinstance(before, pd.Series) else pd.testing.assert_frame_equal
    )
    compare(before, after, check_exact=True, check_index_type=True)
    return before.attrs == after.attrs and all(map(_same_objects, _arrays(before), _arrays(after)))


def _arrays(value: Any) -> list[Any]:
    frame = value.to_frame() if isinstance(value, pd.Series) else value
    levels = [axis.get_level_values(level) for axis in frame.axes for level in range(axis.nlevels)]
    return [*levels, *(column for _, column in frame.items())]


def _same_objects(before: Any, after: Any) -> bool:
    """pandas calls a list equal to an array, 1 to 1.0 and None to NaN; their reprs tell them apart."""
    if before.dtype != object:
        return True
    return all(
        type(a) is type(b) and (type(a) in (str, bytes) or repr(a) == repr(b))
        for a, b in zip(before, after, strict=True)
    )
