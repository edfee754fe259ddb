"""The shape of JSON, inferred from every element rather than the first."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain
from types import NoneType
from typing import TYPE_CHECKING, Any

from msgspec import Struct, to_builtins

from . import query
from .document import collector_paused
from .values import as_text, clip

if TYPE_CHECKING:
    from .unit import Unit

MOST_FIELDS = 300
"""An object with more keys than this is taken for a map from data to values."""
DEEPEST = 32
SHOWN_LINES = 120
_TYPES = {
    dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean",
    NoneType: "null",
}  # fmt: skip


class Shape(Struct, omit_defaults=True):
    """What was found at one place. To draw the tree, use `label`, `children` and `path`."""

    path: str
    """jq for every value at this place."""
    types: list[str]
    count: int
    """How many values were seen here."""
    optional: bool = False
    """Some of the objects above lack this field."""
    fields: dict[str, Shape] = {}
    items: Shape | None = None
    """Of the arrays here."""
    values: Shape | None = None
    """Of the objects here, when their keys are data."""
    lengths: tuple[int, int] | None = None
    """The shortest and the longest array."""
    example: str | None = None

    @property
    def nullable(self) -> bool:
        return "null" in self.types

    @property
    def mixed(self) -> bool:
        return len(self.types) - self.nullable > 1

    @property
    def label(self) -> str:
        """`string | null`, `array[30] of object`."""
        return " | ".join(map(self._spelled, self.types)) or "nothing"

    def _spelled(self, kind: str) -> str:
        inner = {"array": self.items, "object": self.values}.get(kind)
        if kind == "array" and self.lengths:
            low, high = self.lengths
            kind += f"[{low}]" if low == high else f"[{low}..{high}]"
        if inner is None:
            return kind
        label = f"({inner.label})" if len(inner.types) > 1 else inner.label
        return f"{'map' if kind == 'object' else kind} of {label}"

    @property
    def children(self) -> list[tuple[str, Shape]]:
        """The fields here, or of the elements here: `label` already tells of the arrays between."""
        inner = [shape for shape in (self.items, self.values) if shape]
        return [*self.fields.items(), *chain.from_iterable(shape.children for shape in inner)]

    def walk(self) -> Iterator[Shape]:
        yield self
        for inner in (*self.fields.values(), self.items, self.values):
            if inner:
                yield from inner.walk()

    def to_json(self) -> Any:
        return to_builtins(self)

    def __repr__(self) -> str:
        # Breadth first, so that one deep field cannot crowd out its siblings.
        shown: set[int] = set()
        queue = deque([self])
        while queue and len(shown) < SHOWN_LINES:
            children = [shape for _, shape in queue.popleft().children][: SHOWN_LINES - len(shown)]
            shown.update(map(id, children))
            queue += children
        lines = [f"{self.path.removesuffix(' | .')}: {self.label}", *self._lines("  ", shown)]
        if queue and any("…" in line for line in lines):
            lines.append("Give `schema` a path to see more of one part.")
        return "\n".join(clip(line, 160) for line in lines)

    def _lines(self, indent: str, shown: set[int]) -> Iterator[str]:
        children = self.children
        visible = [(name, shape) for name, shape in children if id(shape) in shown]
        for name, shape in visible:
            key = name if name.replace("-", "_").isidentifier() else clip(repr(name), 60)
            hidden = shape.children and id(shape.children[0][1]) not in shown
            note = f"  e.g. {shape.example}" if shape.example else " …" if hidden else ""
            yield f"{indent}{key}{'?' * shape.optional}: {shape.label}{note}"
            if not hidden:
                yield from shape._lines(indent + "  ", shown)
        if len(visible) < len(children):
            yield f"{indent}… {len(children) - len(visible):,} more"


def of_unit(unit: Unit, path: str | None = None) -> Shape:
    """The shape of the results of `path`; without one, of the payload."""
    expression = path or unit.entry.view or "."
    with collector_paused():
        return of_values(query.run(expression, unit), root_of(expression))


def root_of(expression: str) -> str:
    """`expression` in a form that `joined` can extend."""
    keys = query.plain_path(expression)
    return f"{expression} | ." if keys is None else query.path_text(keys)


def of_values(values: list[Any], path: str = ".", depth: int = 0) -> Shape:
    kinds = set(map(type, values))
    if float in kinds:
        kinds.discard(int)
    shape = Shape(path, [name for kind, name in _TYPES.items() if kind in kinds], len(values))
    if list in kinds:
        arrays = [value for value in values if type(value) is list]
        shape.lengths = min(map(len, arrays)), max(map(len, arrays))
        if shape.lengths[1] and depth < DEEPEST:
            shape.items = of_values(list(chain.from_iterable(arrays)), path + "[]", depth + 1)
    if dict in kinds and depth < DEEPEST:
        _describe_objects(shape, [value for value in values if type(value) is dict], depth + 1)
    if not kinds & {dict, list}:
        example = next((value for value in values if value not in (None, "")), None)
        shape.example = None if example is None else _example(example)
    return shape


def _describe_objects(shape: Shape, objects: list[dict[str, Any]], depth: int) -> None:
    columns: defaultdict[str, list[Any]] = defaultdict(list)
    for item in objects:
        for key, value in item.items():
            columns[key].append(value)
    if len(columns) > MOST_FIELDS or (len(columns) > 20 and all(key[:1].isdigit() for key in columns)):
        shape.values = of_values(list(chain.from_iterable(columns.values())), shape.path + "[]", depth)
        return
    for key, column in columns.items():
        shape.fields[key] = of_values(column, joined(shape.path, key), depth)
        shape.fields[key].optional = len(column) < len(objects)


def joined(path: str, key: str | int) -> str:
    segment = query.path_text([key])
    if path.endswith("."):
        return path + segment[1:]
    return path + (segment[1:] if segment.startswith(".[") else segment)


def _example(value: Any) -> str:
    return as_text([clip(value, 40)])[1:-1] if isinstance(value, str) else clip(as_text(value), 40)
