"""The HTTP request for a tool that has a method and a path."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ..errors import BadArgument, SpecError
from . import effects, encoding, paging, urls
from .base import header
from .binding import Bound, bind, signature
from .tool import Parameter, Tool
from .web import HttpRequest, checked_header

if TYPE_CHECKING:
    from .adapters import Adapter

VARIABLE = re.compile(r"\{\+?([^{}]+?)[+*]?\}")


def request(adapter: Adapter, tool: Tool, params: dict[str, Any]) -> HttpRequest:
    return build(adapter, tool, bind(tool, params, adapter.supplied(tool)), adapter.server(tool), tool.path)


def build(adapter: Adapter, tool: Tool, bound: Bound, server: str, template: str) -> HttpRequest:
    operation = tool.operation
    places: dict[str, list[tuple[Parameter, Any]]] = {"path": [], "query": [], "header": [], "cookie": []}
    for pair in bound.values:
        places[pair[0].location].append(pair)
    query = [field for pair in places["query"] for field in encoding.in_query(*pair)]
    url = urls.with_query(server + _path(tool, template, places), "&".join(query))
    headers = [checked_header(pair[0].name, encoding.in_header(*pair)) for pair in places["header"]]
    if cookies := [field for pair in places["cookie"] for field in encoding.in_query(*pair)]:
        headers.append(("Cookie", "; ".join(cookies)))
    if operation.accept and header(headers, "accept") is None:
        headers.append(("Accept", operation.accept))
    body = b""
    if bound.media and bound.body is not None:
        kind, body = encoding.body(bound.media, bound.body, tool.catalog.schemas)
        if "boundary=" in kind or header(headers, "content-type") is None:
            headers = [line for line in headers if line[0].lower() != "content-type"]
            headers.append(checked_header("Content-Type", kind))
    return adapter.http(
        tool,
        url,
        headers,
        method=operation.method,
        body=body,
        effect=effects.with_content(operation.effect, operation.path, urls.query_of(url), body),
        arguments=bound.arguments,
        pager=_pager(tool),
    )


def _path(tool: Tool, template: str, places: dict[str, list[tuple[Parameter, Any]]]) -> str:
    """A spec's path key may hold a fragment, to tell two operations apart, or a fixed query."""
    path, _, fixed = template.partition("#")[0].partition("?")
    values = {found.name: (found, value) for found, value in places["path"]}

    def fill(match: re.Match[str]) -> str:
        if match[1] not in values:
            raise SpecError(
                f"{tool.name} has {match[0]} in its path, but no such parameter. Correct the spec."
            )
        found, value = values[match[1]]
        text = encoding.in_path(found, value)
        names_a_root = tool.effect != "destructive" and "path" in found.name.lower()
        if not text and not names_a_root:
            raise BadArgument(f"{found.name} cannot be empty: {tool.name} would act on another URL.")
        return text

    path = VARIABLE.sub(fill, path)
    if "/." in path and not {".", ".."}.isdisjoint(path.split("/")):
        raise BadArgument(f"These arguments would move {tool.name} out of its path, by '.' or '..'.")
    given = {found.name for found, _ in places["query"]}
    fields = [field for field in fixed.split("&") if field.partition("=")[0] not in given]
    kept = [field for field in fields if field and values.keys() >= set(VARIABLE.findall(field))]
    return urls.with_query(path, VARIABLE.sub(fill, "&".join(kept)))


@lru_cache(maxsize=512)
def _pager(tool: Tool) -> paging.Pager:
    fields = signature(tool).fields
    in_query = [found for found in tool.operation.parameters if found.location == "query"]
    shapes = {found.name: tool.catalog.schemas.variants(found.schema)[0] for found in in_query}
    sizes = [shape.get("default") for name, shape in shapes.items() if paging.is_size(name)]
    firsts = [
        shape.get("default", shape.get("minimum")) for name, shape in shapes.items() if paging.is_number(name)
    ]
    names = tuple(found.name for found in in_query)
    return paging.Pager(
        declared=(*names, *fields),
        in_body=tuple(name for name in fields if name not in names),
        pointed=bool(tool.operation.extra.get("links")),
        first=next((first for first in firsts if type(first) is int), None),
        size=next((size for size in sizes if type(size) is int and size > 0), None),
    )
