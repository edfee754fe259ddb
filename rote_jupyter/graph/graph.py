"""One repository's graph, kept fresh."""

from __future__ import annotations

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from . import store
from .repository import UNSETTLED, Repository
from .sources import Sources

if TYPE_CHECKING:
    from .link import MagicReader
    from .search import Searcher
    from .sync import Synced


class Graph:
    def __init__(self, repository: Repository, read_magic: MagicReader) -> None:
        self.repository, self.root, self.read_magic = repository, repository.root, read_magic
        self.folder: Path = repository.folder()
        self.sources = Sources(repository)
        self.store = store.Store(self.folder)
        self._lock = threading.RLock()
        self._seen: tuple[int, dict[str, str]] | None = None

    @contextmanager
    def fresh(self) -> Iterator[Graph]:
        """The graph as the files now stand, which no other thread changes while it is read."""
        with self._lock:
            self.sync()
            yield self

    def sync(self, *, rebuild: bool = False) -> Synced | None:
        """What was done, or None if nothing had to be."""
        with self._lock:
            if rebuild or self.store.replaced:
                self.store.close()
                self.folder = self.repository.folder()
                if rebuild:
                    store.remove(self.folder)
                self.store, self._seen = store.Store(self.folder), None
            signatures = self.sources.signatures()
            version = self.store.value("PRAGMA data_version")  # moves when another process writes
            if self._seen is None or self._seen[0] != version:
                self._seen = version, dict(self.store.rows("SELECT path, signature FROM sources"))
            if signatures == self._seen[1] and UNSETTLED not in signatures.values():
                return None
            from .sync import Sync

            with self.store.transaction(), _uncollected():
                done = Sync(self.store, self.sources, self.read_magic).run(signatures)
            self._seen = version, signatures
            return done

    @cached_property
    def searcher(self) -> Searcher:
        from .search import Searcher

        return Searcher(self)


@contextmanager
def _uncollected() -> Iterator[None]:
    """A sync makes millions of small objects that all stay alive, and the collector would visit them often."""
    was = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was:
            gc.enable()
