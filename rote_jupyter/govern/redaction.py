"""The one place where secrets leave what is stored or shown.

A secret is replaced by a handle, `~redacted.NAME.HASH~`. The hash is keyed, so an API cannot forge a handle,
and the characters are the same in JSON, URLs and forms, so a handle survives being passed on.
"""

from __future__ import annotations

import hashlib
import os
import re
import string
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

import msgspec
from stringzilla import find

from .. import home
from ..record.entry import Headers, Span
from ..record.reference import references
from . import names
from .encodings import encodings
from .names import HINTS, is_credential_field, is_credential_name, is_secret_variable

HANDLE = re.compile(r"~redacted\.(\w+)\.([0-9a-f]{12})~")
MIN_LENGTH = 8
"""A shorter secret is redacted where it is named, but not searched for: it would match ordinary text."""
MAX_PASSING = 512
"""How many forms of secrets met in data are searched for, newest first. Credentials always are."""
ENVIRONMENT_SECONDS = 1.0
"""How long a reading of the environment is trusted, unless a variable is added."""
_COOKIE = -1
"""A cookie that does not look like a credential is hidden where it stands, and is not searched for."""
_LEARNED, _SENT, _CREDENTIAL = range(3)
"""Where a secret was met: in a response, in a request's data, or as a header, a variable or an adapter's token."""

_HANDLE_BYTES = re.compile(HANDLE.pattern.encode())
_AFTER_NAME = re.compile(
    rb'(?:"\s*:\s*"((?:[^"\\]|\\.)+)"|\\"\s*:\s*\\"([^"\\]+)\\"|=([\w.~+/%-]{12,}=*))', re.DOTALL
)
_NAME_BYTES = (string.ascii_letters + string.digits + "_-").encode()
_ANY_HINT = re.compile(b"|".join(HINTS))
_MAY_HIDE = re.compile(b"|".join([*HINTS, b'"url"', b'"headers"', b'"argv"']))
_IN_URL = re.compile(r"[?&#;]([\w.-]+)=([^&#\s>]+)|://[^/:@\s]*:([^/@\s]+)@")
_SCHEME = re.compile(r"(?i)(bearer|basic|token|bot|digest|apikey|api-key)\s+")

_encode = msgspec.json.Encoder(enc_hook=str).encode
"""The hook is for subclasses of `str`, such as text that a reference was filled into."""


class Secret(NamedTuple):
    value: str
    name: str
    own: bool = True
    """It is the user's, rather than one that a response brought."""
    origins: frozenset[str] = frozenset()
    """Who is known to have it."""


class Redactor:
    def __init__(self) -> None:
        self.secrets: dict[str, Secret] = {}
        """By handle. They are in memory alone."""
        self.bound: dict[str, tuple[str, list[str]]] = {}
        """By handle: the vault's name for a secret, and the only origins that it may go to."""
        self.kept: set[str] = set()
        """The handles that have been offered to the vault."""
        self._handles: dict[str, str] = {}
        self._by_digest: dict[str, str] = {}
        self._ranks: dict[str, int] = {}
        self._lasting: dict[bytes, bytes] = {}
        self._passing: dict[bytes, bytes] = {}
        self._needles: tuple[tuple[bytes, bytes], ...] = ()
        self._lock = threading.Lock()
        self._key = b""
        self._short = False
        """Some secret of the user's is too short to search for, so is found only as a whole value."""
        self._environment: list[tuple[bytes, str, str]] = []
        self._environment_read = (0, 0.0)

    def protect(self, value: str, name: str, *, origin: str | None = None, learned: bool = False) -> str:
        """Redact `value` from now on, and give its handle. `learned` marks one that a response held."""
        handle = self._handle(value, name, _LEARNED if learned else _CREDENTIAL)
        if origin and (secret := self.secrets.get(handle)) and origin not in secret.origins:
            with self._lock:
                secret = self.secrets[handle]
                self.secrets[handle] = secret._replace(own=True, origins=secret.origins | {origin})
        return handle

    def find(self, digest: str) -> Secret | None:
        return self.secrets.get(self._by_digest.get(digest, ""))

    def _handle(self, value: str, name: str, rank: int) -> str:
        if self._ranks.get(value, _COOKIE - 1) >= rank:
            return self._handles[value]
        return value if "~redacted." in value else self._add(str(value), name, rank)

    def _add(self, value: str, name: str, rank: int) -> str:
        with self._lock:
            self._key = self._key or home.key("redaction")
            digest = hashlib.blake2b(value.encode(errors="replace"), key=self._key, digest_size=6).hexdigest()
            label = label_of(name)
            handle = self._by_digest[digest] = self._handles.setdefault(value, f"~redacted.{label}.{digest}~")
            self.secrets.setdefault(handle, Secret(value, label, own=rank > _LEARNED))
            if rank != _COOKIE and _is_searchable(value, rank == _LEARNED):
                forms = self._lasting if rank == _CREDENTIAL else self._passing
                forms.update(dict.fromkeys(encodings(value, thorough=rank != _LEARNED), handle.encode()))
                while len(self._passing) > MAX_PASSING:
                    del self._passing[next(iter(self._passing))]
                self._needles = ()
            else:
                self._short |= rank > _LEARNED
            self._ranks[value] = rank  # last: another thread that sees it must find the needles too
            return handle

    @property
    def count(self) -> int:
        """Grows with each secret, so that text redacted earlier can be redacted again."""
        return len(self._handles)

    def known(self, data: bytes) -> bytes:
        """`data` without any known secret, in any of its common encodings."""
        needles = self._needles
        if not needles and (self._lasting or self._passing):
            with self._lock:
                forms = self._passing | self._lasting
                needles = self._needles = tuple(sorted(forms.items(), key=lambda form: -len(form[0])))
        small = len(data) < 256
        for needle, handle in needles:
            if needle in data if small else find(data, needle) >= 0:
                data = data.replace(needle, handle)
        return data

    def body(self, data: bytes, *, learned: bool = True) -> bytes:
        """`data` without known secrets or the values of credential fields; every other byte is kept."""
        pieces, position = [], 0
        for start, end, name, value in sorted(set(_named_values(data))):
            if start >= position and not (learned and names.is_about_secret(name, value)):
                handle = self._handle(_SCHEME.sub("", value, 1), name, _LEARNED if learned else _SENT)
                scheme = _SCHEME.match(value)
                pieces += [data[position:start], ((scheme[0] if scheme else "") + handle).encode()]
                position = end
        return self.known(b"".join([*pieces, data[position:]]) if pieces else data)

    def text(self, text: str) -> str:
        return self.body(text.encode(errors="replace")).decode(errors="replace") if text else text

    def url(self, url: str, *, learned: bool = False) -> str:
        def hide(match: re.Match[str]) -> str:
            group = 2 if match[1] else 3
            value = unquote_plus(match[group])
            if match[1] and not is_credential_field(match[1], value):
                return match[0]
            handle = self.protect(value, match[1] or "password", learned=learned)
            return url[match.start() : match.start(group)] + handle + url[match.end(group) : match.end()]

        if "@" in url or _ANY_HINT.search(url.encode()):
            url = _IN_URL.sub(hide, url)
        return self.known(url.encode()).decode()

    def headers(self, headers: Headers, *, learned: bool = False) -> Headers:
        hidden = []
        for name, value in headers:
            lower = name.lower()
            if lower in ("cookie", "set-cookie"):
                value = self._cookies(value, first_only=lower == "set-cookie")
            elif lower in ("location", "link", "content-location"):
                value = self.url(value, learned=learned)
            elif value and is_credential_name(lower):
                scheme = _SCHEME.match(value)
                start = scheme.end() if scheme else 0
                value = value[:start] + self.protect(value[start:], lower, learned=learned)
            hidden.append((name, value))
        return self._known_in(hidden, Headers)  # type: ignore[no-any-return]

    def _cookies(self, header: str, *, first_only: bool) -> str:
        def hide(match: re.Match[str]) -> str:
            rank = _LEARNED if names.is_credential_cookie(match[1], match[2]) else _COOKIE
            return f"{match[1]}={self._handle(match[2], match[1], rank)}"

        return re.sub(r"([^=;\s]+)=([^;]+)", hide, header, count=first_only)

    def data(self, value: Any, *, template: bool = False) -> Any:
        """Plain data without its secrets. In a `template`, references are left as they are."""
        encoded = _encode(value)
        self._notice_environment(encoded)
        if self._short or _MAY_HIDE.search(encoded):
            return self._known_in(self._named(value, "", template), Any)
        cleaned = self.known(encoded)
        return value if cleaned is encoded else msgspec.json.decode(cleaned)

    def _notice_environment(self, encoded: bytes) -> None:
        """`key=$MAPS_API_KEY` arrives as plain text. Only the secrets that were so used are searched for in bodies."""
        size, until = self._environment_read
        if size != len(os.environ) or time.monotonic() > until:
            self._environment = [(_encode(one[0])[1:-1], *one) for one in names.environment_secrets()]
            self._environment_read = len(os.environ), time.monotonic() + ENVIRONMENT_SECONDS
        for needle, value, name in self._environment:
            if needle in encoded:
                self.protect(value, name)

    def variable(self, name: str, value: Any) -> Any:
        """The value of a variable or parameter, whose name may say that it is a secret."""
        if isinstance(value, str) and is_secret_variable(name, value):
            return self.protect(value, name)
        hidden = self.data(value)
        if isinstance(value, str) and hidden != value and "~redacted." not in value:
            return HANDLE.sub(rf"~redacted.{label_of(name)}.\2~", hidden)  # it marks the user's own choice
        return hidden

    def _named(self, value: Any, name: str, template: bool) -> Any:
        if isinstance(value, str):
            if template and ("$" in value or "@" in value) and references(value):
                return value
            if name and is_credential_field(name, value) and not _SCHEME.match(value):
                return self._handle(value, name, _SENT)
            if name == "url":
                return self.url(value)
            return self._handles[value] if self._ranks.get(value, _LEARNED) > _LEARNED else value
        if isinstance(value, dict):
            if name == "headers":
                fixed = [
                    (k, v)
                    for k, v in value.items()
                    if isinstance(v, str) and not (template and references(v))
                ]
                return value | dict(self.headers(fixed))
            return {key: self._named(item, key, template) for key, item in value.items()}
        if isinstance(value, list):
            if name == "argv":
                words = ["" if template and references(word) else str(word) for word in value]
                for secret, label in names.command_secrets(words):
                    self.protect(secret, label)
            return [self._named(item, "", template) for item in value]
        return value

    def _known_in(self, value: Any, kind: Any) -> Any:
        if not (self._lasting or self._passing):
            return value
        encoded = _encode(value)
        cleaned = self.known(encoded)
        return value if cleaned is encoded else msgspec.json.decode(cleaned, type=kind)


def label_of(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII)[:60] or "secret"


def spans(data: bytes) -> list[Span]:
    if find(data, b"~redacted.") < 0:
        return []
    return [Span(*match.span(), match[1].decode()) for match in _HANDLE_BYTES.finditer(data)]


def _named_values(data: bytes) -> Iterator[tuple[int, int, str, str]]:
    """Credential fields in JSON, in JSON inside a JSON string, and in `name=value` text."""
    if len(data) < 200 and not _ANY_HINT.search(data):
        return
    for hint in HINTS:
        if (first := find(data, hint)) < 0:
            continue
        for ending in (b'"', b'\\"', b"="):  # prose may hold the word "token" any number of times
            position = first
            while (position := find(data, hint + ending, position)) >= 0:
                position += len(hint)
                if found := _named_value_at(data, position):
                    yield found


def _named_value_at(data: bytes, name_end: int) -> tuple[int, int, str, str] | None:
    match = _AFTER_NAME.match(data, name_end, name_end + 65536)
    if not (match and match.lastindex):
        return None
    before = data[max(name_end - 64, 0) : name_end]
    name = before[len(before.rstrip(_NAME_BYTES)) :].decode()
    if not (is_credential_name(name) or name == "jwt"):
        return None
    start, end = match.span(match.lastindex)
    value = _decoded(data[start:end], in_json=match.lastindex == 1)
    # Source code has `token=self.access_token`; a secret has digits.
    named = any(map(str.isdigit, value)) if match.lastindex == 3 else is_credential_field(name, value)
    return (start, end, name, value) if named and "~redacted." not in value else None


def _decoded(raw: bytes, *, in_json: bool) -> str:
    if in_json and b"\\" in raw:
        with suppress(ValueError):
            return msgspec.json.decode(b'"' + raw + b'"', type=str)
    text = raw.decode(errors="replace")
    return text if in_json or "%" not in text else unquote_plus(text)


def _is_searchable(value: str, learned: bool) -> bool:
    if learned:  # `"password": "is required"` must not take those words out of later bodies
        return len(value) >= 12 and " " not in value and not value.isdigit() and not value.isalpha()
    return len(value) >= (12 if value.isdigit() else MIN_LENGTH) and value.lower() != "password"


_redactors: dict[str | None, Redactor] = {}


def redactor() -> Redactor:
    """The one for this process and home: a secret met in one workspace is kept out of all."""
    where = os.environ.get("ROTE_HOME")
    return _redactors.get(where) or _redactors.setdefault(where, Redactor())
