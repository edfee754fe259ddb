"""Running a flow against its recording."""

from __future__ import annotations

from typing import Any

from ..api.session import Session
from ..errors import NotFound, RunFailed
from ..record.values import as_text, clip
from .grammar import command
from .results import Note


@command("flow test")
def check(session: Session, flow: str, *, run: str | None = None) -> Note:
    """Run a flow offline, on the responses that it was crystallized from, and compare its result.

    No request is sent, and steps that only write files are left out. `--run RUN` or `--run latest` uses a past
    run as the recording instead, for a flow that was written by hand, pulled, or made from a saved notebook.
    """
    from ..executor import Recording
    from ..flow import library
    from ..runner.start import Options, run_flow

    found = library.find(flow)
    workspace, params, expected = _past_run(found, run) if run else _crystallized(found)
    declared = {parameter.name for parameter in found.parameters}
    given = {name: value for name, value in params.items() if name in declared}
    tested = run_flow(found, given, Options(recording=Recording.of(workspace), progress=session.progress))
    try:
        if not tested.ok:
            raise RunFailed(
                f"{found.name} fails on its recording.\n{tested.ledger()}",
                code="test_failed",
                **tested.to_json(),
            )
        facts = tested.to_json() | {"compared": expected is not None}
    finally:
        tested.workspace.remove()  # it must never be what `--resume latest` finds
    if expected is None:
        return Note(
            f"{found.name} makes its recorded requests. No result was recorded to compare with.", facts
        )
    if difference := _difference(expected["value"], facts["result"], ""):
        raise RunFailed(
            f"{found.name} gives another result than its recording: {difference}.", code="test_failed"
        )
    return Note(f"{found.name} makes its recorded requests, and gives the recorded result.", facts)


def _crystallized(flow: Any) -> tuple[Any, dict[str, Any], Any]:
    from ..crystallize import recording

    workspace = recording.find(flow.path)
    if workspace is None or (len(workspace) == 0 and not workspace.fact("result")):
        raise NotFound(f"{flow.name} has no recording on this machine. Run it once, then add --run latest.")
    if where := workspace.fact("unrecorded"):
        raise NotFound(
            f"{flow.name} has no full recording: {where} made its requests while `capture` was off. Run the "
            "flow once, then add --run latest."
        )
    return workspace, workspace.fact("params", {}), workspace.fact("result")


def _past_run(flow: Any, run: str) -> tuple[Any, dict[str, Any], Any]:
    from ..runner.output import FlowOutput
    from ..runner.resume import find_run

    workspace = find_run(flow, run)
    if not (workspace.path / "output.json").exists():
        raise NotFound(f"{workspace.name} did not finish, so it has no result to compare with.")
    params = {name: kept[1] for name, kept in workspace.fact("run")["params"].items() if name}
    return (
        workspace,
        params,
        {"value": FlowOutput.restored((workspace.path / "output.json").read_bytes()).json},
    )


def _difference(expected: Any, actual: Any, path: str) -> str | None:
    if expected == actual:
        return None
    if isinstance(expected, dict) and isinstance(actual, dict) and expected.keys() == actual.keys():
        return next(
            filter(None, (_difference(expected[key], actual[key], f"{path}.{key}") for key in expected))
        )
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        pairs = enumerate(zip(expected, actual, strict=True))
        return next(filter(None, (_difference(a, b, f"{path}[{index}]") for index, (a, b) in pairs)))
    return f"{path or 'it'} is {clip(as_text(actual), 120)}, not {clip(as_text(expected), 120)}"
