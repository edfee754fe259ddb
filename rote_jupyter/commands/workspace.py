"""Opening, listing and removing workspaces."""

from __future__ import annotations

import time

from ..api import workspaces
from ..api.session import Session
from ..errors import UsageError
from ..record.workspace import Workspace, names
from .grammar import command
from .results import Listing, Note


@command("init")
def init(session: Session, name: str, *, seq: bool = False, par: bool = False) -> Note:
    """Open a lasting workspace, making it if need be.

    On the command line it becomes current for this directory and those below it. `--seq` and `--par` change
    nothing: a flow's order comes from its references.
    """
    workspace = Workspace(name)
    session.switch(workspace)
    if not session.interactive:
        workspaces.make_current(name)
    return Note(
        f"Recording in workspace {name} ({len(workspace)} units).",
        {"workspace": name, "units": len(workspace)},
    )


@command("workspace ls", "workspace list")
def list_workspaces(session: Session, *, all: bool = False) -> Listing:
    """List the workspaces, newest first. `--all` includes flow runs."""
    rows = []
    for name in names():
        if all or not name.startswith("run_"):
            workspace = Workspace(name)
            about = workspace.fact("about", {})
            created = local_time(about.get("created_at", 0))
            rows.append(
                {"name": name, "kind": about.get("kind"), "units": len(workspace), "created": created}
            )
            workspace.close()
    return Listing(sorted(rows, key=lambda row: row["created"], reverse=True), "No workspaces yet.")


@command("workspace rm", "workspace remove")
def remove(session: Session, name: str) -> Note:
    """Delete a workspace and its units, after asking. `--yes` answers."""
    workspace = Workspace(name, create=False)
    if session.interactive and session.opened and session.name == name:
        raise UsageError(f"This notebook is recording in {name}. Open another with `%rote init NAME` first.")
    if not session.ask(f"Delete workspace {name} and its {len(workspace)} units?"):
        raise UsageError(f"Workspace {name} is kept. To delete it, add --yes.", code="not_confirmed")
    workspace.remove()
    return Note(f"Deleted workspace {name}.", {"workspace": name})


@command("model set")
def set_model(session: Session, name: str, *, provider: str | None = None) -> Note:
    """Name the model that initiates the calls that follow. Each unit keeps it; `ROTE_MODEL` overrides."""
    session.model = f"{provider}/{name}" if provider else str(name)
    return Note(f"Calls are now attributed to {session.model}.", {"model": session.model})


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
