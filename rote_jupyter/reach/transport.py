"""One HTTP exchange, over connections that every call shares.

It uses httpx's connection pool (httpcore) without its client, which would keep cookies between calls, be
seen by `capture`, and take longer than recording the call does.
"""

from __future__ import annotations

import io
import os
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.util import find_spec

import httpcore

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

_DEFAULTS = {"Accept": "*/*", "Accept-Encoding": "gzip", "User-Agent": f"rote-jupyter/{__version__}"}
_UNSENT = (httpcore.ConnectError, httpcore.ConnectTimeout, httpcore.ProxyError, httpcore.LocalProtocolError)
_FAILURES = (httpcore.NetworkError, httpcore.TimeoutException, httpcore.ProtocolError, httpcore.ProxyError)
_building = threading.Lock()


def exchange(method: str, url: str, headers: Headers, body: bytes, timeout: float | None) -> Response:
    """Whatever the server answers. With no whole answer, `status` is None and `error` says why."""
    address = urls.parsed(url)
    wait = timeout or SILENCE
    deadline = time.monotonic() + (timeout or PATIENCE)
    scheme, host, target = address.scheme.encode(), address.host.encode(), address.target.encode()
    request = httpcore.Request(
        method.encode(),
        httpcore.URL(scheme=scheme, host=host, port=address.port, target=target),
        headers=_wire_headers(method, address.netloc, headers, body),
        content=(body,) if body else (),
        extensions={"timeout": {"connect": min(wait, 10.0), "read": wait, "write": wait}},
    )
    try:
        answer = _pool_for(address.scheme, address.host, address.port).handle_request(request)
        try:
            received = [
                (name.decode("latin-1"), value.decode("utf-8", "replace")) for name, value in answer.headers
            ]
            known = {name.lower(): value for name, value in received}
            size = known.get("content-length", "")
            if method != "HEAD" and size.isdecimal() and int(size) > MAX_BODY:
                raise _too_large()
            content = _read(answer.iter_stream(), known.get("content-encoding"), deadline)
        finally:
            answer.close()
    except (*_FAILURES, zlib.error, LimitExceeded) as error:
        return _failure(error, address.origin, wait)
    media_type = known.get("content-type", "").partition(";")[0].strip().lower()
    media_type = media_type or ("application/json" if content[:1] in b"{[" else "application/octet-stream")
    return Response(body=content, status=answer.status, headers=received, media_type=media_type)


def _wire_headers(method: str, netloc: str, headers: Headers, body: bytes) -> list[tuple[bytes, bytes]]:
    given = {name.title() for name, _ in headers}
    lines = [line for line in (("Host", netloc), *_DEFAULTS.items()) if line[0] not in given]
    lines += [line for line in headers if line[0].lower() not in ("content-length", "transfer-encoding")]
    if body or method in ("POST", "PUT", "PATCH"):
        lines.append(("Content-Length", str(len(body))))
    return [(name.encode(), value.encode()) for name, value in lines]


def _read(stream: Iterable[bytes], encoding: str | None, deadline: float) -> bytes:
    if encoding and encoding.lower() in ("gzip", "x-gzip", "deflate"):
        stream = _inflated(stream)
    body = io.BytesIO()  # which, unlike a join, never holds the body twice
    for chunk in stream:
        body.write(chunk)
        if body.tell() > MAX_BODY:
            raise _too_large()
        if time.monotonic() > deadline:
            raise httpcore.ReadTimeout
    return body.getvalue()


def _too_large() -> LimitExceeded:
    return LimitExceeded(f"the response is over the limit of {MAX_BODY:,} bytes; ask for less at once")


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
    if isinstance(error, httpcore.TimeoutException):
        text = f"{origin} timed out. To wait longer than {wait:g} s, give --timeout SECONDS."
    elif isinstance(error, httpcore.LocalProtocolError):
        text = "The request is not valid HTTP. Check its headers."  # the cause may quote a credential
    elif sent:
        text = f"No whole answer from {origin}: {str(error).rstrip('.')}."
    else:
        text = f"Cannot connect to {origin}: {str(error).rstrip('.')}. Check the URL and the server."
    passing = isinstance(error, httpcore.NetworkError | httpcore.RemoteProtocolError) and "SSL" not in str(
        error
    )
    return Response(error=text, unknown=sent, extra={"transient": True} if passing else {})


@lru_cache(maxsize=256)
def _pool_for(scheme: str, host: str, port: int | None) -> httpcore.ConnectionPool:
    with _building:
        return _pool(scheme == "https", _proxy(scheme, host, port))


def _proxy(scheme: str, host: str, port: int | None) -> str | None:
    if host in ("localhost", "127.0.0.1", "::1"):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{host}:{port}" if port else host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@cache
def _pool(tls: bool, proxy: str | None) -> httpcore.ConnectionPool:
    if not (tls or proxy):  # importing httpx and loading certificates take tens of milliseconds each
        return httpcore.ConnectionPool(max_connections=None, keepalive_expiry=4)
    import httpx

    try:
        context = httpx.create_ssl_context()
    except OSError as error:
        raise httpcore.ConnectError(f"SSL_CERT_FILE cannot be loaded ({error})") from None
    through = None
    if proxy:
        try:
            found = httpx.Proxy(proxy)
        except (ValueError, httpx.InvalidURL):
            raise httpcore.ProxyError("the proxy named in the environment is not a URL") from None
        secure = context if found.url.scheme == "https" else None
        through = httpcore.Proxy(str(found.url), found.raw_auth, ssl_context=secure)
        if found.url.scheme.startswith("socks") and not find_spec("socksio"):
            raise httpcore.ProxyError("a SOCKS proxy needs `pip install httpx[socks]`")
    return httpcore.ConnectionPool(context, through, max_connections=None, keepalive_expiry=4)


def _forget_connections() -> None:
    _pool_for.cache_clear()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_connections)
