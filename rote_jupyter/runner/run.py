"""A run of a flow: its ledger of steps, and its output."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from ..errors import FlowError, GuardError, RoteError, RunFailed, suggest
from ..flow.model import Flow
from ..record.dag import Dag
from ..record.scope import UNSET
from ..record.unit import Unit
from ..record.workspace import Workspace
from .output import FlowOutput
from .scope import RunScope

Status = Literal["pending", "running", "completed", "restored", "partial", "skipped", "failed", "blocked"]
AVAILABLE = ("completed", "restored", "partial")


class Outcome(Struct):
    status: Status = "pending"
    unit: Unit | None = None
    message: str = ""
    error: RoteError | None = None
    blocked_by: list[str] = []
    start_ms: float | None = None
    """Since this attempt at the run began."""
    duration_ms: float | None = None

    def to_json(self) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "status": self.status,
            "unit": self.unit.id if self.unit is not None else None,
        }
        facts |= {"start_ms": self.start_ms, "duration_ms": self.duration_ms, "message": self.message}
        found = {key: value for key, value in facts.items() if value not in (None, "")}
        return found | ({"blocked_by": self.blocked_by} if self.blocked_by else {})


class Run:
    """A flow's `present(run, out)` receives this, and `run_flow` returns it."""

    def __init__(self, flow: Flow, workspace: Workspace, scope: RunScope) -> None:
        self.flow, self.workspace, self.scope = flow, workspace, scope
        self.id = workspace.name
        self.steps = {name: Outcome() for name in flow.steps}
        self.output = FlowOutput()
        self.presentation_error: str | None = None
        self.duration_ms = 0.0

    @property
    def params(self) -> dict[str, Any]:
        return {name: None if value is UNSET else value for name, value in self.scope.params.items()}

    @property
    def result(self) -> Any:
        return self.output.value

    @property
    def status(self) -> str:
        states = {outcome.status for outcome in self.steps.values()}
        if self.presentation_error or states & {"failed", "blocked", "pending", "running"}:
            return "failed"
        return "partial" if "partial" in states else "succeeded"

    @property
    def ok(self) -> bool:
        return self.status != "failed"

    def __getitem__(self, step: str) -> Any:
        """A step's value: the unit of a call, or what a function returned."""
        if step not in self.steps:
            raise FlowError(f"{self.flow.name} has no step {step}.{suggest(step, self.steps)}")
        found = self.scope.step(step)
        if found is None:
            raise Unavailable(f"Step {step} has no value: its status is {self.steps[step].status}.")
        return found.value

    def get(self, step: str, default: Any = None) -> Any:
        """Like `run[step]`, for a step that may have been skipped or have failed."""
        return self[step] if step in self.scope.units else default

    @property
    def dag(self) -> Dag:
        dag = self.flow.dag()
        for index, node in enumerate(dag.nodes):
            outcome = self.steps[node.id]
            state = "ok" if outcome.status in ("completed", "partial") else outcome.status
            node = replace(node, state=state, start_ms=outcome.start_ms, duration_ms=outcome.duration_ms)
            if node.fan_out is not None and outcome.unit is not None:
                node.fan_out = len(outcome.unit.entry.parts)
            dag.nodes[index] = node
        return dag

    def ledger(self) -> str:
        width = max(map(len, self.steps), default=0)
        lines = [f"{self.flow.name}: {self.status} in {self.duration_ms:,.0f} ms ({self.id})"]
        for name, outcome in self.steps.items():
            took = "" if outcome.duration_ms is None else f"{outcome.duration_ms:,.0f} ms"
            message = outcome.message.replace("\n", "\n      ")
            lines.append(f"  {name:<{width}}  {outcome.status:<9}  {took:>8}  {message}".rstrip())
        if self.presentation_error:
            lines.append(f"  The presentation failed: {self.presentation_error}")
        return "\n".join(lines)

    def require_ok(self) -> Run:
        """A write that waits for a person gives the error its code, and its nonce."""
        if self.ok:
            return self
        held = [outcome.error for outcome in self.steps.values() if isinstance(outcome.error, GuardError)]
        nonces = [error.details["nonce_token"] for error in held if "nonce_token" in error.details]
        resume = f"rote flow run {self.flow.reference} --resume {self.id}" + "".join(
            f" --nonce {n}" for n in nonces
        )
        bless = f"\nTo let it write unasked: rote flow bless {self.flow.reference}" if nonces else ""
        details = (held[0].details if held else {}) | self.to_json()
        error = RunFailed(
            f"{self.ledger()}\nTo go on: {resume}{bless}", code=held[0].code if held else None, **details
        )
        error.run = self
        raise error

    def to_json(self) -> dict[str, Any]:
        steps = {name: outcome.to_json() for name, outcome in self.steps.items()}
        about = {"flow": self.flow.name, "run_id": self.id, "status": self.status}
        return about | {"result": self.output.json, "summary": self.output.summary_text, "steps": steps}

    def __repr__(self) -> str:
        return f"{self.ledger()}\n\n{self.output.human_text}".rstrip()


class Unavailable(RoteError):
    code = "step_unavailable"
