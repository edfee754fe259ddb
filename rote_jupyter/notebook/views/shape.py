"""The schema tree."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from ...record.schema import SHOWN_LINES, Shape
from .base import View


class Outline(NamedTuple):
    name: str
    shape: Shape
    children: list[Outline]

    @property
    def left_out(self) -> int:
        return len(self.shape.children) - len(self.children)

    @property
    def path(self) -> str:
        """jq with one result, as a reference needs."""
        return f"[{self.shape.path}]" if "[]" in self.shape.path else self.shape.path


def outline(shape: Shape, lines: int) -> Outline:
    """Breadth first, so that one deep field cannot crowd out its siblings."""
    root = Outline(shape.path.removesuffix(" | ."), shape, [])
    queue = deque([root])
    while queue and lines:
        parent = queue.popleft()
        parent.children.extend(Outline(*child, []) for child in parent.shape.children[:lines])
        lines -= len(parent.children)
        queue += parent.children
    return root


class ShapeView(View):
    template = "shape.html"
    interactive = False

    @property
    def outline(self) -> Outline:
        return outline(self.value, SHOWN_LINES)
