"""An MCP server as an adapter: a tool for each of its tools, over stdio, streamable HTTP or SSE."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import msgspec

from ...errors import SpecError
from ...record.entry import Effect
from .. import effects, rate
from ..auth import Credential
from ..base import Request, Response, Secrets, Setting
from ..binding import bind
from ..manifest import Manifest
from ..mcp.server import Command, Endpoint, Server, authorized, parse
from ..tool import Body, Operation, Tool
from . import Options, Source, Spec

if TYPE_CHECKING:
    from ..adapters import Adapter


def _built_in(name: str, summary: str, /, **properties: Any) -> tuple[str, Operation]:
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return name, Operation(
        name=name, summary=summary, effect="read", bodies=_bodies(schema), extra={"method": name}
    )


def _bodies(schema: dict[str, Any]) -> list[Body]:
    takes = any(
        schema.get(key) for key in ("properties", "additionalProperties", "$ref", "allOf", "anyOf", "oneOf")
    )
    return [Body("application/json", schema, True)] if takes or "properties" not in schema else []


_TEXT = {"type": "string"}
BUILT_IN = dict(
    [
        _built_in("resources/list", "List the server's resources"),
        _built_in("resources/read", "Read a resource", uri=_TEXT),
        _built_in("prompts/list", "List the server's prompts"),
        _built_in(
            "prompts/get",
            "Fill in a prompt",
            name=_TEXT,
            arguments={"type": "object", "additionalProperties": _TEXT},
        ),
    ]
)


def fetch(location: str, options: Options) -> Source:
    server = parse(location)
    from ..mcp import calls
    from ..process import loop

    live = Endpoint(options.base_url) if options.base_url and isinstance(server, Endpoint) else server
    redact = options.secrets.redact if options.secrets else str
    found = loop.run(calls.describe(authorized(live, options.auth, options.secrets), redact))
    return Source(str(server), redact(msgspec.json.encode(found).decode()).encode(), options)


def read(source: Source) -> Spec:
    document, server = msgspec.json.decode(source.data), parse(source.location)
    schemas: dict[str, Any] = {}

    def anchored(tool: dict[str, Any], side: str) -> Any:
        root = f"{tool['name']} {side}"
        schemas[root] = _with_root(tool.get(side), root)
        return schemas[root]

    operations = [
        Operation(
            name=tool["name"],
            summary=tool.get("title") or (tool.get("description") or "").strip().partition("\n")[0],
            description=tool.get("description") or "",
            effect=_effect(tool),
            bodies=_bodies(anchored(tool, "inputSchema") or {}),
            returns=anchored(tool, "outputSchema"),
        )
        for tool in document["tools"]
    ]
    variables = source.options.auth.tokens if isinstance(server, Command) else {}
    return Spec(
        operations=operations,
        title=document["server"].get("title") or document["server"].get("name", ""),
        version=document["server"].get("version", ""),
        base_url=server.url if isinstance(server, Endpoint) else "",
        exact_url=True,
        schemes=dict.fromkeys(variables, Credential("bearer")),
        resolve=lambda ref: _resolve(ref, schemas),
        extra={"transport": "stdio" if isinstance(server, Command) else "sse" if document["sse"] else "http"},
        original=source.data,
    )


def _effect(tool: dict[str, Any]) -> Effect:
    hints = tool.get("annotations") or {}
    if hints.get("readOnlyHint"):
        return "read"
    return "destructive" if hints.get("destructiveHint") else effects.of_mutation(tool["name"])


def _with_root(schema: Any, root: str) -> Any:
    """Each tool's schema is a document of its own, so its refs are made to say which."""
    if isinstance(schema, list):
        return [_with_root(item, root) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: root + value if key == "$ref" and isinstance(value, str) else _with_root(value, root)
        for key, value in schema.items()
    }


def _resolve(ref: str, schemas: dict[str, Any]) -> Any:
    root, _, pointer = ref.rpartition("#")
    try:
        found = schemas[root]
        for part in pointer.removeprefix("/").split("/") if pointer else ():
            key = unquote(part).replace("~1", "/").replace("~0", "~")
            found = found[int(key) if isinstance(found, list) else key]
    except (LookupError, TypeError, ValueError):
        raise SpecError(f"The $ref {ref} leads nowhere.") from None
    return found


def request(adapter: Adapter, tool: Tool, params: dict[str, Any], setting: Setting) -> Request:
    bound, settings = bind(tool, params), adapter.settings
    method, arguments = tool.operation.extra.get("method", "tools/call"), bound.body or {}
    server = parse(settings.source)
    if isinstance(server, Endpoint):
        server = Endpoint(settings.base_url or server.url, settings.extra["transport"] == "sse")
    return _McpRequest(
        origin="adapter",
        target=adapter.id,
        tool=tool.name,
        effect=tool.effect,
        adapter=adapter.path,
        method=method,
        url=server.url if isinstance(server, Endpoint) else server.origin,
        body=msgspec.json.encode(
            {"name": tool.name, "arguments": arguments} if method == "tools/call" else arguments
        ),
        arguments=bound.arguments,
        server=server,
        settings=settings,
    )


class _McpRequest(Request, kw_only=True):
    server: Server
    settings: Manifest
    timeout: float = 300

    def send(self, secrets: Secrets) -> Response:
        from concurrent.futures import CancelledError

        from ..mcp import calls
        from ..process import loop

        server = authorized(self.server, self.settings.auth, secrets)
        rate.limiter(str(self.adapter), self.settings.rate_limit).wait()
        params, writes = msgspec.json.decode(self.body), self.effect != "read"
        try:
            return loop.run(
                calls.call(server, secrets.redact, self.method, params, writes=writes, seconds=self.timeout)
            )
        except CancelledError:
            return Response(error="interrupted", unknown=True)
