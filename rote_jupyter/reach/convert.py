"""A value as its schema types it, or the reason why it cannot be.

Text stays text wherever the schema allows that text. Lengths and patterns are left to the server.
"""

from __future__ import annotations

import math
import re
from base64 import b64encode
from typing import Any

import msgspec

from ..errors import BadArgument, suggest
from ..record.values import as_text, clip
from .schemas import Schema, Schemas, is_binary

MAX_DEPTH = 64

_KINDS = {str: "string", bytes: "string", int: "integer", float: "number", bool: "boolean"}
_KINDS |= {list: "array", dict: "object", type(None): "null"}
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_REQUIRED = " is required."
_WANTED = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list, such as '[1, 2]'",
    "object": """an object, such as '{"a": 1}'""",
    "null": "null",
}


class Mismatch(BadArgument):
    rank = 0
    """How far the value got: of a union's failures, the furthest is the one to report."""


class _WrongType(Exception):
    pass


def convert(value: Any, schema: Any, schemas: Schemas, name: str, *, files: bool = False) -> Any:
    """With `files`, the value travels where bytes can, so they may stand for any text."""
    return _Converter(schemas, files).convert(value, schema, name, 0)


class _Converter:
    def __init__(self, schemas: Schemas, files: bool) -> None:
        self.schemas, self.files = schemas, files
        self.done: dict[tuple[int, int], tuple[Any, Any]] = {}
        """Outcomes for containers, without which nested unions take exponential time."""

    def convert(self, value: Any, schema: Any, where: str, depth: int) -> Any:
        variants = self.schemas.variants(schema)
        if value is None:
            return None
        if not isinstance(value, dict | list):
            return self._choose(value, variants, where, depth)
        if depth > MAX_DEPTH:
            raise BadArgument(f"{clip(where, 60)} is nested more than {MAX_DEPTH} levels deep.")
        key = id(value), id(variants)
        if key not in self.done:
            try:
                self.done[key] = value, self._choose(value, variants, where, depth)
            except Mismatch as error:
                self.done[key] = value, error
        if isinstance(outcome := self.done[key][1], Mismatch):
            raise outcome
        return outcome

    def _choose(self, value: Any, variants: list[Schema], where: str, depth: int) -> Any:
        kind = "string" if isinstance(value, str) else _KINDS[type(value)]
        attempts = [(variant, wanted) for variant in variants for wanted in variant["type"] or [""]]
        if len(attempts) > 1:
            attempts.sort(key=lambda attempt: _distance(value, kind, *attempt))
        failures = []
        for variant, wanted in attempts:
            try:
                return self._checked(_cast(value, kind, wanted, variant), variant, where, depth)
            except _WrongType:
                pass
            except Mismatch as error:
                failures.append(error)
        if failures:
            if isinstance(value, dict):
                _refuse_mixture(value, variants, where, depth)
            best = max(failures, key=lambda error: error.rank)
            missing = [str(e).removesuffix(_REQUIRED) for e in failures if e.rank == best.rank]
            if str(best).endswith(_REQUIRED) and len(set(missing)) > 1 and " " not in "".join(missing):
                raise _mismatch(clip(" or ".join(dict.fromkeys(missing)), 300) + _REQUIRED, best.rank)
            raise best
        options = dict.fromkeys(_WANTED[wanted or "string"] for _, wanted in attempts if wanted != "null")
        raise _mismatch(f"{where} must be {' or '.join(options) or 'null'}, not {_shown(value)}.", depth)

    def _checked(self, value: Any, schema: Schema, where: str, depth: int) -> Any:
        if isinstance(value, dict):
            return self._object(value, schema, where, depth)
        if isinstance(value, list):
            inner, leading = schema.get("items"), schema.get("prefixItems") or []
            return [
                self.convert(item, leading[at] if at < len(leading) else inner, f"{where}[{at}]", depth + 1)
                for at, item in enumerate(value)
            ]
        if isinstance(value, bytes):
            try:
                return value if self.files or is_binary(schema) else value.decode()
            except UnicodeDecodeError:
                raise _mismatch(
                    f"{where} takes text, not bytes. Encode them, as the API asks.", depth
                ) from None
        if "enum" in schema:
            return _member(value, schema, where, depth)
        if type(value) in (int, float):
            low, high = schema.get("minimum"), schema.get("maximum")
            if isinstance(low, int | float) and value < low:
                raise _mismatch(f"{where} must be at least {low}, not {value}.", depth)
            if isinstance(high, int | float) and value > high:
                raise _mismatch(f"{where} must be at most {high}, not {value}.", depth)
        return value

    def _object(self, value: dict[str, Any], schema: Schema, where: str, depth: int) -> dict[str, Any]:
        properties, others = schema["properties"], schema.get("additionalProperties")
        closed = others is False and "patternProperties" not in schema
        prefix = f"{where}." if where else ""
        result = {}
        for name, item in value.items():
            if name not in properties and name not in schema["required"] and closed:
                text = f"{where or 'The body'} has no field {name!r}.{suggest(name, properties)}"
                raise _mismatch(text, depth)
            result[name] = self.convert(item, properties.get(name, others), prefix + name, depth + 1)
        for name in self.schemas.required(schema):
            if name not in value:
                raise _mismatch(prefix + name + _REQUIRED, depth + 1)
            field = self.schemas.variants(properties.get(name)) if value[name] is None else ()
            if field and all(option["type"] and "null" not in option["type"] for option in field):
                raise _mismatch(f"{prefix}{name} is required, and cannot be null.", depth + 1)
        return result


def _refuse_mixture(value: dict[str, Any], variants: list[Schema], where: str, depth: int) -> None:
    """Say so when each field is known to some form of a union, but no form has them all."""
    forms = [variant["properties"].keys() for variant in variants if variant["properties"]]
    if forms and value.keys() <= set().union(*forms) and not any(value.keys() <= form for form in forms):
        options = clip("; or ".join(dict.fromkeys(", ".join(form) for form in forms)), 300)
        raise _mismatch(
            f"{where or 'The body'} mixes fields that do not go together. It takes {options}.", depth
        )


def _distance(value: Any, kind: str, variant: Schema, wanted: str) -> tuple[int, int]:
    """Orders a union's options: no conversion first, wrapping in a list last, then by unknown fields."""
    same = wanted in (kind, "") or (kind, wanted) == ("integer", "number")
    unknown = len(value.keys() - variant["properties"].keys()) if isinstance(value, dict) else 0
    return 0 if same else 2 if wanted == "array" else 1, unknown


def _cast(value: Any, kind: str, wanted: str, schema: Schema) -> Any:
    if isinstance(value, bytes) and wanted == "string":
        encoded = schema.get("format") == "byte" or schema.get("contentEncoding") == "base64"
        if schema.get("contentEncoding") == "base64url":
            return b64encode(value, b"-_").decode()
        return b64encode(value).decode() if encoded else value
    if wanted in (kind, "") or (kind, wanted) == ("integer", "number"):
        if kind == "number" and not math.isfinite(value):
            raise _WrongType
        return value
    if isinstance(value, str):
        return _parsed(value, wanted)
    if kind == "number" and wanted in ("integer", "string") and value.is_integer() and abs(value) <= 2**53:
        return (
            int(value) if wanted == "integer" else str(int(value))
        )  # pandas makes floats of ids beside nulls
    if wanted == "string" and kind in ("integer", "number", "boolean"):
        return as_text(value)
    if wanted == "string" and kind == "object" and is_binary(schema) and "content" in value:
        return Upload(value["content"], value.get("filename"), value.get("content_type"))
    if wanted == "array" and kind != "object":
        return [value]
    raise _WrongType


class Upload(msgspec.Struct):
    """A file with a name or a media type of its own."""

    content: Any
    filename: Any
    content_type: Any


def _parsed(text: str, wanted: str) -> Any:
    word = text.strip()
    if wanted in ("integer", "number") and len(word) < 400 and _NUMBER.fullmatch(word):
        whole, _, fraction = word.partition(".")
        if (
            whole.lstrip("+-").isdigit()
            and not fraction.strip("0")
            and (wanted == "integer" or "." not in word)
        ):
            return int(whole)
        if wanted == "number" and math.isfinite(float(word)):
            return float(word)
    elif wanted == "boolean" and word.lower() in ("true", "false"):
        return word.lower() == "true"
    elif wanted == "null" and word == "null":
        return None
    elif word[:1] == {"array": "[", "object": "{"}.get(wanted):
        try:
            return msgspec.json.decode(word)
        except (ValueError, RecursionError):
            raise _WrongType from None
    elif wanted == "array":
        return [text]
    raise _WrongType


def _member(value: Any, schema: Schema, where: str, depth: int) -> Any:
    text = as_text(value)
    options = [as_text(option) for option in schema["enum"]]
    if value is None or text in options or (type(value) in (int, float) and value in schema["enum"]):
        return value if schema["type"] or value in schema["enum"] else schema["enum"][options.index(text)]
    listed = clip(", ".join(option or '""' for option in options), 300)
    error = _mismatch(f"{where} must be one of {listed}; not {_shown(value)}.{suggest(text, options)}", depth)
    if len(options) == 1:
        error.rank = -1  # a union's tag: the value is of another variant
    raise error


def _mismatch(text: str, depth: int) -> Mismatch:
    error = Mismatch(text)
    error.rank = depth
    return error


def _shown(value: Any) -> str:
    """Long text is not quoted: it may be a credential."""
    if isinstance(value, str):
        return repr(str(value)) if len(value) <= 24 else f"text of {len(value)} characters"
    return {"dict": "an object", "list": "a list", "bytes": "bytes"}.get(type(value).__name__) or as_text(
        value
    )
