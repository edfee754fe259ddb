"""Every source, as linking one of them sees it.

Each look-up notes the name that it asked for. A source is linked again only when one of those names moves.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from posixpath import dirname

from .model import Facts, Node
from .store import Store

_NOTHING = Facts([])


class World:
    def __init__(self, store: Store, paths: Collection[str], loaded: dict[str, Facts]) -> None:
        self.store, self.paths = store, paths
        self.asked: set[str] = set()
        self._facts = loaded
        self._symbols: dict[str, list[tuple[str, str]]] = {}
        self._declared: dict[str, dict[str, str]] = {}

    def facts(self, path: str) -> Facts:
        if path not in self._facts:
            self._facts[path] = (self.store.facts(path) if path in self.paths else None) or _NOTHING
        return self._facts[path]

    def has(self, path: str) -> bool:
        self.asked.add(path.rpartition("/")[2])
        return path in self.paths

    def has_folder(self, path: str) -> bool:
        self.asked.add(path.rpartition("/")[2])
        return path in self._folders

    def within(self, folder: str) -> list[str]:
        self.asked.add(folder.rpartition("/")[2])
        return self._folders.get(folder, [])

    def named(self, ending: str) -> list[str]:
        """The files whose paths end with these parts."""
        self.asked.add(name := ending.rpartition("/")[2])
        return [path for path in self._by_name.get(name, ()) if f"/{path}".endswith(f"/{ending}")]

    def declared(self, manifest: str) -> dict[str, str]:
        """The folder of each crate or module, by the name in its manifest."""
        self.asked.add(manifest)
        if manifest not in self._declared:
            self._declared[manifest] = {self.facts(p).nodes[0].text: dirname(p) for p in self.named(manifest)}
        return self._declared[manifest]

    def symbols(self, name: str) -> list[tuple[str, str]]:
        """The path and full name of each symbol called `name`."""
        self.asked.add(name)
        if name not in self._symbols:
            rows = self.store.rows(
                "SELECT path, key FROM nodes WHERE name = ? AND +key GLOB 'sym:*'", (name,)
            )
            self._symbols[name] = sorted((path, key.partition(f":{path}#")[2]) for path, key in rows)
        return self._symbols[name]

    def nodes(self, asking: str, where: str, *parameters: str) -> list[Node]:
        self.asked.add(asking)
        return self.store.nodes(f"{where} ORDER BY key, path", *parameters)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(self.paths):
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        """Each folder, with the files right inside it."""
        found: dict[str, list[str]] = {"": []}
        for path in sorted(self.paths):
            above = folder = path.rpartition("/")[0]
            while above not in found:
                found[above], above = [], above.rpartition("/")[0]
            found[folder].append(path)
        return found
