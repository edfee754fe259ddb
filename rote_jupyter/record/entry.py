"""What a workspace stores about a unit, apart from its body."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

Effect = Literal["read", "query", "write", "destructive"]
"""`query` is a request that only reads, though its method could write (a search by POST)."""

Headers = list[tuple[str, str]]

WHOLE_BODY = "__requestBody__"
"""The argument that supplies a request's whole body, rather than one field of it."""


class Call(Struct, omit_defaults=True, gc=False):
    """What was asked for, with its references unresolved: a flow step, before it has a name.

    `type` and `fields` are spelled as in a flow file, so crystallizing only renames references.
    """

    type: str
    fields: dict[str, Any]
    each: str | None = None
    """A reference to a list; the call is made once for each item."""


class Use(Struct, frozen=True, omit_defaults=True, gc=False):
    """A field of an earlier unit that flowed into this one."""

    unit: int
    path: str
    via: str | None = None
    """The variable that carried it, if one did."""


class Span(Struct, frozen=True, array_like=True):
    """Bytes of a stored body that stand for a secret."""

    start: int
    end: int
    name: str


class Outline(Struct, omit_defaults=True, kw_only=True, gc=False):
    """What a unit is, in brief."""

    origin: str
    """adapter, http, process, browser, cell, python, sql, flow, …"""
    target: str = ""
    """The adapter's id, or the host."""
    tool: str = ""
    effect: Effect = "read"
    error: str | None = None
    size: int = 0
    latency_ms: float = 0.0
    name: str | None = None
    cell: str | None = None
    """The notebook cell's id, or the flow step's name."""

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def writes(self) -> bool:
        return self.effect in ("write", "destructive")

    @property
    def label(self) -> str:
        return f"{self.target} {self.tool}".strip() if self.origin != "http" else self.tool


class Entry(Outline, kw_only=True, gc=False):
    call: Call

    method: str = ""
    url: str = ""
    request_headers: Headers = []
    request_body: str = ""
    """The start of what was sent, for people; `digest` covers all of it."""
    digest: str = ""

    status: int | None = None
    headers: Headers = []
    media_type: str = "application/json"
    redacted: list[Span] = []
    view: str | None = None
    """jq that finds the payload inside an envelope, for `to_pandas` and `schema`."""
    more_pages: bool = False
    """A next page exists, and the user gave no paging argument."""
    parts: list[int] = []
    """The rows of a batch, or the pages: units with negative ids, so that they take no address."""

    started_at: float = 0.0
    model: str | None = None
    guard: str | None = None
    """The guard's decision."""

    uses: list[Use] = []
    variables: dict[str, Any] = {}
    """The workspace variables that it read, with the values they had."""
    bound: dict[str, Use] = {}
    """For each name in its references, the unit and field that the name then stood for."""
    statement: tuple[str, int] | None = None
    """The run of a cell, and the line in it, that made the unit."""
    supersedes: int | None = None
    extra: dict[str, Any] = {}
    """Facts that only one origin has."""


class Sketch(Outline, kw_only=True, gc=False):
    """The little of an entry that a whole workspace's states and graph need: far quicker to read."""

    id: int = 0
    uses: tuple[Use, ...] = ()
    variables: dict[str, Any] | None = None
    parts: tuple[int, ...] = ()


class Read(Struct):
    """One query of a unit: what the whole body would have cost a reader, against what the answer did."""

    unit: int
    expression: str
    source_tokens: int
    result_tokens: int
    at: float


class Name(Struct, omit_defaults=True):
    """A workspace's binding for a name.

    A `tag` or an `assigned` name stands for a unit; the latter yields to a Python variable.
    A `variable` holds a value, with the unit and path it came from if `query -s` saved it.
    """

    kind: Literal["tag", "assigned", "variable"]
    unit: int | None = None
    path: str | None = None
    value: Any = None
    pinned: bool = False
    """Tagged when already superseded: the user means that very unit."""


def estimate_tokens(size: int) -> int:
    """Four bytes a token: rough, but the same for every model."""
    return (size + 3) // 4
