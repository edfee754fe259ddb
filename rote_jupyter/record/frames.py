"""DataFrames and Series as Parquet, only where they come back exactly as they were."""

from __future__ import annotations

import io
import sys
import warnings
from typing import TYPE_CHECKING, Any

from ..errors import StorageError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_SERIES = b"rote.series"
"""In a file's metadata, marks its one column as a Series: `named` or `unnamed`."""
_FREQUENCY = b"rote.frequency"
"""Of a DatetimeIndex, which Arrow's own metadata leaves out."""


def dump_frame(value: Any) -> bytes | None:
    """A plain DataFrame or Series as Parquet; None if Parquet would change it."""
    pandas = sys.modules.get("pandas")
    if pandas is None or type(value) not in (pandas.DataFrame, pandas.Series):
        return None
    import pyarrow as pa

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            data = dump_table(_to_arrow(value))
            return data if _identical(value, load_frame(data)) else None
        except (pa.ArrowException, StorageError, ValueError, TypeError, OverflowError, AssertionError):
            return None


def _to_arrow(value: Any) -> pa.Table:
    import pyarrow as pa

    marks = {}
    if value.ndim == 1:
        marks[_SERIES] = "unnamed" if value.name is None else "named"
        value = value.to_frame("value" if value.name is None else value.name)
    if frequency := getattr(value.index, "freqstr", None):
        marks[_FREQUENCY] = frequency
    table = pa.Table.from_pandas(value)
    return table.replace_schema_metadata(table.schema.metadata | marks)


def dump_table(table: pa.Table) -> bytes:
    import pyarrow.parquet as pq

    sink = io.BytesIO()
    pq.write_table(table, sink, compression="zstd")
    return sink.getvalue()


def parquet_file(data: bytes) -> Any:
    """Over a copy that Arrow owns: its threads abort the process if they release Python's bytes at exit."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    copy = pa.allocate_buffer(len(data))
    if data:
        memoryview(copy).cast("B")[:] = data
    return pq.ParquetFile(pa.BufferReader(copy))


def load_table(data: bytes) -> pa.Table:
    import pyarrow as pa

    try:
        return parquet_file(data).read()
    except (pa.ArrowException, OSError) as error:
        raise StorageError(f"The body is not readable Parquet: {error}") from None


def load_frame(data: bytes) -> Any:
    """The DataFrame or Series in Parquet bytes, ours or anyone's."""
    import pandas as pd

    table = load_table(data)
    about, marks = table.schema.pandas_metadata, table.schema.metadata
    if about is None:
        return from_arrow(table)
    frame = table.to_pandas().copy()  # Arrow's own buffers are read-only
    for position, column in enumerate(about["columns"][: frame.shape[1]]):
        if column["numpy_type"] == "object":  # Arrow would give arrays for lists, and floats beside None
            frame.isetitem(position, pd.Series(table.column(position).to_pylist(), frame.index, object))
    if _FREQUENCY in marks and isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        frame.index = type(frame.index)(frame.index, freq=marks[_FREQUENCY].decode())
    if _SERIES not in marks:
        return frame
    return frame.iloc[:, 0] if marks[_SERIES] == b"named" else frame.iloc[:, 0].rename(None)


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Integers stay exact beside nulls, and nested values become lists and dicts."""
    import pandas as pd

    columns = dict(enumerate(map(_column, table.columns)))
    frame = pd.DataFrame(columns, index=pd.RangeIndex(table.num_rows))
    frame.columns = pd.Index(table.column_names)
    return frame


def _column(column: pa.ChunkedArray) -> Any:
    import pandas as pd
    import pyarrow as pa

    kind = column.type
    if pa.types.is_nested(kind):
        return pd.Series(column.to_pylist(maps_as_pydicts="strict"), dtype=object)
    if pa.types.is_decimal(kind) and kind.scale == 0:  # what DuckDB sums integers into
        return integers([None if value is None else int(value) for value in column.to_pylist()])
    if pa.types.is_integer(kind) and kind != pa.uint64():
        column = column.cast(pa.int64())
    nullable = {pa.bool_(): pd.BooleanDtype(), pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    return column.to_pandas(types_mapper=nullable.get if column.null_count else None, date_as_object=False)


def integers(values: list[int | None]) -> Any:
    """A Series of the narrowest kind that holds every digit."""
    import pandas as pd
    import pyarrow as pa

    for kind in (pa.int64(), pa.uint64()):
        try:
            return _column(pa.chunked_array([pa.array(values, kind)]))
        except (OverflowError, pa.ArrowInvalid):
            continue
    return pd.Series(values, dtype=object)


def _identical(before: Any, after: Any) -> bool:
    from pandas.testing import assert_frame_equal, assert_series_equal

    compare: Any = assert_series_equal if before.ndim == 1 else assert_frame_equal
    compare(before, after, check_exact=True)
    return before.attrs == after.attrs and all(map(_same_objects, _arrays(before), _arrays(after)))


def _arrays(value: Any) -> list[Any]:
    frame = value.to_frame() if value.ndim == 1 else value
    levels = [axis.get_level_values(level) for axis in frame.axes for level in range(axis.nlevels)]
    return [*levels, *(column for _, column in frame.items())]


def _same_objects(before: Any, after: Any) -> bool:
    """pandas calls a list equal to an array, 1 to 1.0 and None to NaN; their reprs tell them apart."""
    return before.dtype != object or repr(before.tolist()) == repr(after.tolist())
