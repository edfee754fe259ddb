"""`--all-pages`: every page, or an error. Part of the data never passes for the whole."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

from msgspec.structs import replace

from .. import home
from ..errors import BadArgument, UsageError
from ..reach.base import Request, Response
from ..reach.joining import lists, records

MAX_PAGES = 1000


def fetch_all(
    first: Request, send: Callable[[Request], Response], progress: Callable[[int], None]
) -> Response:
    """The pages joined into one body. `progress` hears how many have arrived."""
    cap = home.config().get("max_pages", MAX_PAGES)
    if type(cap) is not int or cap < 1:
        raise UsageError(f"max_pages in config.toml must be a positive whole number, not {cap!r}.")
    bodies: list[bytes] = []
    asked: set[tuple[str, bytes]] = set()
    request = first
    for number in count(1):
        asked.add((request.url, request.body))
        response = send(request)
        if response.error is not None:
            again = f" Run it again to go on from page {number}." if bodies else ""
            return _failed(response, f"Page {number} failed: {response.error.rstrip('.')}.{again}")
        repeated = request.counted and _same_records(response.body, bodies[-1])
        if repeated and not request.may_repeat:
            return _failed(response, f"Page {number} repeats page {number - 1}. {_BY_HAND}")
        bodies += [] if repeated else [response.body]
        progress(len(bodies))
        try:
            following = request.page_after(response)
            if following is None:
                return _whole(first, response, bodies)
        except BadArgument as error:
            return _failed(response, f"Cannot go on after page {number}. {error}")
        if (following.url, following.body) in asked:
            return _failed(response, f"Page {number} leads back to an earlier page. {_BY_HAND}")
        if number >= cap:
            break
        request = following
    return _failed(
        response,
        f"There are more than {cap:,} pages, which is the cap. Ask for larger pages, "
        f"or raise max_pages in {home.root() / 'config.toml'}.",
    )


_BY_HAND = "If the API pages in another way, say how with --paging."


def _same_records(page: bytes, before: bytes) -> bool:
    """An envelope may differ, by a timestamp say, where the server has ignored the paging argument."""
    return bool(records(page, None)) and lists(page) == lists(before)


def _whole(first: Request, last: Response, bodies: list[bytes]) -> Response:
    return Response(
        body=first.join_pages(bodies) if len(bodies) > 1 else last.body,
        status=last.status,
        headers=[line for line in last.headers if line[0].lower() not in ("content-length", "link", "etag")],
        media_type=last.media_type,
        view=last.view,
        extra={"pages": len(bodies)},
    )


def _failed(response: Response, error: str) -> Response:
    return replace(response, error=error)
