"""`.pulled.json`: where an installed flow or adapter came from, and what it was then."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ..errors import StorageError
from ..flow.model import Flow
from ..reach.adapters import Adapter
from .release import Release, digest, is_local_only
from .stored import load, save

MARK = ".pulled.json"


class Origin(Struct, kw_only=True):
    format: int = 1
    registry: str
    owner: str
    version: str
    key: str
    release: str
    """The digest of its `release.json`."""
    files: dict[str, str]
    """The digest of each file, as it was installed."""


def origin(folder: Path) -> Origin | None:
    with suppress(StorageError):
        return load(folder / MARK, Origin)
    return None


def mark(folder: Path, registry: str, release: Release, release_digest: str) -> None:
    facts = Origin(registry=registry, owner=release.owner, version=release.version, key=release.key,
                   release=release_digest, files=_digests(folder, release))  # fmt: skip
    save(folder / MARK, facts)


def untouched(folder: Path, release: Release) -> Origin | None:
    """Its origin, if the folder holds only what this release's publisher put there. Replacing it loses nothing."""
    found = origin(folder)
    return found if found and found.key == release.key and found.files == _digests(folder, release) else None


def _digests(folder: Path, release: Release) -> dict[str, str]:
    paths = [folder / name for name in release.files] if release.kind == "adapter" else folder.rglob("*")
    names = {path.relative_to(folder): path for path in paths if path.is_file()}
    return {
        name.as_posix(): digest(path.read_bytes())
        for name, path in names.items()
        if not any(map(is_local_only, name.parts))
    }


def fits(flow: Flow, adapter: Adapter) -> bool:
    """Whether the adapter, or each of its operations that the flow uses, is as the flow pins it."""
    pin = flow.pins.get(adapter.id, {})
    if pin.get("fingerprint") in (None, "", adapter.fingerprint):
        return True
    operations = pin.get("operations")
    if not operations or not isinstance(operations, dict):
        return False
    return all(
        (tool := adapter.find(name)) and tool.fingerprint == pinned for name, pinned in operations.items()
    )
