"""What a call of an imported function gives and changes."""

from __future__ import annotations

import ast
import re

from .. import knowledge as known
from ..heap import Thing, Value, array, changeable, code_in, nested, new, of_kind
from . import outside
from .site import Site


def call(site: Site, origin: str) -> Value:
    """`origin` is the function's dotted name."""
    package, name = origin.partition(".")[0], origin.rpartition(".")[2]
    if package == "rote_jupyter":
        return _our_own(site, name)
    if package in known.HTTP_MODULES:
        return outside.http_function(site, origin)
    outside.note_library(site, origin)
    if origin in known.OPENERS:
        return outside.opened(site, site.node.args[1:2])
    if package in known.PLOT_MODULES:
        return outside.plotted(site)
    if origin in known.THREAD_SETTINGS:
        return _thread_setting(site, package)
    if package == "duckdb":
        read_tables_named_in_sql(site)
    if package in known.TABLE_MODULES and site.used:
        site.take()
        return new("table")
    if package in known.VALUE_MODULES or origin.startswith(known.VALUE_FUNCTIONS):
        return _fresh_value(site, package, name)
    _suspect_changes(site, origin, package)
    return _holding_its_arguments(site, origin, package, name)


def read_tables_named_in_sql(site: Site) -> None:
    """DuckDB finds a DataFrame by the variable's name in the query."""
    for word in set(re.findall(r"\w+", ast.unparse(site.node))):
        version = site.state.dataflow.versions.get(word)
        if version and of_kind(version.value, "table"):
            site.state.load(word)


def _our_own(site: Site, name: str) -> Value:
    if name in ("workspace", "add_adapter"):
        return frozenset({Thing("client", origin="rote")})
    if name == "query":
        return nested("data")
    return new("table") if site.text.startswith("sql") else new("record")


def _thread_setting(site: Site, package: str) -> Value:
    module = site.state.dataflow.module(package)
    for thing in module:
        thing.pinned = True
    site.state.change(module)
    return module


def _fresh_value(site: Site, package: str, name: str) -> Value:
    site.take()
    if name == "dump":
        site.state.change(of_kind(site.data, "file", "foreign"))
    return nested("foreign" if package == "copy" else "data", code_in(site.data))


def _suspect_changes(site: Site, origin: str, package: str) -> None:
    state = site.state
    careful = site.used and package in known.CAREFUL_MODULES and not origin.startswith(known.IN_PLACE)
    draws = origin.startswith(known.STATEFUL)
    if draws or not site.used or state.dataflow.local.keeps_state(package):
        state.suspect(state.dataflow.module(package))
    if not careful and not (site.used and draws):
        state.suspect(changeable(site.data), site.data)


def _holding_its_arguments(site: Site, origin: str, package: str, name: str) -> Value:
    held = site.arguments | site.take()
    if package == "numpy" and not origin.startswith(known.STATEFUL):
        return array(held)
    if package == "collections" or origin == "copy.copy":
        result = nested("data", held - site.data)
        for thing in result:
            thing.origin = name
        return result
    result = nested("iterator" if package in known.ITERATOR_MODULES else "foreign", held)
    for thing in result:
        thing.pinned = origin.startswith(known.PINNED) and name not in ("gather", "sleep", "run")
    return result
