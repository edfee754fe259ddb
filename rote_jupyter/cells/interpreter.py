"""Following one statement's code, without running it, to see which names it reads, binds and changes.

Calls of the notebook's own functions are followed into their bodies, so a global that a function reads is
read by the statement that calls it, at the version that it has then.
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from . import calls, knowledge
from .frames import FUNCTIONS, Frame, bound_by, own_nodes
from .heap import NOTHING, Thing, Value, contents, new, reach
from .statement import Statement

if TYPE_CHECKING:
    from .dataflow import Dataflow

FOLLOWED_TIMES = 6
"""How often one function's body is followed for one statement; this also ends recursion."""


class Interpreter:
    def __init__(self, dataflow: Dataflow, statement: Statement) -> None:
        self.dataflow, self.statement = dataflow, statement
        self.frame: Frame | None = None
        self.bound: dict[str, Value] = {}
        self.certain: set[str] = set()
        """The globals that are surely bound by now, so that reading one needs no earlier statement."""
        self.guessing = 0
        """Above 0 inside a function that may not be called at all."""
        self._followed: dict[Thing, tuple[int, Value]] = {}
        self._surveyed: set[Thing] = set()

    def load(self, name: str, *, optional: bool = False) -> Value:
        if self.frame and (owner := self.frame.owner(name)):
            return owner.values[name]
        value = self.bound.get(name, NOTHING)
        if name in self.certain:
            self._survey(value)
        elif version := self.dataflow.versions.get(name):
            self.statement.reads[name] = version
            value |= version.value
            self._survey(value)
        elif name == "rote":
            return self.dataflow.module("rote_jupyter")
        elif not (optional or self.guessing or name in self.bound or hasattr(builtins, name)):
            self.statement.missing.add(name)
        return value

    def is_builtin(self, name: str) -> bool:
        local = self.frame and self.frame.owner(name)
        return not local and name not in self.bound and name not in self.dataflow.versions

    def _survey(self, value: Value) -> None:
        """Whoever holds a function may call it, so all that its body reads counts as read."""
        things = reach(value)
        self.statement.seen |= things
        for thing in things - self._surveyed:
            if thing.code:
                self._surveyed.add(thing)
                self.guessing += 1
                if isinstance(thing.code[0], FUNCTIONS):
                    self.follow(thing, None, {})
                self.guessing -= 1

    def bind(self, name: str, value: Value) -> None:
        if self.frame and (owner := self.frame.owner(name)):
            owner.values[name] |= value
            if owner is not self.frame and isinstance(self.frame.node, FUNCTIONS):  # nonlocal
                self.change(
                    thing for thing in self._followed if thing.code and thing.code[0] is self.frame.node
                )
            return
        self.bound[name] = self.bound.get(name, NOTHING) | value
        if self.frame is None:
            self.certain.add(name)

    def change(self, things: Iterable[Thing], adding: Value = NOTHING) -> None:
        for thing in list(things):
            if thing.kind == "module":
                thing = next(iter(self.dataflow.module(thing.origin.partition(".")[0])))
            if thing.kind != "record":
                self.statement.changed.add(thing)
                if thing.kind not in ("table", "module"):
                    thing.hold(adding)

    def follow(self, function: Thing, positional: Sequence[Value] | None, named: dict[str, Value]) -> Value:
        """What a call of `function` gives. `named["*"]` may reach any parameter."""
        assert function.code
        node, parent, _ = function.code
        assert isinstance(node, FUNCTIONS)
        times, result = self._followed.get(function, (0, NOTHING))
        given = [*(positional or ()), *named.values()]
        if times >= FOLLOWED_TIMES:
            self.change(
                thing for thing in reach(NOTHING.union(*given)) if thing.kind not in ("code", "module")
            )
            return result
        self._followed[function] = (times + 1, result)
        frame, arguments = Frame(node, parent), node.args
        defaults = frozenset(thing for thing in function.holds if thing.kind not in ("code", "module"))
        for index, one in enumerate([*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]):
            by_place = positional is not None and index < min(
                len(positional), len(arguments.posonlyargs + arguments.args)
            )
            value = positional[index] if positional and by_place else named.get(one.arg, defaults)
            frame.values[one.arg] = value | named.get("*", NOTHING)
        for rest in filter(None, (arguments.vararg, arguments.kwarg)):
            frame.values[rest.arg] = new("data", NOTHING.union(*given))
        outer, self.frame = self.frame, frame
        if isinstance(node, ast.Lambda):
            frame.returned = self.value(node.body)
        else:
            self.block(node.body)
        self.frame = outer
        if any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in own_nodes(node)):
            frame.returned = new("iterator", {function, *frame.returned})
        self._followed[function] = (self._followed[function][0], result | frame.returned)
        return frame.returned

    def block(self, body: Iterable[ast.stmt]) -> None:
        for node in body:
            self.execute(node)

    def branches(self, *bodies: Sequence[ast.stmt]) -> None:
        """One of `bodies` runs: a name is surely bound only if each binds it."""
        before, ends = self.certain, []
        for body in bodies:
            self.certain = set(before)
            self.block(body)
            if not (body and isinstance(body[-1], ast.Raise | ast.Continue | ast.Break)):
                ends.append(self.certain)
        self.certain = set.intersection(*ends) if ends else before

    def execute(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(value=ast.Call() as call) | ast.Expr(value=ast.Await(value=ast.Call() as call)):
                calls.evaluate(self, call, used=False)
            case ast.Assign(targets=targets, value=source):
                value = self.value(source)
                for target in targets:
                    self.assign(target, value, source)
            case ast.AnnAssign(target=target, annotation=annotation, value=source):
                self.value(annotation)
                if source is not None:
                    self.assign(target, self.value(source), source)
            case ast.AugAssign(target=target, value=source):
                old, added = self.value(target), self.value(source)
                number = isinstance(source, ast.Constant | ast.JoinedStr) or not added
                self.change((t for t in old if t.kind != "data" or not number), contents(added))
                self.assign(target, old or (added and new("data", contents(added))), None)
            case ast.Delete(targets=targets):
                for target in targets:
                    self.value(target) if isinstance(target, ast.Name) else self.assign(target, NOTHING, None)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.If(test=test, body=body, orelse=orelse):
                self.value(test)
                self.branches(body, orelse)
            case ast.With(items=items, body=body) | ast.AsyncWith(items=items, body=body):
                for item in items:
                    value = self.value(item.context_expr)
                    if item.optional_vars:
                        self.assign(item.optional_vars, value, None)
                unsure = any("suppress" in ast.unparse(item.context_expr) for item in items)
                self.branches(body, []) if unsure else self.block(body)
            case ast.Try() | ast.TryStar():
                self.branches([*node.body, *node.orelse], *(self._handler(one) for one in node.handlers))
                self.block(node.finalbody)
            case ast.Match(subject=subject, cases=cases):
                self._match(self.value(subject), cases)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.bind(node.name, self._define(node))
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.Return(value=source) if self.frame and source:
                value = self.value(source)
                self.frame.returned |= value
            case _:
                self._children(node)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        endless = isinstance(node, ast.While) and isinstance(node.test, ast.Constant)
        items = NOTHING if isinstance(node, ast.While) else self.iterate(node.iter)
        before = set(self.certain)
        for _ in range(2):  # the second pass sees what the first one bound
            self.certain = set(before)
            self.value(node.test) if isinstance(node, ast.While) else self.assign(node.target, items, None)
            for inner in node.body:
                self.execute(inner)
                endless = endless and not any(
                    isinstance(n, ast.Break | ast.Continue) for n in ast.walk(inner)
                )
                if endless:
                    before = set(self.certain)
        self.certain = before
        self.branches(node.orelse, [])

    def _handler(self, handler: ast.ExceptHandler) -> list[ast.stmt]:
        self.value(handler.type)
        if not handler.name:
            return handler.body
        return [ast.Assign([ast.Name(handler.name, ast.Store())], ast.Constant(None)), *handler.body]

    def _match(self, subject: Value, cases: list[ast.match_case]) -> None:
        before = self.certain
        for case in cases:
            self.certain = set(before)
            self._children(case.pattern)
            for name in (name for node in ast.walk(case.pattern) for name in bound_by(node)):
                self.bind(name, frozenset(reach(subject)))
            self.value(case.guard)
            self.block(case.body)
        self.certain = before

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                origin = f"{node.module}.{alias.name}"
            else:
                origin = alias.name if alias.asname else alias.name.partition(".")[0]
                if origin != alias.name and (earlier := self.dataflow.versions.get(origin)):
                    self.statement.reads[origin] = earlier  # `import a.b` adds to `import a.c`
            for name in bound_by(alias):
                self.bind(name, self.dataflow.module(origin))

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda) -> Value:
        thing = Thing("code")
        thing.code = (node, self.frame, self.statement)
        if isinstance(node, ast.ClassDef):
            thing.hold(NOTHING.union(*map(self.value, [*node.bases, *(k.value for k in node.keywords)])))
            outer, frame = self.frame, Frame(node, self.frame)
            self.frame = frame
            self.block(node.body)
            self.frame = outer
            thing.hold(NOTHING.union(*frame.values.values()))
        else:
            thing.hold(self._children(node.args))
            self.value(getattr(node, "returns", None))
            if self.frame and isinstance(self.frame.node, FUNCTIONS):  # a closure holds what it can see
                thing.hold(NOTHING.union(*self.frame.values.values()))
        for decorator in getattr(node, "decorator_list", ()):
            thing.hold(one for one in self.value(decorator) if one.kind == "code")
        return frozenset({thing})

    def assign(self, target: ast.expr, value: Value, source: ast.expr | None) -> None:
        match target:
            case ast.Name(id=name):
                self.bind(name, value)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                literal = isinstance(source, ast.Tuple | ast.List) and not any(
                    isinstance(one, ast.Starred) for one in [*parts, *source.elts]
                )
                each = [self.value(one) for one in source.elts] if literal else []  # type: ignore[union-attr]
                for index, part in enumerate(parts):
                    self.assign(part, each[index] if index < len(each) else contents(value), None)
            case ast.Starred(value=inner):
                self.assign(inner, new("data", value), None)
            case ast.Attribute(value=owner) | ast.Subscript(value=owner):
                self.value(getattr(target, "slice", None))
                self.change(self.place(owner), value)

    def place(self, node: ast.expr) -> Value:
        """What a change of `node` reaches. A piece of a table may be a view of it."""
        root = node
        while isinstance(root, ast.Attribute | ast.Subscript):
            root = root.value
        tables = {t for t in self.load(root.id) if t.kind == "table"} if isinstance(root, ast.Name) else set()
        return self.value(node) | tables

    def iterate(self, node: ast.expr) -> Value:
        return self.consume(self.value(node))

    def consume(self, value: Value) -> Value:
        self.change(thing for thing in value if thing.kind in ("iterator", "file"))
        return contents(value)

    def value(self, node: ast.AST | None) -> Value:
        match node:
            case None | ast.Constant():
                return NOTHING
            case ast.Name(id=name):
                return self.load(name)
            case ast.Call():
                return calls.evaluate(self, node, used=True)
            case ast.Attribute(value=owner, attr=name):
                return self.attribute(self.value(owner), name)
            case ast.Subscript(value=owner, slice=key):
                value = self.value(owner)
                self.value(key)
                self.change(thing for thing in value if thing.origin == "defaultdict")
                if any(thing.kind == "table" for thing in value):
                    return new("table") | contents(frozenset(t for t in value if t.kind != "table"))
                return (
                    new("data", contents(value)) if isinstance(key, ast.Slice) and value else contents(value)
                )
            case ast.Lambda():
                function = self._define(node)
                self._survey(function)
                return function
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self._comprehension(node)
            case ast.List() | ast.Tuple() | ast.Set() | ast.Dict():
                held = self._children(node)
                if isinstance(node, ast.Dict) and None in node.keys:
                    held |= contents(held)
                return new("data", held) if held or not isinstance(node, ast.Tuple) else NOTHING
            case ast.Starred(value=inner):
                return self.iterate(inner)
            case ast.NamedExpr(target=target, value=source):
                value, before = self.value(source), set(self.certain)
                self.bind(target.id, value)
                if target.id in self.dataflow.versions:  # it may stand in a branch that is not taken
                    self.certain = before
                return value
            case ast.Yield() | ast.YieldFrom() if self.frame:
                value = self._children(node)
                self.frame.returned |= value | contents(value)
                return NOTHING
            case ast.BinOp() | ast.UnaryOp() | ast.Compare():
                operands = self._children(node)
                if any(thing.kind == "table" for thing in operands):
                    return new("table")
                kind = "foreign" if any(thing.kind in ("foreign", "instance") for thing in operands) else None
                if kind is None and (not operands or not isinstance(node, ast.BinOp)):
                    return NOTHING
                return new(
                    "foreign" if kind else "data",
                    self.consume(operands) | {t for t in reach(operands) if t.code},
                )
            case ast.JoinedStr():
                self._children(node)
                return NOTHING
            case ast.IfExp(test=test, body=body, orelse=orelse):
                self.value(test)
                return self.value(body) | self.value(orelse)
        return self._children(node)

    def attribute(self, value: Value, name: str) -> Value:
        found: set[Thing] = set()
        for thing in value:
            found |= (
                self.dataflow.module(f"{thing.origin}.{name}")
                if thing.kind == "module"
                else contents(frozenset({thing}))
            )
            if thing.kind == "data" and name in knowledge.MUTATORS:  # `add = xs.append`
                found |= new("foreign", [thing])
        return frozenset(found)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> Value:
        items = self.iterate(node.generators[0].iter)
        outer, self.frame = self.frame, Frame(node, self.frame)
        for index, loop in enumerate(node.generators):
            self.assign(loop.target, self.iterate(loop.iter) if index else items, None)
            for test in loop.ifs:
                self.value(test)
        held = (
            self.value(node.key) | self.value(node.value)
            if isinstance(node, ast.DictComp)
            else self.value(node.elt)
        )
        self.frame = outer
        if isinstance(node, ast.GeneratorExp):  # it runs later, reading its names as they are then
            later = ast.Lambda(
                ast.arguments([], [], None, [], [], None, []), ast.ListComp(node.elt, node.generators)
            )
            return new("iterator", held | items | self._define(later))
        return new("data", held)

    def _children(self, node: ast.AST) -> Value:
        return NOTHING.union(*map(self.value, ast.iter_child_nodes(node)))
