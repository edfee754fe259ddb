"""What a call of one of Python's built-in functions gives and changes."""

from __future__ import annotations

from .. import knowledge as known
from ..frames import FUNCTIONS
from ..heap import NOTHING, Value, code_in, contents, nested, new, of_kind
from . import definitions, outside
from .site import Site


def call(site: Site, name: str) -> Value:
    statement = site.statement
    if name in known.UNREADABLE_BUILTINS or (name == "vars" and not site.node.args):
        statement.problem = statement.problem or f"it calls {name}(), which cannot be followed"
        return nested("foreign")
    if name == "open":
        return outside.opened(site, site.node.args[1:2])
    if name == "super":
        return _self(site)
    if name == "type":
        return frozenset(found for thing in site.first for found in definitions.classes_of(thing))
    if name in ("setattr", "delattr"):
        site.state.change(site.first, site.data)
    if name == "print" and (file := site.named.get("file")):
        statement.sink |= any(thing.origin == outside.WRITING for thing in file)
        site.state.change(thing for thing in file if thing.kind != "module")
    return NOTHING if name in known.SCALAR_BUILTINS else _over_items(site, name)


def _over_items(site: Site, name: str) -> Value:
    held = site.take()
    if name in known.ITERATOR_BUILTINS:
        pairs = new("data", held) if name in ("zip", "enumerate") else NOTHING
        return new("iterator", held | pairs | of_kind(site.arguments, "iterator", "code"))
    if name in known.CONTAINER_BUILTINS:
        named = NOTHING.union(*site.named.values()) - code_in(site.arguments)
        return new("data", held | named | (contents(held) if name in ("dict", "sum") else NOTHING))
    if name in known.ELEMENT_BUILTINS:
        return held | site.data
    return NOTHING if name in ("any", "all") else nested("foreign", site.arguments)


def _self(site: Site) -> Value:
    """The base's method may change anything that the instance holds."""
    frame = site.state.frame
    if frame and isinstance(frame.node, FUNCTIONS) and frame.node.args.args:
        return new("foreign", frame.values[frame.node.args.args[0].arg])
    return NOTHING
