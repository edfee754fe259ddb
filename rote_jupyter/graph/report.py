"""What a question to the graph returns: text for people and models, data for scripts, and a drawing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..record import dag
from .model import DERIVED, Edge, Node

MAX_DRAWN = 30
_COLOURS = {"sym": "python", "cell": "cell", "flow": "flow", "step": "flow", "adr": "process",
            "blueprint": "process", "marker": "process", "file": "http"}  # fmt: skip


@dataclass(repr=False, slots=True)
class Report:
    text: str
    data: Any
    keys: Sequence[str] = ()
    """The nodes that it tells of, the chief first."""
    edges: Sequence[Edge] = ()
    exit_status: int = 0

    def __repr__(self) -> str:
        return self.text

    def __getitem__(self, key: Any) -> Any:
        return self.data[key]

    def __iter__(self) -> Iterator[Any]:
        yield from self.data

    def __len__(self) -> int:
        return len(self.data)

    def to_json(self) -> Any:
        return self.data

    @property
    def dag(self) -> dag.Dag:
        """A drawing has no cycles: an edge that would close one is only in the text."""
        ends = [end for edge in self.edges for end in (edge.source, edge.target)]
        nodes: dict[str, dag.Node] = {}
        for key in list(dict.fromkeys([*self.keys[:1], *ends]) if ends else ())[:MAX_DRAWN]:
            title, label = _captions(key)
            while any(title == node.id for node in nodes.values()):
                title += "′"
            nodes[key] = dag.Node(title, label, _COLOURS.get(key.partition(":")[0], "adapter"))
        below = {key: {key} for key in nodes}
        edges: dict[tuple[str, str], dag.Edge] = {}
        for edge in self.edges:
            if edge.source in nodes and edge.target in nodes and edge.source not in below[edge.target]:
                for reached in below.values():
                    if edge.source in reached:
                        reached |= below[edge.target]
                label = edge.kind if edge.provenance == DERIVED else f"{edge.kind} ({edge.provenance})"
                edges.setdefault(edge[:3:2], dag.Edge(nodes[edge.source].id, nodes[edge.target].id, label))
        return dag.Dag("graph", list(nodes.values()), list(edges.values()))


def _captions(key: str) -> tuple[str, str]:
    kind, _, rest = key.partition(":")
    place, _, inner = rest.partition("#")
    name = place.rpartition(":")[2].removesuffix("/main.py").removesuffix("/main.ts").rpartition("/")[2]
    if kind == "tool":
        return rest.partition("/")[2], f"tool of {rest.partition('/')[0]}"
    if kind in ("adr", "marker", "unit"):
        return (
            f"{kind} {inner or name}" if kind != "adr" else f"ADR {place}",
            (inner or "decision") if kind == "adr" else name,
        )
    return (inner, f"{'' if kind == 'sym' else kind + ' of '}{name}") if inner else (name, kind)


def line(node: Node) -> str:
    status = f", {node.status}" if node.status else ""
    return f"{node.key}  [{node.kind}, {node.provenance}{status}]"


def listing(nodes: Iterable[Node], edges: Sequence[Edge], empty: str, footer: str = "") -> Report:
    nodes = list(nodes)
    lines = [f"{line(node)}\n    {node.summary}" for node in nodes]
    text = "\n".join(filter(None, [*lines, footer])) if nodes else empty
    return Report(text, [node.to_json() for node in nodes], [node.key for node in nodes], edges)
