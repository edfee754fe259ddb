"""What is checked before any step runs."""

from __future__ import annotations

from ..errors import DriftError, FlowError, suggest
from ..flow.model import Flow
from ..govern.guard import Permit
from ..reach import adapters, base
from . import steps


def check(flow: Flow) -> Permit | None:
    """Raise unless `flow` may run here; give what its blessing permits."""
    known = [*steps.names(), *base.step_types()]
    for step in flow.steps.values():
        if step.call.type.replace(".", "_") not in known:
            kind = step.call.type
            raise FlowError(
                f"{flow.path}: step {step.name} has the unknown type {kind}.{suggest(kind, known)}"
            )
    for id in flow.adapters:
        installed, pinned = adapters.load(id).fingerprint, flow.pins.get(id, {}).get("fingerprint")
        if pinned and pinned != installed:
            raise DriftError(
                f"Adapter {id} fingerprint mismatch: {flow.name} pins {pinned}, but {installed} is installed. "
                f"Nothing ran. To accept the change: rote flow repin {flow.reference}"
            )
    return None
