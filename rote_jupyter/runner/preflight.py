"""What is checked before any step runs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..errors import DriftError, FlowError, NotFound, suggest
from ..executor.environment import secret_names
from ..flow import file
from ..flow.model import Flow
from ..govern import consent, secrets
from ..govern.permit import Permit
from ..reach import adapters, base
from . import steps


def check(flow: Flow, callers: Sequence[Path] = ()) -> Permit:
    """Raise unless `flow` may run here; give what its blessing permits, or that of a flow which calls it."""
    consent.require_flow(flow.path, [adapters.folder(id) for id in flow.adapters])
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
            raise _drift(flow, id, pinned, installed)
    permits = [permit_of(flow), *(permit_of(file.load(path), calling=flow) for path in callers)]
    notes = [permit.note for permit in permits if permit.note]
    return Permit([one for permit in permits for one in permit.permissions], notes[0] if notes else "")


def unlock(flow: Flow) -> None:
    """A kernel can prompt for the vault's passphrase only here, before the steps' threads start."""
    secrets.unlock_for(name for id in flow.adapters for name in secret_names(adapters.load(id)))


def permit_of(flow: Flow, *, calling: Flow | None = None) -> Permit:
    """A void blessing stops nothing by itself: the flow runs as one that was never blessed."""
    if not any(flow.path.parent.glob(".*permissions.json")):
        return Permit()
    from ..govern import blessing
    from . import terms

    try:
        signed = blessing.read(flow.path)
        if signed is None or (calling and all(one.source != calling.source for _, one in terms.family(flow))):
            return Permit()
        why = "; ".join(signed.changes(terms.of(flow))[:5])
    except (blessing.Void, FlowError, NotFound) as error:
        why = str(error).rstrip(".")
    if why or signed is None:
        return Permit(note=f"The blessing of {flow.name} is void: {why}.")
    return Permit(signed.permissions, f"The blessing of {flow.name} does not allow this unasked.")


def changed_operations(flow: Flow, id: str) -> dict[str, str] | None:
    """How each operation that `flow` uses differs from its pin; None if it pins none."""
    from ..reach.changes import drift

    pins = flow.pins.get(id, {}).get("operations")
    return drift(adapters.load(id), pins) if pins and isinstance(pins, dict) else None


def _drift(flow: Flow, id: str, pinned: str, installed: str) -> DriftError:
    changed = changed_operations(flow, id)
    if changed is None:
        lines = ["It pins no single operation, so whether those that it uses changed is not known."]
    elif changed:
        lines = ["Of the operations that it uses, these changed:"]
        lines += [f"  {name}: {how}" for name, how in changed.items()]
    else:
        lines = ["None of the operations that it uses changed."]
    first = f"Adapter {id} fingerprint mismatch: {flow.name} pins {pinned}, but {installed} is installed."
    last = f"Nothing ran. To accept the change: rote flow repin {flow.reference}"
    return DriftError(
        "\n".join([first, *lines, last]), adapter=id, pinned=pinned, installed=installed, changed=changed
    )
