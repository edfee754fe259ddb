"""The flows under `$ROTE_HOME/flows/<vendor>/<name>/`."""

from __future__ import annotations

import glob
from pathlib import Path

from .. import home
from ..errors import NotFound, UsageError, suggest
from .file import load
from .model import Flow

MAINS = ("main.py", "main.ts")


def vendor() -> str:
    return home.checked_name(str(home.config().get("vendor") or "local"), "vendor")


def folder_for(name: str) -> Path:
    """Where a flow of the user's own, called `name` or `vendor/name`, belongs."""
    owner, _, name = name.rpartition("/")
    return (
        home.root()
        / "flows"
        / home.checked_name(owner or vendor(), "vendor")
        / home.checked_name(name, "flow")
    )


def main_in(folder: Path) -> Path | None:
    """The newer of `main.py` and `main.ts`, should a flow have been crystallized in both languages."""
    return max((folder / main for main in MAINS if (folder / main).is_file()), key=_written, default=None)


def _written(path: Path) -> int:
    return path.stat().st_mtime_ns


def paths(name: str = "*") -> list[Path]:
    """The file of each installed flow; a play may also lie right under `flows/`."""
    root = home.root() / "flows"
    folders = {path.parent for pattern in (f"*/{name}", name) for path in root.glob(f"{pattern}/main.*")}
    return [main for folder in sorted(folders) if (main := main_in(folder))]


def locate(word: str) -> Path:
    """A flow's file, from its path, its folder, `vendor/name`, or its name. The user's own comes first."""
    path = Path(word).expanduser()
    if path.suffix in (".py", ".ts") and path.is_file():
        return path.absolute()
    named = word and not word.startswith((".", "/", "~")) and ".." not in word
    found = paths(glob.escape(word)) if named else []
    own = [one for one in found if one.parent.parent.name == vendor()]
    if len(own or found) == 1:
        return (own or found)[0]
    if found:
        names = ", ".join(f"{one.parent.parent.name}/{word}" for one in found)
        raise UsageError(f"Several flows are named {word}: {names}. Give one in full.")
    if main := main_in(path):
        return main.absolute()
    hint = suggest(word, [one.parent.name for one in paths()]) or " `flow ls` lists them."
    raise NotFound(f"There is no flow {word}.{hint}")


def find(word: str) -> Flow:
    return load(locate(word))
