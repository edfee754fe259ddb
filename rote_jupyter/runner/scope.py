"""What a name means inside a run: a parameter, or a finished step."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ..flow.model import Flow
from ..record.entry import Use
from ..record.scope import Binding
from ..record.unit import Unit
from . import steps
from .body import Body

if TYPE_CHECKING:
    from .cluster.driver import Cluster


class RunScope:
    def __init__(self, flow: Flow, body: Body, params: dict[str, Any]) -> None:
        self.flow, self.body, self.params = flow, body, params
        self.units: dict[str, Unit] = {}
        """Of the steps that have finished well."""
        self.live: dict[str, Any] = {}
        """What Python sees for a step: shared between steps, as variables are between cells."""
        self.callers: tuple[Path, ...] = ()
        """The flows whose steps led to this run, outermost first."""
        self.cluster: Cluster | None = None
        self.lenient = flow.lenient

    def lookup(self, name: str) -> Binding | None:
        """In a public play `$name` is never a step, and `@name{…}` is first asked for as `@name`."""
        if name in self.params:
            return Binding(self.params[name])
        if not self.lenient:
            return self.step(name)
        return self._in_play(name[1:]) if name[0] == "@" else None

    def _in_play(self, name: str) -> Binding | None:
        """A public play reads an MCP tool's answer without its envelope."""
        from .play.payload import is_enveloped, payload

        unit = self.units.get(name)
        if unit is None or not is_enveloped(unit):
            return self.step(name)
        return Binding(msgspec.json.decode(payload(unit)), (Use(unit.id, "."),))

    def step(self, name: str) -> Binding | None:
        unit = self.units.get(name)
        if unit is None:
            return None
        if name not in self.live:
            self.live.setdefault(name, steps.value_of(unit))
        value = self.live[name]
        return Binding(value, () if value is unit else (Use(unit.id, "."),))

    def names(self) -> Iterable[str]:
        return [*self.params, *self.flow.steps]
