"""Storing a Python value as a unit, if it will come back exactly: as JSON or Parquet, never by pickle."""

from __future__ import annotations

import math
import sys
from typing import Any

import msgspec

from ..executor import Computed, Context, Executor
from ..executor.job import begin
from ..reach.base import Response
from ..record.document import PARQUET
from ..record.entry import Call
from ..record.unit import Unit


def store(value: Any, tool: str, executor: Executor, context: Context, *, wanted: bool = True) -> Computed:
    """A dict may hold DataFrames as well as JSON: each becomes a part."""
    if wanted and (body := _as_json(value)) is not None:
        return Computed(body=body, tool=tool)
    if wanted and (body := _as_parquet(value)) is not None:
        return Computed(body=body, media_type=PARQUET, tool=tool)
    if wanted and type(value) is dict:
        frames = {key: body for key, item in value.items() if (body := _as_parquet(item)) is not None}
        rest = _as_json({key: None if key in frames else item for key, item in value.items()})
        if frames and rest is not None:
            as_part = Context(scope=context.scope, cell=context.cell, part=True)
            parts = {
                key: executor.record(
                    begin(Call("python", {}), "python", None),
                    Response(body=body, media_type=PARQUET),
                    as_part,
                ).id
                for key, body in frames.items()
            }
            return Computed(body=rest, tool=tool, extra={"frames": list(parts.items())})
    return Computed(body=b"null", tool=tool, extra={"unstored": type(value).__name__})


def is_whole(unit: Unit) -> bool:
    """Whether `load` would give what the function returned."""
    frames = [unit.workspace[part] for _, part in unit.entry.extra.get("frames", ())]
    if unit.entry.call.each is not None:
        return True
    return not any(one.entry.redacted or "unstored" in one.entry.extra for one in (unit, *frames))


def load(unit: Unit) -> Any:
    if unit.entry.media_type == PARQUET:
        from ..record.table import load_frame

        return load_frame(unit.content)
    value = msgspec.json.decode(unit.content)
    for key, part in unit.entry.extra.get("frames", ()):
        value[key] = load(unit.workspace[part])
    return value


def _as_json(value: Any) -> bytes | None:
    try:
        return msgspec.json.encode(value) if _is_json(value) else None
    except (RecursionError, UnicodeError):
        return None


def _is_json(value: Any) -> bool:
    """By exact type: a tuple, a Counter or a NaN would come back as something else."""
    kind = type(value)
    if kind is dict:
        return all(type(key) is str for key in value) and all(map(_is_json, value.values()))
    if kind is list:
        return all(map(_is_json, value))
    return kind in _SCALARS or (kind is float and math.isfinite(value))


_SCALARS = frozenset({str, int, bool, type(None)})


def _as_parquet(value: Any) -> bytes | None:
    pandas = sys.modules.get("pandas")
    if pandas is None or type(value) not in (pandas.DataFrame, pandas.Series):
        return None
    from ..record.table import dump_frame

    return dump_frame(value)
