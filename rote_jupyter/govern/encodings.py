"""The forms in which a server or a program may repeat a secret."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus

import msgspec

_SHORTEST_BASE64 = 8


def encodings(value: str, *, thorough: bool) -> Iterator[bytes]:
    raw = value.encode(errors="replace")
    yield raw
    if re.search(rb"[^\w.-]", raw):
        yield from _escaped(raw.decode())
    if not thorough:
        return
    yield raw.hex().encode()
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(raw)
        for shift in range(3):  # inside a longer base64 text, only whole groups of three bytes are fixed
            inner = raw[shift : len(raw) - (len(raw) - shift) % 3]
            if len(inner) >= _SHORTEST_BASE64:
                yield encode(inner)


def _escaped(value: str) -> Iterator[bytes]:
    import html
    import json

    for in_url in (quote(value, safe=""), quote_plus(value), quote(value)):
        yield in_url.encode()
        yield re.sub(r"%..", lambda match: match[0].lower(), in_url).encode()
    yield quote(quote(value, safe=""), safe="").encode()
    yield html.escape(value).encode()
    plain, in_ascii = msgspec.json.encode(value)[1:-1].decode(), json.dumps(value)[1:-1]
    in_go = re.sub(r"[<>&]", lambda match: f"\\u{ord(match[0]):04x}", plain)
    in_dotnet = re.sub(r"[<>&+'`]", lambda match: f"\\u{ord(match[0]):04X}", in_ascii)
    for in_json in (plain, in_ascii, in_ascii.replace("/", "\\/"), in_go, in_dotnet):
        yield in_json.encode()
        yield json.dumps(in_json, ensure_ascii=False)[1:-1].encode()  # JSON that a process printed, as text
