"""Where things are no longer as their authors said: links, decisions, and the operations that flows pinned."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from ..errors import RoteError
from .graph import Graph
from .model import Node, Problem

if TYPE_CHECKING:
    from ..reach.catalog import Catalog


class Drifted(NamedTuple):
    flow: Node
    adapter: str
    operations: dict[str, str]
    """How each pinned operation changed; empty if only the rest of the adapter did."""

    def __str__(self) -> str:
        how = "; ".join(f"{name}: {what}" for name, what in self.operations.items())
        how = how or "no pinned operation changed, but it will not run"
        return f"Adapter {self.adapter} is not as {self.flow.key} pinned it ({how})."


def of_intent(graph: Graph) -> list[Problem]:
    found = [problem for problem in graph.store.problems() if problem.code != "unreadable"]
    for key, same in groupby(graph.store.nodes("kind = 'adr' ORDER BY key, path"), lambda node: node.key):
        first, *others = same
        found += [
            Problem("duplicate_adr", n.path, 1, f"{key} is also the id of {first.path}.") for n in others
        ]
    return found


def of_flows(graph: Graph, proposed: Mapping[str, Catalog] = {}) -> Iterator[Drifted]:
    """`proposed` has, by adapter, what the repository's own spec would install."""
    from ..flow import file
    from ..reach import adapters, changes

    for node in graph.store.nodes("kind = 'flow' ORDER BY key"):
        pins = {}
        with suppress(RoteError):
            pins = file.load(graph.sources.place(node.path)).pins
        for id, pin in pins.items():
            try:
                adapter = adapters.load(id)
            except RoteError:
                continue  # nothing to compare with, as in a fresh clone
            pinned = pin.get("operations") or {}
            operations = changes.drift(adapter, pinned)
            if catalog := proposed.get(id):
                gone = {
                    name for name in pinned if adapter.catalog.tools.get(name) and not catalog.tools.get(name)
                }
                moved = [
                    name
                    for name in pinned
                    if catalog.tools.get(name) and catalog.fingerprint_of(name) != pinned[name]
                ]
                operations = {
                    name: "it was removed" if name in gone else "it changed in the spec"
                    for name in (*sorted(gone), *moved)
                } | operations
            if operations or pin.get("fingerprint") not in (None, adapter.fingerprint):
                yield Drifted(node, id, operations)
