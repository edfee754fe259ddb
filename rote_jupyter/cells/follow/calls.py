"""What a call gives and what it changes, by what is being called."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from .. import knowledge as known
from ..heap import ARRAY, NOTHING, Thing, Value, array, changeable, contents, nested, new, of_kind, reach
from . import builtin, definitions, expressions, libraries, outside
from .site import Site

if TYPE_CHECKING:
    from .interpreter import Interpreter


def evaluate(state: Interpreter, node: ast.Call, *, used: bool) -> Value:
    site, callee = Site(state, node, used=used), node.func
    state.change(site.named.get("out", NOTHING))
    if isinstance(callee, ast.Name) and state.is_builtin(callee.id):
        state.load(callee.id)
        return builtin.call(site, callee.id)
    if not isinstance(callee, ast.Attribute):
        return NOTHING.union(*(_function(site, thing) for thing in state.value(callee)))
    outside.note_files(site, callee.attr)
    mutating = callee.attr in known.MUTATORS or site.in_place
    receivers = expressions.place(state, callee.value) if mutating else state.value(callee.value)
    return NOTHING.union(*(_method(site, thing, callee.attr) for thing in receivers or new("data")))


def _function(site: Site, thing: Thing) -> Value:
    if thing.kind == "module":
        outside.note_files(site, thing.origin.rpartition(".")[2])
        return libraries.call(site, thing.origin)
    if thing.is_function:
        return site.state.follow(thing, site.positional, site.named)
    if thing.is_class:
        instance = new("instance", [thing, *site.data, *nested("data")])
        for method in definitions.methods(thing, definitions.CONSTRUCTORS):
            site.state.follow(method, [instance, *site.positional], site.named)
        return instance
    return _unknown(site, thing)


def _method(site: Site, thing: Thing, name: str) -> Value:
    if thing.kind == "module":
        if name in known.MUTATORS and (not site.used or "." in thing.origin):
            site.state.change([thing])
        return libraries.call(site, f"{thing.origin}.{name}")
    if thing.kind in ("instance", "code") and (methods := definitions.methods(thing, (name,))):
        return NOTHING.union(*(_own_method(site, thing, method) for method in methods))
    if name == "to_pandas":
        return new("table")
    if thing.kind == "record":
        return nested("data")
    if thing.kind == "client":
        return outside.client_method(site, thing, name)
    if thing.kind == "table":
        return _table_method(site, thing, name)
    if name == "open":
        return outside.opened(site, site.node.args[:1])
    if thing.kind == "foreign" and name in known.VIEWS:
        return frozenset({thing})
    if thing.origin == ARRAY and name in ("copy", "astype"):
        return array()
    if thing.kind == "data" or (name in known.READERS and thing.kind not in ("iterator", "file")):
        return _container_method(site, thing, name)
    return _unknown(site, thing)


def _own_method(site: Site, owner: Thing, method: Thing) -> Value:
    named = site.named
    if method.decorators:  # one may shift the parameters, so any argument may reach any of them
        named = named | {"*": site.data}
    return site.state.follow(method, [frozenset({owner}), *site.positional], named)


def _container_method(site: Site, thing: Thing, name: str) -> Value:
    receiver = frozenset({thing})
    if name in known.MUTATORS and thing.kind == "data":
        site.state.change(receiver, site.arguments | site.take())
        return contents(receiver) | site.data
    held = contents(receiver) | site.take(contents(receiver))
    if name in known.FRESH:
        return nested("data")
    if name == "get":
        return held | site.data
    if name == "items":
        return new("data", held | new("data", held))
    return new("foreign" if thing.kind == "foreign" else "data", held)


def _table_method(site: Site, table: Thing, name: str) -> Value:
    state, receiver = site.state, frozenset({table})
    if site.in_place or name in known.TABLE_MUTATORS:
        state.change(receiver)
    returned = site.take(receiver if name in ("pipe", "apply", "map") else NOTHING)
    if name in ("query", "eval"):
        for variable in re.findall(r"@(\w+)", site.text):
            state.load(variable)
    if name in known.PLOT_METHODS:
        return outside.plotted(site)
    if name.startswith("iter"):
        return nested("iterator")
    if name.startswith("to") and name != "to_frame":
        return nested("foreign" if name == "to_numpy" else "data")
    return new("table") | (returned & receiver if name == "pipe" else NOTHING)


def _unknown(site: Site, thing: Thing) -> Value:
    """Anything may happen to the receiver, and to all that it holds."""
    state, receiver = site.state, frozenset({thing})
    held = site.arguments | site.take(contents(receiver))
    inside = reach(receiver)
    site.statement.sink |= any(one.origin == outside.WRITING for one in of_kind(inside, "file"))
    held |= state.call_with_any(inside, site.data | contents(receiver))
    if thing.pinned:
        libraries.read_tables_named_in_sql(site)
    state.suspect(changeable(receiver), site.data)
    return nested("foreign", held | receiver)
