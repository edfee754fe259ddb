"""One HTTP exchange, over connections that every call shares.

It uses httpx's transport without its client, so no cookie outlives a call, and `capture` does not see it.
"""

from __future__ import annotations

import os
import ssl
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import cast

import httpx

from .. import __version__
from ..errors import LimitExceeded
from ..record.entry import Headers
from . import urls
from .base import Response

MAX_BODY = 1 << 30
"""Bytes of one response, after decompression."""
SILENCE = 60.0
"""Seconds that a server may say nothing, unless the call has its own timeout."""
PATIENCE = 900.0
"""Seconds for a whole response, unless the call has its own timeout."""

_DEFAULTS = {"accept": "*/*", "accept-encoding": "gzip", "user-agent": f"rote-jupyter/{__version__}"}
_UNSENT = (
    httpx.ConnectError,
    httpx.ConnectTimeout,
    httpx.PoolTimeout,
    httpx.ProxyError,
    httpx.LocalProtocolError,
)
_building = threading.Lock()


def exchange(method: str, url: str, headers: Headers, body: bytes, timeout: float | None) -> Response:
    """Whatever the server answers. With no whole answer, `status` is None and `error` says why."""
    target = urls.parsed(url)
    wait = timeout or SILENCE
    deadline = time.monotonic() + (timeout or PATIENCE)
    request = httpx.Request(
        method,
        target,
        headers=_wire_headers(method, target, headers, body),
        stream=httpx.ByteStream(body),
        extensions={"timeout": {"connect": min(wait, 10.0), "read": wait, "write": wait, "pool": wait}},
    )
    try:
        answer = _transport(target.scheme, target.host, target.port).handle_request(request)
        try:
            received = [(name.decode("latin-1"), _text(value)) for name, value in answer.headers.raw]
            known = {name.lower(): value for name, value in received}
            content = _read(cast("Iterable[bytes]", answer.stream), known.get("content-encoding"), deadline)
        finally:
            cast("httpx.SyncByteStream", answer.stream).close()
    except (httpx.TransportError, zlib.error, LimitExceeded) as error:
        return _failure(error, urls.origin(url), wait)
    media_type = known.get("content-type", "").partition(";")[0].strip().lower()
    media_type = media_type or ("application/json" if content[:1] in b"{[" else "application/octet-stream")
    return Response(body=content, status=answer.status_code, headers=received, media_type=media_type)


def header(headers: Headers, name: str) -> str | None:
    """`name` is in lower case."""
    found = [value for key, value in headers if key.lower() == name]
    return ", ".join(found) if found else None


def _text(value: bytes) -> str:
    return value.decode("utf-8", "replace")


def _wire_headers(method: str, url: httpx.URL, headers: Headers, body: bytes) -> list[tuple[bytes, bytes]]:
    given = {name.lower() for name, _ in headers}
    defaults = {"host": url.netloc.decode(), **_DEFAULTS}
    lines = [(name.title(), value) for name, value in defaults.items() if name not in given]
    lines += [line for line in headers if line[0].lower() not in ("content-length", "transfer-encoding")]
    if body or method in ("POST", "PUT", "PATCH"):
        lines.append(("Content-Length", str(len(body))))
    return [(name.encode(), value.encode()) for name, value in lines]


def _read(stream: Iterable[bytes], encoding: str | None, deadline: float) -> bytes:
    if encoding and encoding.lower() in ("gzip", "x-gzip", "deflate"):
        stream = _inflated(stream)
    chunks, size = [], 0
    for chunk in stream:
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_BODY:
            raise LimitExceeded(f"the response is over the limit of {MAX_BODY:,} bytes; ask for less at once")
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("")
    return b"".join(chunks)


def _inflated(stream: Iterable[bytes]) -> Iterator[bytes]:
    """In bounded pieces, which httpx's decoders do not give: a small body can inflate to gigabytes."""
    inflater = None
    for chunk in stream:
        while chunk:
            if inflater is None or inflater.eof:
                inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
            yield inflater.decompress(chunk, 1 << 20)
            chunk = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if inflater and not inflater.eof:
        raise zlib.error("the compressed body is cut short")


def _failure(error: Exception, origin: str, wait: float) -> Response:
    sent = not isinstance(error, _UNSENT)
    if isinstance(error, httpx.TimeoutException):
        text = f"{origin} timed out. To wait longer than {wait:g} s, give --timeout SECONDS."
    elif isinstance(error, httpx.LocalProtocolError):
        text = "The request is not valid HTTP. Check its headers."  # the cause may quote a credential
    elif sent:
        text = f"No whole answer from {origin}: {str(error).rstrip('.')}."
    else:
        text = f"Cannot connect to {origin}: {str(error).rstrip('.')}. Check the URL and the server."
    passing = isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError) and "SSL" not in str(error)
    return Response(error=text, unknown=sent, extra={"transient": True} if passing else {})


@lru_cache(maxsize=256)
def _transport(scheme: str, host: str, port: int | None) -> httpx.HTTPTransport:
    with _building:
        return _pool(scheme == "https", _proxy(scheme, host, port))


def _proxy(scheme: str, host: str, port: int | None) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    if host in ("localhost", "127.0.0.1", "::1"):
        return None
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{host}:{port}" if port else host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@cache
def _pool(tls: bool, proxy: str | None) -> httpx.HTTPTransport:
    # Loading certificates takes tens of milliseconds, so plain HTTP gets a context that trusts no one.
    context = httpx.create_ssl_context() if tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=4)
    try:
        return httpx.HTTPTransport(verify=context, limits=limits, proxy=proxy)
    except (ImportError, ValueError, httpx.InvalidURL):
        raise httpx.ProxyError("the environment's proxy is unusable (SOCKS needs httpx[socks])") from None


def _forget_connections() -> None:
    _transport.cache_clear()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_connections)
