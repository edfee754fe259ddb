"""`rote mcp`: the graph and the one door, for an agent, by MCP on stdin and stdout."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path
from typing import Any

import anyio
import msgspec
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from .. import __version__, home
from ..commands.grammar import parse
from ..commands.graph import called_by
from ..commands.guidance import guidance_text
from ..commands.serve_approve import Slip
from ..errors import GuardError, RoteError
from ..govern.redaction import redactor
from ..graph.projects import Projects
from ..graph.tools import Toolbox
from .agent import RESULT_CHARACTERS, Agent, Grant, Held, Json

Context = ServerRequestContext[Any]
Outcome = types.CallToolResult | types.InputRequiredResult

_CHANGING = ("call", "flow_run", "crystallize")
_NONCE = re.compile(r"(--nonce[ =]|guard confirm )[0-9a-f]{8,}")
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Send it", "default": False}},
    "required": ["approve"],
}


def launch(words: list[str]) -> int:
    options = parse(["mcp", *words]).options
    projects = Projects(Path(options.get("repo", ".")), called_by, options.get("workspace", ()))
    record = options.get("record") or os.environ.get("ROTE_WORKSPACE")
    door = Door(Toolbox(projects, full=True), Agent(record and home.checked_name(record, "workspace")))
    server: Server[Any] = Server(
        "rote",
        version=__version__,
        instructions=guidance_text("mcp"),
        on_list_tools=door.list_tools,
        on_call_tool=door.call_tool,
    )

    async def serve() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    try:
        anyio.run(serve)
    finally:
        for waiting in door.waiting.values():
            waiting.slip.discard()
    return 0


class Waiting:
    """A held call. Its nonces stay in this process: a person's yes is what adds them to the call."""

    def __init__(self, held: Held) -> None:
        self.held, self.slip = held, Slip(held.question)
        self.state = os.urandom(16).hex()
        """Ties a client's answer to this question, and so to the requests that it showed."""


# @rto:0002
class Door:
    def __init__(self, toolbox: Toolbox, agent: Agent) -> None:
        self.toolbox, self.agent = toolbox, agent
        self.waiting: dict[bytes, Waiting] = {}

    async def list_tools(self, context: Context, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.schema,
                    annotations=types.ToolAnnotations(read_only_hint=tool.name not in _CHANGING),
                )
                for tool in (*self.toolbox.tools.values(), *self.agent.tools.values())
            ]
        )

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> Outcome:
        try:
            if params.name in self.agent.tools:
                return await self._guarded(context, params)
            report = await anyio.to_thread.run_sync(self.toolbox.run, params.name, params.arguments or {})
        except RoteError as error:
            return _result(error.to_json(), failed=True)
        if len(report.text) > RESULT_CHARACTERS:
            kept = report.text[:RESULT_CHARACTERS].rpartition("\n")[0]
            return _result(None, f"{kept}\n… {len(report.text) - len(kept):,} more characters were cut.")
        return _result(
            report.data if isinstance(report.data, dict) else {"results": report.data}, report.text
        )

    async def _guarded(self, context: Context, params: types.CallToolRequestParams) -> Outcome:
        name, arguments = params.name, params.arguments or {}
        key = msgspec.json.encode([name, arguments], order="sorted")
        answer = (params.input_responses or {}).get("approval")
        while True:
            grant = self._grant(key, answer, params.request_state)
            try:
                return _result(await anyio.to_thread.run_sync(self.agent.run, name, arguments, grant))
            except Held as held:
                if earlier := self.waiting.get(key):
                    earlier.slip.discard()
                waiting = self.waiting[key] = Waiting(held)
            question = waiting.held.question
            if not _can_ask(context):
                raise GuardError(
                    f"{question}\nNothing of this was sent. Ask the user to run `rote approve` in a terminal, "
                    "then make this same call again.",
                    code="write_guard_confirm_required",
                )
            if not context.session.can_send_request:  # the newer protocol: the client asks, then calls again
                request = types.ElicitRequest(
                    params=types.ElicitRequestFormParams(message=question, requested_schema=_FORM)
                )
                return types.InputRequiredResult(
                    input_requests={"approval": request}, request_state=waiting.state
                )
            try:
                answer = await context.session.elicit_form(question, _FORM, context.request_id)
            except MCPError:
                answer = types.ElicitResult(action="cancel")
            params = params.model_copy(update={"request_state": waiting.state})

    def _grant(self, key: bytes, answer: object, state: str | None) -> Grant:
        """A run that was held is resumed even without approval, so that its earlier writes are not repeated."""
        waiting = self.waiting.get(key)
        if waiting is None:
            return Grant()
        answered = isinstance(answer, types.ElicitResult) and state == waiting.state
        approved = _is_yes(answer) if answered else waiting.slip.approved
        waiting.slip.discard()
        if answered and not approved:
            raise GuardError(
                "The user did not approve the write, so it was not sent.", code="write_guard_declined"
            )
        del self.waiting[key]
        live = approved and time.monotonic() < waiting.held.expires
        return waiting.held.grant if live else Grant(run=waiting.held.grant.run)


def _is_yes(answer: Any) -> bool:
    return bool(answer.action == "accept" and (answer.content or {}).get("approve") is True)


def _can_ask(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    able = capabilities.elicitation if capabilities else None
    return able is not None and (able.form is not None or able.url is None)


def _result(data: Json | None, text: str | None = None, *, failed: bool = False) -> types.CallToolResult:
    """A flow's own code can catch the guard's error and return its text, so every result is searched."""

    def safe(text: str) -> str:
        return _NONCE.sub(r"\1…", redactor().known(text.encode(errors="replace")).decode())

    if data is not None:
        data.pop("nonce_token", None)
        data = msgspec.json.decode(encoded := safe(msgspec.json.encode(data).decode()))
    content = types.TextContent(type="text", text=encoded if text is None else safe(text))
    return types.CallToolResult(content=[content], structured_content=data, is_error=failed)
