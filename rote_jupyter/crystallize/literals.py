"""Literals that should not stay literal: those that `--param` names, pasted ids, and secrets.

Each is rewritten before its statement is followed, so that the dataflow sees a variable like any other.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..cells import text
from ..cells.history import History
from ..cells.magics import call_code
from ..cells.statement import Statement
from ..govern.redaction import HANDLE
from ..record.reference import Reference
from ..record.unit import Unit
from ..record.values import as_text
from ..record.workspace import Workspace
from .arguments import Change, cut, literals_of, replaced
from .draft import Wishes
from .pasted import Pasted, is_distinctive
from .reify import assigned_value


class Offer(NamedTuple):
    """A literal in a call's arguments."""

    statement: Statement
    name: str
    value: Any
    edge: Reference | None = None
    """The field of an earlier unit that holds the same value."""


class Literals:
    def __init__(
        self, wishes: Wishes, workspace: Workspace | None, units: Mapping[int, Unit], variables: set[str]
    ) -> None:
        self.wishes, self.pasted = wishes, Pasted(workspace)
        self.named = {name: value for name, value in wishes.lifted.items() if name in variables}
        """Variables of the notebook: their own assignment becomes the parameter."""
        self.lifted = {
            name: value for name, value in wishes.lifted.items() if name not in variables and value
        }
        calls = [unit.entry.call for unit in units.values()] if self.lifted else []
        self.arguments = {name for call in calls for name, _ in literals_of(call)}
        self.accepted: dict[str, Reference] = {}

    def apply(self, statement: Statement, history: History) -> None:
        if statement.call:
            self._in_call(statement, history)
        elif self.wishes.lifted or "~redacted." in statement.text:
            self._in_python(statement, history)

    def offers(self, statement: Statement) -> list[Offer]:
        return [
            Offer(
                statement,
                name,
                value,
                self.pasted.find(value, statement.unit) if is_distinctive(value) else None,
            )
            for name, value in (literals_of(statement.call) if statement.call else ())
        ]

    def _in_call(self, statement: Statement, history: History) -> None:
        magic = statement.magic
        assert magic and magic.call
        line, cell = magic.line, magic.cell

        def reference(key: str, value: Any) -> Reference | None:
            nonlocal line, cell
            found = self._reference_for(key, value, statement, history)
            if found:
                pattern = rf"(?<![\w$@.-]){re.escape(as_text(value))}(?![\w-])"
                line = re.sub(pattern, lambda _: str(found), line)
                cell = cell and re.sub(pattern, lambda _: str(found), cell)
            return found

        if not (self.lifted or self.wishes.accept or "~redacted." in repr(magic.call)):
            return
        changed = replaced(magic.call, reference)
        if changed != magic.call:
            magic.call, magic.line, magic.cell = changed, line, cell
            value = assigned_value(statement)
            statement.rewrite(
                text.edited(statement.text, [text.replacing(value, call_code(magic, lambda _: True))])
            )

    def _reference_for(
        self, key: str, value: Any, statement: Statement, history: History
    ) -> Reference | None:
        if match := HANDLE.fullmatch(as_text(value)):
            history.bind_kept(match[1].lower(), value, statement.where)
            return Reference(match[1].lower())
        for name, literal in self.lifted.items():
            if literal == as_text(value) and (key == name or self._is_clear(name, value)):
                history.bind_kept(name, value, statement.where)
                return Reference(name)
        wanted = {"all", as_text(value)} & set(self.wishes.accept)
        if wanted and is_distinctive(value) and (edge := self.pasted.find(value, statement.unit)):
            self.accepted[as_text(value)] = edge
            return edge
        return None

    def _is_clear(self, name: str, value: Any) -> bool:
        """`--param page=1` must leave `per_page=1` alone: a small number goes by its argument's name."""
        return name not in self.arguments or not re.fullmatch(r"\d{1,3}|true|false", as_text(value))

    def _in_python(self, statement: Statement, history: History) -> None:
        match statement.node:
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                value = statement.node.value
                secret = isinstance(value, ast.Constant) and HANDLE.fullmatch(str(value.value))
                if secret or name in self.named:
                    statement.parameter = True
                    return
        codes = {node: self._code_for(node, statement, history) for node in _literals_in(statement.node)}
        edits = [text.replacing(node, code) for node, code in codes.items() if code]
        statement.rewrite(text.edited(statement.text, edits))

    def _code_for(
        self, node: ast.JoinedStr | ast.Constant, statement: Statement, history: History
    ) -> str | None:
        def code(_: str, value: Any) -> Reference | None:
            if match := HANDLE.fullmatch(as_text(value)):
                return Reference(f"rote.secret({match[1].upper()!r})")
            for name, literal in self.lifted.items():
                if literal == as_text(value) and self._is_clear(name, value):
                    history.bind_kept(name, value, statement.where)
                    return Reference(name)
            return None

        match node:
            case ast.Constant(value=str() | int() | float() as value) if found := code("", value):
                return found.name
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        new = [piece for part in parts for piece in _cut_part(part, code)]
        return ast.unparse(ast.JoinedStr(new)) if _holes(new) > _holes(parts) else None


def _literals_in(node: ast.AST) -> Iterator[ast.JoinedStr | ast.Constant]:
    """Each literal value, with an f-string as one. A dict's key, or an index, is no value."""
    if isinstance(node, ast.JoinedStr | ast.Constant):
        yield node
        return
    keys = [node.slice] if isinstance(node, ast.Subscript) else getattr(node, "keys", [])
    for child in ast.iter_child_nodes(node):
        if not (child in keys and isinstance(child, ast.JoinedStr | ast.Constant)):
            yield from _literals_in(child)


def _cut_part(part: ast.expr, change: Change) -> list[ast.expr]:
    """One part of an f-string, as the parts that it becomes."""
    if isinstance(part, ast.Constant) and isinstance(part.value, str):
        return [_as_part(piece) for piece in cut(part.value, "", change)]
    return [part]


def _holes(parts: Iterable[ast.expr]) -> int:
    return sum(isinstance(part, ast.FormattedValue) for part in parts)


def _as_part(piece: str | Reference) -> ast.expr:
    if isinstance(piece, str):
        return ast.Constant(piece)
    return ast.FormattedValue(ast.parse(piece.name, mode="eval").body, -1, None)
