"""The repositories that one process answers for, each opened when it is first asked about."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import NotFound, UsageError, suggest
from . import settings
from .graph import Graph
from .repository import Repository

if TYPE_CHECKING:
    from .link import MagicReader

_open: dict[Path, Graph] = {}
_lock = threading.Lock()


def open_graph(start: Path, read_magic: MagicReader) -> Graph:
    repository = Repository(start)
    with _lock:
        folder = repository.folder()
        if folder not in _open:
            _open[folder] = Graph(repository, read_magic)
        return _open[folder]


class Projects:
    def __init__(self, start: Path, read_magic: MagicReader, roots: Sequence[str] = ()) -> None:
        """With no `roots`, and no `[workspace]` in rote.toml, the one project is the repository at `start`."""
        self.here, self.read_magic = Repository(start).root, read_magic
        configured = settings.read(self.here).workspace
        self.roots = [(start / Path(root).expanduser()).resolve() for root in roots] or [
            (self.here / Path(root).expanduser()).resolve()
            for root in (configured.root, *configured.roots)
            if root
        ]
        for root in self.roots:
            if not root.is_dir():
                raise NotFound(f"The workspace root {root} is not a folder.")

    def names(self) -> dict[str, Path]:
        """Looked up each time, so that a repository cloned since the start is there."""
        found: dict[str, Path] = {}
        for root in self.roots:
            for marker in sorted(root.glob("*/.git")) or root.glob(".git"):
                name = marker.parent.name
                found[f"{root.name}/{name}" if name in found else name] = marker.parent
        return found if self.roots else {self.here.name: self.here}

    def graph(self, name: str | None = None) -> Graph:
        known = self.names()
        if name and name not in known:
            raise NotFound(
                f"There is no project {name!r}.{suggest(name, known)} The projects: {', '.join(known)}."
            )
        if not name and len(known) != 1:
            raise UsageError(f"Say which `project` is meant. The projects: {', '.join(known) or 'none yet'}.")
        return open_graph(known[name] if name else next(iter(known.values())), self.read_magic)
