"""Editing source by the positions of its nodes, so that comments and layout survive."""

from __future__ import annotations

import ast
from collections.abc import Iterable

Position = tuple[int, int]
Edit = tuple[Position, Position, str]


def start(node: ast.stmt | ast.expr) -> Position:
    return node.lineno, node.col_offset


def end(node: ast.stmt | ast.expr) -> Position:
    return node.end_lineno or node.lineno, node.end_col_offset or 0


def replacing(node: ast.stmt | ast.expr, text: str) -> Edit:
    return start(node), end(node), text


def inserting(before: ast.stmt | ast.expr, text: str) -> Edit:
    return start(before), start(before), text


def edited(source: str, edits: Iterable[Edit]) -> str:
    """Columns count UTF-8 bytes, as `ast` gives them. Edits must not overlap."""
    data, offsets = source.encode(), [0]
    for line in data.splitlines(keepends=True):
        offsets.append(offsets[-1] + len(line))
    for (line_a, column_a), (line_b, column_b), text in sorted(edits, reverse=True):
        data = data[: offsets[line_a - 1] + column_a] + text.encode() + data[offsets[line_b - 1] + column_b :]
    return data.decode()


def between(source: str, first: Position, last: Position) -> str:
    lines = source.encode().splitlines(keepends=True)[first[0] - 1 : last[0]]
    lines[-1] = lines[-1][: last[1]]
    return b"".join(lines)[first[1] :].decode()


def first_line(node: ast.stmt) -> int:
    """A definition begins at its decorators."""
    return min([node.lineno, *(one.lineno for one in getattr(node, "decorator_list", ()))])


def pieces(source: str) -> list[tuple[str, int, int]]:
    """Each top-level statement's text, with the comments above and beside it, and its first and last line."""
    lines = source.encode().splitlines(keepends=True)
    body = ast.parse(source).body
    found, taken = [], 0
    for node, following in zip(body, [*body[1:], None], strict=False):
        first = first_line(node)
        last, column = end(node)
        own = lines[first - 1 : last]
        if following and following.lineno == last:
            own[-1] = own[-1][:column]
        if first == taken:  # after a semicolon
            own[0] = own[0][node.col_offset :]
        above = first - 1
        while above > taken and lines[above - 1].lstrip().startswith(b"#"):
            above -= 1
        found.append(
            (b"".join(lines[above : first - 1] + own).decode().rstrip().removesuffix(";"), first, last)
        )
        taken = last
    return found


def indented(source: str) -> str:
    """One level deeper, but for the lines inside strings, whose text must not change."""
    inside: set[int] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant | ast.JoinedStr):
            inside.update(range(node.lineno + 1, end(node)[0] + 1))
    lines = source.split("\n")
    return "\n".join(
        line if n in inside or not line.strip() else "    " + line for n, line in enumerate(lines, 1)
    )
