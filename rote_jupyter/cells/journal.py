"""The cells that a kernel ran, as its workspace keeps them."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from ..record.entry import Effect
from ..record.unit import Unit
from ..record.workspace import Workspace


class Made(Struct, omit_defaults=True):
    """A call that a line of a cell made."""

    line: int
    workspace: str
    unit: int
    target: str = ""
    tool: str = ""
    effect: Effect = "read"
    host: str = ""
    adapter: bool = False
    ok: bool = True
    more_pages: bool = False
    inner: tuple[int, ...] = ()
    """Its line in the body of each magic that it is wrapped in, such as `%%time`."""

    @classmethod
    def of(cls, unit: Unit, line: int = 0, *inner: int) -> Made:
        entry = unit.entry
        url = entry.url or (unit.workspace[entry.parts[0]].entry.url if entry.parts else "")
        return cls(line, unit.workspace.name, unit.id, entry.target, entry.tool, entry.effect,
                   urlsplit(url).netloc, entry.origin == "adapter", unit.ok, entry.more_pages, inner)  # fmt: skip

    @property
    def writes(self) -> bool:
        return self.effect in ("write", "destructive")


class CellRun(Struct, omit_defaults=True, kw_only=True):
    id: str
    kernel: str
    source: str
    """As IPython ran it: plain Python, with each magic as a call."""
    at: float = 0.0
    cell: str | None = None
    """The cell's id, where the front end sends one."""
    number: int | None = None
    """Its execution count, or else its place in the notebook."""
    parameters: bool = False
    failed_line: int | None = None
    made: list[Made] = []
    rebound: list[str] | None = None
    """For a cell with code that cannot be read (`%run`, `exec`): the names seen to change."""
    values: dict[str, Any] = {}
    """For a parameters cell: each name's type, and its value as JSON."""
    deleted: list[str] = []
    """Cells that the user deleted since the last run."""

    @property
    def injected(self) -> bool:
        """papermill added this cell, right after the one tagged `parameters`."""
        return self.source.startswith("# Parameters\n")

    @property
    def identity(self) -> str:
        """Equal for runs of one cell. nbclient and papermill send no id, so there the text stands in."""
        return self.cell or self.source


def write(workspace: Workspace, run: CellRun) -> None:
    workspace.set_fact(f"cell:{run.id}", run)


def read(workspace: Workspace) -> list[CellRun]:
    rows = workspace.db.rows("SELECT value FROM facts WHERE key GLOB 'cell:*'")
    return sorted((msgspec.json.decode(value, type=CellRun) for (value,) in rows), key=lambda run: run.at)


def overwrite(workspace: Workspace, runs: list[CellRun]) -> None:
    """Write `runs` so that no trace of their earlier text stays in the file or its log."""
    for run in runs:
        write(workspace, run)
    workspace.db.rows("VACUUM")
    workspace.db.rows("PRAGMA wal_checkpoint(TRUNCATE)")
