"""Matching what a caller gives to a flow's typed parameters."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from ..errors import BadArgument, suggest
from ..record.values import as_text, clip, plain
from .model import Flow, Parameter

TYPES: dict[str, Any] = {
    "boolean": bool,
    "integer": int,
    "number": float,
    "string": str,
    "array": list,
    "object": dict,
    "datetime": dt.datetime,
    "date": dt.date,
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def type_of(value: Any) -> str:
    return next((name for name, kind in TYPES.items() if isinstance(value, kind)), "any")


def from_words(flow: Flow, words: Sequence[str]) -> dict[str, str]:
    """`name=value`, `--name value`, `--flag`, or values alone in the declared order."""
    by_name = {parameter.name: parameter for parameter in flow.parameters}
    given: dict[str, str] = {}
    positional: list[str] = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        name, equals, value = word.removeprefix("--").partition("=")
        name = name if name in by_name else name.replace("-", "_")
        if not name.replace("-", "_").isidentifier() or not (equals or word.startswith("--")):
            positional.append(str(word))
            continue
        if not equals and name in by_name:
            flag = by_name[name].type == "boolean" and (not rest or rest[0].lower() not in _TRUTH)
            if not flag and not rest:
                raise BadArgument(f"{word} needs a value.")
            value = "true" if flag else rest.pop(0)
        if name in given:
            raise BadArgument(f"{name} is given twice.")
        given[name] = str(value)
    require_known(flow, given)
    free = [name for name in by_name if name not in given]
    if len(positional) > len(free):
        raise BadArgument(
            f"{flow.name} has no parameter left for {positional[len(free)]!r}. {_declared(flow)}"
        )
    return given | dict(zip(free, positional, strict=False))


def require_known(flow: Flow, given: Mapping[str, Any]) -> None:
    names = [parameter.name for parameter in flow.parameters]
    for name in given:
        if name not in names:
            raise BadArgument(f"{flow.name} has no parameter {name}.{suggest(name, names)} {_declared(flow)}")


def _declared(flow: Flow) -> str:
    return f"It takes: {', '.join(parameter.name for parameter in flow.parameters) or 'nothing'}."


def converted(parameter: Parameter, value: Any, kind: str | None = None) -> Any:
    """`value` as the parameter's type, or as `kind`."""
    kind = kind or parameter.type
    try:
        value = _converted(value, kind)
    except (ValueError, KeyError, TypeError):
        shown = "the value given" if parameter.secret else clip(repr(value), 60)
        raise BadArgument(f"{parameter.name} takes {_A.get(kind, f'a {kind}')}, not {shown}.") from None
    allowed = parameter.valid_values
    if allowed and value is not None and as_text(plain(value)) not in map(as_text, allowed):
        raise BadArgument(f"{parameter.name} is one of {', '.join(map(as_text, allowed))}, not {value!r}.")
    return value


_A = {
    "integer": "an integer",
    "boolean": "true or false",
    "array": 'a JSON list, such as ["a","b"]',
    "object": "a JSON object",
    "date": "a date, such as 2027-01-31",
    "datetime": "a time, such as 2027-01-31T09:00",
}


def _converted(value: Any, kind: str) -> Any:
    if value is None or (kind not in TYPES and not isinstance(value, str)):
        return value
    value = plain(value)
    if kind == "string":
        return as_text(value)
    if not isinstance(value, str):
        return value if kind == "number" and type(value) is int else msgspec.convert(value, TYPES[kind])
    if kind == "boolean":
        return _TRUTH[value.strip().lower()]
    if kind in ("date", "datetime"):
        return TYPES[kind].fromisoformat(value.strip())
    if kind in ("integer", "number"):
        return int(value) if kind == "integer" or value.strip().lstrip("-").isdecimal() else float(value)
    if kind in TYPES:
        return msgspec.json.decode(value, type=TYPES[kind])
    try:
        return msgspec.json.decode(value)
    except msgspec.DecodeError:
        return value
