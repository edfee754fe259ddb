"""What carries data between statements with no variable: files, the environment, and pyplot's figure."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from .statement import Statement

_FILE_NAME = re.compile(r"[^\s*]+\.\w{1,8}")


class _Writer(NamedTuple):
    statement: Statement
    marks: set[str]
    """What may name its file. With none, it may be any."""
    prepares: bool
    """It makes or enters a folder, which later writers need as well."""


class HiddenState:
    def __init__(self) -> None:
        self._writers: list[_Writer] = []
        self._settings: list[Statement] = []
        self._last_plot: Statement | None = None
        self._futures: list[Statement] = []

    def link(self, statement: Statement) -> None:
        """Fill in `statement.after`."""
        self._link_plot(statement)
        self._link_environment(statement)
        self._link_files(statement)
        if isinstance(statement.node, ast.ImportFrom) and statement.node.module == "__future__":
            self._futures = [statement]
        elif statement.is_definition:
            statement.after += self._futures

    def _link_plot(self, statement: Statement) -> None:
        if statement.plots:
            if self._last_plot and self._last_plot.run is statement.run:
                statement.after.append(self._last_plot)
            self._last_plot = statement

    def _link_environment(self, statement: Statement) -> None:
        if statement.reads_environment:
            statement.after += self._settings
        if statement.sets_environment:
            self._settings.append(statement)

    def _link_files(self, statement: Statement) -> None:
        moves = "chdir(" in statement.text and not statement.is_definition
        if statement.files or moves:
            marks = _marks(statement)
            statement.after += [one.statement for one in self._writers if _needs(statement, marks, one)]
            if statement.sink or moves:
                prepares = moves or "mkdir" in statement.text or "makedirs" in statement.text
                self._writers.append(_Writer(statement, set() if moves else marks, prepares))
        elif self._writers and not statement.is_definition and (named := _file_names(statement)):
            found = [one.statement for one in self._writers if named & one.marks]
            statement.after += found  # a reader that is not known as one, but names the very file
            statement.reads_files = bool(found)
        if statement.makes_files:
            self._writers.append(_Writer(statement, statement.makes_files, False))


def _needs(statement: Statement, marks: set[str], writer: _Writer) -> bool:
    if writer.statement.makes_files:
        return statement.reads_files and bool(marks & writer.marks)
    may_match = not marks or not writer.marks or bool(marks & writer.marks)
    return may_match and (statement.reads_files or writer.prepares)


def _texts(statement: Statement) -> list[str]:
    constants = (node.value for node in ast.walk(statement.node) if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str) and len(value) > 2]


def _file_names(statement: Statement) -> set[str]:
    return {text for text in _texts(statement) if _FILE_NAME.fullmatch(text)}


def _marks(statement: Statement) -> set[str]:
    """What may name the file: the plain variables that the statement reads, and the text in it and behind it."""
    marks = {
        name
        for name, version in statement.reads.items()
        if all(thing.kind in ("data", "foreign") for thing in version.value)
    }
    sources = [statement, *(statement.reads[name].provider for name in marks), *statement.definitions]
    for text in (text for source in sources for text in _texts(source)):
        if "*" in text:
            return set()
        marks.update(text.split("/"), [text])
    return marks - {"", ".", ".."}
