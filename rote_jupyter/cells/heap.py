"""Abstract objects: which values may be, or hold, the same mutable thing."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from .frames import Frame
    from .statement import Statement

Kind = Literal[
    "data", "table", "record", "client", "iterator", "file", "foreign", "instance", "module", "code"
]
"""`data` is lists and dicts; a `record` is a unit or a response, which never changes; `foreign` is unknown."""


class Code(NamedTuple):
    """A function or a class of the notebook's own."""

    node: ast.AST
    scope: Frame | None
    statement: Statement
    """The statement that defined it."""


class Thing:
    """Stands for every object that one place in the code made."""

    __slots__ = ("code", "holders", "holds", "kind", "origin", "pinned")

    def __init__(self, kind: Kind, holds: Iterable[Thing] = (), *, origin: str = "") -> None:
        self.kind = kind
        self.origin = origin
        """A module's dotted name, or what made any other thing, where that matters."""
        self.code: Code | None = None
        self.pinned = False
        """It works only on the thread or event loop that made it."""
        self.holds: set[Thing] = set()
        self.holders: set[Thing] = set()
        self.hold(holds)

    def hold(self, things: Iterable[Thing]) -> None:
        for thing in list(things):
            self.holds.add(thing)
            thing.holders.add(self)

    @property
    def is_class(self) -> bool:
        return self.code is not None and isinstance(self.code.node, ast.ClassDef)

    @property
    def is_function(self) -> bool:
        return self.code is not None and not isinstance(self.code.node, ast.ClassDef)

    @property
    def name(self) -> str:
        return getattr(self.code.node, "name", "") if self.code else ""

    @property
    def decorators(self) -> list[ast.expr]:
        return getattr(self.code.node, "decorator_list", []) if self.code else []

    @property
    def package(self) -> str:
        return self.origin.partition(".")[0]


Value = frozenset[Thing]
"""What an expression may be. Numbers and text are no thing at all."""

NOTHING: Value = frozenset()
ARRAY = "ndarray"


def new(kind: Kind, holds: Iterable[Thing] = ()) -> Value:
    return frozenset({Thing(kind, holds)})


def nested(kind: Kind, holds: Iterable[Thing] = ()) -> Value:
    """Something of unknown depth, such as parsed JSON: its parts are one more thing, which holds itself."""
    part = Thing("data" if kind == "iterator" else kind, holds)
    part.hold([part])
    return new(kind, [part, *holds])


def array(holds: Iterable[Thing] = ()) -> Value:
    """A NumPy array. It may be a view of what it holds."""
    value = nested("foreign", holds)
    for thing in value:
        thing.origin = ARRAY
    return value


def contents(value: Value) -> Value:
    """What indexing, iterating or an attribute may give."""
    found: set[Thing] = set()
    for thing in value:
        if thing.kind == "record":
            found |= nested("data")
        elif thing.kind in ("table", "module", "client"):
            found.add(thing)
        else:
            found |= thing.holds
    return frozenset(found)


def of_kind(things: Iterable[Thing], *kinds: Kind) -> Value:
    return frozenset(thing for thing in things if thing.kind in kinds)


def without_code(things: Iterable[Thing]) -> Value:
    return frozenset(thing for thing in things if thing.kind not in ("code", "module"))


def changeable(value: Iterable[Thing]) -> Value:
    return without_code(reach(value))


def code_in(value: Iterable[Thing]) -> Value:
    return of_kind(reach(value), "code")


def reach(value: Iterable[Thing]) -> set[Thing]:
    """`value`, and all that it holds at any depth."""
    return _closure(value, "holds")


def containers(value: Iterable[Thing]) -> set[Thing]:
    """`value`, and all that holds it at any depth."""
    return _closure(value, "holders")


def _closure(start: Iterable[Thing], link: str) -> set[Thing]:
    found = set(start)
    stack = list(found)
    while stack:
        for other in getattr(stack.pop(), link):
            if other not in found:
                found.add(other)
                stack.append(other)
    return found
