"""What a call and the keeper say to each other."""

from __future__ import annotations

from typing import Literal

from msgspec import Raw, Struct

from .elements import Wanted

Op = Literal["navigate", "click", "type", "snapshot", "extract", "situate", "recalled"]


class Address(Struct):
    """`browser.json`."""

    socket: str
    key: bytes
    format: int = 1


class Move(Struct):
    """An action's place in a page's history; see `history`."""

    before: str
    after: str
    cell: str
    run: str | None


class Ask(Struct, kw_only=True):
    op: Op
    seconds: float = 30
    url: str = ""
    element: Wanted | None = None
    text: str = ""
    submit: bool = False
    wait: str = ""
    move: Move | None = None
    cell: str | None = None
    run: str | None = None


class Answer(Struct, kw_only=True):
    page: Raw = Raw(b"{}")
    """The snapshot."""
    screenshot: bytes = b""
    url: str = ""
    status: int | None = None
    error: str | None = None
    unknown: bool = False
    move: Move | None = None
    secret: bool = False
    """The element is a password field."""
