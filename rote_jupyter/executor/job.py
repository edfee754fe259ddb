"""A call on its way through the door, and the redacted entry that will describe it."""

from __future__ import annotations

import hashlib
import time
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import encode

from ..errors import BadArgument
from ..govern import consent, secrets
from ..govern.names import is_secret_variable
from ..govern.policy import Subject
from ..govern.redaction import HANDLE, Secret, redactor
from ..reach.base import Request, Setting, prepare
from ..record.entry import Call, Entry
from ..record.reference import escape, references
from ..record.scope import Resolver

SHOWN_REQUEST_BYTES = 16 * 1024
_HERE = Path()


class Job(Struct):
    entry: Entry
    request: Request
    revealed: dict[str, Secret | None] = {}
    pages: str | None = None
    key: str = ""
    passes: bool = False
    """It is a read that no policy holds, so the guard has nothing to do."""

    @property
    def subject(self) -> Subject:
        entry = self.entry
        preview = {"method": entry.method, "url": entry.url, "headers": entry.request_headers}
        preview["body"] = entry.request_body
        return Subject(self.key, entry.target, entry.tool, entry.effect, self.request.adapter, preview)

    def identity(self, *, in_flow: bool) -> str:
        """What makes two writes the same. A resumed run may have logged in again, so there, no secret counts."""
        entry = self.entry
        shown = repr((entry.target, entry.method, entry.url, entry.request_headers))
        if not in_flow or "~redacted." not in shown + entry.request_body:
            return entry.digest
        whole = shown + redactor().body(self.request.body, learned=False).decode("latin-1")
        return hashlib.sha256(HANDLE.sub("~", whole).encode()).hexdigest()[:32]


def plan(
    call: Call, resolver: Resolver, workspace: str, directory: Path | None, row: dict[str, Any] | None = None
) -> Job:
    """Resolve and validate `call`. `row` is a batch item whose fields are the arguments."""
    fields = resolver.resolve(call.fields)
    if row is not None:
        where = "json" if call.type == "http" and fields.get("method") != "GET" else "params"
        fields[where] = row | (fields.get(where) or {})
    pages = fields.pop("pages", None)
    if pages not in (None, "all", "first"):
        raise BadArgument(f"`pages` is `all` or `first`, not {pages!r}.")
    for name, value in resolver.seen.items():
        if is_secret_variable(name, value):
            redactor().protect(value, name)
    hidden = redactor().data(fields)  # learns the secrets among the arguments before any error can repeat one
    as_typed = fields == call.fields  # it had no reference, so it need not be redacted twice
    revealed: dict[str, Secret | None] = {}
    if b"~redacted." in encode(fields, enc_hook=str):
        fields = secrets.reveal(fields, revealed)
    request = prepare(call.type, fields, Setting(workspace, directory or _HERE))
    consent.require_adapter(request.adapter)
    kept = Call(call.type, hidden) if as_typed else without_secrets(call)
    return Job(describe(request, _typed(kept, request, resolver), resolver), request, revealed, pages)


def without_secrets(call: Call) -> Call:
    hide = redactor()
    return Call(call.type, hide.data(call.fields, template=True), call.each and hide.data(call.each))


def describe(request: Request, call: Call, resolver: Resolver | None = None) -> Entry:
    hide = redactor()
    url = hide.url(request.url)
    headers = hide.headers(request.headers) if request.headers else []
    body = hide.body(request.body, learned=False) if request.body else b""
    identity = repr((request.target, request.method, url, headers)).encode() + body
    if b"~redacted." in identity:  # one secret may have been met under two names
        identity = HANDLE.sub(r"\2", identity.decode("latin-1")).encode("latin-1")
    entry = begin(call, request.origin, resolver)
    entry.target, entry.effect = request.target, request.effect
    entry.tool = hide.known(request.tool.encode()).decode()
    entry.method, entry.url, entry.request_headers = request.method, url, headers
    entry.request_body = body[:SHOWN_REQUEST_BYTES].decode(errors="replace")
    entry.digest = hashlib.sha256(identity).hexdigest()[:32]
    return entry


def begin(call: Call, origin: str, resolver: Resolver | None) -> Entry:
    """`call` must be `without_secrets`."""
    entry = Entry(call=call, origin=origin, started_at=time.time())
    if resolver is not None:
        entry.uses, entry.bound = resolver.uses, resolver.bound
        if resolver.variables:
            entry.variables = redactor().data(resolver.variables)
    return entry


def _typed(call: Call, request: Request, resolver: Resolver) -> Call:
    """`call` with `per_page=1` as the number that the schema made of it; so too a variable set as text."""
    params = call.fields.get("params")
    if not request.arguments or not isinstance(params, dict):
        return call
    typed = dict(params)
    for name, value in params.items():
        converted = request.arguments.get(name)
        if isinstance(value, str) and isinstance(converted, bool | int | float):
            used = references(value)
            if not used and value == escape(value):
                typed[name] = converted
            elif value == str(used[0]) and used[0].path is None and used[0].name in resolver.variables:
                resolver.variables[used[0].name] = converted
    return Call(call.type, call.fields | {"params": typed}, call.each)
