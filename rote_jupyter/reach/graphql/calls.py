"""A GraphQL call: a tool with its default selection, the user's own selection, or a whole document.

Values always travel as variables, never inside the document's text.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec

from ...errors import BadArgument, suggest
from .. import effects, paging
from ..base import Request
from ..binding import bind
from ..tool import SELECTION, Operation, Parameter, Tool

if TYPE_CHECKING:
    from ..adapters import Adapter

SCALARS = {"Int": "integer", "Float": "number", "String": "string", "ID": "string", "Boolean": "boolean"}
PAGE_INFO = "pageInfo { hasNextPage endCursor }"

_HEADERS = [("Content-Type", "application/json"), ("Accept", "application/json")]


def request(adapter: Adapter, tool: Tool, params: dict[str, Any]) -> Request:
    params = dict(params)
    own = params.pop(SELECTION, None)
    if own is not None and not isinstance(own, str):
        raise BadArgument(f"{SELECTION} takes GraphQL text, such as '{{ id name }}'.")
    if not tool.path and not own:
        raise BadArgument(
            f"`{tool.name}` needs a document: put it in a `%%rote call` cell, or in {SELECTION}."
        )
    if own:
        from .documents import Document

        document = Document(own, adapter)
        if not tool.path or not document.is_selection:
            return _whole(adapter, document, params)
        own = document.as_selection(tool)
    bound = bind(tool, params)
    variables = {found.name: value for found, value in bound.values}
    types = tool.operation.extra["types"]
    declared = ", ".join(f"${name}: {types[name]}" for name in variables)
    passed = ", ".join(f"{name}: ${name}" for name in variables)
    selection, fragments = own or (tool.operation.extra["selection"], "")
    declared, passed = (f"({text})" if text else "" for text in (declared, passed))
    text = f"{tool.method.lower()}{declared} {{ {tool.path}{passed} {selection} }} {fragments}".strip()
    return _sent(
        adapter, tool, text, variables, bound.arguments, effect=tool.effect, view=f".data.{tool.path}"
    )


def _whole(adapter: Adapter, document: Any, params: dict[str, Any]) -> Request:
    """It counts as the tool whose field it asks for, so that policies on that tool hold here too."""
    kind, fields = document.kind, document.root_fields()
    tools = [adapter.usable(f"{kind} {name}") for name in fields]
    if kind == "mutation" and len(tools) > 1:
        raise BadArgument(f"Send {' and '.join(fields)} in separate calls, so that the guard can judge each.")
    tool = tools[0] if len(tools) == 1 else adapter.usable(kind)
    parameters: list[Parameter] = document.variables()
    for name in params:
        if not any(name.partition(".")[0].partition("[")[0] == found.name for found in parameters):
            hint = suggest(name, [found.name for found in parameters], "$")
            raise BadArgument(f"The document declares no variable ${name}.{hint}")
    bound = bind(Tool(Operation(name="The document", parameters=parameters), adapter.catalog), params)
    variables = {found.name: value for found, value in bound.values}
    effect = "query" if kind == "query" else effects.of_mutation(" ".join(fields))
    return _sent(adapter, tool, document.text, variables, bound.arguments, effect=effect, view=".data")


def _sent(
    adapter: Adapter,
    tool: Tool,
    text: str,
    variables: dict[str, Any],
    arguments: dict[str, Any],
    **fields: Any,
) -> Request:
    body = msgspec.json.encode({"query": text, "variables": variables})
    made = adapter.http(
        tool,
        adapter.server(tool),
        list(_HEADERS),
        method="POST",
        body=body,
        arguments=arguments,
        graphql=True,
        **fields,
    )
    made.paged_by_hand |= paging.in_document(text)
    return made
