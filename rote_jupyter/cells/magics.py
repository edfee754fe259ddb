"""Magics inside a statement, rewritten as the plain Python that does the same."""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Callable
from typing import NamedTuple

from ..record.entry import Call
from ..record.reference import Reference, references
from . import knowledge
from .statement import Magic
from .text import Edit, edited, replacing

Reader = Callable[[str, str | None], Magic]
"""Reads a `%rote` line and its cell body. The grammar lies above this package, so it is handed in."""

_NUMBERED = re.compile(r"@@|@(\d+)\b")


class Escape(NamedTuple):
    """A magic or a `!` command, as IPython spells it in Python."""

    name: str
    line: str
    cell: str | None = None

    @property
    def problem(self) -> str:
        percents = "%" if self.cell is None else "%%"
        spelled = f"!{self.line}" if self.name == "!" else f"{percents}{self.name} {self.line}"
        return f"it runs `{spelled.strip()}`, which works only in a notebook"


def escape_in(node: ast.AST) -> Escape | None:
    match node:
        case ast.Call(
            func=ast.Attribute(value=ast.Call(func=ast.Name(id="get_ipython")), attr=how), args=given
        ):
            texts = [
                one.value for one in given if isinstance(one, ast.Constant) and isinstance(one.value, str)
            ]
            if how in ("run_line_magic", "run_cell_magic") and len(texts) == len(given) >= 2:
                return Escape(*texts)
            if how in ("system", "getoutput") and texts:
                return Escape("!", texts[0])
    return None


def variable_for(name: str) -> str:
    """The Python variable that stands for `@name`."""
    if name.isdecimal():
        return f"unit_{int(name)}"
    return name.replace("-", "_") + "_" * keyword.iskeyword(name)


def query_code(reference: Reference) -> str:
    variable = variable_for(reference.name)
    return variable if reference.path is None else f"rote.query({variable}, {reference.path!r})"


def call_code(magic: Magic, known: Callable[[str], bool]) -> str:
    assert magic.call is not None
    used = references([magic.call.fields, magic.call.each])
    own = ("item", "item_index") if magic.call.each else ()
    names = dict.fromkeys(r.name for r in used if r.name not in own and (r.path is not None or known(r.name)))

    def renamed(text: str) -> str:
        text = _NUMBERED.sub(lambda match: f"@unit_{match[1]}" if match[1] in names else match[0], text)
        for name in names:
            if not name.isdecimal() and variable_for(name) != name:
                text = re.sub(rf"(?<=[@$]){re.escape(name)}\b", variable_for(name), text)
        return text

    given = [repr(renamed(text)) for text in (magic.line, magic.cell or None) if text is not None]
    return f"rote.run({', '.join([*given, *(f'{v}={v}' for v in map(variable_for, names))])})"


class Translated(NamedTuple):
    text: str
    problem: str | None = None
    words: list[str] = []
    """The words of a magic that may bind variables unseen."""
    calls: list[Call] = []


def translate(text: str, read: Reader, known: Callable[[str], bool]) -> Translated:
    edits: list[Edit] = []
    problem, words, calls = None, list[str](), list[Call]()
    for node in ast.walk(ast.parse(text)):
        if not isinstance(node, ast.Expr | ast.Assign | ast.AnnAssign) or node.value is None:
            continue
        escape, alone = escape_in(node.value), isinstance(node, ast.Expr)
        if escape is None:
            continue
        magic = read(escape.line, escape.cell) if escape.name == "rote" else None
        if magic and magic.kind in ("call", "query", "tag"):
            code = query_code(magic.reference) if magic.reference else call_code(magic, known)
            calls += filter(None, [magic.call])
            edits.append(
                replacing(node.value, f"{variable_for(magic.name)} = {code}" if magic.name else code)
            )
        elif alone and (magic.kind == "inert" if magic else escape.name in knowledge.HARMLESS_MAGICS):
            edits.append(replacing(node, "pass"))
        else:
            problem = escape.problem
            if escape.name not in ("!", "rote"):
                words += re.findall(r"[^\W\d]\w*", f"{escape.line} {escape.cell or ''}")
    return Translated(edited(text, edits), problem, words, calls)
