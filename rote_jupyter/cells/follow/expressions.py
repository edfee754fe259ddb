"""What each kind of expression may be, and what assigning to one changes."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from .. import knowledge
from ..frames import Frame
from ..heap import ARRAY, NOTHING, Thing, Value, array, code_in, contents, new, of_kind
from . import calls, definitions

if TYPE_CHECKING:
    from .interpreter import Interpreter


def evaluate(state: Interpreter, node: ast.AST | None) -> Value:
    match node:
        case None | ast.Constant():
            return NOTHING
        case ast.Name(id=name):
            return state.load(name)
        case ast.Call():
            return calls.evaluate(state, node, used=True)
        case ast.Attribute(value=owner, attr=name):
            return _attribute(state, state.value(owner), name)
        case ast.Subscript():
            return _subscript(state, node)
        case ast.Lambda():
            function = definitions.define(state, node)
            state.survey(function)
            return function
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return _comprehension(state, node)
        case ast.List() | ast.Tuple() | ast.Set() | ast.Dict():
            return _container(state, node)
        case ast.Starred(value=inner):
            return state.consume(state.value(inner))
        case ast.NamedExpr():
            return _walrus(state, node)
        case ast.Yield() | ast.YieldFrom() if state.frame:
            value = state.value(node.value)
            state.frame.returned |= value | contents(value)
            return NOTHING
        case ast.BinOp() | ast.UnaryOp() | ast.Compare():
            return _operation(state, node)
        case ast.JoinedStr(values=parts):
            state.values(parts)
            return NOTHING
        case ast.IfExp(test=test, body=body, orelse=orelse):
            state.value(test)
            return state.values([body, orelse])
        case ast.arg(annotation=annotation):
            definitions.read_annotation(state, annotation)
            return NOTHING
    return state.values(ast.iter_child_nodes(node))


def assign(state: Interpreter, target: ast.expr, value: Value, source: ast.expr | None = None) -> None:
    match target:
        case ast.Name(id=name):
            state.bind(name, value)
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            for part, item in zip(parts, _unpacked(state, parts, value, source), strict=True):
                assign(state, part, item)
        case ast.Starred(value=inner):
            assign(state, inner, new("data", value))
        case ast.Attribute(value=owner) | ast.Subscript(value=owner):
            state.value(getattr(target, "slice", None))
            state.change(place(state, owner), value)


def place(state: Interpreter, node: ast.expr) -> Value:
    """What a change of `node` reaches. A piece of a table may be a view of it."""
    root = node
    while isinstance(root, ast.Attribute | ast.Subscript):
        root = root.value
    tables = of_kind(state.load(root.id), "table") if isinstance(root, ast.Name) else NOTHING
    return state.value(node) | tables


def _unpacked(
    state: Interpreter, parts: list[ast.expr], value: Value, source: ast.expr | None
) -> list[Value]:
    if (
        isinstance(source, ast.Tuple | ast.List)
        and len(source.elts) == len(parts)
        and not any(isinstance(one, ast.Starred) for one in [*parts, *source.elts])
    ):
        return [state.value(one) for one in source.elts]
    return [contents(value)] * len(parts)


def _attribute(state: Interpreter, value: Value, name: str) -> Value:
    found: set[Thing] = set()
    for thing in value:
        if thing.kind == "module":
            found |= state.dataflow.module(f"{thing.origin}.{name}")
        else:
            found |= contents(frozenset({thing}))
        if thing.kind == "data" and name in knowledge.MUTATORS:  # `add = xs.append`
            found |= new("foreign", [thing])
    return frozenset(found)


def _subscript(state: Interpreter, node: ast.Subscript) -> Value:
    value = state.value(node.value)
    state.value(node.slice)
    state.change(thing for thing in value if thing.origin == "defaultdict")
    if tables := of_kind(value, "table"):
        return new("table") | contents(value - tables)
    if isinstance(node.slice, ast.Slice) and value:  # a list's slice is a copy, and an array's a view
        return new("data", contents(value)) | of_kind(value, "foreign")
    return contents(value)


def _container(state: Interpreter, node: ast.List | ast.Tuple | ast.Set | ast.Dict) -> Value:
    held = state.values(ast.iter_child_nodes(node))
    if isinstance(node, ast.Dict) and None in node.keys:
        held |= contents(held)
    return new("data", held) if held or not isinstance(node, ast.Tuple) else NOTHING


def _walrus(state: Interpreter, node: ast.NamedExpr) -> Value:
    value, before = state.value(node.value), set(state.certain)
    state.bind(node.target.id, value)
    if node.target.id in state.dataflow.versions:  # it may stand in a branch that is not taken
        state.certain = before
    return value


def _operation(state: Interpreter, node: ast.BinOp | ast.UnaryOp | ast.Compare) -> Value:
    operands = state.values(ast.iter_child_nodes(node))
    if of_kind(operands, "table"):
        return new("table")
    if any(thing.origin == ARRAY for thing in operands):
        return array()
    overloaded = of_kind(operands, "foreign", "instance")
    if not overloaded and not (operands and isinstance(node, ast.BinOp)):
        return NOTHING
    return new("foreign" if overloaded else "data", state.consume(operands) | code_in(operands))


def _comprehension(
    state: Interpreter, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
) -> Value:
    outermost = state.consume(state.value(node.generators[0].iter))
    with state.inside(Frame(node, state.frame)):
        for index, loop in enumerate(node.generators):
            assign(state, loop.target, state.consume(state.value(loop.iter)) if index else outermost)
            state.values(loop.ifs)
        held = state.values([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
    if isinstance(node, ast.GeneratorExp):  # it runs later, reading its names as they are then
        no_arguments = ast.arguments([], [], None, [], [], None, [])
        later = ast.Lambda(no_arguments, ast.ListComp(node.elt, node.generators))
        return new("iterator", held | outermost | definitions.define(state, later))
    return new("data", held)
