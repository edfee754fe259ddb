"""Commands that take a cell of Python, and those that change how a notebook's calls are made."""

from __future__ import annotations

from typing import Any

from ..api import workspaces
from ..api.session import Session
from ..errors import BadArgument, UsageError
from ..record.entry import Call, Name
from ..record.unit import Unit
from ..record.workspace import checked_label
from .grammar import command
from .results import Note


@command("params", inert=False)
def params(session: Session, *, cell: str | None = None) -> None:
    """Run a cell of assignments, and make each name a parameter of the flow.

    It does what the `parameters` tag does, and also works under nbclient and papermill, which send no tags.
    A computed default, such as `date.today()`, stays an expression in the flow.
    """
    session.host.execute(_body(cell, "params"))


@command("cell", inert=False)
def record_cell(session: Session, *, as_: str | None = None, cell: str | None = None) -> Unit:
    """Run a cell of Python, and record its value as a unit, with the units that it drew on.

    The value is that of the last line. It is stored as JSON, or as Parquet for a DataFrame.
    `--as NAME` names the unit, and binds the value to that variable.
    """
    import msgspec

    from ..executor import Computed
    from ..record.table import PARQUET, dump_frame
    from ..record.values import plain

    name = checked_label(as_) if as_ else None
    value: Any = session.host.execute(_body(cell, "cell"))
    frame = dump_frame(value) if type(value).__module__.startswith("pandas") else None
    try:
        body = frame or msgspec.json.encode(plain(value))
    except BadArgument as error:
        raise BadArgument(f"The cell ran, but its value cannot be recorded. {error}") from None
    call = Call("cell", {})
    context = session.context(call, from_python=True)
    context.name = name
    context.compute = lambda *_: Computed(
        body=body, media_type=PARQUET if frame else "application/json", tool="cell"
    )
    unit = session.executor.perform(call, context)
    session.announce(unit)
    if name:
        session.host.assign(name, value)
        session.workspace.bind(name, Name("assigned", unit.id))
    return unit


@command("capture")
def capture(session: Session, state: str) -> Note:
    """`capture on` records the notebook's own `httpx` and `requests` calls as units; `capture off` stops.

    Your code behaves as before. Its writes are audited here, and guarded in a flow.
    """
    if state not in ("on", "off"):
        raise UsageError(f"`capture` takes on or off, not {state!r}.")
    session.host.capture(state == "on")
    return Note(f"Capture is {state}.", {"capture": state == "on"})


@command("replay")
def replay(session: Session, recording: str) -> Note:
    """Serve calls from a workspace's recording, sending nothing. A call that it lacks is an error.

    `replay last` means this notebook's previous kernel, and `replay off` goes back to real calls.
    It covers the notebook's own `httpx` and `requests` calls too, so it turns `capture` on.
    """
    from ..executor import Recording

    if not session.interactive:
        raise UsageError(
            "`replay` lasts as long as a kernel, so it works only in a notebook. See `flow test`."
        )
    if recording == "off":
        session.recording = None
        return Note("Calls are real again.", {"replay": None})
    source = workspaces.previous(session.workspace) if recording == "last" else workspaces.find(recording)
    session.recording = Recording.of(source)
    session.host.capture(True)
    return Note(f"Calls are served from {source.name}; nothing is sent.", {"replay": source.name})


def _body(cell: str | None, name: str) -> str:
    if not (cell and cell.strip()):
        raise UsageError(f"`{name}` needs a cell of Python: write %%rote {name} on the cell's first line.")
    return cell
