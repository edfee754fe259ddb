"""Listing, showing and releasing flows."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..api.session import Session
from ..errors import RoteError, UsageError
from .grammar import command
from .results import Listing, Note
from .workspace import local_time

if TYPE_CHECKING:
    from ..flow.model import Flow
    from ..record.dag import Dag


@command("flow ls", "flow list")
def list_flows(session: Session) -> Listing:
    """List the installed flows, drafts included."""
    from ..flow import file, library

    rows: list[dict[str, Any]] = []
    for path in library.paths():
        try:
            flow = file.load(path)
            row = {
                "name": flow.name,
                "flow": flow.reference,
                "status": flow.status,
                "description": flow.description,
            }
            rows.append(row | {"parameters": [one.name for one in flow.parameters], "path": str(path)})
        except RoteError as error:
            name = path.parent.name
            rows.append(
                {"name": name, "flow": name, "status": "broken", "description": str(error), "path": str(path)}
            )
    empty = "No flows yet. `crystallize NAME` makes one."
    return Listing(rows, empty, ["flow", "status", "parameters", "description"])


@command("flow show", short={"o": "output"})
def show(session: Session, flow: str, *, notebook: bool = False, output: str | None = None) -> Note:
    """Print a flow's file. `--notebook` writes it as a notebook instead, to NAME.ipynb or `--output PATH`."""
    from ..flow import library

    found = library.find(flow)
    if notebook:
        path = _write_notebook(session, found, Path(output or f"{found.name}.ipynb").expanduser())
        return Note(f"Wrote {path}.", {"path": str(path)})
    return Note(found.source.rstrip(), {"path": str(found.path), "frontmatter": found.frontmatter})


def _write_notebook(session: Session, flow: Flow, path: Path) -> Path:
    from nbformat import v4, writes

    from .. import home
    from ..flow.notebook import cells

    if path.exists() and not session.ask(f"Replace {path}?"):
        raise UsageError(
            f"{path} exists. Name another with -o PATH, or add --yes to replace it.", code="not_confirmed"
        )
    notebook = v4.new_notebook(
        metadata={"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    )
    for kind, text in cells(flow):
        make: Any = v4.new_markdown_cell if kind == "markdown" else v4.new_code_cell
        notebook.cells.append(make(text, metadata={"tags": ["parameters"]} if kind == "parameters" else {}))
    home.write_atomic(path, writes(notebook).encode(), mode=0o644)
    return path


@command("flow dag")
def dag(session: Session, flow: str) -> Dag:
    """Draw a flow's steps."""
    from ..flow import library

    return library.find(flow).dag()


@command("flow release")
def release(session: Session, flow: str) -> Note:
    """Mark a draft as released, so that `flow search` finds it."""
    from ..flow import file, library
    from ..runner import preflight

    found = library.find(flow)
    preflight.check(found)
    if found.status != "released":
        file.save_frontmatter(
            found, found.frontmatter | {"metadata": found.metadata | {"status": "released"}}
        )
    return Note(f"Released {found.reference}.", {"path": str(found.path), "status": "released"})


@command("flow pending write")
def write_pending(
    session: Session,
    workspace_name: str | None = None,
    *,
    name: str | None = None,
    description: str | None = None,
    target: list[str] | None = None,
    notes: str | None = None,
) -> Note:
    """Note that a workspace deserves a flow. `crystallize` takes its description and targets from the note."""
    owner = session.other(workspace_name) if workspace_name else session
    note = {"name": name or owner.name, "description": description, "targets": target or [], "notes": notes}
    owner.workspace.set_fact("pending", note | {"at": time.time()})
    return Note(f"Noted {note['name']} in workspace {owner.name}.", note)


@command("flow pending ls", "flow pending list", "flow pending")
def list_pending(session: Session) -> Listing:
    """List the workspaces that are waiting to become flows."""
    from ..record.workspace import Workspace, names

    rows = []
    for name in names():
        if not name.startswith("run_"):
            workspace = Workspace(name)
            if note := workspace.fact("pending"):
                rows.append({"workspace": name, **note, "at": local_time(note["at"])})
            workspace.close()
    return Listing(rows, "Nothing is pending.")


@command("flow pending discard")
def discard_pending(session: Session, workspace_name: str | None = None) -> Note:
    """Drop a workspace's pending note, as crystallizing it does. Its units are kept."""
    owner = session.other(workspace_name) if workspace_name else session
    if not owner.workspace.fact("pending"):
        return Note(f"Nothing is pending in workspace {owner.name}.", {"workspace": owner.name})
    owner.workspace.set_fact("pending", None)
    return Note(f"Discarded the note in workspace {owner.name}.", {"workspace": owner.name})
