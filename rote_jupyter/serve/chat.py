"""`rote serve`: OpenAI's `/v1/chat/completions` and `/v1/models`, answered from the graph."""

from __future__ import annotations

import os
import socket
import sys
import time
from collections.abc import AsyncIterator, Generator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import uvicorn
from msgspec import Meta, Struct
from starlette.applications import Starlette
from starlette.concurrency import iterate_in_threadpool, run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from ..commands.grammar import parse
from ..commands.graph import called_by
from ..errors import BadArgument, LimitExceeded, NotFound, RoteError, UsageError
from ..graph.ask import Question
from ..graph.models import Json, ModelError, ModelServer, NoModelServer, is_loopback
from ..graph.projects import Projects
from ..graph.tools import Toolbox
from .gate import Gate, error_body, refusal

MAX_BYTES = 32 << 20
_STATUS = {LimitExceeded: 413, NotFound: 404, BadArgument: 400, UsageError: 400}
Chunks = Generator[Json, None, None]


class _Asked(Struct):
    """The part of a request that is read here. The rest goes to the model server as it came."""

    messages: Annotated[list[Json], Meta(min_length=1)]
    model: str | None = None
    tools: list[Json] | None = None
    functions: list[Json] | None = None
    stream: bool | None = None
    stream_options: Json | None = None
    response_format: Json | None = None
    n: int | None = None


def launch(words: list[str]) -> int:
    options = parse(["serve", *words]).options
    host, port = _address(options.get("addr", "127.0.0.1:8017"))
    token = os.environ.get("ROTE_SERVE_TOKEN")
    if not (token or is_loopback(host)):
        raise UsageError(
            f"On {host}, other machines could read your code. Put a secret in ROTE_SERVE_TOKEN, which clients "
            "then send as their API key."
        )
    projects = Projects(Path(options.get("repo", ".")), called_by, options.get("workspace", ()))
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --addr."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/v1"
    print(
        f"Serving {', '.join(map(str, projects.roots or [projects.here]))} at {url}",
        file=sys.stderr,
        flush=True,
    )
    try:
        ModelServer(projects.here)
    except NoModelServer as error:
        print(error, file=sys.stderr, flush=True)
    config = uvicorn.Config(
        application(projects, token), log_level="warning", timeout_graceful_shutdown=2, ws="none"
    )
    uvicorn.Server(config).run([listener])
    return 0


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (port.isascii() and port.isdecimal() and int(port) < 65536):
        raise UsageError(f"--addr takes HOST:PORT, such as 127.0.0.1:8017, not {text!r}.")
    return host.strip("[]") or "127.0.0.1", int(port)


def application(projects: Projects, token: str | None) -> ASGIApp:
    """rote.toml is read for each request, so naming a model server needs no restart."""
    toolbox = Toolbox(projects)

    def models(request: Request) -> Response:
        found = ModelServer(projects.here).models()
        if (name := request.path_params.get("name")) is None:
            return JSONResponse({"object": "list", "data": found})
        for model in found:
            if model["id"] == name:
                return JSONResponse(model)
        raise NotFound(f"The model server has no model {name!r}.", code="model_not_found")

    async def completions(request: Request) -> Response:
        body, asked = await _read(request)
        chunks = _answer(projects, toolbox, body, asked)
        first = await run_in_threadpool(next, chunks, None)  # so that an early failure has its own status
        if first is None:
            raise ModelError("The model server sent an empty answer.")
        if asked.stream:
            return StreamingResponse(
                _events(first, chunks), 200, {"cache-control": "no-cache"}, "text/event-stream"
            )
        chunks.close()
        return JSONResponse(first)

    routes = [
        Route("/v1/models", models),
        Route("/v1/models/{name:path}", models),
        Route("/v1/chat/completions", completions, methods=["POST"]),
    ]
    return Gate(
        Starlette(routes=routes, exception_handlers={RoteError: _failed, HTTPException: _failed}), token
    )


def _failed(request: Request, error: Exception) -> Response:
    if isinstance(error, RoteError):
        return refusal(_status(error), error.code, str(error))
    message = "This server has GET /v1/models and POST /v1/chat/completions."
    return refusal(getattr(error, "status_code", 404), "unknown_url", message)


def _status(error: RoteError) -> int:
    return error.status if isinstance(error, ModelError) else _STATUS.get(type(error), 500)


async def _read(request: Request) -> tuple[Json, _Asked]:
    data = bytearray()
    async for piece in request.stream():
        data += piece
        if len(data) > MAX_BYTES:
            raise LimitExceeded(f"The request is over {MAX_BYTES >> 20} MB.")
    try:
        body = msgspec.json.decode(data, type=Json)
        return body, msgspec.convert(body, _Asked)
    except (ValueError, RecursionError) as error:
        raise BadArgument(f"This is not a chat completion request: {error}") from None


def _answer(projects: Projects, toolbox: Toolbox, body: Json, asked: _Asked) -> Chunks:
    server = ModelServer(projects.here)
    if asked.tools or asked.functions:
        yield from server.complete(body | {"model": server.model(asked.model)})
        return
    if asked.n not in (None, 1):
        raise BadArgument("`n` must be 1 when the graph's tools answer.")
    question = Question(server, toolbox, body)
    head = {"id": f"chatcmpl-{os.urandom(12).hex()}", "created": int(time.time()), "model": question.model}
    if asked.stream:
        yield from _streamed(question, head, bool((asked.stream_options or {}).get("include_usage")))
        return
    message = {"role": "assistant", "content": "".join(question.pieces()), "refusal": None}
    choice = {"index": 0, "message": message, "finish_reason": question.finish_reason, "logprobs": None}
    yield head | {
        "object": "chat.completion",
        "choices": [choice],
        "usage": question.usage,
        **_grounds(question),
    }


def _streamed(question: Question, head: Json, with_usage: bool) -> Chunks:
    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return head | {"object": "chat.completion.chunk", "choices": [choice]}

    for number, piece in enumerate(question.pieces()):
        yield chunk({"content": piece} if number else {"role": "assistant", "content": piece})
    yield chunk({}, question.finish_reason) | _grounds(question)
    if with_usage:
        yield chunk({}) | {"choices": [], "usage": question.usage}


def _grounds(question: Question) -> Json:
    return {"rote": {"sources": question.sources, "tool_calls": question.calls}}


async def _events(first: Json, chunks: Chunks) -> AsyncIterator[bytes]:
    try:
        yield _event(first)
        async for chunk in iterate_in_threadpool(chunks):
            yield _event(chunk)
        yield b"data: [DONE]\n\n"
    except RoteError as error:
        yield _event(error_body(_status(error), error.code, str(error)))
    finally:
        chunks.close()  # a client that has left stops the model too


def _event(value: Any) -> bytes:
    return b"data: " + msgspec.json.encode(value) + b"\n\n"
