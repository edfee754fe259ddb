"""Secrets inside a Parquet body, where compression hides them from a search of the bytes."""

from __future__ import annotations

import msgspec
from msgspec.structs import replace

from ..govern.names import is_credential_name
from ..govern.redaction import redactor
from ..reach.base import Response
from ..record.values import plain


def redacted_table(response: Response) -> Response:
    """A table that may hold a secret becomes JSON records, which are then redacted like any other body."""
    import pyarrow as pa

    from ..record.frames import parquet_file

    hide = redactor()
    try:
        file = parquet_file(response.body)
    except pa.ArrowException:
        return replace(response, media_type="application/octet-stream")
    named = any(is_credential_name(column.name) for column in file.schema)
    if not named and not hide.count:
        return response
    table = file.read()
    chunks = [getattr(chunk, "dictionary", chunk) for column in table.columns for chunk in column.chunks]
    buffers = (buffer.to_pybytes() for chunk in chunks for buffer in chunk.buffers() if buffer is not None)
    if not named and all(hide.known(buffer) is buffer for buffer in buffers):
        return response
    body = msgspec.json.encode(plain(table.to_pylist()))
    if hide.body(body) == body:
        return response
    return replace(response, body=body, media_type="application/json")
