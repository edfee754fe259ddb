"""Capturing `requests`."""

from __future__ import annotations

import functools
import io
from collections.abc import Iterator
from typing import Any

from .exchange import Exchange, Where


def patch(requests: Any, where: Where) -> None:
    send = requests.Session.send
    never_sent = (requests.ConnectTimeout, requests.exceptions.InvalidSchema, requests.exceptions.InvalidURL)

    @functools.wraps(send)
    def captured(session: Any, request: Any, **options: Any) -> Any:
        if (place := where()) is None:
            return send(session, request, **options)
        exchange = Exchange(place, request.method, request.url, request.headers, request.body)
        if exchange.earlier is not None:
            return _replayed(requests, exchange, request)
        with exchange.sending(never_sent):
            response = send(session, request, **options)
        if options.get("stream", session.stream) and hasattr(response.raw, "stream"):
            _follow(exchange, response)
        else:
            exchange.finish(response.status_code, response.headers, response.content)
        return response

    requests.Session.send = captured


def _replayed(requests: Any, exchange: Exchange, request: Any) -> Any:
    from urllib3 import HTTPResponse

    status, headers, body = exchange.recorded(requests.ConnectionError)
    raw = HTTPResponse(io.BytesIO(body), dict(headers), status, preload_content=False)
    return requests.adapters.HTTPAdapter().build_response(request, raw)


def _follow(exchange: Exchange, response: Any) -> None:
    chunks, close = response.raw.stream, response.close

    def tee(*arguments: Any, **options: Any) -> Iterator[bytes]:
        yield from map(exchange.saw, chunks(*arguments, **options))
        exchange.finish(response.status_code, response.headers)

    def closed() -> None:
        close()
        exchange.finish(response.status_code, response.headers, whole=False)

    response.raw.stream, response.close = tee, closed
