"""A graph to draw: of a workspace's units, a flow's steps, or a run."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from graphlib import TopologicalSorter

from msgspec import Struct, to_builtins

from .entry import Sketch
from .workspace import Workspace

SHOWN_LINES = 400


class Node(Struct, omit_defaults=True, gc=False):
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


class Edge(Struct, gc=False):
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
            if len(lines) > SHOWN_LINES:
                return "\n".join(
                    [*lines[:SHOWN_LINES], f"… {len(self.nodes):,} in all; --json gives every one."]
                )
        return "\n".join(lines)


def states(
    units: Iterable[Sketch], superseded: Mapping[int, int], outdated: Collection[int]
) -> dict[int, str]:
    """A unit is stale once anything upstream is superseded or `outdated`. `units` come in id order."""
    found: dict[int, str] = {}
    old: set[int] = set()
    for unit in units:
        if unit.id in superseded:
            found[unit.id] = "superseded"
        elif unit.error is not None:
            found[unit.id] = "failed"
        else:
            stale = unit.id in outdated or (old and any(use.unit in old for use in unit.uses))
            found[unit.id] = "stale" if stale else "ok"
        if found[unit.id] in ("superseded", "stale"):
            old.add(unit.id)
    return found


def of_units(workspace: Workspace, units: list[Sketch], state: Mapping[int, str]) -> Dag:
    nodes, edges = [], []
    for unit in units:
        is_batch = unit.parts and workspace[unit.id].entry.call.each
        nodes.append(
            Node(f"@{unit.id}", unit.label, unit.origin, state[unit.id], unit.name, unit.writes,
                 len(unit.parts) if is_batch else None, unit.cell, duration_ms=unit.latency_ms)
        )  # fmt: skip
        fields: dict[int, dict[str, None]] = {}
        for use in unit.uses:
            if use.unit in state:
                fields.setdefault(use.unit, {})[use.via if use.via and use.path == "." else use.path] = None
        edges += [Edge(f"@{source}", f"@{unit.id}", ", ".join(paths)) for source, paths in fields.items()]
    return Dag(workspace.name, nodes, edges)
