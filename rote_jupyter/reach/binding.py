"""Matching a call's arguments to a tool's parameters and body, before anything is sent."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..errors import BadArgument, suggest
from ..record.entry import WHOLE_BODY
from ..record.values import as_text, clip
from .convert import convert
from .tool import SELECTION, Body, Location, Parameter, Tool

_PLACES: dict[str, Location] = {name: name for name in ("path", "query", "header", "cookie", "body")}


class Bound(NamedTuple):
    values: list[tuple[Parameter, Any]]
    """Each parameter that has a value, in the spec's order."""
    body: Any
    """None if there is none to send."""
    media: Body | None
    arguments: dict[str, Any]
    """Typed, under the names that the caller used."""


class Signature:
    """A tool's arguments when its body, if any, is sent as `media`."""

    def __init__(self, tool: Tool, media: Body | None) -> None:
        self.tool, self.media, self.schemas = tool, media, tool.catalog.schemas
        variants = self.schemas.variants(media.schema) if media else []
        objects = [v for v in variants if "object" in v["type"] or not v["type"]]
        self.takes_fields = bool(objects)
        named = any(v["properties"] for v in objects)
        self.open = self.takes_fields and (
            not named or any(v.get("additionalProperties", False) is not False for v in objects)
        )
        self.needs = [self.schemas.required(v) for v in objects] if media and media.required else [[]]
        """The fields that each form of the body requires."""
        self.fields: dict[str, Parameter] = {}
        for name in dict.fromkeys(name for variant in objects for name in variant["properties"]):
            options = [v["properties"][name] for v in objects if name in v["properties"]]
            options = [option for at, option in enumerate(options) if option not in options[:at]]
            required = all(name in names for names in self.needs)
            schema = options[0] if len(options) == 1 else {"anyOf": options}
            self.fields[name] = Parameter(name, "body", required, schema)
        for name in (name for variant in objects for name in variant["required"] if named):
            self.fields.setdefault(name, Parameter(name, "body", all(name in names for names in self.needs)))
        self.slots: dict[str, list[Parameter]] = {}
        for found in (*tool.operation.parameters, *self.fields.values()):
            self.slots.setdefault(found.name, []).append(found)

    def spelling(self, found: Parameter) -> str:
        return found.name if len(self.slots.get(found.name, ())) < 2 else f"{found.location}.{found.name}"

    def listing(self) -> list[Parameter]:
        shown = []
        for found in (*self.tool.operation.parameters, *self.fields.values()):
            if found.location == "body" and self.schemas.variants(found.schema)[0].get("readOnly"):
                continue
            schema = self.schemas.inline(found.schema)
            prose = found.description or schema.get("anyOf", [schema])[0].get("description")
            shown.append(
                replace(found, name=self.spelling(found), schema=schema, description=str(prose or ""))
            )
        if self.media and not self.fields:
            schema, about = self.schemas.inline(self.media.schema), f"The body, as {self.media.media_type}."
            shown.append(Parameter(WHOLE_BODY, "body", self.media.required, schema, about))
        return sorted(shown, key=lambda found: not found.required)

    def bind(self, params: dict[str, Any], supplied: Collection[str]) -> Bound:
        given: dict[tuple[str, str], tuple[Parameter, Any]] = {}
        spelled: dict[str, tuple[str, str]] = {}
        for name, value in self._nested(params).items():
            if name != WHOLE_BODY:
                found = self._slot(name, params)
                spelled[name] = key = found.location, found.name
                if key in given:
                    raise BadArgument(f"{self.tool.name} was given {found.name} twice.")
                given[key] = found, value
        fields = {name: value for (place, name), (_, value) in given.items() if place == "body"}
        values, missing = [], []
        for found in self.tool.operation.parameters:
            value = given.pop((found.location, found.name), (found, None))[1]
            if (
                value is None
                and found.required
                and (found.location == "path" or found.name.lower() not in supplied)
            ):
                value = self._implied(found)
                missing += [found] * (value is None)
            if value is not None:
                values.append(
                    (found, convert(self._split(found, value), found.schema, self.schemas, found.name))
                )
        if missing:
            names = ", ".join(map(self.spelling, missing))
            raise BadArgument(f"{self.tool.name} needs {names}. It takes: {clip(self.tool.usage, 400)}")
        values += [pair for (place, _), pair in given.items() if place != "body" and pair[1] is not None]
        body = self._body(params.get(WHOLE_BODY), fields)
        typed: dict[tuple[str, str], Any] = {(found.location, found.name): value for found, value in values}
        typed |= {("body", name): body[name] for name in fields}
        arguments = {name: typed.get(key) for name, key in spelled.items()}
        return Bound(
            values, body, self.media, arguments | ({WHOLE_BODY: body} if WHOLE_BODY in params else {})
        )

    def _nested(self, params: dict[str, Any]) -> dict[str, Any]:
        """`metadata[tier]=gold` and `metadata.tier=gold` set a field inside an argument."""
        if all(name in self.slots for name in params):
            return params
        nested: dict[str, Any] = {}
        for name, value in params.items():
            keys = re.findall(r"[^.\[\]]+", name)
            if name in self.slots or len(keys) < 2 or keys[0] not in self.slots or self._qualified(name):
                nested[name] = value
                continue
            if keys[0] in params:
                raise BadArgument(f"Give either {keys[0]} or {name}, not both.")
            holder = nested
            for key in keys[:-1]:
                holder = holder.setdefault(key, {})
                if not isinstance(holder, dict):
                    raise BadArgument(f"{name} is inside another argument that was given.")
            holder[keys[-1]] = value
        return nested

    def _qualified(self, name: str) -> Parameter | None:
        place, dot, rest = name.partition(".")
        if not dot or place not in _PLACES:
            return None
        for found in (*self.tool.operation.parameters, *self.fields.values()):
            if found.location == place and rest in (found.name, place == "header" and found.name.lower()):
                return found
        if place in self.slots or place == "path" or not self.tool.path.startswith("/"):
            return None
        return Parameter(rest, _PLACES[place]) if place != "body" or self.takes_fields else None

    def _slot(self, name: str, params: dict[str, Any]) -> Parameter:
        options = self.slots.get(name, [])
        if len(options) > 1:
            left = [found for found in options if f"{found.location}.{name}" not in params]
            if WHOLE_BODY in params:
                left = [found for found in left if found.location != "body"]
            if len(left) != 1:
                spellings = " or ".join(f"{found.location}.{name}=…" for found in options)
                raise BadArgument(f"{name} is ambiguous for {self.tool.name}. Write {spellings}")
            options = left
        if found := options[0] if options else self._qualified(name):
            return found
        if name == SELECTION:
            raise BadArgument(f"The cell is not JSON (quote its keys), and {self.tool.name} is not GraphQL.")
        if self.open and not suggest(
            name, [p.name for p in self.tool.operation.parameters if p.required and p.name not in params]
        ):
            return Parameter(name, "body")
        hint = suggest(name, self.slots) or f" It takes: {clip(self.tool.usage, 400) or 'no arguments'}."
        raise BadArgument(f"{self.tool.name} has no argument {name!r}.{hint}")

    def _implied(self, found: Parameter) -> Any:
        """A required parameter that can have only one value, or that the spec gives a default."""
        schema, *others = self.schemas.variants(found.schema)
        if not others and len(schema.get("enum", ())) == 1:
            return schema["enum"][0]
        default = schema.get("default")
        chooses_target = found.location == "path" and self.tool.effect != "read" and default != "me"
        return None if chooses_target else default  # a spec's sample id must not decide what is changed

    def _split(self, found: Parameter, value: Any) -> Any:
        """`a,b` is a list where the list goes with commas anyway, or where no item could hold one."""
        if not isinstance(value, str) or "," not in value or value.lstrip().startswith("["):
            return value
        schema = self.schemas.variants(found.schema)[0]
        if "array" not in schema["type"] or "string" in schema["type"]:
            return value
        item = self.schemas.variants(schema.get("items"))[0]
        commas = found.style in ("", "form", "simple") and (
            found.explode is False or found.location in ("path", "header")
        )
        closed = "enum" in item or item["type"] in (["integer"], ["number"])
        return value.split(",") if commas or closed else value

    def _body(self, whole: Any, fields: dict[str, Any]) -> Any:
        if self.media is None:
            if whole is not None:
                raise BadArgument(f"{self.tool.name} takes no body.")
            return None
        if whole is None and not fields:
            if not self.media.required:
                return None
            if not self.takes_fields:
                raise BadArgument(f"{self.tool.name} needs a body: give {WHOLE_BODY}=…, or a %%rote cell.")
        elif isinstance(whole, bytes) or (isinstance(whole, str) and not _structured(self.media.media_type)):
            if fields:
                raise BadArgument(f"Give either {WHOLE_BODY} or {', '.join(fields)}, not both.")
            return whole
        if fields and whole is not None:
            if isinstance(whole, str):
                whole = convert(whole, _OBJECT, self.schemas, WHOLE_BODY)
            if not isinstance(whole, dict):
                raise BadArgument(f"Give either {WHOLE_BODY} or {', '.join(fields)}, not both.")
            whole = whole | fields
        schema = self.media.schema
        if isinstance(whole, str) and whole.lstrip()[:1] in ("{", "[") and self.open:
            whole = convert(whole, _JSON, self.schemas, WHOLE_BODY)
        if isinstance(whole, list) and "json-patch" in self.media.media_type:
            return whole  # specs describe the merge patch beside it, and not this
        named = "" if whole is None or isinstance(whole, dict) else WHOLE_BODY
        files = self.media.media_type.startswith("multipart/")
        return convert(fields if whole is None else whole, schema, self.schemas, named, files=files)


_OBJECT = {"type": "object"}
_JSON = {"type": ["object", "array"]}


def bind(tool: Tool, params: dict[str, Any], supplied: Collection[str] = ()) -> Bound:
    """`supplied` names, in lower case, the parameters that a credential will fill."""
    bodies = tool.operation.bodies
    return _signature(tool, _choose(bodies, params) if len(bodies) > 1 else 0).bind(params, supplied)


def signature(tool: Tool) -> Signature:
    return _signature(tool, _choose(tool.operation.bodies, {}) if tool.operation.bodies else 0)


@lru_cache(maxsize=512)
def _signature(tool: Tool, body: int) -> Signature:
    return Signature(tool, tool.operation.bodies[body] if tool.operation.bodies else None)


def _structured(media_type: str) -> bool:
    return any(word in media_type for word in ("json", "form", "*/*")) and "ndjson" not in media_type


def _choose(bodies: list[Body], params: dict[str, Any]) -> int:
    """Which of an operation's media types suits these arguments."""
    whole = params.get(WHOLE_BODY)
    asked = [
        value for name, value in params.items() if name.lower().removeprefix("header.") == "content-type"
    ]
    values = [*params.values(), *(whole.values() if isinstance(whole, dict) else ())]
    if asked:
        order = [as_text(asked[0]).partition(";")[0]]
    elif isinstance(whole, bytes):
        order = ["octet-stream", "image/", "*/*"]
    elif any(map(_holds_bytes, values)):
        order = ["multipart/"]
    else:
        order = ["json-patch"] if isinstance(whole, list) else []
    order += [
        "application/json",
        "application/merge-patch",
        "merge-patch",
        "+json",
        "json",
        "urlencoded",
        "multipart/",
    ]

    def rank(at: int) -> tuple[int, str]:
        kind = bodies[at].media_type
        return next((place for place, word in enumerate(order) if word in kind), len(order)), kind

    return min(range(len(bodies)), key=rank)


def _holds_bytes(value: Any) -> bool:
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, bytes) or any(isinstance(item, bytes) for item in inside)
