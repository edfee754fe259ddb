"""What breaks if something changes: the code, notebooks and flows that depend on it, however indirectly."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from . import keys
from .graph import Graph
from .model import INFERRED, Edge
from .queries import HOLDS
from .report import MAX_DRAWN, Report
from .search import is_intent

_USES = "AND kind IN ('calls', 'extends', 'depends_on') AND source NOT GLOB 'unit:*'"
_BUILDERS = ("__init__", "__new__", "__post_init__", "constructor")
_SHOWN = 15


class Affected(NamedTuple):
    key: str
    because: str
    """The changed node that it depends on."""
    certain: bool
    """False if a guessed call lies on the way."""
    way: tuple[Edge, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {"key": self.key, "because": self.because, "certain": self.certain}

    def __str__(self) -> str:
        why = f"  ← {self.because}" if self.because != self.key else ""
        return f"  {self.key}{why}{'' if self.certain else '  [inferred]'}"


class Impact(NamedTuple):
    flows: list[Affected]
    notebooks: list[Affected]
    cells: list[Affected]
    code: list[Affected]

    def to_json(self) -> dict[str, Any]:
        return {name: [one.to_json() for one in found] for name, found in self._asdict().items()}

    def lines(self, *names: str) -> list[str]:
        lines = []
        for name in names:
            if found := getattr(self, name):
                most = _SHOWN if name == "code" else len(found)
                lines += [f"{name.capitalize()} affected:", *map(str, found[:most])]
                lines += [f"  … and {len(found) - most:,} more; --json lists them"] * (len(found) > most)
        return lines

    @property
    def edges(self) -> list[Edge]:
        chief = [*self.flows, *self.cells, *self.code][:MAX_DRAWN]
        return list(dict.fromkeys(edge for one in chief for edge in one.way))


def impact(graph: Graph, word: str) -> Report:
    node, store = keys.find(graph, word), graph.store
    changed = _with_members(graph, [node.key])
    if is_intent(node):  # a decision reaches the code that it names, and the code that names it
        linked = "AND kind = 'references'"
        ends = [e.target for e in store.edges("source", changed, linked)]
        ends += [e.source for e in store.edges("target", changed, linked)]
        changed = _with_members(graph, ends)
    found = reach(graph, [Affected(key, key, True) for key in changed], keep=is_intent(node))
    lines = found.lines("flows", "notebooks", "cells", "code") or ["Nothing in the graph depends on it."]
    told = [node.key, *(one.key for group in found for one in group)]
    return Report(
        "\n".join([node.key, *lines]), {"node": node.to_json(), **found.to_json()}, told, found.edges
    )


def _with_members(graph: Graph, front: list[str]) -> list[str]:
    found = dict.fromkeys(front)
    while front := sorted({e.target for e in graph.store.edges("source", front, HOLDS)} - found.keys()):
        found.update(dict.fromkeys(front))
    return list(found)


def reach(graph: Graph, changed: Iterable[Affected], *, keep: bool = False) -> Impact:
    """`keep` counts the changed nodes themselves as affected."""
    seeds = {one.key: one for one in changed}
    found = dict(seeds)
    for guesses in (False, True):  # what is certain is found first, so a guess never hides it
        front = list(found)
        while front:
            edges = graph.store.edges("target", front, _USES) + _wholes(graph, front)
            front = []
            for edge in sorted(edges):
                guessed = edge.provenance == INFERRED
                near, far = (edge.target, edge.source)
                if far not in found and (guesses or not guessed):
                    _, because, certain, way = found[near]
                    found[far] = Affected(far, because, certain and not guessed, (*way, edge))
                    front.append(far)
    hit = [one for key, one in found.items() if keep or one.way or one.because != key]
    notebooks: dict[str, Affected] = {}
    for one in hit:
        path = one.key.partition("#")[0].split(":", 1 + one.key.startswith("sym:"))[-1]
        if path.endswith(".ipynb"):
            notebooks.setdefault(path, one._replace(key=f"file:{path}"))

    def of(*kinds: str) -> list[Affected]:
        return [one for one in hit if one.key.startswith(kinds)]

    code = [one for one in of("sym:", "file:") if not one.key.endswith(".ipynb")]
    return Impact(sorted(of("flow:")), sorted(notebooks.values()), sorted(of("cell:")), code)


def _wholes(graph: Graph, parts: list[str]) -> list[Edge]:
    """A flow depends on all in its file, a function on those inside it, and a class's callers on its builder."""
    store, edges = graph.store, []
    nodes = {node.key: node for node in store.each(parts)}
    flows = {flow.path: flow.key for flow in store.each(_flow_keys(node.path for node in nodes.values()))}
    edges += [Edge(flows[node.path], "contains", key) for key, node in nodes.items() if node.path in flows]
    inner = [key for key in nodes if key.startswith("sym:") and ("::" in key or ".ipynb#" in key)]
    holding = store.edges("target", inner, HOLDS)
    runs = {
        node.key
        for node in store.each(e.source for e in holding)
        if node.kind in ("function", "method", "cell")
    }
    return edges + [e for e in holding if e.source in runs or nodes[e.target].name in _BUILDERS]


def _flow_keys(paths: Iterable[str]) -> set[str]:
    from .extract.recorded import flow_name

    return {f"flow:{flow_name(path)}" for path in paths}
