"""What the graph holds, and what one source says before it is linked to the others."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Struct

FORMAT = 1
"""Of the store, and of the facts cached in it: raise it when an extractor changes what it yields."""

DERIVED, AUTHORED, INFERRED, RECORDED = "derived", "authored", "inferred", "recorded"
HOME = "$ROTE_HOME/"
"""Starts the path of each source that lies in the home, not in the repository."""

Chain = tuple[str, ...]
"""An expression, as a head and steps: `Client().send` is `("Client", "()", "send")`.

A head is a name of the file's top level, `#Outer::name` for one of its symbols, `@spec` for a module,
or `?` for a value that cannot be known. A step is a member's name, `CALL` or `SUPER`.
An instance of `T` is spelled as a call of it.
"""
CALL, SUPER = "()", "^"
UNKNOWN: Chain = ("?",)
SAME: Chain = ("?same",)
"""What a method gives when it returns its own receiver."""


class Node(Struct, array_like=True, gc=False):
    key: str
    kind: str
    name: str
    path: str
    line: int = 0
    end: int = 0
    text: str = ""
    """A signature and the start of its documentation, or the prose of a section."""
    provenance: str = DERIVED
    status: str = ""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line and not self.path.endswith(".ipynb") else self.path

    @property
    def summary(self) -> str:
        words = " ".join(self.text[:400].split()) or self.name
        words = f"{self.name}: {words}" if self.kind in ("adr", "blueprint", "section") else words
        return words if len(words) <= 160 else words[:159] + "…"

    def to_json(self) -> dict[str, Any]:
        about = {"key": self.key, "kind": self.kind, "name": self.name, "path": self.path, "line": self.line}
        about |= {"provenance": self.provenance, "summary": self.summary}
        return about | ({"status": self.status} if self.status else {})


class Edge(NamedTuple):
    source: str
    kind: str
    target: str
    provenance: str = DERIVED
    confidence: float = 1.0
    line: int = 0

    @property
    def tag(self) -> str:
        return f"{INFERRED} {self.confidence:g}" if self.provenance == INFERRED else self.provenance


class Link(Struct, array_like=True, gc=False):
    """An edge whose target is still as its author spelled it."""

    source: str
    kind: str
    how: str
    """How to read `target`: key, wiki, href, adr, mention, tool, flow, notebook or magic."""
    target: str
    line: int = 0
    provenance: str = DERIVED


class Problem(Struct, array_like=True, gc=False):
    code: str
    path: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.message} [{self.code}]"


class Facts(Struct, array_like=True, gc=False):
    """Everything that one source says. It depends on that source's path and bytes alone."""

    nodes: list[Node]
    parents: dict[int, int] = {}
    """Each node's container, both by their place in `nodes`."""
    links: list[Link] = []
    problems: list[Problem] = []
    calls: list[tuple[int, Chain, int]] = []
    """The caller's place in `nodes`, what is called, and the line."""
    imports: list[tuple[int, Chain, int]] = []
    scopes: dict[str, dict[str, Chain]] = {}
    """The names of the top level (under "") and of each class, which other files can reach."""
    returns: dict[str, Chain] = {}
    bases: dict[str, list[Chain]] = {}
    """Every class has an entry. Under "" are the modules whose names are all imported."""

    @property
    def intent(self) -> Node | None:
        """The ADR or blueprint that the file is."""
        return next((node for node in self.nodes[1:2] if node.kind in ("adr", "blueprint")), None)

    def add(self, node: Node, parent: int = 0) -> int:
        self.parents[len(self.nodes)] = parent
        self.nodes.append(node)
        return len(self.nodes) - 1

    def owners(self) -> Callable[[int], int]:
        """For a line, the place of the smallest node that spans it."""
        spans = [(node.end - node.line, place, node) for place, node in enumerate(self.nodes) if node.end]
        places = [0] * (max((node.end for *_, node in spans), default=0) + 1)
        for size, place, node in sorted(spans, key=lambda span: -span[0]):
            if node.kind != "marker":
                places[node.line : node.end + 1] = [place] * (size + 1)
        return lambda line: places[line] if line < len(places) else 0


def file_facts(path: str, kind: str = "file") -> Facts:
    return Facts([Node(f"file:{path}", kind, path.rpartition("/")[2], path)])
