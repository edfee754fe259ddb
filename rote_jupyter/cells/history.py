"""Cell runs and recorded calls, as one sequence of statements with its dataflow."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..record.entry import Entry, Use
from ..record.reference import Reference
from ..record.values import as_text
from . import knowledge, text
from .dataflow import Dataflow
from .heap import new
from .journal import CellRun
from .magics import Reader, Translated, call_code, escape_in, query_code, translate, variable_for
from .statement import Magic, Statement, Version
from .syntax import as_python


class _Piece(NamedTuple):
    text: str
    lines: tuple[int, int]
    parameter: bool = False
    recorded: bool = False
    """It gives the value that `%%rote cell` recorded."""
    wrapped: bool = False
    """It is in the body of a cell magic, where the line that failed is not known."""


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
        self._kernel: str | None = None
        self._waiting: dict[str, deque[_Piece]] = {}
        self._kept: dict[str, tuple[Any, Version]] = {}

    def add_run(self, run: CellRun, through_line: int | None = None) -> None:
        """Follow `run`, or as much of it as has begun; a later call goes on from there."""
        if run.kernel != self._kernel:
            self._kernel = run.kernel
            self.dataflow.versions = {
                n: v for n, v in self.dataflow.versions.items() if n.startswith("unit_")
            }
        if run.id not in self._waiting:
            self._waiting[run.id] = deque(self._pieces(run.source, None, run.parameters))
        waiting = self._waiting[run.id]
        last = min(filter(None, (through_line, run.failed_line)), default=None) if run.failed_line != 0 else 0
        while waiting and (last is None or waiting[0].lines[0] <= last):
            self._add_piece(waiting.popleft(), run)

    def add_entry(self, unit: int, entry: Entry) -> None:
        """A call that no cell made: it came from the command line or a script."""
        magic = Magic(kind="call", call=entry.call)
        names = [variable_for(entry.name)] if entry.name else []
        statement = _parsed(" = ".join([*names, call_code(magic, lambda _: True)]), f"@{unit}")
        statement.magic, statement.unit, statement.entry = magic, unit, entry
        self._add_call(statement)

    def _pieces(self, source: str, lines: tuple[int, int] | None, parameter: bool) -> Iterator[_Piece]:
        try:
            found = text.pieces(source)
        except (SyntaxError, ValueError, RecursionError):
            return
        for code, first, last in found:
            place = lines or (first, last)
            node = ast.parse(code).body[0] if "get_ipython" in code else None
            escape = escape_in(node.value) if isinstance(node, ast.Expr) else None
            magic = self.read(escape.line, escape.cell) if escape and escape.name == "rote" else None
            if escape and (
                escape.name in knowledge.TRANSPARENT_MAGICS or (magic and magic.kind in ("params", "cell"))
            ):
                body = as_python(escape.line if escape.cell is None else escape.cell)
                inner = list(self._pieces(body, place, parameter or bool(magic and magic.kind == "params")))
                if magic and magic.kind == "cell" and inner:
                    inner[-1:] = _giving_a_value(inner[-1], magic.name)
                yield from (one._replace(wrapped=True) for one in inner)
            else:
                yield from (
                    _Piece(one, place, parameter) for one in _one_name_each(code, any_value=parameter)
                )

    def _add_piece(self, piece: _Piece, run: CellRun) -> None:
        where = (
            f"cell {run.number}, line {piece.lines[0]}" if run.number else f"line {piece.lines[0]} of a cell"
        )
        code, problem, words, calls = Translated(piece.text)
        magic = None
        if "get_ipython" in code:
            node = ast.parse(code).body[0]
            escape = escape_in(getattr(node, "value", node))
            magic = self.read(escape.line, escape.cell) if escape and escape.name == "rote" else None
            code, problem, words, calls = translate(code, self.read, self.known)
        failed = run.failed_line is not None and piece.lines[1] >= run.failed_line
        if magic and magic.kind == "set":
            for name, value in magic.values.items() if not failed else ():
                self.bind_kept(name, value, where)
            return
        statement = _parsed(code, where)
        statement.run, statement.lines, statement.parameter, statement.problem = (
            run,
            piece.lines,
            piece.parameter,
            problem,
        )
        statement.calls = calls
        if failed and not (hasattr(statement.node, "body") or piece.wrapped):
            return
        if failed:
            statement.problem = "it failed partway, and the flow could not stop at the same point"
        if magic and magic.kind == "call":
            statement.magic = magic
        if statement.magic or piece.recorded:
            self._add_call(statement)
            return
        self.prepare(statement, False)
        self.dataflow.add(statement, may_bind=self._unseen_bindings(statement, run, words))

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


def _one_name_each(code: str, *, any_value: bool) -> list[str]:
    """`a, b = 1, 2` as two assignments, so that each can be a parameter."""
    if "," not in code.partition("=")[0]:
        return [code]
    match ast.parse(code).body[0]:
        case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)) if len(names) == len(
            values
        ):
            assigned = {ast.unparse(name) for name in names}
            used = {node.id for value in values for node in ast.walk(value) if isinstance(node, ast.Name)}
            if not used & assigned and (any_value or not used) and "*" not in "".join(assigned):
                return [f"{ast.unparse(n)} = {ast.unparse(v)}" for n, v in zip(names, values, strict=True)]
    return [code]


def _giving_a_value(last: _Piece, name: str | None) -> list[_Piece]:
    """The end of a `%%rote cell`, rewritten to bind the value that the cell records."""
    node = ast.parse(last.text).body[0]
    variable = variable_for(name) if name else "cell_value"
    if isinstance(node, ast.Expr):
        code = text.edited(last.text, [(text.start(node), text.start(node), f"{variable} = ")])
        return [last._replace(text=code, recorded=True)]
    if isinstance(node, ast.Assign) and (assigned := ast.unparse(node.targets[0])) != variable and name:
        return [last, last._replace(text=f"{variable} = {assigned}", recorded=True)]
    return [last._replace(recorded=True)]
