"""Abstract objects: which values may be, or hold, the same mutable thing."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from .frames import Frame
    from .statement import Statement

Kind = Literal[
    "data", "table", "record", "client", "iterator", "file", "foreign", "instance", "module", "code"
]
"""`data` is lists and dicts; a `record` is a unit or a response, which never changes; `foreign` is unknown."""


class Thing:
    """Stands for every object that one place in the code made."""

    __slots__ = ("code", "holders", "holds", "kind", "origin", "pinned")

    def __init__(self, kind: Kind, holds: Iterable[Thing] = (), *, origin: str = "") -> None:
        self.kind = kind
        self.origin = origin
        """A module's dotted name."""
        self.code: tuple[ast.AST, Frame | None, Statement] | None = None
        """A function or class, the scope around it, and the statement that defined it."""
        self.pinned = False
        """It works only on the thread or event loop that made it."""
        self.holds: set[Thing] = set()
        self.holders: set[Thing] = set()
        self.hold(holds)

    def hold(self, things: Iterable[Thing]) -> None:
        for thing in list(things):
            self.holds.add(thing)
            thing.holders.add(self)


Value = frozenset[Thing]
"""What an expression may be. Numbers and text are no thing at all."""

NOTHING: Value = frozenset()


def new(kind: Kind, holds: Iterable[Thing] = ()) -> Value:
    return frozenset({Thing(kind, holds)})


def nested(kind: Kind, holds: Iterable[Thing] = ()) -> Value:
    """Something of unknown depth, such as parsed JSON: its parts are one more thing, which holds itself."""
    part = Thing("data" if kind == "iterator" else kind, holds)
    part.hold([part])
    return new(kind, [part, *holds])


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
