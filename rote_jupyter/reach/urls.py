"""URLs in which a value stays a value."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_plus, urljoin

from ..errors import BadArgument
from ..record.values import as_text, clip

_AUTHORITY = re.compile(r"[^/?#]*(//[^/?#]*)?")
_NORMAL = re.compile(
    r"(https?)://(((?:[a-z0-9-]{1,63}\.){0,8}[a-z0-9-]{1,63})(?::([1-9][0-9]{0,4}))?)"
    r"(/[\w!$%&'()*+,./:;=@~-]{0,8000}(?:\?[\w!$%&()*+,./:;=?@\[\]~-]{0,50000})?)?",
    re.ASCII,
)
_HOST_PIECE = re.compile(r"[\w.:\[\]-]*")


class Address(NamedTuple):
    """A checked URL, in ASCII, less its fragment."""

    scheme: str
    host: str
    port: int | None
    """None for the scheme's usual one."""
    netloc: str
    target: str
    """The path and query."""
    userinfo: str = ""

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.netloc}"


@lru_cache(maxsize=256)
def parsed(url: str) -> Address:
    """Most URLs are already in their normal form, which a pattern sees far sooner than httpx's parser."""
    match = _NORMAL.fullmatch(url)
    if match and "/." not in url:
        scheme, netloc, host, port, target = match.groups()
        if not port or (int(port) < 65536 and int(port) not in (80, 443)):
            return Address(scheme, host, int(port) if port else None, netloc, target or "/")
    return _normalized(url)


def _normalized(url: str) -> Address:
    import httpx

    try:
        found = httpx.URL(url)
        if found.scheme in ("http", "https") and found.host and (found.port or 0) in range(65536):
            found.raw_host.decode().encode("idna")  # or the resolver would raise, on an empty or long label
            host, netloc, target = (part.decode() for part in (found.raw_host, found.netloc, found.raw_path))
            userinfo = f"{found.username}:{found.password}" if found.userinfo else ""
            return Address(found.scheme, host, found.port, netloc, target, userinfo)
        why = "it must start with http:// or https://, then a host"
    except (httpx.InvalidURL, UnicodeError) as error:
        why = str(error).rstrip(".")
    raise BadArgument(f"{clip(url.partition('?')[0], 200)!r} is not a URL: {why}.")


def origin(url: str) -> str:
    return parsed(url).origin


def trusted(source: str, target: str) -> bool:
    """Whether credentials for `source` may go to `target`: the same origin, or its upgrade to TLS."""
    old, new = origin(source), origin(target)
    return old == new or (parsed(source).port is None and new == "https" + old.removeprefix("http"))


def segment(value: str, *, slashes: bool = False) -> str:
    """A value as part of a path."""
    if not {".", ".."}.isdisjoint(re.split(r"[/\\]", value) if slashes else [value]):
        raise BadArgument(f"{clip(value, 80)!r} cannot go in a URL's path: '.' and '..' would move it.")
    return quote(value, safe="/:@,=" if slashes else "")


def fill(parts: Iterable[tuple[str, bool]]) -> str:
    """Join literal and substituted pieces. Only a piece that opens the URL may shape it."""
    url = ""
    for text, substituted in parts:
        if not substituted or not url:
            url += text
        elif "?" in url or "#" in url:
            url += quote(text, safe="")
        elif not _AUTHORITY.fullmatch(url):
            url += segment(text, slashes=True)
        elif text.startswith("/") and not url.endswith("/"):
            url += text  # a link that an API gave, relative to its host
        elif _HOST_PIECE.fullmatch(text) and (url[-1] in "/.:-@" or text[:1] in ":"):
            url += text
        else:
            raise BadArgument(f"{clip(text, 80)!r} cannot be part of a host name. Put a / before it.")
    return url


def pairs(name: str, value: Any) -> list[tuple[str, str]]:
    """A value as form fields: a list repeats its name, and an object nests in brackets."""
    if isinstance(value, dict):
        return [pair for key, item in value.items() for pair in pairs(f"{name}[{key}]", item)]
    if isinstance(value, list):
        nested = any(isinstance(item, dict | list) for item in value)
        return [p for at, item in enumerate(value) for p in pairs(f"{name}[{at}]" if nested else name, item)]
    return [] if value is None else [(name, as_text(value))]


def encode(fields: Iterable[tuple[str, str]]) -> str:
    return "&".join(f"{quote(name, safe='[]$')}={quote(value, safe='')}" for name, value in fields)


def with_query(url: str, query: str) -> str:
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


def query_of(url: str) -> dict[str, str]:
    fields = (field.partition("=") for field in url.partition("?")[2].split("&") if field)
    return {unquote_plus(name): unquote_plus(value) for name, _, value in fields}


def without(url: str, names: Collection[str]) -> str:
    """`url` less those query fields; the others keep their spelling."""
    path, _, query = url.partition("?")
    kept = [field for field in query.split("&") if unquote_plus(field.partition("=")[0]) not in names]
    return with_query(path, "&".join(kept))


def resolve(base: str, link: str) -> str:
    """A link from a response, as an absolute URL."""
    try:
        found = parsed(urljoin(base, link.strip()))
        return found.origin + found.target
    except ValueError as error:
        raise BadArgument(f"The server's link is not a URL: {error}.") from None
