"""The user's own `httpx` and `requests` calls, passed through the door.

The library still sends, and its caller gets the library's own response. A streamed body is recorded as the
caller reads it, never ahead. Only where a recording or the guard answers is a response made here.
"""

from __future__ import annotations

import functools
import io
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..govern.secrets import reveal
from ..reach.base import Request, Response, Setting, prepare
from ..record.entry import Call
from ..record.reference import escape
from ..record.unit import Unit
from .context import Context
from .door import SENDING, Executor
from .imports import when_imported
from .job import Job, describe, without_secrets

Where = Callable[[], tuple[Executor, Context] | None]
"""Says where a call made just now belongs, if anywhere."""

MAX_STREAM_BYTES = 256 * 1024 * 1024
_NOT_IDENTITY = frozenset(
    {"accept-encoding", "connection", "content-length", "cookie", "host", "transfer-encoding", "user-agent"}
)
_askers: list[Where] = []
_patched: set[str] = set()
_lock = threading.Lock()


def install(where: Where) -> None:
    """The newest `where` is asked first. With none that answers, the libraries behave as if untouched."""
    with _lock:
        _askers[:] = [where, *(asker for asker in _askers if asker != where)]
        for name, patch in (("httpx", _patch_httpx), ("httpx2", _patch_httpx), ("requests", _patch_requests)):
            if name not in _patched:
                _patched.add(name)
                when_imported(name, patch)


def uninstall(where: Where) -> None:
    with _lock:
        _askers[:] = [asker for asker in _askers if asker != where]


class _Exchange:
    def __init__(
        self, place: tuple[Executor, Context], method: str, url: str, headers: Mapping[str, str], body: Any
    ):
        self.executor, self.context = place
        sent = body.encode() if isinstance(body, str) else body if isinstance(body, bytes) else b""
        kept = [
            (name.lower(), str(value)) for name, value in headers.items() if name.lower() not in _NOT_IDENTITY
        ]
        for _, value in kept:
            if value.startswith("multipart/") and (boundary := value.partition("boundary=")[2]):
                sent = sent.replace(
                    boundary.encode(), b"boundary"
                )  # it is random, and no part of the request
                kept = [(name, text.replace(boundary, "boundary")) for name, text in kept]
        fields = {"method": method, "url": url, "headers": dict(kept)} | ({"body": sent} if sent else {})
        like = prepare("http", fields, Setting(self.executor.workspace.name, Path()))
        request = Request(origin="capture", target=like.target, tool=like.tool, effect=like.effect, method=method,
                          url=url, headers=kept, body=sent, paged_by_hand=True)  # fmt: skip
        self.job = Job(
            describe(request, without_secrets(Call("http", {"method": method, "url": escape(url)}))), request
        )
        self.finished = False
        self.streamed = io.BytesIO()
        with self.executor.watching(self.context):
            self.earlier = self.executor.recall(self.job, self.context)
            if self.earlier is None:
                self.executor.admit(self.job, self.context)
                self.executor.open(self.job, self.context)
            else:
                self._announce(self.earlier)
        self.start = time.perf_counter()

    @contextmanager
    def sending(self, never_sent: tuple[type[BaseException], ...]) -> Iterator[None]:
        token = SENDING.set(True)  # a redirect is the same call
        try:
            yield
        except Exception as error:
            refused = isinstance(error, never_sent) or "NewConnectionError" in repr(error)
            self._close(Response(error=f"{type(error).__name__}: {error}", unknown=not refused))
            raise
        finally:
            SENDING.reset(token)

    def saw(self, chunk: bytes) -> bytes:
        if self.streamed.tell() <= MAX_STREAM_BYTES:
            self.streamed.write(chunk)
        return chunk

    def finish(self, status: int, headers: Any, body: bytes | None = None, *, whole: bool = True) -> None:
        error = f"HTTP {status}" if status >= 400 else None
        if body is None:
            body = self.streamed.getvalue()
            whole = whole and len(body) <= MAX_STREAM_BYTES
        media_type = headers.get("content-type", "application/octet-stream").partition(";")[0].strip().lower()
        extra = {} if whole else {"incomplete": True}
        self._close(
            Response(
                body=body,
                status=status,
                headers=list(headers.items()),
                media_type=media_type,
                error=error,
                extra=extra,
            )
        )

    def _close(self, response: Response) -> None:
        if not self.finished:
            self.finished = True
            self.job.entry.latency_ms = (time.perf_counter() - self.start) * 1000
            self._announce(self.executor.close(self.job, response, self.context))

    def _announce(self, unit: Unit) -> None:
        if self.context.made:
            self.context.made(unit)

    def recorded(self, failure: Callable[[str], Exception]) -> tuple[int, list[tuple[str, str]], bytes]:
        assert self.earlier is not None
        entry, body = self.earlier.entry, self.earlier.content
        if entry.status is None:
            raise failure(entry.error or "")
        if entry.redacted:
            body = reveal(body.decode("latin-1"), {}).encode("latin-1", errors="replace")
        stale = ("content-encoding", "content-length", "transfer-encoding")
        return (
            entry.status,
            [(name, value) for name, value in entry.headers if name.lower() not in stale],
            body,
        )


def _place() -> tuple[Executor, Context] | None:
    return None if SENDING.get() else next(filter(None, (where() for where in _askers)), None)


def _patch_httpx(httpx: Any) -> None:
    send, send_async = httpx.Client.send, httpx.AsyncClient.send
    never_sent = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.UnsupportedProtocol)

    def begin(client: Any, request: Any) -> _Exchange | None:
        if getattr(client, "rote_internal", False) or (place := _place()) is None:
            return None
        held = isinstance(request.stream, httpx.ByteStream) or "multipart/" in request.headers.get(
            "content-type", ""
        )
        return _Exchange(
            place, request.method, str(request.url), request.headers, request.read() if held else b""
        )

    def replayed(exchange: _Exchange, request: Any) -> Any:
        status, headers, body = exchange.recorded(httpx.TransportError)
        return httpx.Response(status, headers=headers, content=body, request=request)

    def follow(exchange: _Exchange, response: Any, stream: bool) -> Any:
        if not stream or response.is_closed:
            exchange.finish(response.status_code, response.headers, response.content)
            return response
        inner = response.stream

        def finish(whole: bool) -> None:
            raw = exchange.streamed.getvalue()
            whole = whole and len(raw) <= MAX_STREAM_BYTES
            body = httpx.Response(200, headers=response.headers, content=raw).content if whole else raw
            exchange.finish(response.status_code, response.headers, body, whole=whole)

        class Tee(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
            def __iter__(self) -> Iterator[bytes]:
                yield from map(exchange.saw, inner)
                finish(True)

            async def __aiter__(self) -> AsyncIterator[bytes]:
                async for chunk in inner:
                    yield exchange.saw(chunk)
                finish(True)

            def close(self) -> None:
                inner.close()
                finish(False)

            async def aclose(self) -> None:
                await inner.aclose()
                finish(False)

        response.stream = Tee()
        return response

    @functools.wraps(send)
    def captured(client: Any, request: Any, **options: Any) -> Any:
        if (exchange := begin(client, request)) is None:
            return send(client, request, **options)
        if exchange.earlier is not None:
            return replayed(exchange, request)
        with exchange.sending(never_sent):
            response = send(client, request, **options)
        return follow(exchange, response, options.get("stream", False))

    @functools.wraps(send_async)
    async def captured_async(client: Any, request: Any, **options: Any) -> Any:
        if (exchange := begin(client, request)) is None:
            return await send_async(client, request, **options)
        if exchange.earlier is not None:
            return replayed(exchange, request)
        with exchange.sending(never_sent):
            response = await send_async(client, request, **options)
        return follow(exchange, response, options.get("stream", False))

    httpx.Client.send, httpx.AsyncClient.send = captured, captured_async


def _patch_requests(requests: Any) -> None:
    send = requests.Session.send
    never_sent = (requests.ConnectTimeout, requests.exceptions.InvalidSchema, requests.exceptions.InvalidURL)

    def replayed(exchange: _Exchange, request: Any) -> Any:
        from urllib3 import HTTPResponse

        status, headers, body = exchange.recorded(requests.ConnectionError)
        raw = HTTPResponse(io.BytesIO(body), dict(headers), status, preload_content=False)
        return requests.adapters.HTTPAdapter().build_response(request, raw)

    def follow(exchange: _Exchange, response: Any) -> None:
        chunks, close = response.raw.stream, response.close

        def tee(*arguments: Any, **options: Any) -> Iterator[bytes]:
            yield from map(exchange.saw, chunks(*arguments, **options))
            exchange.finish(response.status_code, response.headers)

        def closed() -> None:
            close()
            exchange.finish(response.status_code, response.headers, whole=False)

        response.raw.stream, response.close = tee, closed

    @functools.wraps(send)
    def captured(session: Any, request: Any, **options: Any) -> Any:
        if (place := _place()) is None:
            return send(session, request, **options)
        exchange = _Exchange(place, request.method, request.url, request.headers, request.body)
        if exchange.earlier is not None:
            return replayed(exchange, request)
        with exchange.sending(never_sent):
            response = send(session, request, **options)
        if options.get("stream", session.stream) and hasattr(response.raw, "stream"):
            follow(exchange, response)
        else:
            exchange.finish(response.status_code, response.headers, response.content)
        return response

    requests.Session.send = captured
