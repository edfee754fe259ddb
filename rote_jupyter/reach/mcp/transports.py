"""The SDK's three transports, each opened for a `Server`."""

from __future__ import annotations

import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from .log import ANNOUNCE, Log
from .server import Command, Endpoint

MAX_MESSAGE_BYTES = 256 * 1024 * 1024


def stdio(server: Command, log: Log) -> Any:
    environment = dict(server.environment)
    program = server.argv[0]
    if not os.path.isdir(server.directory):
        raise OSError(f"its folder, {server.directory}, is gone. Run `adapter new` again")
    place = os.path.join(server.directory, program) if os.path.dirname(program) else program
    if not shutil.which(place, path=environment.get("PATH")):
        raise OSError(f"there is no program {program}. A server on the network needs http:// or https://")
    command, *arguments = [*ANNOUNCE, *server.argv]
    parameters = StdioServerParameters(command=command, args=arguments, env=environment, cwd=server.directory)
    return stdio_client(parameters, log.pipe)


@asynccontextmanager
async def http(server: Endpoint, watch: Callable[[httpx2.Response], Awaitable[None]]) -> AsyncIterator[Any]:
    """`watch` sees each HTTP response: the SDK's errors do not tell a 401 from a 500."""

    def client(*_: Any, **__: Any) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=list(server.headers),
            timeout=httpx2.Timeout(None, connect=10),  # each call has its own deadline
            event_hooks={"response": [watch]},
        )

    if server.sse:
        transport = sse_client(server.url, httpx_client_factory=client, max_sse_event_size=MAX_MESSAGE_BYTES)
        async with transport as streams:
            yield streams
        return
    async with (
        client() as own,
        streamable_http_client(
            server.url, http_client=own, max_sse_event_size=MAX_MESSAGE_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams
