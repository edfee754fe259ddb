"""A graph to draw: of a workspace's units, a flow's steps, or a run."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from graphlib import TopologicalSorter

from msgspec import Struct, to_builtins

from .entry import Use
from .unit import Unit


class Node(Struct, omit_defaults=True):
    id: str
    label: str
    origin: str
    state: str = "ok"
    """ok, failed, stale, superseded; in a run also pending, running, restored, skipped, blocked."""
    name: str | None = None
    write: bool = False
    fan_out: int | None = None
    cell: str | None = None
    start_ms: float | None = None
    duration_ms: float | None = None


class Edge(Struct):
    source: str
    target: str
    label: str = ""
    """The fields that flowed; empty for an edge that only orders."""


class Dag(Struct):
    title: str
    nodes: list[Node]
    edges: list[Edge]

    def layers(self) -> list[list[Node]]:
        """Each node lies one layer past the last of its inputs."""
        inputs: dict[str, list[str]] = {node.id: [] for node in self.nodes}
        for edge in self.edges:
            inputs[edge.target].append(edge.source)
        depth: dict[str, int] = {}
        for id in TopologicalSorter(inputs).static_order():
            depth[id] = max((depth[source] + 1 for source in inputs[id]), default=0)
        layers: list[list[Node]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
        for node in self.nodes:
            layers[depth[node.id]].append(node)
        return layers

    def to_json(self) -> object:
        return to_builtins(self)

    def __repr__(self) -> str:
        incoming: dict[str, list[str]] = {}
        for edge in self.edges:
            incoming.setdefault(edge.target, []).append(f"{edge.source} {edge.label}".strip())
        lines = [self.title if self.nodes else f"{self.title}: nothing yet"]
        for number, layer in enumerate(self.layers(), 1):
            lines.append(f"layer {number}" + (f" ({len(layer)} parallel)" if len(layer) > 1 else ""))
            for node in layer:
                marks = [node.state] * (node.state != "ok") + ["write"] * node.write
                words = [node.id, node.name, node.label, *(f"[{mark}]" for mark in marks)]
                lines.append("  " + " ".join(filter(None, words)))
                lines += [f"      ← {source}" for source in incoming.get(node.id, [])]
        return "\n".join(lines)


def states(units: Iterable[Unit], superseded: Mapping[int, int], outdated: Collection[int]) -> dict[int, str]:
    """A unit is stale once anything upstream is superseded or `outdated`. `units` come in id order."""
    found: dict[int, str] = {}
    for unit in units:
        upstream = (found.get(use.unit) for use in unit.entry.uses)
        if unit.id in superseded:
            found[unit.id] = "superseded"
        elif not unit.ok:
            found[unit.id] = "failed"
        elif unit.id in outdated or any(state in ("stale", "superseded") for state in upstream):
            found[unit.id] = "stale"
        else:
            found[unit.id] = "ok"
    return found


def of_units(title: str, units: list[Unit], state: Mapping[int, str]) -> Dag:
    shown = {unit.id for unit in units}
    nodes, edges = [], []
    for unit in units:
        entry = unit.entry
        fan_out = len(entry.parts) if entry.call.each else None
        nodes.append(
            Node(unit.address, entry.label, entry.origin, state[unit.id], entry.name, entry.writes, fan_out,
                 entry.cell, duration_ms=entry.latency_ms)
        )  # fmt: skip
        by_source: dict[int, list[Use]] = {}
        for use in entry.uses:
            by_source.setdefault(use.unit, []).append(use)
        for source, uses in by_source.items():
            if source in shown:
                fields = dict.fromkeys(use.via if use.via and use.path == "." else use.path for use in uses)
                edges.append(Edge(f"@{source}", unit.address, ", ".join(fields)))
    return Dag(title, nodes, edges)
