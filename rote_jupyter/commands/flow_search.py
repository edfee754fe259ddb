"""Finding a flow by what it does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .grammar import command

if TYPE_CHECKING:
    from ..api.session import Session
    from ..share.recall import Matches


@command("flow search")
def search(session: Session, *intent: str, limit: int = 10, **_: str) -> Matches:
    """Find released flows by what they do, and show how to run each.

        flow search fetch unread emails from the last day

    Any text is a query. It is matched against names, tags, descriptions, parameters and the tools used,
    whatever a word's ending, and through one typo.
    """
    from ..share import recall

    return recall.search(" ".join(intent), limit)
