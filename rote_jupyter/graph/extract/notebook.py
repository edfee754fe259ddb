"""A notebook, read as one Python file whose lines are its cells' lines. Outputs are never read."""

from __future__ import annotations

from bisect import bisect_right

import msgspec
from msgspec import Struct

from ...cells.syntax import as_python
from ...govern.names import masked
from ..languages.base import Language
from ..model import Facts, Node, file_facts
from . import uses
from .code import Reader


class _Cell(Struct):
    cell_type: str
    source: str | list[str] = ""
    id: str = ""

    @property
    def text(self) -> str:
        return masked("".join(self.source).replace("\r\n", "\n").rstrip("\n"))


class _Notebook(Struct):
    cells: list[_Cell]


def _cells(text: str) -> list[_Cell]:
    return msgspec.json.decode(text, type=_Notebook).cells


def view(text: str) -> str:
    """The text that the line numbers of a notebook's nodes count in."""
    return "".join(f"{cell.text}\n" for cell in _cells(text))


def read(path: str, text: str, language: Language) -> Facts:
    facts = file_facts(path, "notebook")
    code: list[str] = []
    starts = []
    for number, cell in enumerate(_cells(text), 1):
        first, count = len(code) + 1, cell.text.count("\n") + 1
        key, name = f"cell:{path}#{cell.id or number}", f"{facts.nodes[0].name}#{number}"
        facts.add(Node(key, "cell", name, path, first, first + count - 1, cell.text[:2000]))
        starts.append(first)
        python = _python(cell.text) if cell.cell_type == "code" else ""
        code += (python.split("\n") + [""] * count)[:count]
    source = "\n".join(code) + "\n"
    Reader(facts, language, source.encode(), lambda line: bisect_right(starts, line)).read()
    uses.read(facts, source)
    facts.nodes[0].text = facts.nodes[1].text[:400] if starts else ""
    return facts


def _python(cell: str) -> str:
    first, _, body = cell.partition("\n")
    if first.split()[:1] in (["%%time"], ["%%capture"]) or first.split()[:2] in (
        ["%%rote", "cell"],
        ["%%rote", "params"],
    ):
        return "\n" + as_python(body)
    return as_python(cell)
