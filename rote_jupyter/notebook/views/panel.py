"""What the JupyterLab side panel and the cell badges show."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ... import home
from ...commands.dispatch import run
from ...errors import RoteError
from ...flow import file, library
from ...record.dag import Dag, Node
from .base import Fields, Reply, View, quoted
from .dag import GraphView

if TYPE_CHECKING:
    from ...api.session import Session

LISTED = 100
_WORST_FIRST = ("failed", "stale", "ok")


class PanelView(GraphView):
    """Made anew for each question, so that it always shows the workspace as it is."""

    KEY = "panel"

    def __init__(self, session: Session, value: None) -> None:
        View.__init__(self, session, value)  # looking must not make a workspace
        self.key = self.KEY
        if session.opened:
            self.workspace = session.workspace

    @cached_property
    def dag(self) -> Dag:
        return current(self.session.dag()) if self.session.opened else Dag("", [], [])

    @property
    def saved(self) -> int:
        return self.workspace.tokens_saved() if self.session.opened else 0

    @property
    def adapters(self) -> Any:
        return run(self.session, ["adapter", "ls"])

    def ask_state(self) -> Reply:
        by_cell: dict[str, list[Node]] = defaultdict(list)
        for node in self.dag.nodes:
            if node.cell and node.state != "superseded":
                by_cell[node.cell].append(node)
        stale = self.session.host.stale_cells() if self.session.opened else ()
        badges = {cell: {"text": "stale", "state": "stale"} for cell in stale}
        badges |= {cell: _badge(nodes, cell in stale) for cell, nodes in by_cell.items()}
        states = [(node.id, node.state) for node in self.dag.nodes]
        stamp = hash(repr((self.dag.title, states, self.saved, self.adapters.rows, _flows_written())))
        return {"stamp": str(stamp), "badges": badges}

    def ask_overview(self) -> Reply:
        return self.reply("panel.html", units=self.dag.nodes[-LISTED:])

    def ask_crystallize(self) -> Reply:
        from .crystal import Start, open_dialog

        notebook = self.session.workspace.fact("notebook") or self.session.name
        return open_dialog(self.session, Start(home.slug(Path(notebook).stem).lower()))

    def ask_flow_search(self) -> Reply:
        return self.reply("flow_search.html", **self._flows(""))

    def ask_flows(self, fields: Fields) -> Reply:
        return self.reply("flows.html", **self._flows(dict(fields)["intent"].strip()))

    def _flows(self, intent: str) -> dict[str, Any]:
        rows = list(run(self.session, ["flow", "search", "--", intent])) if intent else _newest_flows()
        lines = [f"%rote flow run {quoted(row.get('flow') or row['name'])}" for row in rows]
        return {"flows": list(zip(rows, lines, strict=True)), "intent": intent}


def current(dag: Dag) -> Dag:
    """Without the superseded units, but for those that something still rests on."""
    kept = {node.id for node in dag.nodes if node.state != "superseded"}
    for edge in reversed(dag.edges):  # they come in the order of their targets
        if edge.target in kept:
            kept.add(edge.source)
    return Dag(dag.title, [n for n in dag.nodes if n.id in kept], [e for e in dag.edges if e.target in kept])


def _newest_flows() -> list[dict[str, Any]]:
    rows = []
    for path in sorted(library.paths(), key=lambda path: path.stat().st_mtime, reverse=True)[:10]:
        with suppress(RoteError):  # `flow ls` says what is wrong with it
            flow = file.load(path)
            about = {"status": flow.status, "description": flow.description}
            rows.append({"name": flow.name, "flow": flow.reference, **about})
    return rows


def _flows_written() -> int:
    """Changes when a flow is added or removed, at the cost of one `stat` for each vendor."""
    return max((path.stat().st_mtime_ns for path in home.root().glob("flows/*")), default=0)


def _badge(nodes: list[Node], stale: bool) -> dict[str, str]:
    """A failure counts only while it is the cell's latest word."""
    nodes = [node for node in nodes[:-1] if node.state != "failed"] + nodes[-1:]
    state = min(["stale" if stale else "ok", *(node.state for node in nodes)], key=_WORST_FIRST.index)
    ids = [node.id for node in nodes]
    text = " ".join(ids) if len(ids) <= 3 else f"{ids[0]} … {ids[-1]}"
    return {"text": text if state == "ok" else f"{text} {state}", "state": state}
