"""Capturing `httpx`."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Iterator
from typing import Any

from .exchange import MAX_STREAM_BYTES, Exchange, Where


def patch(httpx: Any, where: Where) -> None:
    send, send_async = httpx.Client.send, httpx.AsyncClient.send
    never_sent = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.UnsupportedProtocol)

    @functools.wraps(send)
    def captured(client: Any, request: Any, **options: Any) -> Any:
        if (exchange := _begin(httpx, where, client, request)) is None:
            return send(client, request, **options)
        if exchange.earlier is not None:
            return _replayed(httpx, exchange, request)
        with exchange.sending(never_sent):
            response = send(client, request, **options)
        return _follow(httpx, exchange, response, options.get("stream", False))

    @functools.wraps(send_async)
    async def captured_async(client: Any, request: Any, **options: Any) -> Any:
        if (exchange := _begin(httpx, where, client, request)) is None:
            return await send_async(client, request, **options)
        if exchange.earlier is not None:
            return _replayed(httpx, exchange, request)
        with exchange.sending(never_sent):
            response = await send_async(client, request, **options)
        return _follow(httpx, exchange, response, options.get("stream", False))

    httpx.Client.send, httpx.AsyncClient.send = captured, captured_async


def _begin(httpx: Any, where: Where, client: Any, request: Any) -> Exchange | None:
    if getattr(client, "rote_internal", False) or (place := where()) is None:
        return None
    is_form = "multipart/" in request.headers.get("content-type", "")
    body = request.read() if is_form or isinstance(request.stream, httpx.ByteStream) else b""
    return Exchange(place, request.method, str(request.url), request.headers, body)


def _replayed(httpx: Any, exchange: Exchange, request: Any) -> Any:
    status, headers, body = exchange.recorded(httpx.TransportError)
    return httpx.Response(status, headers=headers, content=body, request=request)


def _follow(httpx: Any, exchange: Exchange, response: Any, stream: bool) -> Any:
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
