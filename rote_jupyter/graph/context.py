"""Everything that bears on one node, within a budget of tokens."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..errors import UsageError
from . import keys
from .graph import Graph
from .model import Edge, Node
from .queries import HOLDS
from .report import MAX_DRAWN, Report, line
from .search import is_intent

MIN_BUDGET = 100
_NOTE_BYTES = 160
"""Kept back, to say what was left out."""


def governing(graph: Graph, found: Iterable[str]) -> list[Edge]:
    """The links, in either direction, between decisions and these nodes or what contains them."""
    around = front = set(found)
    while front := {edge.source for edge in graph.store.edges("target", front, HOLDS)} - around:
        around = around | front
    linked = "AND kind = 'references'"
    edges = graph.store.edges("source", around, linked) + graph.store.edges("target", around, linked)
    return sorted({edge for edge in edges if decision_of(edge)})


def decision_of(edge: Edge) -> str | None:
    """The ADR or blueprint at one end of an edge that has code at the other."""
    ends = [
        key.partition("#")[0] for key in (edge.source, edge.target) if key.startswith(("adr:", "blueprint:"))
    ]
    return ends[0] if len(ends) == 1 else None


def context(graph: Graph, word: str, budget: int = 2000) -> Report:
    if not MIN_BUDGET <= budget <= 10**9:
        raise UsageError(f"The budget must be from {MIN_BUDGET} to a billion tokens.")
    node = keys.find(graph, word)
    groups, beyond = _groups(graph, node, budget // 5)
    head = f"{line(node)}\n{node.place}".strip()
    room = budget * 4 - len(head.encode()) - _NOTE_BYTES
    source = _source(graph, node)
    # The source may take half; its neighbours share the rest, and it gets back what they leave.
    held = min(sum(len(text.encode()) + 1 for text in source), room // 2)
    kept, spare = _share(graph, groups, room - held)
    shown = _fitting(source, held + spare)
    omitted = {name: len(groups[name]) - len(kept[name]) for name in groups} | {
        "source_lines": len(source) - len(shown)
    }
    omitted["callers"] += beyond
    omitted = {name: count for name, count in omitted.items() if count}
    parts = [head, "\n".join(shown)]
    parts += ["\n".join([f"{name}:", *(text for *_, text in rows)]) for name, rows in kept.items() if rows]
    if omitted:
        counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in omitted.items())
        parts.append(f"Left out to fit {budget:,} tokens: {counts}.")
    data: dict[str, Any] = {"node": node.to_json(), "source": "\n".join(shown), "omitted": omitted}
    for name, rows in kept.items():
        data[name] = [
            one.to_json() | {"provenance": e.provenance, "confidence": e.confidence} for one, e, _ in rows
        ]
    told = [one.key for rows in kept.values() for one, _, _ in rows]
    drawn = [edge for rows in kept.values() for _, edge, _ in rows[: MAX_DRAWN // 4]]
    return Report("\n\n".join(filter(None, parts)), data, [node.key, *told], drawn)


Group = list[tuple[str, Edge]]


def _groups(graph: Graph, node: Node, most: int) -> tuple[dict[str, Group], int]:
    """Each group, and how many callers there are beyond the `most` that could fit."""
    store, uses = graph.store, ("calls", "extends", "depends_on")
    told = ("references", "related", "came_from")
    outgoing = sorted(store.edges("source", [node.key]))
    members = sorted(
        (edge for edge in outgoing if edge.kind in ("contains", "defines")), key=lambda e: e.line
    )
    order = f"ORDER BY confidence DESC, instr(source, 'test') > 0, source LIMIT {most}"
    callers = store.edges("target", [node.key], f"AND kind IN {uses} {order}")
    beyond = store.value(
        f"SELECT count(*) FROM edges WHERE target = ? AND kind IN {uses}", (node.key,)
    ) - len(callers)
    incoming = sorted(store.edges("target", [node.key], f"AND kind IN {told}"))
    groups = {
        "decisions": []
        if is_intent(node)
        else [(decision_of(e) or "", e) for e in governing(graph, [node.key])],
        "callers": [(edge.source, edge) for edge in callers],
        "callees": [(edge.target, edge) for edge in outgoing if edge.kind in uses],
        "members": [(edge.target, edge) for edge in members],
    }
    if is_intent(node):
        outgoing += sorted(store.edges("source", [edge.target for edge in members]))
    groups["related"] = [(edge.target, edge) for edge in outgoing if edge.kind in told]
    groups["related"] += [(edge.source, edge) for edge in incoming]
    groups["related"] = [row for row in groups["related"] if is_intent(node) or not decision_of(row[1])]
    return {name: list(dict(rows).items()) for name, rows in groups.items()}, beyond


def _share(
    graph: Graph, groups: dict[str, Group], room: int
) -> tuple[dict[str, list[tuple[Node, Edge, str]]], int]:
    """The groups take turns, so that a thousand callers cannot crowd out the one decision."""
    kept: dict[str, list[tuple[Node, Edge, str]]] = {name: [] for name in groups}
    room -= sum(len(name) + 4 for name in groups if groups[name])
    for turn in range(max(map(len, groups.values()))):
        for name, rows in groups.items():
            if turn < len(rows) and (node := graph.store.node(rows[turn][0])):
                edge = rows[turn][1]
                decided = graph.store.node(f"{node.key}#decision") if name == "decisions" else None
                status = f", {node.status}" if node.status else ""
                about = (
                    f"{node.name}: {' '.join(decided.text.split())[:300]}" if decided else node.summary[:100]
                )
                text = f"  {node.key}  [{edge.tag}{status}]  {about}"
                if len(text.encode()) >= room:
                    return kept, room
                room -= len(text.encode()) + 1
                kept[name].append((node, edge, text))
    return kept, room


def _source(graph: Graph, node: Node) -> list[str]:
    if node.end:
        return graph.sources.lines(node.path)[node.line - 1 : node.end]
    whole = graph.sources.lines(node.path) if node.key.startswith("file:") else []
    return whole or node.text.splitlines()


def _fitting(lines: list[str], room: int) -> list[str]:
    for count, text in enumerate(lines):
        if (room := room - len(text.encode()) - 1) < 0:
            return lines[:count]
    return lines
