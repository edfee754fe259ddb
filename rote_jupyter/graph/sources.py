"""Everything that the graph is made from: the repository's files, and the home's flows, adapters and units."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from .. import home
from ..errors import RoteError
from . import extract
from .model import HOME, Facts
from .repository import UNSETTLED, Repository, signature

_ADAPTERS, _WORKSPACES = f"{HOME}adapters/", f"{HOME}workspaces/"


class Sources:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._listed: list[str] | None = None
        self._clocks: list[int] | None = None

    def signatures(self) -> dict[str, str]:
        """Each source's path, with something that changes when its content may have."""
        files = self.repository.files()
        if files is not self._listed:
            self._listed = files
            self._read = [(path, f"{self.repository.root}/{path}") for path in files if extract.is_read(path)]
            self._plain = dict.fromkeys(files, "present")
            self._notebooks = {home.slug(Path(path).stem) for path in files if path.endswith(".ipynb")}
            self._clocks = None
        # Comparing two lists of numbers is the whole cost of a question when nothing has changed.
        if (clocks := self._read_clocks()) is None or clocks != self._clocks:
            self._here = self._plain | {path: signature(full) for path, full in self._read}
            self._clocks = None if UNSETTLED in self._here.values() else clocks
        return self._here | self._at_home()

    def _read_clocks(self) -> list[int] | None:
        try:
            return [(found := os.lstat(full)).st_ctime_ns + found.st_mtime_ns for _, full in self._read]
        except OSError:
            return None

    def _at_home(self) -> dict[str, str]:
        root, found = str(home.root()), {}
        if os.path.isdir(f"{root}/flows"):
            from ..flow import library

            found = {HOME + str(path)[len(root) + 1 :]: signature(str(path)) for path in library.paths()}
        for id in _names(f"{root}/adapters"):
            found[_ADAPTERS + id] = signature(f"{root}/adapters/{id}/manifest.json")
        for name in self._workspaces(_names(f"{root}/workspaces")):
            file = f"{root}/workspaces/{name}/workspace.db"
            both = [signature(file), signature(f"{file}-wal")]
            found[_WORKSPACES + name] = both[0] and (UNSETTLED if UNSETTLED in both else " ".join(both))
        return {path: seen for path, seen in found.items() if seen}

    def _workspaces(self, names: list[str]) -> list[str]:
        """The lasting ones, and the newest kernel's of each notebook here."""
        lasting, newest = [], dict[str, int]()
        for name in names:
            stem, _, number = name.rpartition(".")
            if not (stem and number.isdecimal()):
                lasting.append(name)
            elif stem in self._notebooks:
                newest[stem] = max(newest.get(stem, 0), int(number))
        return lasting + [f"{stem}.{number}" for stem, number in newest.items()]

    def place(self, path: str) -> Path:
        return home.root() / path.removeprefix(HOME) if path.startswith(HOME) else self.repository.root / path

    def read(self, path: str) -> bytes | Facts:
        """A file's bytes, up to just past its limit; or the facts of a source that is no file to parse."""
        from .extract import recorded

        try:
            if path.startswith(_ADAPTERS):
                return recorded.adapter(path, path.removeprefix(_ADAPTERS))
            if path.startswith(_WORKSPACES):
                return recorded.workspace(path, path.removeprefix(_WORKSPACES))
            if not extract.is_read(path):
                return b""
            with self.place(path).open("rb") as file:
                return file.read(min(os.fstat(file.fileno()).st_size, extract.limit(path)) + 1)
        except (OSError, RoteError) as error:
            return extract.unreadable(path, str(error))

    def lines(self, path: str) -> list[str]:
        data = self.read(path) if extract.is_read(path) else None
        return extract.view(path, data) if isinstance(data, bytes) else []


def _names(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    return []
