"""Calling an adapter's tool."""

from __future__ import annotations

from typing import Any

from ..errors import UsageError
from ..record.entry import Call
from .grammar import reach

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY")


@reach("call")
def call(
    id: str,
    tool: str,
    *arguments: str,
    all_pages: bool = False,
    first_page: bool = False,
    paging: str | None = None,
    timeout: float | None = None,
    cell: str | None = None,
) -> Call:
    """Call one of an adapter's tools, and record the answer.

        call github pulls/list owner=$owner repo=pandas state=open
        call github GET /repos/{owner}/{repo} owner=pandas-dev repo=pandas

    A tool is named by its operation id or by METHOD /path; `probe` finds it. Arguments are `k=v` words, a
    JSON object, or a `%%rote` cell of JSON or YAML. They are converted and checked by the tool's schema
    before anything is sent. Where two share a name, write path.NAME, query.NAME or body.NAME;
    __requestBody__ is the whole body. For GraphQL, the cell may be a selection, `{ id name }`, or with the
    tool `query`, a whole document.

    --all-pages joins every page into one unit, and --first-page says that one is enough. Where the API's
    paging is not recognised, describe it: --paging param=cursor,next=.meta.after or --paging
    param=start,kind=offset (add items=.PATH to say where the records are). --timeout is in seconds.
    """
    from .arguments import parse_arguments

    words = list(arguments)
    if tool.upper() in _METHODS and words and words[0].startswith("/"):
        tool = f"{tool.upper()} {words.pop(0)}"
    if cell and _is_graphql(cell):
        from ..record.reference import escape

        params = parse_arguments(words, None) | {"__selection__": escape(cell.strip())}
    else:
        params = parse_arguments(words, cell)
    fields = {"endpoint": f"adapter/{id.removeprefix('adapter/')}", "method": str(tool), "params": params}
    return Call("adapter", fields | delivery(all_pages, first_page, paging, timeout))


def delivery(all_pages: bool, first_page: bool, paging: str | None, timeout: float | None) -> dict[str, Any]:
    """The step fields for the options that every HTTP call has."""
    if first_page and (all_pages or paging):
        raise UsageError("--first-page cannot go with --all-pages or --paging.")
    fields: dict[str, Any] = {}
    if all_pages or first_page or paging:
        fields["pages"] = "first" if first_page else "all"
    if paging:
        fields["paging"] = {
            key.strip(): value for key, _, value in (s.partition("=") for s in paging.split(","))
        }
    if timeout is not None:
        if not 0 < timeout < 1e6:
            raise UsageError("--timeout takes a positive number of seconds.")
        fields["timeout_ms"] = max(1, round(timeout * 1000))
    return fields


def _is_graphql(cell: str) -> bool:
    """JSON opens with a quoted key and YAML with `key:`; a selection or a document with neither."""
    import re

    text = re.sub(r"(?m)^\s*#.*", "", cell).strip()
    return re.match(r"(query|mutation|subscription|fragment)\b\s*[\w({@]|\{\s*[A-Za-z_.]", text) is not None
