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
from .knowledge import LOGIN

Lines = tuple[int, int]
"""A first and a last line."""
Place = tuple[str, tuple[Lines, ...]]
"""A cell's run, and a statement's lines in it."""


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
    lines: Lines = (0, 0)
    inner: tuple[Lines, ...] = ()
    """Its lines in the body of each magic that it is wrapped in."""
    index: int = 0

    magic: Magic | None = None
    """Set if the statement is one `%rote` call and nothing more."""
    entry: Entry | None = None
    """What that call recorded."""
    unit: int | None = None
    calls: list[Call] = field(default_factory=list)
    """Each `%rote` call in its text, at any depth."""
    parameter: bool = False
    recorded: bool = False
    """It gives the value that `%%rote cell` recorded."""
    problem: str | None = None
    """Why no flow can hold it."""
    failed: bool = False

    reads: dict[str, Version] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    builtins: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    seen: set[Thing] = field(default_factory=set)
    changed: set[Thing] = field(default_factory=set)
    after: list[Statement] = field(default_factory=list)
    """Statements that it needs though it reads no variable of theirs: they wrote a file, or began a plot."""
    sink: bool = False
    """It writes a file or a database, or starts a program."""
    makes_files: set[str] = field(default_factory=set)
    """The names of the files that its magic left behind. They matter only to code that reads them."""
    reads_files: bool = False
    reads_environment: bool = False
    plots: bool = False
    http: Literal["read", "write"] | None = None
    """What its own `requests` or `httpx` calls do, judged from its text."""

    def rewrite(self, text: str) -> None:
        self.text, self.node = text, ast.parse(text).body[0]

    @property
    def made(self) -> list[Made]:
        return [one for one in self.run.made if self._holds(one)] if self.run else []

    def _holds(self, made: Made) -> bool:
        if made.tool == "cell" and (self.magic or not self.recorded):  # `%%rote cell` stands on its last line
            return False
        places = zip((self.lines, *self.inner), (made.line, *made.inner), strict=False)
        return all(first <= line <= last for (first, last), line in places)

    @property
    def place(self) -> Place:
        return self.run.id if self.run else "", (self.lines, *self.inner)

    @property
    def call(self) -> Call | None:
        return self.magic.call if self.magic else None

    @property
    def files(self) -> bool:
        return self.sink or self.reads_files

    @property
    def sends_a_write(self) -> bool:
        return any(one.writes for one in self.made) if self.made else self.http == "write"

    @property
    def logs_in(self) -> bool:
        writes = [one.tool for one in self.made if one.writes] or [ast.unparse(self.node)]
        return any(map(LOGIN.search, writes))

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)

    @property
    def is_import(self) -> bool:
        """An import, or a `try` that chooses between imports."""
        return _only_imports(self.node)

    @property
    def sets_environment(self) -> bool:
        changes_os = any(thing.origin == "os" for thing in self.changed)
        return changes_os and any(word in self.text for word in ("environ", "dotenv", "putenv"))

    @property
    def definitions(self) -> set[Statement]:
        """The statements that defined the functions and classes that it may use."""
        return {thing.code.statement for thing in self.seen if thing.code}

    @property
    def needs(self) -> list[Statement]:
        return [writer for version in self.reads.values() for writer in version.writers] + self.after


def _only_imports(node: ast.stmt) -> bool:
    if isinstance(node, ast.Try):
        handled = [inner for handler in node.handlers for inner in handler.body]
        return all(map(_only_imports, [*node.body, *handled, *node.orelse, *node.finalbody]))
    return isinstance(node, ast.Import | ast.ImportFrom)
