"""What a name means while exploring: a unit's number, a tag, a workspace variable or a Python variable."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..errors import BadReference, RoteError
from ..record.entry import Name, Use
from ..record.scope import Binding
from ..record.unit import Unit
from ..record.values import clip, plain
from ..record.workspace import Workspace
from .caller import Host


class Names:
    """For a request (`sending`), a superseded unit's number is an error: it is almost always a leftover."""

    def __init__(self, workspace: Workspace, host: Host, *, sending: bool = True) -> None:
        self.workspace, self.host, self.sending = workspace, host, sending

    def lookup(self, name: str) -> Binding | None:
        if name.isdecimal():
            return Binding(self._numbered(name))
        python, kept = self.host.variable(name), self.workspace.binding(name)
        if python and isinstance(python.value, Unit) and python.value.workspace.name != self.workspace.name:
            python = Binding(plain(python.value))  # its number means another unit here
        if kept is None or (python and kept.kind == "assigned"):
            return python
        stored = self._stored(kept)
        if python and not _same(python.value, stored.value):
            what = (
                f"the tag of @{kept.unit}" if kept.kind == "tag" else f"set to {clip(repr(kept.value), 40)}"
            )
            raise BadReference(
                f"{name} is both a Python variable and {what} in the workspace, and they differ. "
                f"Rename one, or drop the workspace's with `%rote unset {name}`."
            )
        return python or stored

    def names(self) -> Iterable[str]:
        return [*self.workspace.names(), *self.host.variables()]

    def _stored(self, kept: Name) -> Binding:
        if kept.unit is None:
            return Binding(kept.value, variable=True)
        source = Use(kept.unit, kept.path or ".")
        if kept.kind == "variable":
            return Binding(kept.value, (source,), source)
        return Binding(self.workspace[kept.unit], source=source)

    def _numbered(self, number: str) -> Unit:
        unit = self.workspace[number]
        newer = unit.superseded_by if self.sending else None
        if newer and not any(
            name.pinned and name.unit == unit.id for name in self.workspace.names().values()
        ):
            name = f" Its name, @{unit.entry.name}, always means the newest." if unit.entry.name else ""
            raise BadReference(
                f"@{number} was superseded by @{newer}.{name} To use the old one on purpose, tag it: "
                f"`tag @{number} NAME`.",
                code="superseded",
            )
        return unit


def _same(python: Any, stored: Any) -> bool:
    if isinstance(python, Unit) or isinstance(stored, Unit):
        return isinstance(python, Unit) and isinstance(stored, Unit) and python.id == stored.id
    try:
        return bool(plain(python) == stored or str(plain(python)) == stored)
    except RoteError:
        return False
