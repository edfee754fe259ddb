"""A graph as boxes, curves and labels, in pixels."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from ...record.dag import Dag, Edge, Node
from ...record.values import clip
from .layout import place

FOLD_FROM = 5
"""This many like calls on the same inputs are drawn as one."""
MAX_NODES, MAX_EDGES = 1500, 4000
MARGIN = 14
LETTER = 6.3
"""The width of a letter in labels, which are monospaced so that it is known."""

Point = tuple[float, float]


class Box(NamedTuple):
    node: Node
    x: int
    y: int


class Curve(NamedTuple):
    edge: Edge
    path: str
    label: str
    x: int
    y: int


class Drawing(NamedTuple):
    boxes: list[Box]
    curves: list[Curve]
    box_width: int
    box_height: int
    width: int
    height: int

    @property
    def letters(self) -> int:
        return int((self.box_width - 22) / LETTER)


def folded(dag: Dag) -> tuple[Dag, dict[str, list[Node]]]:
    """`dag` with each loop's calls as one node, and the members of each such node."""
    inputs: dict[str, set[str]] = defaultdict(set)
    for edge in dag.edges:
        inputs[edge.target].add(edge.source)
    standing_for: dict[str, str] = {}
    members: dict[str, list[Node]] = {}
    # Like nodes have like inputs, so they share a layer, and folding them makes no cycle.
    for layer in dag.layers():
        alike: dict[object, list[Node]] = defaultdict(list)
        for node in layer:
            sources = frozenset(standing_for[source] for source in inputs[node.id])
            own = None if node.id.startswith("@") and not node.fan_out else node.id
            alike[own, node.name, node.label, node.origin, node.state, node.write, sources].append(node)
        for group in alike.values():
            fold = len(group) >= FOLD_FROM
            standing_for.update({node.id: group[0].id if fold else node.id for node in group})
            if fold:
                members[group[0].id] = group
    nodes = [
        replace(node, fan_out=len(members[node.id]), duration_ms=None) if node.id in members else node
        for node in dag.nodes
        if standing_for[node.id] == node.id
    ]
    labels: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for edge in dag.edges:
        labels[standing_for[edge.source], standing_for[edge.target]][edge.label] = None
    edges = [Edge(*ends, clip(", ".join(filter(None, found)), 200)) for ends, found in labels.items()]
    return Dag(dag.title, nodes, edges), members


def latest(dag: Dag, count: int = MAX_NODES) -> Dag:
    nodes = dag.nodes[-count:]
    kept = {node.id for node in nodes}
    return Dag(dag.title, nodes, [e for e in dag.edges if {e.source, e.target} <= kept][-MAX_EDGES:])


def draw(dag: Dag, *, downward: bool = False) -> Drawing:
    """Left to right suits a notebook's width, and `downward`, with boxes of one line, a side panel's."""
    layers = [[node.id for node in layer] for layer in dag.layers()]
    depth = {id: number for number, layer in enumerate(layers) for id in layer}
    title = max((len(f"{node.id} {node.name or ''}") for node in dag.nodes), default=0)
    longest = max([title + 8, *(len(node.label) for node in dag.nodes)])
    letters = min(max(title, 7), 13) if downward else min(max(longest, 18), 26)
    width, height = round(letters * LETTER) + 23, 26 if downward else 46
    length, breadth = (height, width) if downward else (width, height)
    layout = place(
        layers, [(edge.source, edge.target) for edge in dag.edges], breadth + (8 if downward else 16), 18
    )
    arrivals = Counter(depth[edge.target] for edge in dag.edges)
    crowded = {layer for layer, count in arrivals.items() if downward and count > 1}
    labels = [_label(edge.label, letters + 3 if depth[edge.target] in crowded else 22) for edge in dag.edges]
    gaps = [48.0 if downward else 52.0] * len(layers)
    for edge, label in zip(dag.edges, labels, strict=True):
        if not downward:
            gaps[depth[edge.target] - 1] = max(gaps[depth[edge.target] - 1], len(label) * LETTER * 1.15 + 40)
    starts = list(accumulate((length + gap for gap in gaps[:-1]), initial=float(MARGIN)))

    def point(along: float, across: float) -> tuple[int, int]:
        x, y = round(along), round(across + MARGIN / 2)
        return (y, x) if downward else (x, y)

    curves = []
    taken: dict[int, list[tuple[Point, Point]]] = defaultdict(list)
    for edge, route, label in zip(dag.edges, layout.routes, labels, strict=True):
        crossed = [depth[edge.source] + step for step in range(len(route) - 1)] + [depth[edge.target]]
        hops = [
            ((starts[i] + length, layout.across[one]), (starts[j] - 1, layout.across[other]))
            for (i, one), (j, other) in pairwise(zip(crossed, route, strict=True))
        ]
        path = "M{},{}".format(*point(*hops[0][0]))
        for start, end in hops:
            middle = (start[0] + end[0]) / 2
            if start[1] != end[1]:
                bend = (*point(*start), *point(middle, start[1]), *point(middle, end[1]), *point(*end))
                path += "L{},{}C{},{} {},{} {},{}".format(*bend)
            elif end is hops[-1][1]:
                path += "L{},{}".format(*point(*end))
        size = (11, len(label) * LETTER) if downward else (len(label) * LETTER, 11)
        spot = _free_spot(hops[-1], size, taken[depth[edge.target]]) if label else hops[-1][1]
        across = max(min(spot[1], layout.breadth - size[1] / 2), size[1] / 2)  # it may be wider than its box
        curves.append(Curve(edge, path, label, *point(spot[0], across)))
    boxes = [Box(n, *point(starts[depth[n.id]], layout.across[n.id] - breadth / 2)) for n in dag.nodes]
    return Drawing(
        boxes, curves, width, height, *point(starts[-1] + length + MARGIN, layout.breadth + MARGIN / 2)
    )


def _label(fields: str, letters: int) -> str:
    """A path's end says most. `.` is the whole value, which the edge itself says."""
    return "" if fields == "." else fields if len(fields) <= letters else "…" + fields[1 - letters :]


def _free_spot(hop: tuple[Point, Point], size: Point, taken: list[tuple[Point, Point]]) -> Point:
    """A point on the curve for a label of `size`, clear if it can be of those last put in the same gap."""
    (along, across), (end_along, end_across) = hop
    for t in (0.6, 0.8, 0.35, 0.15, 0.6):
        at = across + (end_across - across) * t * t * (3 - 2 * t)
        spot = along + (end_along - along) * (1.5 * t * (1 - t) + t**3), at
        if all(
            any(abs(spot[n] - other[n]) > (size[n] + its[n]) / 2 for n in (0, 1))
            for other, its in taken[-30:]
        ):
            break
    taken.append((spot, size))
    return spot
