"""What a name means inside a run: a parameter, or a finished step."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..flow.model import Flow
from ..record.entry import Use
from ..record.scope import Binding
from ..record.unit import Unit
from . import steps
from .body import Body


class RunScope:
    def __init__(self, flow: Flow, body: Body, params: dict[str, Any]) -> None:
        self.flow, self.body, self.params = flow, body, params
        self.units: dict[str, Unit] = {}
        """Of the steps that have finished well."""
        self.live: dict[str, Any] = {}
        """What Python sees for a step: shared between steps, as variables are between cells."""

    def lookup(self, name: str) -> Binding | None:
        if name in self.params:
            return Binding(self.params[name])
        return self.step(name)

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
