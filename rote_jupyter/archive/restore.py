"""An archive as a live workspace again."""

from __future__ import annotations

import os
from contextlib import closing
from typing import Any

import msgspec

from .. import home
from ..errors import NotFound, StorageError, UsageError, suggest
from ..record.workspace import Workspace
from . import catalog, live
from .catalog import Copy
from .files import BadArchive
from .snapshot import State, decode_entry, is_side_file


def find(word: str, found: list[Copy]) -> Copy:
    """The copy that a workspace's name, its id or the start of its id stands for."""
    named = [copy for copy in found if word in (copy.workspace, copy.folder)]
    named = named or [copy for copy in found if len(word) >= 6 and copy.id.startswith(word)]
    if not named:
        hint = suggest(word, {copy.workspace for copy in found})
        raise NotFound(f"No archive holds a workspace named {word}.{hint} See `archive ls`.")
    newest = catalog.latest(named)
    if len(newest) > 1:
        choices = ", ".join(f"{copy.id[:12]} ({copy.units} responses)" for copy in list(newest.values())[:8])
        raise UsageError(f"{len(newest)} archived workspaces match {word}. Name one by its id: {choices}.")
    [copy] = newest.values()
    if not copy.has_bodies:
        older = catalog.latest(other for other in named if other.has_bodies)
        hint = f" An earlier archive has them: restore {older[copy.id].folder}." if older else ""
        raise UsageError(f"{copy.workspace} was archived with --no-bodies, so it cannot be restored.{hint}")
    return copy


def restore(copy: Copy, name: str) -> None:
    """Built under another name and then renamed, so that `name` is whole or absent."""
    destination = home.root() / "workspaces" / home.checked_name(name, "workspace")
    if destination.exists():
        raise UsageError(f"Workspace {name} exists, and is left as it is. Give another name with --as.")
    twin = any(found.id == copy.id for found in live.survey())
    with closing(Workspace(f"restoring-{os.urandom(6).hex()}")) as draft:
        try:
            _fill(draft, copy)
            if twin:  # two live workspaces may part ways, so each needs an id of its own
                draft.set_fact("about", draft.fact("about", {}) | {"uid": os.urandom(16).hex()})
            draft.close()
            draft.path.rename(destination)
        except OSError as error:
            raise StorageError(f"Cannot restore {name}: {error}. The archive is unchanged.") from error
        finally:
            if draft.path.exists():
                draft.remove()


def _fill(workspace: Workspace, copy: Copy) -> None:
    store, folder = copy.store, copy.folder
    entries = store.cells(folder, "commands", copy.id, "unit", "entry")
    bodies = store.cells(folder, "responses", copy.id, "unit", "body")
    count = 0
    try:
        with workspace.db.transaction():
            for (unit, text), (same, body) in zip(entries, bodies, strict=True):
                entry = decode_entry(text)
                if (unit, entry.size) != (same, len(body)):
                    raise ValueError(f"@{unit} has the wrong body")
                workspace.add(entry, body, id=unit)
                count += 1
            if count != copy.units:
                raise ValueError(f"{count} units, not {copy.units}")
            [(state,)] = store.cells(folder, "workspaces", copy.id, "state")
            _set_state(workspace, msgspec.json.decode(state, type=State))
    except (ValueError, TypeError) as error:
        raise BadArchive(f"{store.shown}/{folder}", f"holds files that do not agree ({error})") from None


def _set_state(workspace: Workspace, state: State) -> None:
    tables: dict[str, list[Any]] = {
        "facts": [(key, bytes(value)) for key, value in state.facts.items()],
        "names": [(name, bytes(binding)) for name, binding in state.names.items()],
        "superseded": state.superseded,
        "reads": state.reads,
        "writes": state.writes,
    }
    for table, rows in tables.items():
        workspace.db.rows(f"DELETE FROM {table}")
        for row in rows:
            workspace.db.insert(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    for name, content in state.files.items():
        if not is_side_file(name):
            raise ValueError(f"{name!r} is no file of a workspace")
        home.write_atomic(workspace.path / name, content)
