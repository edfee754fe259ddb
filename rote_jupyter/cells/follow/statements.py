"""What each kind of statement binds and changes, and which names are surely bound after it."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from ..frames import bound_by
from ..heap import NOTHING, changeable, contents, new, reach
from . import calls, definitions, expressions

if TYPE_CHECKING:
    from .interpreter import Interpreter


def execute(state: Interpreter, node: ast.stmt) -> None:
    match node:
        case ast.Expr(value=ast.Call() as call) | ast.Expr(value=ast.Await(value=ast.Call() as call)):
            calls.evaluate(state, call, used=False)
        case ast.Assign(targets=[ast.Name(id="_")], value=ast.Call() as call):
            state.bind("_", calls.evaluate(state, call, used=False))
        case ast.Assign(targets=targets, value=source):
            value = state.value(source)
            for target in targets:
                expressions.assign(state, target, value, source)
        case ast.AnnAssign(target=target, annotation=annotation, value=source):
            definitions.read_annotation(state, annotation)
            if source is not None:
                expressions.assign(state, target, state.value(source), source)
        case ast.AugAssign():
            _augment(state, node)
        case ast.Delete():
            _delete(state, node)
        case ast.For() | ast.AsyncFor() | ast.While():
            _loop(state, node)
        case ast.If(test=test, body=body, orelse=orelse):
            state.value(test)
            _one_of(state, body, orelse)
        case ast.With() | ast.AsyncWith():
            _with(state, node)
        case ast.Try() | ast.TryStar():
            _try(state, node)
        case ast.Match():
            _match(state, node)
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            state.bind(node.name, definitions.define(state, node))
        case ast.Import() | ast.ImportFrom():
            _import(state, node)
        case ast.Return(value=source) if state.frame and source:
            value = state.value(source)
            state.frame.returned |= value
        case _:
            state.values(ast.iter_child_nodes(node))


def _one_of(state: Interpreter, *bodies: Sequence[ast.stmt]) -> None:
    """One of `bodies` runs: a name is surely bound only if each binds it."""
    before, ends = state.certain, []
    for body in bodies:
        state.certain = set(before)
        state.execute(body)
        if not (body and isinstance(body[-1], ast.Raise | ast.Continue | ast.Break)):
            ends.append(state.certain)
    state.certain = set.intersection(*ends) if ends else before


def _augment(state: Interpreter, node: ast.AugAssign) -> None:
    old, added = state.value(node.target), state.value(node.value)
    is_scalar = isinstance(node.value, ast.Constant | ast.JoinedStr) or not added
    repeats_a_list = isinstance(node.op, ast.Mult) and isinstance(node.target, ast.Name)
    in_place = (thing for thing in old if thing.kind != "data" or not is_scalar or repeats_a_list)
    state.change(in_place, contents(added))
    expressions.assign(state, node.target, old or (added and new("data", contents(added))))


def _delete(state: Interpreter, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Name):
            state.value(target)
        else:
            expressions.assign(state, target, NOTHING)


def _loop(state: Interpreter, node: ast.For | ast.AsyncFor | ast.While) -> None:
    surely_runs = isinstance(node, ast.While) and isinstance(node.test, ast.Constant)
    items = NOTHING if isinstance(node, ast.While) else state.consume(state.value(node.iter))
    before = set(state.certain)
    for _ in range(2):  # the second pass sees what the first one bound
        state.certain = set(before)
        if isinstance(node, ast.While):
            state.value(node.test)
        else:
            expressions.assign(state, node.target, items)
        for inner in node.body:
            execute(state, inner)
            surely_runs = surely_runs and not _may_jump(inner)
            if surely_runs:
                before = set(state.certain)
    state.certain = before
    _one_of(state, node.orelse, [])


def _may_jump(node: ast.stmt) -> bool:
    return any(isinstance(inner, ast.Break | ast.Continue) for inner in ast.walk(node))


def _with(state: Interpreter, node: ast.With | ast.AsyncWith) -> None:
    for item in node.items:
        manager = state.value(item.context_expr)
        if isinstance(item.context_expr, ast.Name):  # leaving the block commits, closes or saves it
            state.suspect(changeable(one for one in manager if one.kind in ("foreign", "file")))
        if item.optional_vars:
            yielded = contents(frozenset(one for one in manager if one.kind == "iterator"))
            expressions.assign(state, item.optional_vars, manager | yielded)
    if any("suppress" in ast.unparse(item.context_expr) for item in node.items):
        _one_of(state, node.body, [])
    else:
        state.execute(node.body)


def _try(state: Interpreter, node: ast.Try | ast.TryStar) -> None:
    caught = [handler.type for handler in node.handlers if handler.type]
    state.values(caught)
    tests_a_name = any("NameError" in ast.unparse(one) for one in caught)
    with state.lenient() if tests_a_name else nullcontext():
        _one_of(state, [*node.body, *node.orelse], *map(_handling, node.handlers))
    state.execute(node.finalbody)


def _handling(handler: ast.ExceptHandler) -> list[ast.stmt]:
    if not handler.name:
        return handler.body
    return [ast.Assign([ast.Name(handler.name, ast.Store())], ast.Constant(None)), *handler.body]


def _match(state: Interpreter, node: ast.Match) -> None:
    subject, before = state.value(node.subject), state.certain
    parts = frozenset(reach(subject)) | contents(subject)
    for case in node.cases:
        state.certain = set(before)
        state.value(case.pattern)
        for name in (name for inner in ast.walk(case.pattern) for name in bound_by(inner)):
            state.bind(name, parts)
        state.value(case.guard)
        state.execute(case.body)
    state.certain = before


def _import(state: Interpreter, node: ast.Import | ast.ImportFrom) -> None:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            origin = f"{node.module}.{alias.name}"
        else:
            origin = alias.name if alias.asname else alias.name.partition(".")[0]
            if origin != alias.name and (earlier := state.dataflow.versions.get(origin)):
                state.statement.reads[origin] = earlier  # `import a.b` adds to `import a.c`
        state.statement.reads_environment |= state.dataflow.local.exists(origin.partition(".")[0])
        for name in bound_by(alias):
            state.bind(name, state.dataflow.module(origin))
