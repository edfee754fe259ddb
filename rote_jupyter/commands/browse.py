"""Reading and acting on web pages."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..record.entry import Call
from .call import delivery
from .grammar import command, reach
from .results import Note

if TYPE_CHECKING:
    from ..api.session import Session


@reach("browse")
def browse(url: str, *, wait: str | None = None, timeout: float | None = None) -> Call:
    """Open a web page in a headless browser, and record its text, links, tables and accessible structure.

        page = %rote browse https://example.com/prices
        page.to_pandas(".tables[0].rows")

    The page stays open for `browse click`, `type`, `snapshot` and `extract`, and cookies last until
    `browse close`. It is recorded once it has stopped fetching and changing; --wait TEXT also waits until
    that text shows. --timeout is in seconds (30). It needs the `browser` extra, and Chromium.
    """
    return _call("navigate", {"url": url}, wait, timeout)


@reach("browse click")
def click(
    *element: str, nth: int | None = None, wait: str | None = None, timeout: float | None = None
) -> Call:
    """Click an element of the open page, and record the page that results. It is guarded as a write.

        browse click button "Sign in"

    An element is a role and its exact name, a name alone, or a `ref` from `browse extract clickable`.
    Where several match, --nth N chooses, from 1. A dialog that the click opens is accepted.
    """
    return _call("click", _element(element, nth, "click [ROLE] NAME"), wait, timeout)


@reach("browse type")
def type_(
    *element_and_text: str,
    submit: bool = False,
    secret: bool = False,
    nth: int | None = None,
    wait: str | None = None,
    timeout: float | None = None,
) -> Call:
    """Fill a field of the open page, or choose a list's option. It is guarded as a write.

        browse type searchbox Search $query --submit

    The element is given as for `browse click`; the last word replaces what the field holds. --submit then
    presses Enter. --secret keeps the text out of the record, as is done for any field named like a password.
    """
    fields = _element(element_and_text[:-1], nth, "type [ROLE] NAME TEXT")
    secret = secret or bool(re.search(r"(?i)pass(word|phrase|code)", element_and_text[-2]))
    fields["password" if secret else "text"] = element_and_text[-1]
    return _call("type", fields | ({"submit": True} if submit else {}), wait, timeout)


@reach("browse snapshot")
def snapshot(*, wait: str | None = None, timeout: float | None = None) -> Call:
    """Record the open page as it is now, or once --wait TEXT shows."""
    return _call("snapshot", {}, wait, timeout)


@reach("browse extract")
def extract(part: str, *, wait: str | None = None, timeout: float | None = None) -> Call:
    """Record one part of the open page: tables, text, links, headings, clickable, forms or errors."""
    return _call("extract", {"slice": part}, wait, timeout)


@command("browse close")
def close(session: Session) -> Note:
    """Close this workspace's browser, which forgets its cookies."""
    from ..reach.browser import lifetime

    lifetime.close(session.workspace.path)
    return Note(f"Workspace {session.name} has no page open now.")


def _element(words: tuple[str, ...], nth: int | None, usage: str) -> dict[str, Any]:
    if len(words) not in (1, 2):
        raise UsageError(f"Usage: browse {usage}. Quote a name or text that has spaces.")
    fields: dict[str, Any] = {"ref": words[0]} if len(words) == 1 else {"role": words[0], "name": words[1]}
    return fields if nth is None else fields | {"nth": nth}


def _call(op: str, fields: dict[str, Any], wait: str | None, timeout: float | None) -> Call:
    return Call(
        f"browser.{op}", fields | ({"wait": wait} if wait else {}) | delivery(False, False, None, timeout)
    )
