"""One top-level statement that ran, and what it read, bound and changed."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from ..record.entry import Call, Entry
from ..record.reference import Reference
from .heap import Thing, Value
from .journal import CellRun, Made


class Magic(Struct, kw_only=True):
    """What a `%rote` line does, as far as dataflow cares."""

    kind: Literal["call", "query", "tag", "set", "params", "cell", "inert", "other"]
    name: str | None = None
    """What `--as`, `-s` or `tag` names."""
    call: Call | None = None
    reference: Reference | None = None
    values: dict[str, Any] = {}
    line: str = ""
    """The command again, less what belongs to the notebook: its name, its nonce and `--again`."""
    cell: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Version:
    """A variable as it stood at some moment."""

    value: Value
    provider: Statement
    """The statement that bound it, or last changed it under this name."""
    before: Version | None = None
    """What it still is if `provider` did not get to binding it."""
    changers: tuple[Statement, ...] = ()
    """Statements that changed it since, through another name."""

    @property
    def writers(self) -> list[Statement]:
        found, version = [], self
        while True:
            found += [version.provider, *version.changers]
            if version.before is None:
                return found
            version = version.before


@dataclass(slots=True, eq=False)
class Statement:
    text: str
    """Plain Python, with its comments, and with each `%rote` line as a call of the Python API."""
    node: ast.stmt
    """`text`, parsed."""
    where: str
    run: CellRun | None = None
    lines: tuple[int, int] = (0, 0)
    """Its first and last line in the cell."""
    index: int = 0

    magic: Magic | None = None
    """Set if the statement is one `%rote` call and nothing more."""
    entry: Entry | None = None
    """What that call recorded."""
    unit: int | None = None
    calls: list[Call] = field(default_factory=list)
    """Each `%rote` call in its text, at any depth."""
    parameter: bool = False
    problem: str | None = None
    """Why no flow can hold it."""

    reads: dict[str, Version] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    seen: set[Thing] = field(default_factory=set)
    changed: set[Thing] = field(default_factory=set)
    after: list[Statement] = field(default_factory=list)
    """Statements that it needs though it reads no variable of theirs: they wrote a file, or began a plot."""
    sink: bool = False
    """It writes a file or a database, or starts a program."""
    files: bool = False
    plots: bool = False
    http: Literal["read", "write"] | None = None
    """What its own `requests` or `httpx` calls do, judged from its text."""

    def rewrite(self, text: str) -> None:
        self.text, self.node = text, ast.parse(text).body[0]

    @property
    def made(self) -> list[Made]:
        first, last = self.lines
        return [one for one in self.run.made if first <= one.line <= last] if self.run else []

    @property
    def needs(self) -> list[Statement]:
        return [writer for version in self.reads.values() for writer in version.writers] + self.after
