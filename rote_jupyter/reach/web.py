"""A request over HTTP: credentials, retries, redirects, and what counts as failure."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from ..errors import BadArgument, LimitExceeded
from ..record.entry import Headers
from ..record.values import as_text
from . import auth, paging, urls
from .base import Request, Response, Secrets, header
from .graphql import relay
from .rate import Limiter

RETRIES = 3
BACKOFF = 0.2
LONGEST_PAUSE = 60.0
"""Seconds of `Retry-After` that a call will sit out; beyond them it fails and says so."""
MAX_REDIRECTS = 10
MAX_REQUEST = 512 << 20
"""Bytes of a body. The call is recorded with its arguments, in base64, and an SQLite row holds 1 GB."""

_HARMLESS = frozenset({"accept", "accept-language", "accept-encoding", "user-agent", "range"})
"""The only headers that follow a link to another origin: any other could be a credential."""
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class HttpRequest(Request, kw_only=True):
    timeout: float | None = None
    credentials: tuple[auth.Credential, ...] = ()
    limiter: Limiter | None = None
    graphql: bool = False
    view: str | None = None
    pager: paging.Pager = paging.Pager()

    def __post_init__(self) -> None:
        if len(self.body) > MAX_REQUEST:
            raise LimitExceeded(
                f"The request's body is over the limit of {MAX_REQUEST >> 20:,} MiB. Nothing was sent. "
                "Send it in parts."
            )

    def send(self, secrets: Secrets) -> Response:
        url, headers = self.url, self.headers
        for credential in self.credentials:
            url, headers = auth.apply(credential, secrets, url, headers)
        for attempt in range(RETRIES + 1):
            if self.limiter:
                self.limiter.wait()
            response = self._follow(url, headers)
            transient = response.extra.pop("transient", False)
            if response.error is None and (response.status or 0) < 300:
                break
            pause = _pause(response, attempt, transient)
            if pause is None or pause > LONGEST_PAUSE or attempt == RETRIES:
                break
            if self.limiter and response.status in (403, 429):
                self.limiter.pause(pause)
            if self.effect not in ("read", "query"):
                break
            time.sleep(pause)
        if attempt:
            response.extra["attempts"] = attempt + 1
        return self._judged(response)

    def next_page(self, response: Response) -> Request | None:
        try:
            if self._relayed and not relay.has_more(response.body):
                return None
            return self._following(response, exhaust=False)
        except BadArgument:
            return self  # there is more, though only `page_after` need say why it cannot be fetched
        except (ValueError, RecursionError):  # not JSON, so it has no envelope
            return None

    def page_after(self, response: Response) -> Request | None:
        try:
            return self._following(response, exhaust=True)
        except (ValueError, RecursionError):
            return None

    def join_pages(self, bodies: list[bytes]) -> bytes:
        from .joining import join

        return join(bodies, self.pager.items)

    @property
    def _relayed(self) -> bool:
        return self.graphql and self.method == "POST" and not (self.pager.next or self.pager.kind)

    def _following(self, response: Response, *, exhaust: bool) -> Request | None:
        if self._relayed:
            body = relay.following(self.body, response.body)
            return replace(self, body=body) if body else None
        turn = paging.turn(self, self.pager, response, exhaust=exhaust)
        if turn is None:
            return None
        if turn.link is None and not turn.name:
            raise BadArgument(
                "The response says that there is more, but not how to ask for it. "
                "Add --paging param=NAME,next=.PATH"
            )
        pointed = not (turn.counted or turn.may_repeat)
        pager = replace(self.pager, pointed=pointed, seen=self.pager.seen + turn.counted)
        following = replace(self, pager=pager, counted=not pointed, may_repeat=turn.may_repeat)
        if turn.link is None:
            following.url, following.body = paging.with_argument(self, pager, turn.name, turn.value)
            return following
        url = self._unkeyed(urls.resolve(response.extra.get("url", self.url), turn.link))
        if urls.trusted(self.url, url):
            return replace(following, url=self._rekeyed(url))
        url, headers = self._abroad(url, self.headers)
        return replace(following, url=url, headers=headers, credentials=())

    def _unkeyed(self, url: str) -> str:
        return urls.without(url, [found.name for found in self.credentials if found.kind == "query"])

    def _rekeyed(self, url: str) -> str:
        """A page served from the record has its link redacted, so a key in it is taken from this request."""
        theirs = urls.query_of(url)
        keys = [pair for pair in urls.query_of(self.url).items() if "~redacted." in theirs.get(pair[0], "")]
        return urls.with_query(urls.without(url, dict(keys)), urls.encode(keys))

    def _abroad(self, url: str, headers: Headers) -> tuple[str, Headers]:
        """What may go to another origin. A server that echoes our query in its link does not decide that."""
        ours, theirs = urls.query_of(self.url), urls.query_of(url)
        keys = [name for name in ours if paging.CREDENTIAL.search(name) and theirs.get(name) == ours[name]]
        return urls.without(self._unkeyed(url), keys), [h for h in headers if h[0].lower() in _HARMLESS]

    def _follow(self, url: str, headers: Headers) -> Response:
        from .transport import exchange  # commands that send nothing need not load httpcore

        method, body = self.method, self.body
        for hop in range(MAX_REDIRECTS + 1):
            response = exchange(method, url, headers, body, self.timeout)
            if hop:
                response.extra["url"] = self._unkeyed(url)
                response.unknown |= response.status is None or method != self.method
            location = response.status in (301, 302, 303, 307, 308) and header(response.headers, "location")
            if not location:
                return response
            try:
                target = urls.resolve(url, location)
            except BadArgument as error:
                response.error = f"HTTP {response.status}, to a place that cannot be followed. {error}"
                return response
            if response.status == 303 and method != "HEAD":
                method, body = "GET", b""
                headers = [line for line in headers if not line[0].lower().startswith("content-")]
            elif method not in ("GET", "HEAD") and (
                response.status in (301, 302) or not urls.trusted(url, target)
            ):
                return _not_repeated(response, method, target)
            url, headers = (target, headers) if urls.trusted(url, target) else self._abroad(target, headers)
        response.error = f"More than {MAX_REDIRECTS} redirects. Check the URL."
        return response

    def _judged(self, response: Response) -> Response:
        status = response.status or 0
        if response.error is None and status >= 400:
            from httpx import codes

            reason = f"HTTP {status} {codes.get_reason_phrase(status)}".strip()
            response.error = reason + _complaint(response.body) + self._advice(response)
            response.unknown |= status == 504
        elif response.error is None and self.graphql and b'"errors"' in response.body:
            with suppress(msgspec.DecodeError, RecursionError):
                if msgspec.json.decode(response.body, type=_Errors).errors:
                    response.error = "GraphQL error" + _complaint(response.body)
        response.unknown &= response.error is not None
        if response.error is None:
            response.view = self.view
        return response

    def _advice(self, response: Response) -> str:
        if wait := _retry_after(response):
            return f" (the server asks for a wait of {wait:.0f} s)"
        if response.status == 401 and self.adapter:
            names = " and ".join(credential.token_env for credential in self.credentials)
            return f" (check {names})" if names else " (no credential was sent: see --token-env)"
        return ""


class _Errors(msgspec.Struct):
    errors: Any = None


def checked_header(name: str, value: Any) -> tuple[str, str]:
    text = as_text(value).strip()
    if not _TOKEN.fullmatch(name):
        raise BadArgument(f"{name!r} cannot name a header.")
    if _CONTROL.search(text):
        raise BadArgument(f"The header {name} holds a line break or control character.")
    return name, text


def seconds(timeout_ms: Any) -> float | None:
    if timeout_ms is None:
        return None
    with suppress(TypeError, ValueError):
        if 0 < float(timeout_ms) < 1e10:
            return float(timeout_ms) / 1000
    raise BadArgument(f"A timeout must be a positive number, not {timeout_ms!r}.")


def _not_repeated(response: Response, method: str, target: str) -> Response:
    """Browsers turn these into a GET, whose success would pass for the write's."""
    response.error = (
        f"HTTP {response.status}: the {method} was redirected to {target.partition('?')[0]}, "
        "and was not sent again. If that is the right address, call it."
    )
    response.unknown = response.status == 302
    return response


def _pause(response: Response, attempt: int, transient: bool) -> float | None:
    """Seconds until another try could succeed; None if it could not."""
    asked = _retry_after(response)
    if asked is not None and response.status in (403, 429, 503):
        return asked
    if transient or response.status in (408, 429, 502, 503, 504):
        from random import uniform

        return BACKOFF * 2.0**attempt * uniform(0.5, 1)
    return None


def _retry_after(response: Response) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    text = (header(response.headers, "retry-after") or "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        return float(text)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(text):
            return max(0.0, mktime_tz(date) - time.time())
    return None


def _complaint(body: bytes) -> str:
    """The server's own words. Whole or not at all, since half a secret would escape redaction."""
    try:
        found = msgspec.json.decode(body) if len(body) < 1 << 20 else None
    except (ValueError, RecursionError):
        return ""
    for _ in range(4):
        if isinstance(found, list) and found:
            found = found[0]
        if isinstance(found, dict):
            keys = ("message", "error_description", "detail", "error", "errors", "reason", "title")
            found = next((found[key] for key in keys if found.get(key)), None)
    fits = isinstance(found, str) and 0 < len(found) <= 400
    return f": {_CONTROL.sub(' ', str(found))}" if fits else ""
