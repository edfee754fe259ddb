"""One call in the code, with its arguments worked out."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from ..heap import NOTHING, Value, contents, without_code

if TYPE_CHECKING:
    from .interpreter import Interpreter


class Site:
    def __init__(self, state: Interpreter, node: ast.Call, *, used: bool) -> None:
        self.state, self.statement, self.node = state, state.statement, node
        self.used = used
        """False for a call that stands as a statement: it is there for its effect, or for show."""
        self.positional = [state.value(one) for one in node.args]
        self.named = {one.arg or "*": state.value(one.value) for one in node.keywords}
        if "*" in self.named or any(isinstance(one, ast.Starred) for one in node.args):
            self.named["*"] = contents(self.named.get("*", NOTHING)).union(*self.positional)
        self.arguments = NOTHING.union(*self.positional, *self.named.values())
        self.data = without_code(self.arguments)

    @property
    def first(self) -> Value:
        return self.positional[0] if self.positional else NOTHING

    @property
    def text(self) -> str:
        """The first argument, as far as it is spelled out."""
        match self.node.args:
            case [ast.Constant(value=str(text)), *_]:
                return text
            case [ast.JoinedStr(values=[ast.Constant(value=str(text)), *_]), *_]:
                return text
        return ""

    def keywords(self, *names: str) -> list[ast.expr]:
        return [one.value for one in self.node.keywords if one.arg in names]

    @property
    def in_place(self) -> bool:
        return any(getattr(value, "value", True) is not False for value in self.keywords("inplace"))

    def take(self, also: Value = NOTHING) -> Value:
        """The arguments' items, and what each function among the arguments gives when called on them."""
        items = self.state.consume(self.data)
        for thing in self.arguments:
            items |= self.state.call_with_any([thing], items | also)
        return frozenset(thing for thing in items if thing.kind != "code")
