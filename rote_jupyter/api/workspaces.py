"""Which workspace a directory, a kernel or a name stands for."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .. import home
from ..errors import NotFound
from ..record.workspace import Workspace


def current() -> Workspace:
    """`ROTE_WORKSPACE`, or what `rote init` chose for this directory or one above it, or `default`."""
    if name := os.environ.get("ROTE_WORKSPACE"):
        return find(name, create=True)
    here = Path.cwd()
    for directory in (here, *here.parents):
        if (marker := _marker(directory)).is_file():
            return Workspace(marker.read_text("utf-8", "replace"))
    return Workspace("default")


def make_current(name: str) -> None:
    marker = _marker(Path.cwd())
    home.folder(*marker.parent.relative_to(home.root()).parts)
    home.write_atomic(marker, name.encode())


def _marker(directory: Path) -> Path:
    return home.root().joinpath("current", *directory.parts[1:], ".workspace")


def find(name: str, *, create: bool = False) -> Workspace:
    """A notebook's name stands for its newest kernel's workspace."""
    home.checked_name(name, "workspace")
    if not (home.root() / "workspaces" / name).is_dir() and (numbers := _kernel_numbers(name)):
        name = f"{name}.{numbers[-1]}"
    return Workspace(name, create=create)


def for_kernel(notebook: str) -> Workspace:
    """A fresh workspace: `<notebook>.1`, then `.2`, …"""
    stem = home.slug(notebook)
    number = max(_kernel_numbers(stem), default=0)
    while True:
        number += 1
        try:
            (home.folder("workspaces") / f"{stem}.{number}").mkdir()
        except FileExistsError:
            continue
        return Workspace(f"{stem}.{number}", kind="kernel")


def previous(workspace: Workspace) -> Workspace:
    """The newest earlier workspace of the same notebook that made real calls."""
    stem = workspace.name.rpartition(".")[0]
    for number in reversed(_kernel_numbers(stem)):
        if f"{stem}.{number}" != workspace.name:
            earlier = Workspace(f"{stem}.{number}")
            if any(unit.entry.digest and unit.entry.guard != "replayed" for unit in earlier):
                return earlier
    raise NotFound("This notebook has no earlier recording. Name a workspace; `workspace ls` lists them.")


def _kernel_numbers(stem: str) -> list[int]:
    pattern = re.compile(re.escape(stem) + r"\.(\d+)")
    return sorted(
        int(m[1]) for name in os.listdir(home.folder("workspaces")) if (m := pattern.fullmatch(name))
    )
