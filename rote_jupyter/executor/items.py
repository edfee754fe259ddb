"""What names mean for each item of a batch."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..errors import BadReference, LimitExceeded, RoteError
from ..record.entry import Call
from ..record.reference import references
from ..record.scope import Binding, Resolver, Scope
from ..record.values import plain
from .context import Context

MAX_ITEMS = 1_000_000


class ItemScope:
    """Adds `$item`, `$item_index` and each field of the item."""

    def __init__(self, outer: _Remembered, item: Any, index: int, lenient: bool) -> None:
        self.outer, self.lenient = outer, lenient
        self.own = {"item": item, "item_index": index}
        self.fields = item if isinstance(item, dict) else {}

    def lookup(self, name: str) -> Binding | None:
        if name in self.own:
            return Binding(self.own[name])
        outer = self.outer.lookup(name)
        if name not in self.fields:
            return outer
        if outer is not None and not self.lenient and not _same(outer.value, self.fields[name]):
            raise BadReference(
                f"${name} is both a variable and a field of the item, with different values. "
                f"Write @item{{.{name}}} for the field, or rename the variable."
            )
        return Binding(self.fields[name])

    def names(self) -> Iterable[str]:
        return [*self.own, *self.fields, *self.outer.names()]


class _Remembered:
    """Looks each outer name up once, however many items there are."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.found: dict[str, Binding | None] = {}

    def lookup(self, name: str) -> Binding | None:
        if name not in self.found:
            self.found[name] = self.scope.lookup(name)
        return self.found[name]

    def names(self) -> Iterable[str]:
        return self.scope.names()


def item_resolvers(call: Call, context: Context, outer: Resolver) -> list[tuple[Resolver, Any]]:
    """A resolver for each item, and the item itself where its fields are to be the arguments."""
    items = outer.items(call.each or "")
    if len(items) > MAX_ITEMS:
        raise LimitExceeded(f"A batch takes at most {MAX_ITEMS:,} items; this one has {len(items):,}.")
    named = {reference.name for reference in references(call.fields)}
    scope = _Remembered(context.scope)
    fields = {key for item in items if isinstance(item, dict) for key in item}
    spread = not context.lenient and not named & {"item", "item_index", *fields}
    return [
        (
            Resolver(ItemScope(scope, item, index, context.lenient), lenient=context.lenient),
            item if spread and isinstance(item, dict) and call.type in ("adapter", "http") else None,
        )
        for index, item in enumerate(items)
    ]


def _same(value: Any, field: Any) -> bool:
    try:
        return bool(plain(value) == field)
    except RoteError:
        return False
