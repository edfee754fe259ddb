"""What changed between two units, in shape and in values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct

from . import query, schema
from .document import collector_paused, too_deep
from .schema import Shape, joined
from .values import clip

if TYPE_CHECKING:
    from .unit import Unit

SHOWN_CHANGES = 50
MOST_ALIGNED = 2000
"""Alignment can take quadratic time; longer stretches of a list without ids are compared by position."""
_IDENTITIES = ("id", "_id", "uuid", "key", "sha", "name")
_ABSENT: Any = object()
_encode = msgspec.json.Encoder(order="sorted").encode


class Change(Struct):
    """`path` is the place in the later unit, or in the earlier for what was removed."""

    kind: Literal["added", "removed", "changed", "reordered"]
    path: str
    before: Any = None
    after: Any = None

    def __repr__(self) -> str:
        before, after = (clip(_encode(value).decode(), 80) for value in (self.before, self.after))
        path = clip(self.path, 120)
        return {
            "added": f"+ {path}: {after}",
            "removed": f"- {path}: {before}",
            "changed": f"~ {path}: {before} → {after}",
            "reordered": f"~ {path}: the order changed",
        }[self.kind]


class Difference(Struct):
    before: str
    after: str
    response: list[Change]
    """Status and media type."""
    shape: list[Change]
    values: list[Change]

    def __bool__(self) -> bool:
        return bool(self.response or self.values)

    def to_json(self) -> Any:
        return {"same": not self, **msgspec.to_builtins(self)}

    def __repr__(self) -> str:
        if not self:
            return f"{self.before} and {self.after} are the same."
        counts = Counter(change.kind for change in self.response + self.values)
        lines = [f"{self.before} → {self.after}: " + ", ".join(f"{n:,} {kind}" for kind, n in counts.items())]
        for title, changes in (("response", self.response), ("shape", self.shape), ("values", self.values)):
            if changes:
                lines += [title, *(f"  {change!r}" for change in changes[:SHOWN_CHANGES])]
            if len(changes) > SHOWN_CHANGES:
                lines.append(f"  … {len(changes) - SHOWN_CHANGES:,} more, in .{title} and with --json")
        return "\n".join(lines)


@collector_paused()
def of_units(before: Unit, after: Unit, path: str | None = None) -> Difference:
    facts = ("status", before.status, after.status), ("type", before.entry.media_type, after.entry.media_type)
    response = [Change("changed", *fact) for fact in facts if fact[1] != fact[2]]
    if path is None and not (query.is_json(before) and query.is_json(after)):
        return Difference(before.address, after.address, response, [], _bodies(before, after))
    views = [path or unit.entry.view or "." for unit in (before, after)]
    old, new = query.run(views[0], before), query.run(views[1], after)
    first, second = (old[0], new[0]) if len(old) == len(new) == 1 else (old, new)
    root = schema.root_of(views[1] if first is not old else f"[{views[1]}]")
    try:
        shape = list(_shapes(schema.of_values([first], root), schema.of_values([second], root)))
        return Difference(before.address, after.address, response, shape, list(changes(first, second, root)))
    except RecursionError:
        raise too_deep(after.address) from None


def changes(before: Any, after: Any, path: str = ".") -> Iterator[Change]:
    if before is _ABSENT:
        yield Change("added", path, after=after)
    elif after is _ABSENT:
        yield Change("removed", path, before=before)
    elif _same(before, after):
        return
    elif type(before) is type(after) is dict:
        for key in before | after:
            old, new = before.get(key, _ABSENT), after.get(key, _ABSENT)
            if not _same(old, new):
                yield from changes(old, new, joined(path, key))
    elif type(before) is type(after) is list:
        pairs = _by_identity(before, after) or list(_by_alignment(before, after))
        kept = [i for i, j in pairs if i is not None and j is not None]
        if kept != sorted(kept):
            yield Change("reordered", path)
        for i, j in pairs:
            old, new = _ABSENT if i is None else before[i], _ABSENT if j is None else after[j]
            if not _same(old, new):
                yield from changes(old, new, joined(path, (i if j is None else j) or 0))
    else:
        yield Change("changed", path, before, after)


def _same(before: Any, after: Any) -> bool:
    """As in jq, 1 is 1.0; unlike in Python, it is not true."""
    if before != after:
        return False
    if type(before) in (dict, list):
        return _encode(before) == _encode(after)
    return (type(before) is bool) == (type(after) is bool)


Pair = tuple[int | None, int | None]


def _by_identity(before: list[Any], after: list[Any]) -> list[Pair] | None:
    """Records are matched by id, so that one new record at the top is one change."""
    for key in _IDENTITIES:
        if all(type(item) is dict and type(item.get(key)) in (str, int) for item in before + after):
            old, new = ({item[key]: index for index, item in enumerate(side)} for side in (before, after))
            if len(old) == len(before) and len(new) == len(after):
                gone: list[Pair] = [(index, None) for id, index in old.items() if id not in new]
                return gone + [(old.get(id), index) for id, index in new.items()]
    return None


def _by_alignment(before: list[Any], after: list[Any]) -> Iterator[Pair]:
    old, new = list(map(_encode, before)), list(map(_encode, after))
    start = _shared(old, new)
    tail = _shared(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - tail], new[start : len(new) - tail]
    blocks: list[Any] = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= MOST_ALIGNED:
        blocks = SequenceMatcher(None, old, new).get_opcodes()
    for tag, i1, i2, j1, j2 in blocks:
        if tag != "equal":
            yield from zip_longest(range(start + i1, start + i2), range(start + j1, start + j2))


def _shared(old: list[bytes], new: list[bytes]) -> int:
    different = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(different, min(len(old), len(new)))


def _shapes(before: Shape, after: Shape) -> Iterator[Change]:
    old, new = _kind(before), _kind(after)
    if old != new:
        yield Change("changed", after.path, old, new)
    if "object" in before.types and "object" in after.types and not (before.values or after.values):
        for key, field in (before.fields | after.fields).items():
            if key not in before.fields:
                yield Change("added", field.path, after=_kind(field))
            elif key not in after.fields:
                yield Change("removed", field.path, before=_kind(field))
            else:
                yield from _shapes(before.fields[key], field)
    for first, second in ((before.items, after.items), (before.values, after.values)):
        if first and second:
            yield from _shapes(first, second)


def _kind(shape: Shape) -> str:
    return "optional " * shape.optional + " | ".join(shape.types)


def _bodies(before: Unit, after: Unit) -> list[Change]:
    """Text by its lines; anything else as a whole."""
    if before.content == after.content:
        return []
    found: list[Change] = []
    if b"\0" not in before.content and b"\0" not in after.content:
        old, new = before.text.splitlines(), after.text.splitlines()
        for i, j in _by_alignment(old, new):
            sides = _ABSENT if i is None else old[i], _ABSENT if j is None else new[j]
            found += changes(*sides, f"line {((i if j is None else j) or 0) + 1}")
    sizes = f"{before.entry.size:,} bytes", f"{after.entry.size:,} other bytes"
    return found or [Change("changed", "body", *sizes)]
