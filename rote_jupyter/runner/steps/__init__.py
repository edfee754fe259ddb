"""Step types that are computed here, rather than sent through a reach.

Each is a module named after the type, with `_` for `.`, holding
`compute(call, resolver, executor, context) -> Computed`, and optionally `value(unit)`:
what Python gets for such a unit, in place of the unit itself.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ...executor import Computed, Context, Executor
    from ...record.entry import Call
    from ...record.scope import Resolver
    from ...record.unit import Unit


def names() -> list[str]:
    return [file[:-3] for file in os.listdir(__path__[0]) if file.endswith(".py") and file[0] != "_"]


@cache
def _module(kind: str) -> ModuleType | None:
    name = kind.replace(".", "_")
    return import_module(f"{__name__}.{name}") if name in names() else None


def computer(kind: str, executor: Executor, context: Context) -> Callable[[Call, Resolver], Computed] | None:
    module = _module(kind)
    if module is None:
        return None
    return lambda call, resolver: module.compute(call, resolver, executor, context)


def value_of(unit: Unit) -> Any:
    value = getattr(_module(unit.entry.call.type), "value", None)
    return value(unit) if value else unit
