"""The flows under `$ROTE_HOME/flows/<vendor>/<name>/`."""

from __future__ import annotations

import glob
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from .. import home
from ..errors import NotFound, StorageError, UsageError, suggest
from .file import load
from .model import Flow

MAINS = ("main.py", "main.ts")
BOOTSTRAP = "bootstrap"
"""The vendor of the flows that come with the package."""
_SHIPPED = Path(__file__).parent.parent / "share" / BOOTSTRAP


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


def install_bootstrap() -> None:
    """Add or upgrade the flows that come with the package. One that the user edited or deleted stays so."""
    ledger = home.root() / "flows" / BOOTSTRAP / ".installed.json"
    installed: dict[str, int] = {}
    with suppress(OSError, ValueError):
        installed = msgspec.json.decode(ledger.read_bytes(), type=dict[str, int])
    shipped = {
        f"{path.stem.replace('_', '-')}/main{path.suffix}": path.read_bytes()
        for path in _SHIPPED.glob("*.[pt][ys]")
    }
    sums = {name: zlib.crc32(data) for name, data in shipped.items()}
    if installed == {"format": 1} | sums:
        return
    with suppress(OSError, StorageError):  # a home that cannot be written still runs what it has
        for name, data in shipped.items():
            path = ledger.parent / name
            if installed.get(name) == (zlib.crc32(path.read_bytes()) if path.exists() else None):
                home.folder("flows", BOOTSTRAP, path.parent.name)
                home.write_atomic(path, data, mode=0o644)
        home.write_atomic(ledger, msgspec.json.encode({"format": 1} | sums))


def paths(name: str = "*") -> list[Path]:
    """The file of each installed flow; a play may also lie right under `flows/`."""
    install_bootstrap()
    root = home.root() / "flows"
    folders = {path.parent for pattern in (f"*/{name}", name) for path in root.glob(f"{pattern}/main.*")}
    return [main for folder in sorted(folders) if (main := main_in(folder))]


def locate(word: str) -> Path:
    """A flow's file, from its path, its folder, `vendor/name`, or its name.

    Of several with one name, the user's own comes first, and the one that came with the package last.
    """
    path = Path(word).expanduser()
    if BOOTSTRAP in path.parts:
        install_bootstrap()
    if path.suffix in (".py", ".ts") and path.is_file():
        return path.absolute()
    named = word and not word.startswith((".", "/", "~")) and ".." not in word
    found = paths(glob.escape(word)) if named else []
    own = [one for one in found if one.parent.parent.name == vendor()]
    found = own or [one for one in found if one.parent.parent.name != BOOTSTRAP] or found
    if len(found) == 1:
        return found[0]
    if found:
        names = ", ".join(f"{one.parent.parent.name}/{word}" for one in found)
        raise UsageError(f"Several flows are named {word}: {names}. Give one in full.")
    if main := main_in(path):
        return main.absolute()
    hint = suggest(word, [one.parent.name for one in paths()]) or " `flow ls` lists them."
    raise NotFound(f"There is no flow {word}.{hint}")


def find(word: str) -> Flow:
    return load(locate(word))
