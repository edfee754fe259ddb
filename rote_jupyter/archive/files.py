"""Writing one table's Parquet file in bounded memory, and telling a sound file from any other."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import StorageError
from .tables import FORMAT, SCHEMAS, mark

GROUP_BYTES = 16 * 1024 * 1024
"""A row group ends past this size, so that neither a writer nor a reader holds much more."""
_BATCH_ROWS = 2048
_TAIL_BYTES = 512
_BULKY = ("body", "entry", "state", "arguments", "value")

Row = Sequence[Any]


class BadArchive(StorageError):
    code = "bad_archive"

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(
            f"{path} {problem}. Nothing was skipped or changed: put back a sound copy, or move it "
            "(with its folder, if it is one of an archive's six files) out of the way.",
            file=path,
        )


def batches(rows: Iterable[Row], schema: pa.Schema) -> Iterator[pa.Table]:
    """`rows` as Arrow, a few at a time. Only a row's last cell may be large."""
    held: list[Row] = []
    weight = 0
    for row in rows:
        held.append(row)
        weight += len(row[-1]) if isinstance(row[-1], bytes) else 0
        del row
        if len(held) == _BATCH_ROWS or weight >= GROUP_BYTES // 4:
            table, held, weight = _arrow(held, schema), [], 0
            yield table
            del table
    if held:
        yield _arrow(held, schema)


def _arrow(rows: list[Row], schema: pa.Schema) -> pa.Table:
    columns = zip(zip(*rows, strict=True), schema.types, strict=True)
    return pa.table([_array(cells, kind) for cells, kind in columns], schema)


def _array(cells: Row, kind: pa.DataType) -> pa.Array:
    if kind == pa.binary() and len(cells) == 1 and cells[0]:  # a large body is not copied
        offsets = pa.array([0, len(cells[0])], pa.int32()).buffers()[1]
        return pa.Array.from_buffers(kind, 1, [None, offsets, pa.py_buffer(cells[0])])
    return pa.array(cells, kind)


def write(path: Path, table: str, pieces: Iterable[pa.Table]) -> int:
    """Write and flush the file; give the number of rows."""
    schema = SCHEMAS[table]
    indexed = [name for name in schema.names if name not in _BULKY]
    options = {"use_dictionary": indexed, "write_statistics": indexed, "write_page_checksum": True}
    count, weight = 0, 0
    held: list[pa.Table] = []
    with pq.ParquetWriter(path, schema, compression="zstd", store_schema=False, **options) as writer:
        for piece in pieces:
            held.append(piece)
            count, weight = count + piece.num_rows, weight + piece.nbytes
            del piece
            if weight >= GROUP_BYTES:
                writer.write_table(pa.concat_tables(held))
                held, weight = [], 0
                pa.default_memory_pool().release_unused()
        if held:
            writer.write_table(pa.concat_tables(held))
        writer.add_key_value_metadata({"rote": mark(table)})
    with open(path, "r+b") as file:
        os.fsync(file.fileno())
    return count


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Whatever goes wrong in reading is put down to `path`."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise BadArchive(path, f"cannot be read as Parquet, and may be cut short ({reason})") from None


def check(metadata: pq.FileMetaData, table: str, path: str) -> None:
    found = (metadata.metadata or {}).get(b"rote", b"").decode(errors="replace")
    if found == mark(table):
        return
    _, version, other = [*found.split("/"), "", ""][:3]
    if other == table:
        raise StorageError(
            f"{path} has archive format {version}; this rote-jupyter reads {FORMAT}. Upgrade it."
        )
    raise BadArchive(path, f"is Parquet, but not the `{table}` table of a rote archive")


def looks_sound(path: str, table: str) -> bool:
    """A glance at a local file's end, where its mark lies: parsing each footer would double a query."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.lseek(descriptor, -_TAIL_BYTES, os.SEEK_END)
            tail = os.read(descriptor, _TAIL_BYTES)
        finally:
            os.close(descriptor)
        return tail.endswith(b"PAR1") and mark(table).encode() in tail
    return False
