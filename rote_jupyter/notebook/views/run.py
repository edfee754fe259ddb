"""A run of a flow, and any work in progress."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ...errors import RoteError
from ...record.dag import Dag, Node
from ...record.unit import Unit
from .base import View
from .dag import GraphView
from .unit import UnitView

if TYPE_CHECKING:
    from ...api.session import Session
    from ...record.progress import Progress
    from ...runner.run import Run

STEPS = 60


class Bar(NamedTuple):
    node: Node
    left: float
    width: float
    """Both in percent."""


def timeline(dag: Dag) -> list[Bar]:
    """A step that is still running reaches the right edge."""
    ends = [node.start_ms + (node.duration_ms or 0) for node in dag.nodes if node.start_ms is not None]
    span = max([*ends, 1]) * (1.25 if any(node.state == "running" for node in dag.nodes) else 1)
    bars = []
    for node in dag.nodes[:STEPS]:
        start = node.start_ms or 0
        length = span - start if node.state == "running" else node.duration_ms or 0
        bars.append(Bar(node, round(100 * start / span, 1), round(100 * length / span, 1)))
    return bars


class RunView(GraphView):
    template = "run.html"
    value: Run
    unit: Unit | None = None
    """The run's record in the notebook's own workspace."""

    def text(self) -> str:
        return super().text() if self.unit is None else f"{self.unit!r}\n{super().text()}"

    @property
    def bars(self) -> list[Bar]:
        return timeline(self.dag)

    def unit_of(self, node: Node) -> Unit | None:
        return self.value.steps[node.id].unit

    def live(self) -> dict[str, str]:
        return {"view": self.key}


def unit_or_run(session: Session, unit: Unit) -> View:
    """A flow's unit shows its run, for as long as the run's own workspace is kept."""
    if unit.entry.origin == "flow" and "run" in unit.entry.extra:
        from ...runner.steps.flow import run_of

        with suppress(RoteError):
            view = RunView(session, run_of(unit))
            view.unit = unit
            return view
    return UnitView(session, unit)


class ProgressView(RunView):
    template = "progress.html"
    value: Progress  # type: ignore[assignment]

    @cached_property
    def dag(self) -> Dag:
        return self.value.dag() if self.value.dag else Dag("", [], [])

    def text(self) -> str:
        return f"{self.value.label}: {self.value.done} of {self.value.total or '?'}"

    def unit_of(self, node: Node) -> None:
        return None
