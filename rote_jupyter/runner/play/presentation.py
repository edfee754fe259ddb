"""Running a play's body on its finished run, with no network, subprocess or write access."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

import msgspec

from ... import home
from ...errors import RoteError
from ...flow import frontmatter
from ...flow.model import SCRIPT, Flow
from ...govern.redaction import redactor
from ...reach import deno
from ..output import FlowOutput
from ..run import Run
from . import package
from .launch import Printed, new_marker, sdk_arguments
from .outcomes import presentation_input

_ASKS_FOR_MODE = re.compile(r"ROTE_PRESENTATION_MODE|\b(?:out|output|FlowOutput)\.mode\b")


def presenter(flow: Flow) -> Callable[[Run, FlowOutput], None] | None:
    """What fills the play's output; None if its body is not to run."""
    return _from_script if flow.is_script else _present if package.presents(flow) else None


def _from_script(run: Run, output: FlowOutput) -> None:
    if (unit := run.steps[SCRIPT].unit) is not None:
        extra, result = unit.entry.extra, unit.content
        Printed(extra["human"], extra["summary"], None if result == b"null" else result).give(output)


def _present(run: Run, output: FlowOutput) -> None:
    """What the body gave before it failed is kept."""
    try:
        folder = home.folder("workspaces", run.id, "presentation")
        home.write_atomic(folder / "input.json", presentation_input(run))
        main = _runnable(run)
        printed = _rendered(run, main, folder, "human")
        if _ASKS_FOR_MODE.search(run.flow.source):
            summary, json = (_rendered(run, main, folder, mode) for mode in ("summary", "json"))
            printed.summary, printed.result = summary.summary or summary.human, json.result
        printed.give(output)
    except RoteError as error:
        run.presentation_error = str(error)


def _runnable(run: Run) -> Path:
    """The play's file, or a copy of it without the stray text that some have before their first comment."""
    flow = run.flow
    cleaned = frontmatter.without_junk(flow.source)
    if cleaned == flow.source:
        return flow.path.resolve()
    copy = package.run_directory(flow, run.workspace) / flow.path.name
    home.write_atomic(copy, cleaned.encode())
    return copy.resolve()


def _rendered(run: Run, main: Path, folder: Path, mode: str) -> Printed:
    marker = new_marker()
    env = {
        "ROTE_PRESENTATION": "1",
        "ROTE_PRESENTATION_INPUT": str(folder / "input.json"),
        "ROTE_PRESENTATION_MODE": mode,
        "ROTE_SDK": msgspec.json.encode({"mode": mode, "marker": marker}).decode(),
    }
    own = [main, *(main.parent / name for name in package.ENTRIES)]
    arguments = [*sdk_arguments(folder, run.flow.source), str(main)]
    done = deno.sandboxed(arguments, readable=[folder, *own], env=env)
    if done.returncode:
        said = deno.complaint(done, main)
        if run.ok or not said.startswith(("StepUnavailable", "exit status")):  # or the ledger says it all
            run.presentation_error = redactor().text(said)
    return Printed.read(done.stdout, marker)
