"""Cell runs and recorded calls, as one sequence of statements with its dataflow."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Callable, Container
from typing import Any

from ..record.entry import Entry, Use
from ..record.reference import Reference
from ..record.values import as_text
from . import foreign_magics
from .dataflow import Dataflow
from .heap import new
from .journal import CellRun
from .magics import Reader, call_code, escape_in, query_code, translate, variable_for
from .pieces import Piece, lone_escape, pieces
from .statement import Magic, Place, Statement, Version


class History:
    def __init__(
        self,
        read: Reader,
        known: Callable[[str], bool] = lambda _: True,
        prepare: Callable[[Statement, bool], None] = lambda *_: None,
    ) -> None:
        """`known` says whether `$name` is a variable anywhere.

        `prepare` may edit each statement before it is followed. It is told whether the statement stands for
        one unit, and may then fill in that unit and its entry.
        """
        self.dataflow = Dataflow()
        self.read, self.known, self.prepare = read, known, prepare
        self.left_out: Container[Place] = ()
        """Statements to pass over, as if they had never run."""
        self._kernel: str | None = None
        self._waiting: dict[str, deque[Piece]] = {}
        self._kept: dict[str, tuple[Any, Version]] = {}

    def add_run(self, run: CellRun, through_line: int | None = None) -> None:
        """Follow `run`, or as much of it as has begun; a later call goes on from there."""
        if run.kernel != self._kernel:
            self._kernel = run.kernel
            self.dataflow.versions = {
                n: v for n, v in self.dataflow.versions.items() if n.startswith("unit_")
            }
        if run.id not in self._waiting:
            self._waiting[run.id] = deque(pieces(run.source, self.read, parameter=run.parameters))
        waiting = self._waiting[run.id]
        limits = [line for line in (through_line, run.failed_line) if line is not None]
        while waiting and all(waiting[0].lines[0] <= limit for limit in limits):
            self._add_piece(waiting.popleft(), run)

    def add_entry(self, unit: int, entry: Entry) -> None:
        """A call that no cell made: it came from the command line or a script."""
        magic = Magic(kind="call", call=entry.call)
        names = [variable_for(entry.name)] if entry.name else []
        statement = _parsed(" = ".join([*names, call_code(magic, lambda _: True)]), f"@{unit}")
        statement.magic, statement.unit, statement.entry = magic, unit, entry
        self._add_call(statement)

    def _add_piece(self, piece: Piece, run: CellRun) -> None:
        line = piece.lines[0]
        where = f"cell {run.number}, line {line}" if run.number else f"line {line} of a cell"
        failed = run.failed_line is not None and piece.lines[1] >= run.failed_line
        magic = self._magic_in(piece.text)
        if magic and magic.kind == "set":
            for name, value in () if failed else magic.values.items():
                self.bind_kept(name, value, where)
            return
        statement, words = self._translated(piece.text, where)
        statement.run, statement.lines, statement.inner = run, piece.lines, piece.inner
        statement.parameter, statement.recorded = piece.parameter, piece.recorded
        if statement.place in self.left_out:
            return
        if failed:
            if not (hasattr(statement.node, "body") or piece.inner):
                return  # a simple statement that fails binds nothing
            statement.failed = True
            statement.problem = "it failed partway, and the flow could not stop at the same point"
        if magic and magic.kind == "call":
            statement.magic = magic
        if statement.magic or piece.recorded:
            self._add_call(statement)
        else:
            self.prepare(statement, False)
            self.dataflow.add(statement, may_bind=self._unseen_bindings(statement, run, words))

    def _magic_in(self, code: str) -> Magic | None:
        if "get_ipython" not in code:
            return None
        node = ast.parse(code).body[0]
        escape = escape_in(getattr(node, "value", node))
        return self.read(escape.line, escape.cell) if escape and escape.name == "rote" else None

    def _translated(self, code: str, where: str) -> tuple[Statement, list[str]]:
        """The statement as plain Python, and the words of any magic in it that may bind variables unseen."""
        if "get_ipython" not in code:
            return _parsed(code, where), []
        escape = lone_escape(code) if "('rote'" not in code else None
        if escape and (written := foreign_magics.written_file(escape)):
            statement = _parsed(written[1], where)
            statement.makes_files = {written[0], written[0].rpartition("/")[2]}
            return statement, []
        translated = translate(code, self.read, self.known)
        statement = _parsed(translated.text, where)
        statement.problem, statement.calls = translated.problem, translated.calls
        if escape and (left := foreign_magics.files_left_by(escape)):
            statement.makes_files, statement.problem = left, escape.problem
        return statement, translated.words

    def _unseen_bindings(self, statement: Statement, run: CellRun, words: list[str]) -> list[str]:
        hidden = bool(words) or any(f"{name}(" in statement.text for name in ("exec", "globals"))
        if not hidden:
            return []
        if run.rebound is not None:
            return run.rebound
        return [word for word in words if word in self.dataflow.versions]

    def _add_call(self, statement: Statement) -> None:
        self.prepare(statement, True)
        if statement.entry and statement.magic:
            for name, value in (statement.entry.variables | statement.entry.bound).items():
                self.bind_kept(name, value, statement.where)
        versions, added = self.dataflow.versions, self.dataflow.add(statement)
        if statement.unit is not None:
            earlier = versions.get(f"unit_{added.unit}") if added is not statement else None
            value = versions[min(added.binds)].value if added.binds else new("record")
            versions[f"unit_{statement.unit}"] = earlier or Version(value, added)
            added.unit, added.entry = statement.unit, statement.entry

    def bind_kept(self, name: str, value: Any, where: str) -> None:
        """Bind a name that the workspace keeps: a variable that `set` made, a tag, or a saved field."""
        variable = variable_for(name)
        before = self._kept.get(name)
        if before and (before[0] == value or as_text(before[0]) == as_text(value)):
            self.dataflow.versions[variable] = before[1]
            if isinstance(before[0], str) and not isinstance(value, str):  # a schema has typed it since
                before[1].provider.rewrite(f"{variable} = {value!r}")
            return
        if isinstance(value, Use):
            code = query_code(Reference(str(value.unit), None if value.path == "." else value.path))
        else:
            code = repr(value)
        statement = _parsed(f"{variable} = {code}", where)
        statement.parameter = not isinstance(value, Use)
        self.dataflow.add(statement)
        self._kept[name] = (value, self.dataflow.versions[variable])


def _parsed(code: str, where: str) -> Statement:
    return Statement(code, ast.parse(code).body[0], where)
