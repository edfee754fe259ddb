"""An answer from the knowledge graph: its text, then the part of the graph that it came from."""

from __future__ import annotations

from .dag import GraphView


class ReportView(GraphView):
    template = "report.html"

    def live(self) -> dict[str, str] | None:
        return {"view": self.key} if self.dag.nodes else None
