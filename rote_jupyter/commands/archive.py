"""Workspaces to Parquet, and back."""

from __future__ import annotations

from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

from ..api import workspaces
from ..errors import UsageError
from ..record import workspace as live
from ..record.progress import Progress
from .grammar import command
from .results import Listing, Note

if TYPE_CHECKING:
    from ..api.session import Session
    from ..archive.catalog import Copy
    from ..archive.store import Store


@command("archive")
def archive(
    session: Session,
    *names: str,
    all: bool = False,
    to: str | None = None,
    no_bodies: bool = False,
    remove: bool = False,
) -> Listing:
    """Write workspaces as six Parquet tables: this one, those named, or --all.

    --to DIR|URL is where, such as s3://bucket/prefix; by default, $ROTE_HOME/archives. Archiving again
    replaces the earlier copy, and does nothing if nothing changed. --no-bodies leaves out what was sent and
    received, so such an archive can be queried but not restored. --remove deletes each workspace once its
    archive has been read back, unless a kernel or a run has it open.
    """
    from ..archive import catalog, store

    if all and names:
        raise UsageError("Name workspaces, or give --all, not both.")
    chosen = live.names() if all else [_full_name(name) for name in dict.fromkeys(names)] or [session.name]
    if remove and no_bodies and not session.ask("Delete workspaces whose bodies will be in no archive?"):
        raise UsageError(
            "--remove with --no-bodies loses the bodies. To mean it, add --yes.", code="not_confirmed"
        )
    place = store.at(to)
    held = catalog.retrying(partial(catalog.copies, place))
    rows = []
    for name in chosen:
        leaving = remove and session.opened and not session.interactive and session.name == name
        if leaving:
            session.workspace.close()
        try:
            rows.append(_archive_one(name, place, held, bodies=not no_bodies, remove=remove))
        finally:
            if leaving and name in live.names():
                session.switch(live.Workspace(name))
        if session.progress and len(chosen) > 1:
            session.progress(Progress("archive", len(rows), len(chosen), len(rows) == len(chosen), name))
    footer = f"In {place.shown}." + (
        " To query them, give `sql` or `stats` that place with --from." if to else ""
    )
    return Listing(
        rows, "There are no workspaces to archive.", ["workspace", "units", "bytes", "state"], footer
    )


def _full_name(name: str) -> str:
    with closing(workspaces.find(name)) as workspace:
        return workspace.name


def _archive_one(name: str, place: Store, held: list[Copy], *, bodies: bool, remove: bool) -> dict[str, Any]:
    from ..archive import catalog, write
    from ..archive.files import BadArchive

    with closing(live.Workspace(name, create=False)) as workspace:
        try:
            outcome = write.archive(workspace, place, held, bodies=bodies)
        except BadArchive:  # another machine may have merged or replaced what was listed
            held[:] = catalog.copies(place)
            outcome = write.archive(workspace, place, held, bodies=bodies)
        state: str = outcome.state
        if outcome.copy.has_bodies and not bodies:
            state += " (it was archived with its bodies before)"
        obstacle = write.remove(outcome) if remove else None
        if remove:
            state += f"; not removed: {obstacle}" if obstacle else "; removed"
    size = place.size(outcome.copy.folder) if catalog.is_single(outcome.copy.folder) else None
    facts = {"units": outcome.snapshot.highest, "bytes": size, "state": state}
    return _row(outcome.copy) | facts | {"removed": remove and not obstacle}


def _row(copy: Copy) -> dict[str, Any]:
    facts = {"workspace": copy.workspace, "id": copy.id, "responses": copy.units, "bodies": copy.has_bodies}
    return facts | {"path": f"{copy.store.shown}/{copy.folder}"}


def _held(locations: list[str] | None) -> list[Copy]:
    from ..archive import catalog, store

    return [copy for place in store.known(locations) for copy in catalog.copies(place)]


@command("archive ls", "archive list")
def archive_ls(session: Session, *, from_: list[str] | None = None) -> Listing:
    """List the archived workspaces, newest first. --from DIR|URL lists another place's."""
    from ..archive import catalog
    from .workspace import local_time

    newest = catalog.latest(catalog.retrying(partial(_held, from_))).values()
    rows = [
        _row(copy) | {"archived": local_time(copy.archived_ms / 1000)}
        for copy in sorted(newest, key=lambda copy: -copy.archived_ms)
    ]
    return Listing(
        rows, "No archives yet. `archive` makes one.", ["workspace", "id", "responses", "bodies", "archived"]
    )


@command("archive restore")
def archive_restore(
    session: Session, name: str, *, from_: list[str] | None = None, as_: str | None = None
) -> Note:
    """Make an archived workspace live again, with the same units, byte for byte.

    NAME is its name or its id. --from DIR|URL is where it was archived; --as gives it another name.
    An existing workspace is never overwritten.
    """
    from ..archive import catalog, restore

    def attempt() -> Copy:
        copy = restore.find(name, _held(from_))
        restore.restore(copy, as_ or copy.workspace)
        return copy

    copy = catalog.retrying(attempt)
    restored = str(as_ or copy.workspace)
    with closing(live.Workspace(restored, create=False)) as workspace:
        units = len(workspace)
    text = f"Restored {restored}, with {units:,} units. `init {restored}` opens it."
    return Note(text, _row(copy) | {"workspace": restored, "units": units})


@command("archive compact")
def archive_compact(session: Session, location: str | None = None) -> Note:
    """Merge the small archives at a place into one, and drop copies that later ones replace.

    Nothing is deleted until the merged archive has been read back, and others may write and query meanwhile.
    """
    from ..archive import catalog, compact, store

    place = store.at(location, must_exist=True)
    done = catalog.retrying(partial(compact.compact, place))
    text = f"Merged {done.folders:,} archives into {place.shown}/{done.into}."
    return Note(text if done.into else f"Nothing to merge in {place.shown}.", done._asdict())
