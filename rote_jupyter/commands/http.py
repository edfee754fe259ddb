"""Requests to any URL, with no adapter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..errors import UsageError
from ..record.entry import WHOLE_BODY, Call
from .call import delivery
from .grammar import reach

_HELP = """Send a {method} request to a URL, and record the answer.

    {method} https://example.com/items {example} -H 'Authorization: Bearer $token'

Each `k=v`, and a JSON object, goes in the {place}. {cell}
--body sends text as it is. --timeout is in seconds. --all-pages joins every page into one unit, and
--first-page says that one is enough; see `call` for --paging.
Where the API has a spec, prefer an adapter: it checks the arguments and holds the credential.
"""


def _declare(method: str) -> Callable[..., Call]:
    in_query = method in ("GET", "HEAD")

    def request(
        url: str,
        *arguments: str,
        header: list[str] | None = None,
        body: str | None = None,
        all_pages: bool = False,
        first_page: bool = False,
        paging: str | None = None,
        timeout: float | None = None,
        cell: str | None = None,
    ) -> Call:
        from .arguments import parse_arguments

        fields: dict[str, Any] = {"method": method, "url": str(url)}
        headers = dict(map(_header, header or ()))
        if headers:
            fields["headers"] = headers
        media_type = next(
            (value for name, value in headers.items() if name.lower() == "content-type"), "json"
        )
        if cell and cell.strip() and "json" not in media_type and "urlencoded" not in media_type:
            body, cell = cell, None
        if body is not None:
            fields["body"] = str(body)
        values = parse_arguments(list(arguments), cell)
        whole = WHOLE_BODY in values
        if whole:
            fields["json"] = values.pop(WHOLE_BODY)
        if in_query or whole or body is not None:
            fields |= {"params": values} if values else {}
        elif values or arguments or (cell and cell.strip()):
            fields["json"] = values
        return Call("http", fields | delivery(all_pages, first_page, paging, timeout))

    request.__doc__ = _HELP.format(
        method=method,
        example="state=open" if in_query else """'{"name": "$name"}'""",
        place="query" if in_query else "JSON body, where `k=v` is always text",
        cell="So does a `%%rote` cell of JSON or YAML.",
    )
    return reach(method, short={"H": "header"})(request)


def _header(line: str) -> tuple[str, str]:
    name, colon, value = line.partition(":")
    if not colon:
        raise UsageError("A header is written -H 'Name: value', in quotes.")
    return name.strip(), value.strip()


for _method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"):
    _declare(_method)
