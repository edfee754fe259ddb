"""A cell cut into its top-level statements, with the bodies of `%%time` and its like unwrapped."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from . import foreign_magics, knowledge, text
from .magics import Escape, Reader, escape_in, variable_for
from .statement import Lines
from .syntax import as_python


class Piece(NamedTuple):
    text: str
    lines: Lines
    parameter: bool = False
    inner: tuple[Lines, ...] = ()
    """Its lines in the body of each magic that it is wrapped in, from the outermost."""
    recorded: bool = False
    """It gives the value that `%%rote cell` recorded."""


def pieces(source: str, read: Reader, *, parameter: bool) -> Iterator[Piece]:
    try:
        found = text.pieces(source)
    except (SyntaxError, ValueError, RecursionError):
        return
    for code, first, last in found:
        lines, escape = (first, last), lone_escape(code)
        if escape and (body := _unwrapped(escape, read, parameter)) is not None:
            yield from (one._replace(lines=lines, inner=(one.lines, *one.inner)) for one in body)
        elif escape and (plain := foreign_magics.plain_python(escape)):
            yield from (Piece(one, lines) for one in plain)
        else:
            yield from (Piece(one, lines, parameter) for one in _one_name_each(code, any_value=parameter))


def lone_escape(code: str) -> Escape | None:
    """The magic, if the statement is one and nothing more."""
    node = ast.parse(code).body[0] if "get_ipython" in code else None
    return escape_in(node.value) if isinstance(node, ast.Expr) else None


def _unwrapped(escape: Escape, read: Reader, parameter: bool) -> list[Piece] | None:
    magic = read(escape.line, escape.cell) if escape.name == "rote" else None
    kind = magic.kind if magic else None
    if escape.name not in knowledge.TRANSPARENT_MAGICS and kind not in ("params", "cell"):
        return None
    source = as_python(escape.line if escape.cell is None else escape.cell)
    body = list(pieces(source, read, parameter=parameter or kind == "params"))
    if magic and kind == "cell" and body:
        body[-1:] = _giving_a_value(body[-1], magic.name)
    return body


def _one_name_each(code: str, *, any_value: bool) -> list[str]:
    """`a, b = 1, 2` as two assignments, so that each can be a parameter."""
    if "," not in code.partition("=")[0]:
        return [code]
    match ast.parse(code).body[0]:
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            names = [target.id for target in targets if isinstance(target, ast.Name)]
            used = {node.id for value in values for node in ast.walk(value) if isinstance(node, ast.Name)}
            independent = used.isdisjoint(names) and (any_value or not used)
            if independent and len(names) == len(targets) == len(values):
                return [f"{name} = {ast.unparse(value)}" for name, value in zip(names, values, strict=True)]
    return [code]


def _giving_a_value(last: Piece, name: str | None) -> list[Piece]:
    """The end of a `%%rote cell`, rewritten to bind the value that the cell records."""
    node = ast.parse(last.text).body[0]
    variable = variable_for(name) if name else "cell_value"
    if isinstance(node, ast.Expr):
        code = text.edited(last.text, [text.inserting(node, f"{variable} = ")])
        return [last._replace(text=code, recorded=True)]
    if isinstance(node, ast.Assign) and (assigned := ast.unparse(node.targets[0])) != variable and name:
        return [last, last._replace(text=f"{variable} = {assigned}", recorded=True)]
    return [last._replace(recorded=True)]
