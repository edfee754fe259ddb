"""The graph of a workspace, a flow or a run."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from ...errors import NotFound
from ...record.dag import Dag, Node
from ...record.unit import Unit
from .. import live
from .base import Reply, View, counted
from .drawing import MAX_EDGES, MAX_NODES, draw, folded, latest
from .unit import UnitView

if TYPE_CHECKING:
    from ...api.session import Session

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class GraphView(View):
    """A view with a graph in it."""

    def __init__(self, session: Session, value: Any) -> None:
        super().__init__(session, value)
        self.workspace = session.workspace  # `init` may open another before a node is clicked

    @cached_property
    def dag(self) -> Dag:
        dag: Dag = self.value.dag
        return dag

    def unit_of(self, node: Node) -> Unit | None:
        return self.workspace[node.id] if node.id.startswith("@") else None

    def svg(self, *, downward: bool = False, most: int = MAX_NODES) -> Markup:
        whole = folded(self.dag)[0]
        shown = latest(whole, most)
        caption = f"{self.dag.title} · {counted(len(self.dag.nodes), 'node')}"
        if partial := shown != whole:
            caption = f"only the latest {len(shown.nodes):,} of {len(whole.nodes):,} nodes"
            caption += f", and {MAX_EDGES:,} edges" * (len(shown.edges) == MAX_EDGES)
        drawing = draw(shown, downward=downward)
        svg = self.render("dag.svg", drawing=drawing, caption=caption, downward=downward, partial=partial)
        return Markup(_NOT_XML.sub("\ufffd", svg))

    def ask_mermaid(self) -> Reply:
        return {"text": mermaid(self.dag)}

    def ask_node(self, id: str, member: bool = False) -> Reply:
        node = next((node for node in self.dag.nodes if node.id == id), None)
        if node is None:
            raise NotFound(f"{id} is no longer in this graph.")
        members = [] if member else folded(self.dag)[1].get(id, [])
        if not members and (unit := self.unit_of(node)) is not None:
            card = UnitView(self.session, unit)
            live.keep(card)
            return self.reply("node.html", node=node, card=card.html(live=True))
        inputs = [edge for edge in self.dag.edges if edge.target == id]
        return self.reply("node.html", node=node, card=None, members=members, inputs=inputs)


class DagView(GraphView):
    """An image, since GitHub takes inline SVG out of HTML. The live form is that image, with controls."""

    @cached_property
    def dag(self) -> Dag:
        dag: Dag = self.value
        return dag

    def static(self) -> dict[str, Any]:
        return {"text/plain": self.text()} | ({"image/svg+xml": self.svg()} if self.dag.nodes else {})

    def live(self) -> dict[str, str] | None:
        return {"view": self.key} if self.dag.nodes else None


def mermaid(dag: Dag) -> str:
    def quoted(*lines: str) -> str:
        escaped = (re.sub(r"[^\w .,@/()\[\]{}×-]", lambda m: f"#{ord(m[0])};", line) for line in lines)
        return '"' + "<br>".join(filter(None, escaped)) + '"'

    dag = folded(dag)[0]
    ids = {node.id: f"n{number}" for number, node in enumerate(dag.nodes, 1)}
    lines = ["flowchart LR"]
    for node in dag.nodes:
        marks = [
            f"×{node.fan_out}" * bool(node.fan_out),
            "write" * node.write,
            node.state * (node.state != "ok"),
        ]
        title = f"{node.id} {node.name or ''}".strip()
        lines.append(f"  {ids[node.id]}[{quoted(title, node.label, ' '.join(filter(None, marks)))}]")
    for edge in dag.edges:
        arrow = f"-->|{quoted(edge.label)}|" if edge.label else "-.->"
        lines.append(f"  {ids[edge.source]} {arrow} {ids[edge.target]}")
    return "\n".join(lines)
