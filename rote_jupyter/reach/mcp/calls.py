"""Listing a server's tools, and calling one."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2
import msgspec
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from ...errors import SpecError
from ..base import Response
from . import envelope
from .connection import START_SECONDS, STATUSES, Connection, Unreachable, connect, disconnect
from .server import Endpoint, Server

MAX_PAGES = 1000

Redact = Callable[[str], str]


async def describe(server: Server, redact: Redact) -> dict[str, Any]:
    """What an adapter is built from. The server is started anew, as its code may have changed."""
    options = [server]
    if isinstance(server, Endpoint):
        first = server.url.partition("?")[0].rstrip("/").endswith("/sse")
        options = [Endpoint(server.url, sse, server.headers) for sse in (first, not first)]
    failures = []
    for option in options:
        await disconnect(option)
        try:
            async with asyncio.timeout(START_SECONDS + 10):
                connection = await connect(option, redact)
                client, connection.used = connection.client, True
                tools = await _every(client.list_tools, "tools") if client.server_capabilities.tools else []
        except Unreachable as failure:
            failures.append(failure)
            if failure.status in (400, 404, 405):  # how one HTTP transport answers the other
                continue
            break
        except (MCPError, ValueError, TimeoutError) as error:
            raise SpecError(f"The MCP server did not list its tools: {_reason(error)}.") from None
        about = _plain(client.server_info) if client.server_info else {}
        return {"server": about, "sse": getattr(option, "sse", False), "tools": tools}
    raise SpecError(redact(f"Cannot reach the MCP server: {failures[0]}"))


async def call(
    server: Server, redact: Redact, method: str, params: dict[str, Any], *, writes: bool, seconds: float
) -> Response:
    """A connection that turns out to be stale is replaced, where that cannot repeat a write."""
    while True:
        try:
            connection = await connect(server, redact)
        except Unreachable as failure:
            return Response(status=failure.status, error=f"cannot reach the MCP server: {failure}")
        reused, connection.used = connection.used, True
        if writes and reused and not await connection.is_alive():
            connection.abandon()
            continue
        response, stale = await _attempt(connection, method, params, seconds)
        if stale:
            connection.abandon()
        if not (stale and reused) or (writes and response.unknown):
            return response


async def _attempt(
    connection: Connection, method: str, params: dict[str, Any], seconds: float
) -> tuple[Response, bool]:
    """The outcome, and whether the connection is of no further use."""
    STATUSES.set(statuses := list[int]())
    try:
        async with asyncio.timeout(seconds):
            return envelope.response(await _ask(connection.client, method, params)), False
    except TimeoutError:
        return Response(error=f"no answer within {seconds:g} s (see --timeout)", unknown=True), False
    except (ValueError, RuntimeError) as error:
        return Response(error=f"its answer cannot be used: {_reason(error)}", unknown=True), False
    except MCPError as error:
        status = statuses[-1] if statuses and statuses[-1] >= 400 else None
        if status is None and isinstance(error, ConnectionClosedError):
            unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            why = "the connection to the MCP server is lost"
            if connection.log:
                await connection.close()
                why = f"the MCP server exited. {connection.log.ending()}"
            return Response(error=why, unknown=not unsent), True
        failed = Response(
            body=msgspec.json.encode({"error": _plain(error.error)}),
            status=status,
            error=f"HTTP {status}: {error}" if status else f"{error} (MCP error {error.code})",
            unknown=(status or 0) >= 500,
        )
        return failed, status in (400, 404)  # how servers refuse a session that they have forgotten


async def _ask(client: Client, method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "tools/call":
        return _plain(await client.call_tool(params["name"], params["arguments"]))
    if method == "resources/read":
        return _plain(await client.read_resource(params["uri"]))
    if method == "prompts/get":
        return _plain(await client.get_prompt(params["name"], params.get("arguments")))
    kind = method.partition("/")[0]
    return {kind: await _every(client.list_resources if kind == "resources" else client.list_prompts, kind)}


async def _every(page_at: Callable[..., Awaitable[types.Result]], key: str) -> list[Any]:
    items, cursor = [], None
    for _ in range(MAX_PAGES):
        page = _plain(await page_at(cursor=cursor))
        items += page[key]
        if not (cursor := page.get("nextCursor")):
            return items
    raise ValueError(f"its list goes on past {MAX_PAGES} pages")


def _plain(model: Any) -> dict[str, Any]:
    found: dict[str, Any] = model.model_dump(by_alias=True, exclude_unset=True, mode="json")
    return found


def _reason(error: Exception) -> str:
    """Without the offending value, which pydantic would cut short, past redaction's recognition."""
    if hasattr(error, "errors"):
        return "; ".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:2])
    return str(error) or "it did not answer"
