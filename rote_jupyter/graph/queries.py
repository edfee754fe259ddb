"""The plain questions: search, a node with its neighbours, every node of a kind, and the way between two."""

from __future__ import annotations

from typing import Any

from ..errors import UsageError, suggest
from . import keys
from .graph import Graph
from .model import INFERRED, Edge, Node
from .report import MAX_DRAWN, Report, line, listing

KINDS = (
    "adapter adr blueprint cell class constant doc enum file flow function interface macro marker method "
    "module notebook section step struct tool trait type unit workspace"
).split()
HOLDS = "AND kind IN ('contains', 'defines')"
_TELLING = (
    "references",
    "calls",
    "depends_on",
    "extends",
    "came_from",
    "imports",
    "defines",
    "contains",
    "related",
)
"""Edges, from those that say most about how two things are connected."""
_ORDER = f"CASE kind {' '.join(f'WHEN {kind!r} THEN {n}' for n, kind in enumerate(_TELLING))} END"


def search(graph: Graph, text: str, limit: int = 10, kind: str | None = None) -> Report:
    if not text.strip():
        raise UsageError('Say what to look for: graph search "provenance model"')
    nodes = graph.searcher.find(text, _positive(limit), kind and _kind(kind))
    return listing(nodes, holders(graph, nodes), f"Nothing in the graph matches {text!r}.")


def of_kind(graph: Graph, kind: str, limit: int | None = None) -> Report:
    most = _positive(limit) if limit is not None else -1
    nodes = graph.store.nodes("kind = ? ORDER BY key, path LIMIT ?", kind := _kind(kind), most)
    left = graph.store.value("SELECT count(*) FROM nodes WHERE kind = ?", (kind,)) - len(nodes)
    return listing(
        nodes, holders(graph, nodes), f"The graph has no {kind}.", f"… and {left:,} more" * (left > 0)
    )


def holders(graph: Graph, nodes: list[Node]) -> list[Edge]:
    """What contains each of the first few nodes, to draw them in their places."""
    shown = [node.key for node in nodes[: MAX_DRAWN // 2]]
    return sorted(graph.store.edges("target", shown, HOLDS), key=lambda edge: shown.index(edge.target))


def explain(graph: Graph, word: str, limit: int = 50) -> Report:
    node, store = keys.find(graph, word), graph.store
    lines = [line(node), f"  {node.place}", f"  {node.summary}"]
    data: dict[str, Any] = {"node": node.to_json(), "outgoing": [], "incoming": [], "omitted": {}}
    shown: list[Edge] = []
    for end, side, arrow in (("source", "outgoing", "→"), ("target", "incoming", "←")):
        order = f"ORDER BY {_ORDER}, confidence DESC, source, line, target LIMIT {_positive(limit)}"
        edges = store.edges(end, [node.key], order)
        data[side] = [edge._asdict() for edge in edges]
        lines += [f"  {arrow} {e.kind} {e.target if end == 'source' else e.source}  [{e.tag}]" for e in edges]
        if left := store.value(f"SELECT count(*) FROM edges WHERE {end} = ?", (node.key,)) - len(edges):
            lines.append(f"  … and {left:,} more {side}; raise --limit for them")
        data["omitted"][side] = left
        shown += edges[: MAX_DRAWN // 2 - 1]
    ends = [
        end
        for side in ("outgoing", "incoming")
        for edge in data[side]
        for end in (edge["source"], edge["target"])
    ]
    return Report("\n".join(filter(str.strip, lines)), data, list(dict.fromkeys([node.key, *ends])), shown)


def path(graph: Graph, start: str, goal: str) -> Report:
    first, last = keys.find(graph, start).key, keys.find(graph, goal).key
    edges = _shortest(graph, first, last)
    if edges is None:
        data = {"found": False, "from": first, "to": last, "nodes": [], "edges": []}
        return Report(f"Nothing connects {first} and {last}.", data, [first, last], exit_status=1)
    nodes, lines = [first], [first]
    for edge in edges:
        forward = edge.source == nodes[-1]
        nodes.append(edge.target if forward else edge.source)
        lines.append(f"  {'→' if forward else '←'} {edge.kind} {nodes[-1]}  [{edge.tag}]")
    data = {"found": True, "from": first, "to": last, "nodes": nodes, "edges": [e._asdict() for e in edges]}
    return Report("\n".join(lines), data, nodes, edges)


Trails = dict[str, tuple[int, tuple[Edge, ...]]]
"""For each node reached: how little the way there tells, and the way."""


def _shortest(graph: Graph, first: str, last: str) -> list[Edge] | None:
    """Breadth first from both ends, in either direction along edges. Of equal ways, the most telling."""
    seen: list[Trails] = [{first: (0, ())}, {last: (0, ())}]
    fronts = [[first], [last]]
    while not (met := seen[0].keys() & seen[1].keys()):
        side = int(len(fronts[1]) < len(fronts[0]))
        if not fronts[side]:
            return None
        reached = _step(graph, fronts[side], seen[side])
        seen[side] |= reached
        fronts[side] = list(reached)
    middle = min(
        met, key=lambda key: (len(seen[0][key][1] + seen[1][key][1]), seen[0][key][0] + seen[1][key][0], key)
    )
    return [*seen[0][middle][1], *reversed(seen[1][middle][1])]


def _step(graph: Graph, front: list[str], seen: Trails) -> Trails:
    reached: Trails = {}
    for end, near, far in (("source", 0, 2), ("target", 2, 0)):
        for edge in graph.store.edges(end, front):
            if (key := str(edge[far])) not in seen:
                cost, way = seen[str(edge[near])]
                trail = cost + _TELLING.index(edge.kind) + 20 * (edge.provenance == INFERRED), (*way, edge)
                if key not in reached or trail < reached[key]:
                    reached[key] = trail
    return reached


def _kind(word: str) -> str:
    kind = next(
        (one for one in KINDS if word.lower() in (one, f"{one}s", f"{one}es")),
        "function" if word == "fn" else None,
    )
    if kind is None:
        raise UsageError(
            f"No node is of the kind {word!r}.{suggest(word, KINDS)} The kinds: {', '.join(KINDS)}."
        )
    return kind


def _positive(limit: int) -> int:
    if not 0 < limit < 1e9:
        raise UsageError(f"The limit must be from 1 to a billion, not {limit}.")
    return limit
