"""GraphQL, from SDL or by introspection: a tool for each query and mutation field."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ..base import Request, Setting
from ..tool import Operation, Tool
from . import Options, Source, Spec

if TYPE_CHECKING:
    from ..adapters import Adapter

BUILT_IN = {
    "query": Operation(name="query", summary="Send a document of your own", effect="query"),
    "mutation": Operation(name="mutation", summary="Send a document of your own", effect="write"),
}

_SDL = re.compile(rb"(?:^|\r)[ \t]*(?:extend\s+)?(?:type\s+\w+[^\n:]*\s*\{|schema\s*[{@])", re.MULTILINE)


def recognises(source: Source) -> bool:
    if source.location.lower().endswith((".graphql", ".graphqls", ".gql", ".sdl")) or source.has("__schema"):
        return True
    if source.has("data"):
        return isinstance(source.document["data"], dict) and "__schema" in source.document["data"]
    return source.data.lstrip()[:1] not in b"{[<" and _SDL.search(source.data) is not None


def fetch(location: str, options: Options) -> Source:
    from .. import sources

    endpoint = "://" in location and not re.search(r"\.(graphqls?|gql|sdl|json|txt)(\?|$)", location)
    return (sources.introspect if endpoint else sources.fetch)(location, options)


def read(source: Source) -> Spec:
    from ..graphql.schema import read_schema

    return read_schema(source)


def request(adapter: Adapter, tool: Tool, params: dict[str, Any], setting: Setting) -> Request:
    from ..graphql.calls import request

    return request(adapter, tool, params)
