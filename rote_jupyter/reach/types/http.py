"""The `http` step: a request to any URL, with no spec."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import unquote

import msgspec

from ...errors import BadArgument
from ...record.entry import Headers
from ...record.values import as_text
from .. import auth, effects, paging, urls
from ..base import Request, Setting, check_fields, header
from ..web import HttpRequest, checked_header, seconds

FIELDS = frozenset({"method", "url", "headers", "params", "json", "body", "timeout_ms", "paging"})
_FORM = "application/x-www-form-urlencoded"
_UNKNOWN = paging.Pager()


def prepare(fields: dict[str, Any], setting: Setting) -> Request:
    check_fields("http", fields, FIELDS, ("url",))
    method = as_text(fields.get("method", "GET")).upper()
    if not (method.isascii() and method.isalpha()):
        raise BadArgument(f"{method!r} is not an HTTP method.")
    headers = [checked_header(*line) for line in _mapping(fields, "headers").items() if line[1] is not None]
    url, shape = _url(fields, headers)
    body = _body(fields, headers)
    address = urls.parsed(url)
    query = urls.query_of(url)
    document = fields.get("json")
    document = document if isinstance(document, dict) else {}
    effect = effects.effect_of(method, unquote(shape or address.path))
    graphql = effects.of_graphql((document or query).get("query")) if method in ("GET", "POST") else None
    if graphql and _speaks_graphql(address.path, document):
        effect = "read" if (graphql, method) == ("query", "GET") else graphql
    else:
        graphql, effect = None, effects.with_content(effect, address.path, query, body)
    variables = document.get("variables") if graphql else document
    names = [*query, *(variables if isinstance(variables, dict) else ())]
    return HttpRequest(
        origin="http",
        target=address.netloc,
        tool=f"{method} {address.path}",
        effect=effect,
        method=method,
        url=url,
        headers=headers,
        body=body,
        timeout=seconds(fields.get("timeout_ms")),
        graphql=graphql is not None,
        view=".data" if graphql else None,
        pager=paging.configured(_UNKNOWN, fields.get("paging")),
        paged_by_hand=paging.by_hand(names)
        or bool(graphql and paging.in_document(document.get("query", ""))),
    )


def _speaks_graphql(path: str, document: dict[str, Any]) -> bool:
    """A saved search may have a `query` field too, so the endpoint or the envelope must agree."""
    if re.search(r"graphql|gql", path, re.IGNORECASE):
        return True
    envelope = bool(document) and document.keys() <= {"query", "variables", "operationName", "extensions"}
    return envelope and path.rstrip("/").rpartition("/")[2] in ("", "query", "api", "v1", "v2")


def _mapping(fields: dict[str, Any], name: str) -> dict[str, Any]:
    found = fields.get(name) or {}
    if not isinstance(found, dict):
        raise BadArgument(f"`{name}` must be an object of names and values.")
    return found


def _url(fields: dict[str, Any], headers: Headers) -> tuple[str, str]:
    """The URL, and its path with substituted values as `{}`, so that data cannot decide the effect."""
    given, shape = fields["url"], ""
    if not isinstance(given, str):
        raise BadArgument(f"The URL must be text, not {as_text(given)[:80]}.")
    if parts := getattr(given, "parts", None):
        given = urls.fill(parts)
        shape = "".join("{}" if filled and at else text for at, (text, filled) in enumerate(parts))
        shape = "/" + shape.partition("?")[0].partition("://")[2].partition("/")[2]
    url = given.strip().partition("#")[0]
    address = urls.parsed(url)
    if address.userinfo:
        headers.append(("Authorization", auth.basic(address.userinfo)))
        url = address.origin + address.target
    if params := _mapping(fields, "params"):
        query = urls.encode(pair for item in params.items() for pair in urls.pairs(*item))
        url = urls.with_query(urls.without(url, params), query)
    return url, shape


def _body(fields: dict[str, Any], headers: Headers) -> bytes:
    value, raw = fields.get("json"), fields.get("body")
    if value is None and raw is None:
        return b""
    if value is not None and raw is not None:
        raise BadArgument("Give `json` or `body`, not both.")
    declared = header(headers, "content-type")
    if isinstance(raw, bytes):
        media_type, body = "application/octet-stream", raw
    elif isinstance(raw, str):
        media_type, body = "text/plain; charset=utf-8", raw.encode()
    else:
        value = raw if value is None else value
        if declared and declared.startswith(_FORM) and isinstance(value, dict):
            return urls.encode(pair for item in value.items() for pair in urls.pairs(*item)).encode()
        media_type, body = "application/json", msgspec.json.encode(value)
    if not declared:
        headers.append(("Content-Type", media_type))
    return body
