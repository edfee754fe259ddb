"""The state of following one statement: its names, its changes, and the functions it has entered.

Calls of the notebook's own functions are followed into their bodies, so a global that a function reads is
read by the statement that calls it, at the version that it has then.
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .. import knowledge
from ..frames import FUNCTIONS, Frame, own_nodes
from ..heap import NOTHING, Thing, Value, changeable, contents, new, of_kind, reach, without_code
from ..statement import Statement
from . import definitions, expressions, statements

if TYPE_CHECKING:
    from ..dataflow import Dataflow

FOLLOWED_TIMES = 6
"""How often one function's body is followed for one statement; this also ends recursion."""

MAX_EFFORT = 50_000
"""Nodes and things visited for one statement. A user's call waits for this work."""

ANY = "*"
"""Among a call's named arguments: what may reach any parameter."""


class TooIntricate(Exception):
    """Following the statement in full would take too long."""


class Interpreter:
    def __init__(self, dataflow: Dataflow, statement: Statement) -> None:
        self.dataflow, self.statement = dataflow, statement
        self.frame: Frame | None = None
        self.bound: dict[str, Value] = {}
        self.certain: set[str] = set()
        """The globals that are surely bound by now, so that reading one needs no earlier statement."""
        self.suspected: set[Thing] = set()
        """What code that cannot be seen may have changed."""
        self._lenient = self._effort = 0
        self._followed: dict[Thing, tuple[int, Value]] = {}
        self._surveyed: set[Thing] = set()

    def execute(self, body: Iterable[ast.stmt]) -> None:
        for node in body:
            statements.execute(self, node)

    def value(self, node: ast.AST | None) -> Value:
        value = expressions.evaluate(self, node)
        self._spend(1 + len(value))
        return value

    def values(self, nodes: Iterable[ast.AST | None]) -> Value:
        return NOTHING.union(*map(self.value, nodes))

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        yield
        self.frame = outer

    @contextmanager
    def lenient(self) -> Iterator[None]:
        """For code that may never run, where a name that nothing defines is no fault."""
        self._lenient += 1
        yield
        self._lenient -= 1

    def load(self, name: str) -> Value:
        if self.frame and (owner := self.frame.owner(name)):
            return owner.values[name]
        value = self.bound.get(name, NOTHING)
        if name in self.certain:
            self.survey(value)
        elif version := self.dataflow.versions.get(name):
            self.statement.reads[name] = version
            value |= version.value
            self.survey(value)
        elif name == "rote":
            return self.dataflow.module("rote_jupyter")
        elif hasattr(builtins, name):
            self.statement.builtins.add(name)
        elif not (self._lenient or name in self.bound or name in knowledge.IPYTHON_BUILTINS):
            self.statement.missing.add(name)
        return value

    def is_builtin(self, name: str) -> bool:
        local = self.frame and self.frame.owner(name)
        return not local and name not in self.bound and name not in self.dataflow.versions

    def survey(self, value: Value) -> None:
        """Whoever holds a function may call it, so all that its body reads counts as read."""
        things = reach(value)
        self._spend(len(things))
        self.statement.seen |= things
        for thing in things - self._surveyed:
            if thing.code or thing.kind == "instance":
                self._surveyed.add(thing)
                with self.lenient():
                    self._survey(thing)

    def _survey(self, thing: Thing) -> None:
        if thing.is_function:
            self.follow(thing, None, {})
        elif thing.code:
            definitions.read_field_types(self, thing.code.node)
        else:
            for method in definitions.implicit_methods(thing):
                self.follow(method, [frozenset({thing})], {})

    def bind(self, name: str, value: Value) -> None:
        frame = self.frame
        if frame and (owner := frame.owner(name)):
            owner.values[name] |= value
            if owner is not frame and isinstance(frame.node, FUNCTIONS):  # a closure changes its own state
                self.change(one for one in self._followed if one.code and one.code.node is frame.node)
            return
        self.bound[name] = self.bound.get(name, NOTHING) | value
        if frame is None:
            self.certain.add(name)

    def change(self, things: Iterable[Thing], adding: Value = NOTHING) -> None:
        self.statement.changed |= self._touched(things, adding)

    def suspect(self, things: Iterable[Thing], adding: Value = NOTHING) -> None:
        self.suspected |= self._touched(things, adding)

    def _touched(self, things: Iterable[Thing], adding: Value) -> set[Thing]:
        touched = {thing for thing in things if thing.kind != "record"}
        if foreign := of_kind(touched, "foreign"):  # each may be a view, as NumPy's are
            inside = reach(foreign)
            self._spend(len(inside))
            viewed = of_kind(inside, "foreign")
        else:
            viewed = NOTHING
        self._spend(len(touched) * len(adding))
        for thing in touched:
            if thing.kind not in ("table", "module"):
                thing.hold(adding)
        modules = of_kind(touched, "module")
        return (touched - modules).union(viewed, *(self.dataflow.module(one.package) for one in modules))

    def _spend(self, effort: int) -> None:
        self._effort += effort
        if self._effort > MAX_EFFORT:
            raise TooIntricate

    def consume(self, value: Value) -> Value:
        """The items of `value`. Taking them uses an iterator up."""
        self.change(thing for thing in value if thing.kind in ("iterator", "file"))
        return contents(value)

    def follow(self, function: Thing, positional: Sequence[Value] | None, named: dict[str, Value]) -> Value:
        """What a call of `function` gives."""
        assert function.code
        node = function.code.node
        assert isinstance(node, FUNCTIONS)
        times, result = self._followed.get(function, (0, NOTHING))
        if times >= FOLLOWED_TIMES:
            self.change(changeable(NOTHING.union(*(positional or ()), *named.values())))
            return result
        self._followed[function] = (times + 1, result)
        frame = Frame(node, function.code.scope)
        frame.values |= _parameters(node.args, positional or (), named, without_code(function.holds))
        with self.inside(frame):
            if isinstance(node, ast.Lambda):
                frame.returned = self.value(node.body)
            else:
                self.execute(node.body)
        if any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in own_nodes(node)):
            frame.returned = new("iterator", {function, *frame.returned})
        self._followed[function] = (self._followed[function][0], result | frame.returned)
        return frame.returned

    def call_with_any(self, things: Iterable[Thing], arguments: Value) -> Value:
        """What the functions among `things` give, when other code calls them with any of `arguments`."""
        things = list(things)
        self._spend(len(things))
        return NOTHING.union(*(self.follow(one, None, {ANY: arguments}) for one in things if one.is_function))


def _parameters(
    declared: ast.arguments, positional: Sequence[Value], named: dict[str, Value], defaults: Value
) -> dict[str, Value]:
    by_place = [one.arg for one in (*declared.posonlyargs, *declared.args)]
    given = named | dict(zip(by_place, positional, strict=False))
    names = [*by_place, *(one.arg for one in declared.kwonlyargs)]
    values = {name: given.get(name, defaults) | named.get(ANY, NOTHING) for name in names}
    for rest in filter(None, (declared.vararg, declared.kwarg)):
        values[rest.arg] = new("data", NOTHING.union(*positional, *named.values()))
    return values
