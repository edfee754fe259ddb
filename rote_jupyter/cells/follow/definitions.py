"""The notebook's own functions and classes: defining them, decorating them, and finding their methods."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..frames import FUNCTIONS, Frame
from ..heap import NOTHING, Code, Thing, Value, of_kind

if TYPE_CHECKING:
    from .interpreter import Interpreter

CONSTRUCTORS = ("__init__", "__post_init__")


def define(
    state: Interpreter, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda
) -> Value:
    thing = Thing("code")
    thing.code = Code(node, state.frame, state.statement)
    if isinstance(node, ast.ClassDef):
        thing.hold(state.values([*node.bases, *(one.value for one in node.keywords)]))
        with state.inside(body := Frame(node, state.frame)):
            state.execute(node.body)
        thing.hold(NOTHING.union(*body.values.values()))
    else:
        thing.hold(state.value(node.args))
        read_annotation(state, getattr(node, "returns", None))
        if state.frame and isinstance(state.frame.node, FUNCTIONS):  # a closure holds what it can see
            thing.hold(NOTHING.union(*state.frame.values.values()))
    value = frozenset({thing})
    for decorator in reversed(getattr(node, "decorator_list", ())):
        value |= _decorate(state, decorator, value)
    return value


def _decorate(state: Interpreter, decorator: ast.expr, function: Value) -> Value:
    """The wrappers that a decorator may give. It may also file the function in a registry."""
    applied = state.value(decorator)
    named = decorator.func if isinstance(decorator, ast.Call) else decorator
    if isinstance(named, ast.Attribute):  # `@app.route(…)`, `@describe.register`
        state.change(of_kind(state.value(named.value), "code", "foreign", "instance"), function)
    for thing in function:
        thing.hold(of_kind(applied, "code"))
    wrappers = (state.follow(one, [function], {}) for one in applied if one.is_function)
    return of_kind(NOTHING.union(*wrappers), "code")


def read_annotation(state: Interpreter, annotation: ast.expr | None) -> None:
    """A type may be quoted, or be defined only later."""
    if annotation is None:
        return
    with state.lenient():
        state.value(annotation)
        for node in ast.walk(annotation):
            if (
                isinstance(node, ast.Constant)
                and isinstance(node.value, str)
                and not _has_choices(annotation)
            ):
                for name in re.findall(r"(?<![\w.])[^\W\d]\w*", node.value):
                    state.load(name)


def _has_choices(annotation: ast.expr) -> bool:
    return "Literal[" in ast.unparse(annotation)


def read_field_types(state: Interpreter, owner: ast.AST) -> None:
    """A model looks its fields' types up when it is first used."""
    for node in ast.iter_child_nodes(owner):
        if isinstance(node, ast.AnnAssign):
            read_annotation(state, node.annotation)


def classes_of(owner: Thing) -> list[Thing]:
    """The classes of an instance, or a class itself, with their bases."""
    classes = [one for one in (owner, *owner.holds) if one.is_class]
    for found in classes:
        classes += [one for one in found.holds if one.is_class and one not in classes]
    return classes


def methods(owner: Thing, names: Iterable[str]) -> list[Thing]:
    return [one for one in _members(owner) if one.name in names]


def implicit_methods(instance: Thing) -> list[Thing]:
    """Those that run with no call in sight: properties, and what operators, `for` and `with` use."""
    return [
        one
        for one in _members(instance)
        if (one.name.endswith("__") and one.name not in (*CONSTRUCTORS, "__call__"))
        or any(re.search("property|setter", ast.unparse(decorator)) for decorator in one.decorators)
    ]


def _members(owner: Thing) -> list[Thing]:
    return [one for found in classes_of(owner) for one in found.holds if one.is_function]
