"""Typed values as the bytes that an OpenAPI description asks for: parameter styles, forms and multipart."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

import msgspec

from ..errors import BadArgument
from ..record.values import as_text
from . import urls
from .convert import Upload
from .schemas import Schemas, is_binary
from .tool import Body, Parameter
from .web import checked_header

_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C", "tabDelimited": "%09"}


def in_path(parameter: Parameter, value: Any) -> str:
    def escape(text: str) -> str:
        return urls.segment(text, slashes=parameter.verbatim)

    value, explode = _prepared(parameter, value), bool(parameter.explode)
    items = _items(value, explode, escape)
    if not items:
        return ""
    if parameter.style == "label":
        return "." + ("." if explode else ",").join(items)
    if parameter.style == "matrix":
        name = escape(parameter.name)
        if explode and isinstance(value, dict):
            return "".join(f";{item}" for item in items)
        return "".join(f";{name}={i}" if i else f";{name}" for i in (items if explode else [",".join(items)]))
    return _DELIMITERS.get(parameter.style, ",").join(items)


def in_header(parameter: Parameter, value: Any) -> str:
    return ",".join(_items(_prepared(parameter, value), bool(parameter.explode), str))


def in_query(parameter: Parameter, value: Any) -> list[str]:
    """Encoded `name=value` fields, for a query, a form or cookies."""

    def escape(text: str) -> str:
        return quote(text, safe=":/?@!$'()*,;=[]" if parameter.verbatim else "")

    value, name = _prepared(parameter, value), quote(parameter.name, safe="[]$")
    explode = parameter.explode if parameter.explode is not None else parameter.style in ("", "form")
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if parameter.style == "deepObject" or any(isinstance(item, dict | list) for item in inside):
        return [urls.encode([pair]) for pair in _deep(parameter.name, value)]
    items = _items(value, explode, escape)
    if not explode:
        return [f"{name}={_DELIMITERS.get(parameter.style, ',').join(items)}"] if items else []
    return items if isinstance(value, dict) else [f"{name}={item}" for item in items]


def _prepared(parameter: Parameter, value: Any) -> Any:
    if isinstance(value, bytes | Upload):
        raise BadArgument(f"{parameter.name} takes text, not bytes. Decode them first.")
    return msgspec.json.encode(value).decode() if parameter.style == "json" else value


def _items(value: Any, explode: bool, escape: Callable[[str], str]) -> list[str]:
    if isinstance(value, dict):
        joint = "=" if explode else ","
        return [
            escape(key) + joint + escape(as_text(item)) for key, item in value.items() if item is not None
        ]
    return [
        escape(as_text(item)) for item in (value if isinstance(value, list) else [value]) if item is not None
    ]


def _deep(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _deep(f"{name}[{key}]", item)
    elif value is not None:
        yield name, as_text(value)


def body(media: Body, value: Any, schemas: Schemas) -> tuple[str, bytes]:
    """The content type and the bytes."""
    kind = media.media_type
    if isinstance(value, Upload):
        kind, value = value.content_type or kind, value.content
    if isinstance(value, bytes) or (isinstance(value, str) and ("json" not in kind or "ndjson" in kind)):
        return "application/octet-stream" if "*" in kind else kind, as_bytes(value)
    if isinstance(value, dict) and "urlencoded" in kind:
        fields = (in_query(_field(name, media), item) for name, item in value.items() if item is not None)
        return kind, "&".join(field for found in fields for field in found).encode()
    if isinstance(value, dict) and kind.startswith("multipart/"):
        return _multipart(kind, [part for item in value.items() for part in _parts(media, *item, schemas)])
    if "xml" in kind:
        from .xml_body import to_xml

        return kind, to_xml(value, media.schema, schemas)
    if "ndjson" in kind and isinstance(value, list):
        return kind, msgspec.json.Encoder().encode_lines(value)
    return "application/json" if "*" in kind else kind, msgspec.json.encode(value)


def as_bytes(value: Any) -> bytes:
    return value if isinstance(value, bytes) else as_text(value).encode()


def boundary(contents: list[bytes]) -> str:
    """A digest of the contents, so it is in none of them, and the same request gives the same bytes."""
    digest = hashlib.sha256()
    for content in contents:
        digest.update(content)
    return digest.hexdigest()[:40]


def _field(name: str, media: Body) -> Parameter:
    rules = media.encoding.get(name, {})
    style = rules.get("style") or ("json" if "json" in rules.get("contentType", "") else "")
    return Parameter(name, "query", style=style, explode=rules.get("explode"))


Part = tuple[str, tuple[str | None, bytes, str | None]]


def _parts(media: Body, name: str, value: Any, schemas: Schemas) -> Iterator[Part]:
    rules = media.encoding.get(name, {})
    declared = rules.get("contentType", "").partition(",")[0].strip()
    declared = "" if "*" in declared else declared
    fields = [v["properties"].get(name) for v in schemas.variants(media.schema)]
    shapes = [shape for field in fields for shape in schemas.variants(field)]
    binary = any(is_binary(s) or is_binary(schemas.variants(s.get("items"))[0]) for s in shapes)
    if ("style" in rules or "explode" in rules) and not binary and not isinstance(value, bytes):
        for field in in_query(_field(name, media), value) if value is not None else ():
            yield from (
                (key, (None, text.encode(), None)) for key, text in urls.query_of(f"?{field}").items()
            )
        return
    for item in value if isinstance(value, list) and "json" not in declared else [value]:
        if isinstance(item, Upload):
            kind = checked_header("Content-Type", item.content_type)[1] if item.content_type else declared
            yield name, (as_text(item.filename or name), as_bytes(item.content), kind or None)
        elif isinstance(item, bytes) or (binary and isinstance(item, str)):
            yield name, (name, as_bytes(item), declared or "application/octet-stream")
        elif isinstance(item, dict | list):
            yield name, (None, msgspec.json.encode(item), declared or "application/json")
        elif item is not None:
            yield name, (None, as_bytes(item), declared or None)


def _multipart(kind: str, parts: list[Part]) -> tuple[str, bytes]:
    import httpx

    mark = boundary([content for _, (_, content, _) in parts])
    parts.sort(key=lambda part: part[1][0] is not None)  # servers that stream a file want its fields first
    headers = {"Content-Type": f"multipart/form-data; boundary={mark}"}
    content = (
        httpx.Request("POST", "/", files=parts, headers=headers).read()
        if parts
        else b"--%b--\r\n" % mark.encode()
    )
    return f"{kind.partition(';')[0]}; boundary={mark}", content
