"""The versions of every variable, statement by statement, in the order they ran."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace

from .heap import Thing, Value, containers, nested
from .interpreter import Interpreter
from .statement import Statement, Version


class Dataflow:
    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.versions: dict[str, Version] = {}
        """Each variable as it stands now."""
        self.twin_of: Callable[[Statement], Statement | None] = lambda _: None
        """Finds an earlier statement that a new one merely repeats; the new one is then left out."""
        self._modules: dict[str, Value] = {}
        self._file_writers: list[tuple[Statement, set[str]]] = []
        self._last_plot: Statement | None = None

    def module(self, origin: str) -> Value:
        """A module, or something in one. Each holds its top package, which carries the package's state."""
        if origin not in self._modules:
            root = origin.partition(".")[0]
            self._modules[origin] = frozenset(
                {Thing("module", self.module(root) if root != origin else (), origin=origin)}
            )
        return self._modules[origin]

    def add(self, statement: Statement, *, may_bind: list[str] | None = None) -> Statement:
        """`may_bind` names what code that cannot be read may have bound. Gives the statement, or its twin."""
        statement.index = len(self.statements)
        if isinstance(statement.node, ast.Delete) and all(
            isinstance(t, ast.Name) for t in statement.node.targets
        ):
            for target in statement.node.targets:
                self.versions.pop(ast.unparse(target), None)
            self.statements.append(statement)
            return statement
        interpreter = Interpreter(self, statement)
        try:
            interpreter.execute(statement.node)
        except RecursionError:
            statement.problem = "it is nested too deeply to follow"
        for name in may_bind or ():
            interpreter.bound.setdefault(name, nested("foreign"))
        statement.binds = set(interpreter.bound)
        if twin := self.twin_of(statement):
            return twin
        self.statements.append(statement)
        self._apply_changes(statement, interpreter.certain)
        for name, value in interpreter.bound.items():
            before = None if name in interpreter.certain else self.versions.get(name)
            self.versions[name] = Version(value | before.value if before else value, statement, before)
        self._link_hidden_state(statement)
        return statement

    def _apply_changes(self, statement: Statement, rebound: set[str]) -> None:
        if not statement.changed:
            return
        affected = containers(statement.changed)
        for name, version in self.versions.items():
            if name not in rebound and not affected.isdisjoint(version.value):
                own = name in statement.reads and all(t.kind not in ("module", "code") for t in version.value)
                if own and name in {
                    node.id for node in ast.walk(statement.node) if isinstance(node, ast.Name)
                }:
                    self.versions[name] = Version(version.value, statement)
                else:
                    self.versions[name] = replace(version, changers=(*version.changers, statement))

    def _link_hidden_state(self, statement: Statement) -> None:
        """Files and pyplot's current figure carry data with no variable in between."""
        if statement.plots:
            if self._last_plot and self._last_plot.run is statement.run:
                statement.after.append(self._last_plot)
            self._last_plot = statement
        if not (statement.files or statement.sink):
            return
        marks = _file_marks(statement)
        for writer, written in self._file_writers:
            if (not statement.sink and (marks & written or not marks or not written)) or (
                "chdir" in writer.text
                or (marks & written and "mkdir" in writer.text)
                or "makedirs" in writer.text
            ):
                statement.after.append(writer)
        if statement.sink or "chdir" in statement.text:
            self._file_writers.append((statement, marks if statement.sink else set()))


def _file_marks(statement: Statement) -> set[str]:
    """What may name the file: the statement's text literals, and the plain variables that it reads."""
    marks = {
        name
        for name, version in statement.reads.items()
        if all(t.kind in ("data", "foreign") for t in version.value)
    }
    sources = [statement, *(statement.reads[name].provider for name in marks)]
    sources += [thing.code[2] for thing in statement.seen if thing.code]
    for node in (node for source in sources for node in ast.walk(source.node)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value) > 2:
            marks |= {node.value, node.value.rpartition("/")[2], *(("*",) if "*" in node.value else ())}
    return set() if "*" in marks else marks
