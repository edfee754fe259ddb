"""The six tables. A change to any of them is a new `FORMAT`."""

from __future__ import annotations

import pyarrow as pa

FORMAT = 1

_TEXT, _INTEGER, _FLAG = pa.string(), pa.int64(), pa.bool_()
_TIME = pa.timestamp("us", tz="UTC")
_HEADERS = pa.list_(pa.field("element", pa.struct({"name": _TEXT, "value": _TEXT})))


def _table(**columns: pa.DataType) -> pa.Schema:
    return pa.schema({"workspace_id": _TEXT, "workspace": _TEXT, **columns})


SCHEMAS: dict[str, pa.Schema] = {
    "workspaces": _table(
        kind=_TEXT, flow=_TEXT, outcome=_TEXT, model=_TEXT, created_at=_TIME, archived_at=_TIME,
        units=_INTEGER, has_bodies=_FLAG, digest=_TEXT, state=pa.binary(),
    ),
    "commands": _table(
        unit=_INTEGER, parent=_INTEGER, parts=_INTEGER, name=_TEXT, origin=_TEXT, target=_TEXT, tool=_TEXT,
        effect=_TEXT, guard=_TEXT, method=_TEXT, url=_TEXT, sent=_FLAG, ok=_FLAG, status=_INTEGER,
        error=_TEXT, started_at=_TIME, latency_ms=pa.float64(), model=_TEXT, flow=_TEXT, cell=_TEXT,
        superseded_by=_INTEGER, request_headers=_HEADERS, arguments=_TEXT, entry=pa.binary(),
    ),
    "responses": _table(
        unit=_INTEGER, status=_INTEGER, media_type=_TEXT, size=_INTEGER, tokens=_INTEGER, more_pages=_FLAG,
        headers=_HEADERS, body=pa.binary(),
    ),
    "dependencies": _table(unit=_INTEGER, source=_INTEGER, path=_TEXT, via=_TEXT),
    "variables": _table(name=_TEXT, kind=_TEXT, unit=_INTEGER, path=_TEXT, value=_TEXT),
    "queries": _table(
        unit=_INTEGER, expression=_TEXT, source_tokens=_INTEGER, result_tokens=_INTEGER, read_at=_TIME
    ),
}  # fmt: skip

FOR_RESTORE = ("state", "entry")
"""Columns in the workspace's own encoding, which the views leave out."""


def mark(table: str) -> str:
    """What a file's metadata says under `rote`."""
    return f"rote-archive/{FORMAT}/{table}"
