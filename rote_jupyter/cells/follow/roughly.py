"""For a statement too intricate to follow: it reads and changes all that it could reach."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from .. import knowledge as known
from ..frames import free_names, local_names
from ..heap import Code, Thing, nested, reach, without_code

if TYPE_CHECKING:
    from .interpreter import Interpreter


def assume_the_worst(state: Interpreter) -> None:
    statement, versions = state.statement, state.dataflow.versions
    code: list[ast.AST] = [statement.node]
    reached: set[Thing] = set()
    for node in code:
        for name in (free_names(node) & versions.keys()) - statement.reads.keys():
            statement.reads[name] = versions[name]
        found = reach(thing for version in statement.reads.values() for thing in version.value) - reached
        reached |= found
        code += {thing.code.statement.node for thing in found if thing.code} - set(code)
    statement.seen |= reached
    state.suspected |= {thing for thing in without_code(reached) if thing.kind != "record"}
    _note_effects(state, code, reached)
    _bind(state, code, reached)


def _note_effects(state: Interpreter, code: list[ast.AST], reached: set[Thing]) -> None:
    statement = state.statement
    calls = [node.func for tree in code for node in ast.walk(tree) if isinstance(node, ast.Call)]
    called = {getattr(callee, "attr", None) or getattr(callee, "id", "") for callee in calls}
    statement.reads_environment = True
    statement.reads_files |= not called.isdisjoint({"open", *known.FILE_READERS})
    statement.sink |= not called.isdisjoint(known.SINK_METHODS | known.ALWAYS_SINK_METHODS)
    if any(thing.package in known.HTTP_MODULES for thing in reached):
        statement.http = "read" if called.isdisjoint(known.HTTP_WRITES) else "write"


def _bind(state: Interpreter, code: list[ast.AST], reached: set[Thing]) -> None:
    node = state.statement.node
    value = nested("foreign", reached)
    if state.statement.is_definition:
        thing = Thing("code", reached)
        thing.code = Code(node, None, state.statement)
        value = frozenset({thing})
    own = local_names(ast.Module([node], []))
    inner = (one for tree in code for one in ast.walk(tree))
    for name in own.union(*(one.names for one in inner if isinstance(one, ast.Global))):
        state.bound[name] = state.bound.get(name, value) | value
    state.certain = own if isinstance(node, ast.Assign) or state.statement.is_definition else set()
