"""A graph as boxes, curves and labels, in pixels."""

from __future__ import annotations

from collections import defaultdict
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from ...record.dag import Dag, Edge, Node
from ...record.values import clip
from .layout import place

FOLD_FROM = 5
"""This many like calls on the same inputs are drawn as one."""
MAX_NODES, MAX_EDGES = 1500, 4000
HEIGHT, MARGIN = 46, 14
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


def latest(dag: Dag) -> Dag:
    nodes = dag.nodes[-MAX_NODES:]
    kept = {node.id for node in nodes}
    return Dag(dag.title, nodes, [e for e in dag.edges if {e.source, e.target} <= kept][-MAX_EDGES:])


def draw(dag: Dag, *, downward: bool = False) -> Drawing:
    """Left to right suits a notebook's width, and `downward` a side panel's."""
    layers = [[node.id for node in layer] for layer in dag.layers()]
    depth = {id: number for number, layer in enumerate(layers) for id in layer}
    longest = max((max(len(n.label), len(n.id) + len(n.name or "") + 8) for n in dag.nodes), default=0)
    width = round(min(max(longest, 18), 20 if downward else 26) * LETTER) + 23
    length, breadth = (HEIGHT, width) if downward else (width, HEIGHT)
    layout = place(layers, [(edge.source, edge.target) for edge in dag.edges], breadth + 16, 18)
    labels = [clip(edge.label, 22) for edge in dag.edges]
    gaps = [52.0] * len(layers)
    for edge, label in zip(dag.edges, labels, strict=True):
        if not downward:
            gaps[depth[edge.target] - 1] = max(gaps[depth[edge.target] - 1], len(label) * LETTER + 36)
    starts = list(accumulate((length + gap for gap in gaps[:-1]), initial=float(MARGIN)))

    def point(along: float, across: float) -> tuple[int, int]:
        x, y = round(along), round(across + MARGIN / 2)
        return (y, x) if downward else (x, y)

    curves, taken = [], set[tuple[int, int]]()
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
        spot = _free_spot(hops[-1], taken, 120 if downward else 13) if label else hops[-1][1]
        curves.append(Curve(edge, path, label, *point(*spot)))
    boxes = [Box(n, *point(starts[depth[n.id]], layout.across[n.id] - breadth / 2)) for n in dag.nodes]
    return Drawing(boxes, curves, width, *point(starts[-1] + length + MARGIN, layout.breadth + MARGIN / 2))


def _free_spot(hop: tuple[Point, Point], taken: set[tuple[int, int]], room: int) -> Point:
    """A point on the curve for its label: the middle, unless another label is there."""
    (along, across), (end_along, end_across) = hop
    for t in (0.5, 0.66, 0.34, 0.5):
        at = across + (end_across - across) * t * t * (3 - 2 * t)
        spot = along + (end_along - along) * (1.5 * t * (1 - t) + t**3), at
        if (cell := (round(end_along), round(at / room))) not in taken:
            break
    taken.add(cell)
    return spot
