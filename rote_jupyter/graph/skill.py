"""Putting the agent skill into a repository."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from .. import home
from ..errors import StorageError

_SEAL = re.compile(r"<!-- rote graph init wrote this, and will not overwrite your edits: (\w+) -->\n?\Z")


def install(root: Path, text: str) -> dict[str, str]:
    """Each place, with what happened there: written, unchanged, or kept because someone edited it."""
    folders = [".agents", *([".github"] if (root / ".github").is_dir() else [])]
    places = [f"{folder}/skills/rote/SKILL.md" for folder in folders]
    return {place: _install(root, root / place, text) for place in places}


def _install(root: Path, path: Path, text: str) -> str:
    if not path.resolve().is_relative_to(root):
        return "kept, as it is a link out of the repository"
    try:
        if path.exists():
            old = path.read_text("utf-8-sig", errors="replace")
            seal = _SEAL.search(old)
            if not seal or seal[1] != _digest(old[: seal.start()]):
                return "kept, as it has been edited"
            if old[: seal.start()] == text:
                return "unchanged"
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from None
    sealed = (
        f"{text}<!-- rote graph init wrote this, and will not overwrite your edits: {_digest(text)} -->\n"
    )
    home.write_atomic(path.resolve(), sealed.encode(), mode=0o644)
    return "written"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
