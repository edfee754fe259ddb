"""What people write in comments: markers of debt, and `@rto:0006` for the decision that governs the code."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import stringzilla

from ..model import AUTHORED, Facts, Link, Node

if TYPE_CHECKING:
    from tree_sitter import Node as Syntax

CATEGORIES = {"TODO": "todo", "FIXME": "fixme", "XXX": "fixme", "HACK": "hack", "STUB": "stub",
              "DEFERRED": "deferred"}  # fmt: skip
IGNORE = re.compile(r"\b(?:rote|roteiro):ignore(-file)?\b")
_STUBS = (b"todo!(", b"unimplemented!(", b"raise NotImplementedError")
_WORDS = (*(word.encode() for word in CATEGORIES), b"@rto:", *_STUBS)
_MARKER = re.compile(rf"(?<![\w`'\"/.-])({'|'.join(CATEGORIES)})(?![\w`'\"/-])")
_DECISION = re.compile(r"(?<![\w`])@rto:([\w-]+)")


def in_code(facts: Facts, source: bytes, root: Syntax) -> None:
    seen: set[int] = set()
    places = sorted((position, word) for word in _WORDS for position in _each(source, word))
    if not places:
        return
    silent, owner_of = ignores_file(source.decode(errors="replace")), facts.owners()
    for position, word in places:
        node = root.descendant_for_byte_range(position, position + 1)
        start = source.rfind(b"\n", 0, position) + 1
        if node is None or start in seen:
            continue
        number = node.start_point[0] + 1 + source.count(b"\n", node.start_byte, position)
        line = source[start : position + 400].partition(b"\n")[0].decode(errors="replace")
        if "comment" in node.type:
            seen.add(start)
            comment = line[len(source[start : node.start_byte].decode(errors="replace")) :]
            for id in _DECISION.findall(comment):
                owner = facts.nodes[owner_of(number)].key
                facts.links.append(Link(owner, "references", "adr", id, number, AUTHORED))
            if not silent:
                mark(facts, owner_of(number), number, comment)
        elif word in _STUBS and not silent and _is_stub(node.type, facts.nodes[owner_of(number)]):
            seen.add(start)
            mark(facts, owner_of(number), number, line, "stub")


def _is_stub(token: str, around: Node) -> bool:
    """In a method, Python's NotImplementedError is how a subclass is told to supply it."""
    return token == "identifier" or (token == "raise" and around.kind != "method")


def ignores_file(text: str) -> bool:
    return ":ignore-file" in text and any(found[1] for found in IGNORE.finditer(text))


def mark(facts: Facts, owner: int, number: int, line: str, category: str = "") -> None:
    """Add the marker on this line, if it has one."""
    found = None if category else _MARKER.search(line)
    if (found or category) and not IGNORE.search(line):
        words = line[found.start() if found else 0 :].strip().removesuffix("*/").removesuffix("-->").strip()
        path, status = facts.nodes[0].path, CATEGORIES[found[1]] if found else category
        marker = Node(
            f"marker:{path}#{number}", "marker", status, path, number, number, words[:300], AUTHORED, status
        )
        facts.add(marker, owner)


def _each(source: bytes, word: bytes) -> list[int]:
    found, position = [], -1
    while (position := stringzilla.find(source, word, position + 1)) >= 0:
        found.append(position)
    return found
