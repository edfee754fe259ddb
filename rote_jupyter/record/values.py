"""Python values as JSON, the way a person would mean them."""

from __future__ import annotations

import datetime as dt
import math
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from ..errors import BadArgument

_EXACT = (str, int, bool, bytes, type(None))


def plain(value: Any) -> Any:
    """`value` built from dicts, lists, text, numbers, booleans, None and bytes alone.

    Missing values become None, dates ISO text, a DataFrame its records, and a unit its JSON.
    """
    if type(value) in _EXACT:
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if isinstance(value, Mapping):
        return {as_text(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(type(value), "__plain__"):
        return value.__plain__()
    if (pandas := sys.modules.get("pandas")) is not None:
        if value is pandas.NA or value is pandas.NaT:
            return None
        if isinstance(value, pandas.DataFrame):
            named_index = any(name is not None for name in value.index.names)
            clash = any(name in value.columns for name in value.index.names)
            frame = value.reset_index() if named_index and not clash else value
            return plain(frame.to_dict("records"))
        if isinstance(value, pandas.Series):
            labelled = value.index.name is not None or not pandas.api.types.is_integer_dtype(value.index)
            return plain(value.to_dict() if labelled and value.index.is_unique else value.tolist())
    if (numpy := sys.modules.get("numpy")) is not None:
        if isinstance(value, numpy.datetime64):
            return None if numpy.isnat(value) else str(numpy.datetime_as_string(value, unit="auto"))
        if isinstance(value, numpy.float32 | numpy.float16):
            return plain(float(str(value)))  # 0.1, not 0.10000000149
        if isinstance(value, numpy.generic):
            return plain(value.item())
        if isinstance(value, numpy.ndarray):
            return [plain(item) for item in value] if value.ndim else plain(value[()])
    return _other(value)


def _other(value: Any) -> Any:
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, set | frozenset):
        return sorted((plain(item) for item in value), key=lambda item: (str(type(item)), item))
    if isinstance(value, str) and not hasattr(value, "_value_"):
        return value
    try:
        return plain(msgspec.to_builtins(value))  # enums, dataclasses, UUIDs, decimals, durations
    except TypeError:
        if isinstance(value, Iterable) and hasattr(value, "__len__"):
            return [plain(item) for item in value]
        raise BadArgument(
            f"A {type(value).__name__} has no JSON form. Convert it to text, a number, a list or a dict."
        ) from None


def as_text(value: Any) -> str:
    """Text stays as it is; anything else is its JSON."""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def pretty(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
