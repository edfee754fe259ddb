"""One connection to each server, shared by every call. All of this runs on the private loop."""

from __future__ import annotations

import asyncio
import atexit
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import httpx2
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from ... import __version__
from ..process import loop
from . import transports
from .log import Log
from .server import Command, Server

START_SECONDS = 120
"""A launcher such as npx may download the server first."""

STATUSES: ContextVar[list[int]] = ContextVar("rote_mcp_statuses")
"""The HTTP statuses that the running call has met. The SDK sends each message in its caller's context."""

# The SDK logs a traceback for faults that also reach the caller, or are harmless, such as a banner on stdout.
logging.getLogger("mcp.client").addHandler(logging.NullHandler())


class Unreachable(Exception):
    """No connection was made, so nothing was sent."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Connection:
    """One task opens it, holds it and closes it, as the SDK's cancel scopes require."""

    client: Client

    def __init__(self, server: Server, redact: Callable[[str], str]) -> None:
        self.server = server
        self.log = Log(server, redact) if isinstance(server, Command) else None
        self.used = False
        self.failure: Unreachable | None = None
        self.settled, self.closing = asyncio.Event(), asyncio.Event()
        self._status: int | None = None
        self._deadline = asyncio.timeout(START_SECONDS)
        self.owner = asyncio.create_task(self._own())

    async def _own(self) -> None:
        try:
            if isinstance(self.server, Command):
                assert self.log
                transport = transports.stdio(self.server, self.log)
            else:
                transport = transports.http(self.server, self._watch)
            about = types.Implementation(name="rote-jupyter", version=__version__)
            self.client = Client(transport, client_info=about, cache=None, validate_tool_results=False)
            async with self._deadline, self.client:
                self._deadline.reschedule(None)
                self.settled.set()
                await self.closing.wait()
        except Exception as error:
            self._shut()
            if not self.settled.is_set():
                self.failure = Unreachable(self._explain(error), self._status)
        finally:
            self._shut()
            self.settled.set()

    def _shut(self) -> None:
        self.closing.set()
        if self.log:
            self.log.close()

    async def _watch(self, response: httpx2.Response) -> None:
        sse, posted = getattr(self.server, "sse", False), response.request.method == "POST"
        if posted or sse:
            self._status = response.status_code if response.is_error else None
        if posted:
            STATUSES.get([]).append(response.status_code)
        if posted and sse and response.is_error:  # the SDK would leave the call waiting, and send no more
            self.abandon()

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            why = f"it did not answer as an MCP server within {START_SECONDS} s"
        elif self._status:
            advice = ". Check --token-env" if self._status in (401, 403) else ""
            return f"it answered HTTP {self._status}{advice}"
        elif self.log and isinstance(error, MCPError):
            why = "it exited at once" if error.code == types.CONNECTION_CLOSED else f"it said: {error}"
        else:
            cause = error.__cause__ if isinstance(error, ConnectionClosedError) else None
            return str(cause or error).partition("\n")[0] or type(cause or error).__name__
        return f"{why}. {self.log.ending()}" if self.log else why

    async def is_alive(self) -> bool:
        """Asked before a write, whose outcome would be unknown if the connection had died meanwhile."""
        try:
            await self.client.session.send_request(types.PingRequest(), types.EmptyResult, 2)
        except ConnectionClosedError:
            return False
        except (MCPError, ValueError):
            pass
        return not self.closing.is_set()

    def abandon(self) -> None:
        """Later calls connect anew."""
        if not self.settled.is_set() and not self.closing.is_set():
            with suppress(RuntimeError):  # it may be failing already
                self._deadline.reschedule(0)
        self.closing.set()

    async def close(self) -> None:
        self.abandon()
        await asyncio.wait([self.owner])


_open: dict[Server, Connection] = {}
_owners: set[asyncio.Task[Any]] = set()
"""The loop holds a task only weakly."""


async def connect(server: Server, redact: Callable[[str], str]) -> Connection:
    found = _open.get(server)
    if found is None or found.closing.is_set():
        found = _open[server] = Connection(server, redact)
        _owners.add(found.owner)
        found.owner.add_done_callback(_owners.discard)
    await found.settled.wait()
    if found.failure:
        raise found.failure
    return found


async def disconnect(server: Server | None = None) -> None:
    """From `server`, or from all."""
    ending = [_open.pop(key) for key in list(_open) if server in (None, key)]
    await asyncio.gather(*(connection.close() for connection in ending))


@atexit.register
def _leave() -> None:
    """A server gets a moment to end by itself; `process.groups` ends any that does not."""
    if _open:
        with suppress(TimeoutError):
            loop.submit(disconnect()).result(1)


if os.name == "posix":
    os.register_at_fork(after_in_child=_open.clear)
