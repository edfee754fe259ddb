"""Finding the next page: by link, token, cursor, offset or page number.

This runs on every read, so it looks only at a response's envelope and never builds its records.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from ..errors import BadArgument
from ..record.values import as_text
from . import urls
from .base import Request, Response, header
from .envelope import HOLDERS, MORE, NEXT, elements, fold, members, opens

CREDENTIAL = re.compile(
    r"^(key|token|auth|sig)$|api.?key|(access|auth|private).?(token|key)|secret|password", re.I
)


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Names are compared as `fold` leaves them.
_CURSORS = _names(
    "pagetoken cursor startcursor nextcursor pagecursor nexttoken paginationtoken nextpagetoken "
    "continuationtoken continue marker pageafter after"
)
_OFFSETS = _names("offset skip startat startindex pageoffset")
_NUMBERS = _names("page pagenumber pagenum pageno currentpage")
_SIZES = _names("perpage pagesize limit maxresults pagelimit maxitems top first pagelen")
_BY_HAND = frozenset(_CURSORS + _OFFSETS + _NUMBERS + _SIZES + _names("startingafter endingbefore last"))
_TOTALS = _names("total totalcount totalresults totalitems totalrecords totalelements totalentries")
_PAGE_TOTALS = _names("totalpages pagecount lastpage numpages pages nbpages")
_SIGNS = frozenset(NEXT + MORE + _TOTALS + _PAGE_TOTALS + HOLDERS)

_LINK = re.compile(r'<([^>]*)>((?:[^,"<]|"[^"]*")*)')
_REL = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;]+))', re.I)


class Pager(Struct, frozen=True, forbid_unknown_fields=True):
    """What is known about a request's paging before its response."""

    declared: tuple[str, ...] | None = None
    """The arguments that the spec declares; None when there is no spec."""
    in_body: tuple[str, ...] = ()
    """Those of them that go in a JSON body."""
    size: int | None = None
    """The page size that the spec gives as its default."""
    first: int | None = None
    """The number of the first page, if the spec says."""
    pointed: bool = False
    """The API names each next page, so where it names none there is none."""
    seen: int = 0
    """Records on the pages before this one."""
    param: str | None = None
    """Given by hand, as are the rest: the argument that selects a page."""
    next: str | None = None
    """The dotted path to its next value, or to the next page's URL."""
    kind: str | None = None
    """`offset` or `page`, for an argument that counts."""
    items: str | None = None
    """The dotted path to the records."""


class Turn(NamedTuple):
    """A link to follow, or an argument to set. With neither, there is more but no telling how to get it."""

    link: str | None = None
    name: str = ""
    value: Any = None
    counted: int = 0
    """The records on this page, if the next was worked out from them and not named by the server."""
    may_repeat: bool = False


def by_hand(names: Iterable[str]) -> bool:
    return any(fold(name) in _BY_HAND for name in names)


def in_document(text: str) -> bool:
    """Whether GraphQL text sets a page's size or place."""
    return re.search(r"[(,\s](first|last|after|before)\s*:\s*[\d\"]", text) is not None


def is_number(name: str) -> bool:
    return fold(name) in _NUMBERS


def is_size(name: str) -> bool:
    return fold(name) in _SIZES


def configured(pager: Pager, settings: Any) -> Pager:
    """`pager` with a step's `paging` field applied."""
    if not settings:
        return pager
    keys = {"param", "next", "kind", "items"}
    if not (isinstance(settings, dict) and settings.keys() <= keys):
        raise BadArgument("`paging` takes the settings param, next, kind and items.")
    pager = msgspec.structs.replace(pager, **{key: as_text(value) for key, value in settings.items()})
    if pager.kind not in (None, "offset", "page") or (pager.kind and not pager.param):
        raise BadArgument("Paging by count needs kind=offset or kind=page, and param=NAME.")
    if pager.param and not (pager.kind or pager.next):
        raise BadArgument(f"Say how {pager.param} advances: next=.PATH, kind=offset or kind=page.")
    return pager


def turn(request: Request, pager: Pager, response: Response, *, exhaust: bool) -> Turn | None:
    """How to get the page after `response`. With `exhaust`, also one that may turn out empty."""
    if pager.next or pager.kind:
        return _as_told(request, pager, response)
    if links := header(response.headers, "link"):
        relations = {
            name: link
            for link, rest in _LINK.findall(links)
            for rel in _REL.findall(rest)
            for name in "".join(rel).lower().split()
        }
        if "next" in relations:
            return Turn(relations["next"])
        if relations.keys() & {"prev", "first", "last"}:
            return None
    return _from_body(request, pager, response.body, exhaust)


def _from_body(request: Request, pager: Pager, body: bytes, exhaust: bool) -> Turn | None:
    top = members(body)
    counted = (exhaust or pager.size) and not pager.pointed and _argument(request, pager, _OFFSETS + _NUMBERS)
    if not counted and _SIGNS.isdisjoint(map(fold, top)):
        return None
    lists = [raw for raw in top.values() if opens(raw) == b"["] or [Raw(body)] * (opens(body) == b"[")
    lists = lists or [raw for held in top.values() for raw in members(held).values() if opens(raw) == b"["]
    if not lists:
        return None  # one record, whose `next` is its own affair
    facts = dict(_facts(top))
    more = _first(facts, MORE, bool)
    if more is False or facts.get("islast") is True:
        return None
    if found := _pointed(request, pager, facts):
        return found
    if more is None and (pager.pointed or any(name in facts and not facts[name] for name in NEXT)):
        return None
    return _counted(request, pager, facts, max(lists, key=len), bool(more), exhaust)


def _facts(top: dict[str, Raw], depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The envelope's small values by folded name, outer ones last so that they win."""
    for name, raw in top.items():
        if depth < 2 and fold(name) in HOLDERS:
            yield from _facts(members(raw), depth + 1)
    for name, raw in top.items():
        if len(raw) < 16384 and opens(raw) != b"[" and (opens(raw) != b"{" or fold(name) in NEXT):
            yield fold(name), msgspec.json.decode(raw)


def _first(facts: dict[str, Any], names: Iterable[str], kind: type) -> Any:
    return next((facts[name] for name in names if type(facts.get(name)) is kind), None)


def _argument(request: Request, pager: Pager, names: Iterable[str]) -> str | None:
    """The first of `names` that the operation takes, in its own spelling."""
    taken = {fold(name): name for name in (*(pager.declared or ()), *_given(request))}
    return next((taken[name] for name in names if name in taken), None)


def _given(request: Request) -> dict[str, Any]:
    body = msgspec.json.decode(request.body) if request.body[:1] == b"{" else {}
    return body | urls.query_of(request.url)


_USUAL = {
    "nextpagetoken": "pageToken",
    "nextcursor": "cursor",
    "nextmarker": "marker",
    "nextoffset": "offset",
    "nextpage": "page",
    "continue": "continue",
}


def _pointed(request: Request, pager: Pager, facts: dict[str, Any]) -> Turn | None:
    """The response names its successor."""
    found = [(name, facts[name]) for name in NEXT if facts.get(name) and facts[name] is not True]
    for _, value in found:
        if isinstance(value, dict):
            value = next((value[key] for key in ("href", "url", "uri", "link") if key in value), None)
        if isinstance(value, str) and _is_link(value, _argument(request, pager, _CURSORS)):
            return Turn(value)
    for name, value in found:
        if isinstance(value, dict):
            name, value = next(((key, item) for key, item in value.items() if by_hand([key])), ("", None))
            if name:
                return Turn(None, name, value)
            continue
        counts = _OFFSETS if name == "nextoffset" else _NUMBERS if name in ("nextpage", "next") else ()
        own = [] if name == "nexttoken" else [name.removeprefix("next")]  # `token` would be the credential
        wanted = (*own, name, *(counts + _CURSORS if type(value) is int else _CURSORS))
        argument = _argument(request, pager, wanted)
        if argument := argument or (_USUAL.get(name) if pager.declared is None else None):
            return Turn(None, argument, value)
        if name != "next":
            return Turn()
    if isinstance(cursor := facts.get("endcursor") or facts.get("cursor"), str) and _first(facts, MORE, bool):
        return Turn(None, _argument(request, pager, _CURSORS) or "cursor", cursor)
    return None


def _is_link(value: str, cursor: str | None) -> bool:
    """A base64 cursor may start with a slash too, but holds no question mark."""
    if value.startswith("/"):
        return "?" in value or (cursor is None and not value.endswith("="))
    return value.startswith(("http://", "https://", "?"))


def _counted(
    request: Request, pager: Pager, facts: dict[str, Any], raw: Raw, more: bool, exhaust: bool
) -> Turn | None:
    """The next page follows from this one's position and length."""
    offset, number = (_argument(request, pager, names) for names in (_OFFSETS, _NUMBERS))
    if pager.declared is None and not (offset or number):
        offset = next((name for name in ("offset", "skip", "startAt") if fold(name) in facts), None)
        number = "page" if _first(facts, _NUMBERS, int) is not None else None
    if not (offset or number or more) or not (found := elements(raw)):
        return None
    if not (offset or number):
        return _after_last(request, pager, found[-1])
    given = {fold(name): _whole(value) for name, value in _given(request).items()}
    count, total, asked = len(found), _first(facts, _TOTALS, int), _first(given, _SIZES, int)
    # A server may cap the size that was asked for, so a page is short only by the server's or the spec's word.
    full = _first(facts, _SIZES, int) or (pager.size and min(pager.size, asked or pager.size))
    goes_on = count >= full if full else exhaust
    if offset and _first(given, _NUMBERS, int) is None:
        start = _first(given | facts, [fold(offset)], int) or 0
        if total is not None:
            goes_on = start + count < total + (
                fold(offset) == "startindex" and start > 0
            )  # SCIM counts from 1
        return Turn(None, offset, start + count, count) if more or goes_on else None
    page = _first(given | facts, _NUMBERS, int)
    page = pager.first if page is None else page
    if (pages := _first(facts, _PAGE_TOTALS, int)) is not None:
        goes_on = (page or 0) + (not page) < pages
    elif total is not None:
        goes_on = pager.seen + count < total
    if not (number and (more or goes_on)):
        return None
    # Nothing says if pages count from 0 or from 1, so page 1 is either the next or this one again.
    return Turn(None, number, 1, 0, may_repeat=True) if page is None else Turn(None, number, page + 1, count)


def _after_last(request: Request, pager: Pager, last: Raw) -> Turn:
    after = _argument(request, pager, ("startingafter", "after", "afterid"))
    after = after or ("starting_after" if pager.declared is None else None)
    id = members(last).get("id")
    return Turn(None, after, msgspec.json.decode(id)) if after and id else Turn()


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, str) and re.fullmatch(r"[0-9]{1,18}", value) else value


def _as_told(request: Request, pager: Pager, response: Response) -> Turn | None:
    from .joining import at, records

    if pager.next:
        if pager.next.lower().startswith("header:"):
            value: Any = header(response.headers, pager.next[7:].strip().lower())
        else:
            value = at(response.body, pager.next)
        if value in (None, "", False):
            return None
        return Turn(None, pager.param, value) if pager.param else Turn(as_text(value))
    assert pager.param
    count = len(records(response.body, pager.items))
    now = _whole(_given(request).get(pager.param, 0 if pager.kind == "offset" else 1))
    if type(now) is not int:
        raise BadArgument(f"{pager.param} must be a whole number to page by it, not {now!r}.")
    return Turn(None, pager.param, now + (count if pager.kind == "offset" else 1), count) if count else None


def with_argument(request: Request, pager: Pager, name: str, value: Any) -> tuple[str, bytes]:
    """The request's URL and body with one argument set."""
    body = msgspec.json.decode(request.body) if request.body[:1] == b"{" else None
    if body is not None and getattr(request, "graphql", False):
        body["variables"] = (body.get("variables") or {}) | {name: value}
    elif body is not None and (
        name in pager.in_body or (pager.declared is None and name not in urls.query_of(request.url))
    ):
        body[name] = value
    elif name in pager.in_body and not request.body:
        body = {name: value}
    else:
        return urls.with_query(
            urls.without(request.url, [name]), urls.encode([(name, as_text(value))])
        ), request.body
    return request.url, msgspec.json.encode(body)
