"""A finished run, as the JSON that a play's presentation reads."""

from __future__ import annotations

import datetime as dt
import time
from contextlib import suppress
from typing import Any

import msgspec

from ...errors import BadReference
from ...govern.redaction import redactor
from ...record.scope import UNSET, Resolver
from ...record.unit import Unit
from ...record.values import plain
from ..run import Outcome, Run
from .payload import payload

FORMAT = 1


def presentation_input(run: Run) -> bytes:
    flow, started = run.flow, run.workspace.fact("about")["created_at"]
    given = {name: value for name, value in run.scope.params.items() if value is not UNSET}
    return msgspec.json.encode(
        {
            "schema_version": FORMAT,
            "flow": {"name": flow.name, "description": flow.description},
            "run": {
                "run_id": run.id,
                "started_at": dt.datetime.fromtimestamp(started, dt.UTC),
                "total_duration": round((time.time() - started) * 1000),
                "status": run.status,
            },
            "params": {name: redactor().variable(name, plain(value)) for name, value in given.items()},
            "steps": {
                name: {
                    "name": name,
                    "definition": flow.steps[name].definition,
                    "outcome": {"status": outcome.status, "output": _output(outcome)},
                }
                for name, outcome in run.steps.items()
            },
            "selections": _selections(run),
        }
    )


def _output(outcome: Outcome) -> dict[str, Any]:
    unit = outcome.unit
    if outcome.status == "skipped":
        return {"reason": outcome.message}
    if outcome.status == "blocked":
        return {"reason": "upstream_failed", "blocked_by": outcome.blocked_by}
    if outcome.status == "failed" or unit is None:
        failed = {"message": outcome.message, "duration": round(outcome.duration_ms or 0)}
        return failed | ({"diagnostic": _diagnostic(unit)} if unit is not None else {})
    diagnostics = [_diagnostic(one) for one in unit.parts or [unit] if one.entry.extra.get("partial")]
    if outcome.status == "partial":
        return {"output": _available(unit), "diagnostics": diagnostics}
    if outcome.status == "restored":
        status = "partial" if diagnostics else "completed"
        source = {"status": status, "diagnostics": diagnostics, "additional_diagnostics": []}
        return _available(unit) | {"source": source}
    return _available(unit)


def _available(unit: Unit) -> dict[str, Any]:
    output: dict[str, Any] = {"response_id": unit.id, "duration": round(unit.entry.latency_ms)}
    if unit.entry.call.each is None:
        return {"shape": "single", **output, "body": msgspec.Raw(payload(unit))}
    items = [{"index": index, **_available(part)} for index, part in enumerate(unit.parts)]
    shape = "fan_out" if items else "empty_fan_out"
    return {"shape": shape, **output, "body": [item["body"] for item in items], "items": items}


def _diagnostic(unit: Unit) -> dict[str, Any]:
    """For a fan-out, that of its first failure."""
    if unit.entry.call.each is not None:
        unit = next((part for part in unit.parts if not part.ok), unit)
    found: dict[str, Any] = {"response_id": unit.id, "exit": None, "stderr": ""}
    if unit.entry.origin == "process":
        body = unit.json()
        return found | {"exit": body["status"]["exit"], "stderr": body["stderr"].get("text", "")}
    return found | {"status": unit.status}


def _selections(run: Run) -> dict[str, Any]:
    """The presentation has no jq, so the references under `selections` are resolved for it."""
    selected = {}
    for name, template in run.flow.selections.items():
        with suppress(*() if run.ok else (BadReference,)):
            selected[name] = plain(Resolver(run.scope).objects(template))
    return selected
