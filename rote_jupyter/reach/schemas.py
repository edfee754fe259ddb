"""JSON Schema, one level at a time: refs are followed only as far as a value goes, so cycles cost nothing."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any

from ..record.values import as_text, clip

Schema = dict[str, Any]

MAX_VARIANTS = 512
INLINE_NODES = 40
"""Nested schemas shown for one argument; beyond them, only required fields are."""

_COMBINING = ("$ref", "allOf", "anyOf", "oneOf")
_SHOWN = ("type", "format", "description", "enum", "default", "minimum", "maximum")


class Schemas:
    def __init__(self, resolve: Callable[[str], Any]) -> None:
        self.resolve = cache(resolve)
        self._known: dict[int, tuple[Any, list[Schema]]] = {}

    def variants(self, schema: Any, within: tuple[str, ...] = ()) -> list[Schema]:
        """The plain schemas that a value may match: refs followed, `allOf` merged, unions spread out.

        Each has a list for `type` (empty for any), and well-formed `properties` and `required`.
        """
        if not isinstance(schema, dict) or not schema:
            return [_ANY]
        if known := self._known.get(id(schema)):
            return known[1]
        found = [_plain(schema)]
        ref = schema.get("$ref")
        if isinstance(ref, str) and ref not in within and len(within) < 40:
            found = _product(self.variants(self.resolve(ref), (*within, ref)), found)
        for part in _listed(schema.get("allOf")):
            found = _product(found, self.variants(part, within))
        for keyword in ("anyOf", "oneOf"):
            if options := _listed(schema.get(keyword)):
                found = _product(found, [v for option in options for v in self.variants(option, within)])
        if schema.get("nullable") or schema.get("x-nullable"):
            found = [*found, _NULL]
        if not within:
            self._known[id(schema)] = schema, found  # holding the schema keeps its id its own
        return found

    def required(self, variant: Schema) -> list[str]:
        """The fields that a caller must give: not those the server fills, nor any that no value could satisfy."""

        def needed(name: str) -> bool:
            field = self.variants(variant["properties"].get(name))
            return not (field[0].get("readOnly") or "default" in field[0] or self._endless(field, set()))

        return list(filter(needed, variant["required"]))

    def _endless(self, variants: list[Schema], seen: set[int]) -> bool:
        """Whether an object requires itself, however indirectly. `seen` holds those on the way to it."""
        if len(variants) > 1 or not variants[0]["required"] or len(seen) > 8:
            return False
        properties = variants[0]["properties"]
        inside = [properties[name] for name in variants[0]["required"] if name in properties]
        return any(id(one) in seen or self._endless(self.variants(one), seen | {id(one)}) for one in inside)

    def inline(self, schema: Any) -> Schema:
        """A self-contained copy for reading, filled breadth first until it is large enough."""
        top: Schema = {}
        queue: deque[tuple[Any, Schema]] = deque([(schema, top)])
        budget = INLINE_NODES
        while queue:
            source, copy = queue.popleft()
            variants = self.variants(source)
            options = [copy] if len(variants) == 1 else copy.setdefault("anyOf", [{} for _ in variants])
            for variant, option in zip(variants, options, strict=True):
                option |= {key: variant[key] for key in _SHOWN if variant.get(key, []) != []}
                if is_binary(variant):
                    option["format"] = "binary"
                if len(variant["type"]) == 1:
                    option["type"] = variant["type"][0]
                if required := self.required(variant):
                    option["required"] = required
                wanted = variant["properties"] if budget > 0 else required
                if budget < -10 * INLINE_NODES:
                    continue
                if "items" in variant:
                    queue.append((variant["items"], option.setdefault("items", {})))
                for name in wanted:
                    inner = option.setdefault("properties", {}).setdefault(name, {})
                    queue.append((variant["properties"].get(name), inner))
                budget -= len(wanted) + ("items" in variant)
        return top


def type_name(schema: Schema) -> str:
    """An inlined schema in a few words."""
    if "anyOf" in schema:
        return "|".join(dict.fromkeys(map(type_name, schema["anyOf"])))
    if "enum" in schema:
        return clip("|".join(as_text(value) or '""' for value in schema["enum"]), 60)
    kind = schema.get("type", "any")
    if kind == "array":
        return f"list of {type_name(schema.get('items', {}))}"
    return "bytes" if is_binary(schema) else kind if isinstance(kind, str) else "|".join(kind)


def is_binary(schema: Schema) -> bool:
    encoding = schema.get("contentEncoding")
    return (
        schema.get("format") == "binary"
        or encoding == "binary"
        or ("contentMediaType" in schema and not encoding)
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _plain(schema: Schema) -> Schema:
    plain = {key: value for key, value in schema.items() if key not in _COMBINING}
    declared = plain.get("type")
    kinds = [
        kind for kind in ([declared] if isinstance(declared, str) else _listed(declared)) if kind in _TYPES
    ]
    if declared == "file":
        kinds, plain["format"] = ["string"], "binary"
    if not isinstance(plain.get("properties"), dict):
        plain["properties"] = {}
    if "const" in plain:
        plain["enum"] = [plain["const"]]
    if not _listed(plain.get("enum")):
        plain.pop("enum", None)
    plain["type"] = kinds or (["object"] if plain["properties"] else ["array"] if "items" in plain else [])
    plain["required"] = [name for name in _listed(plain.get("required")) if isinstance(name, str)]
    return plain


def _product(left: list[Schema], right: list[Schema]) -> list[Schema]:
    if len(left) * len(right) > MAX_VARIANTS:
        return [_ANY]  # too many ways to check: the server is the judge
    merged = (_merged(a, b) for a in left for b in right)
    return [found for found in merged if found is not None] or right


def _merged(a: Schema, b: Schema) -> Schema | None:
    """What matches both; None if nothing can."""
    kinds = a["type"] or b["type"]
    if a["type"] and b["type"]:
        kinds = [kind for kind in a["type"] if kind in b["type"]]
        if not kinds and {"integer", "number"} <= {*a["type"], *b["type"]}:
            kinds = ["integer"]
        if not kinds:
            return None
    shared = a["properties"].keys() & b["properties"].keys()
    properties = a["properties"] | b["properties"]
    properties |= {name: {"allOf": [a["properties"][name], b["properties"][name]]} for name in shared}
    required = list(dict.fromkeys(a["required"] + b["required"]))
    return a | b | {"type": kinds, "properties": properties, "required": required}


_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_ANY = _plain({})
_NULL = _plain({"type": "null"})
