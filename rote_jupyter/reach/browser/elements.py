"""A page's elements, as its accessible structure has them, and naming one by role and name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

import msgspec
from msgspec import Struct

from ...errors import BadArgument, NotFound, suggest

FIELDS = frozenset("textbox searchbox combobox listbox spinbutton slider".split())
CHOICES = frozenset("checkbox radio switch".split())
CLICKABLE = CHOICES | frozenset(
    "button link tab menuitem menuitemcheckbox menuitemradio option treeitem".split()
)
LISTED = FIELDS | CLICKABLE | {"heading", "alert"}
ROLES = LISTED | frozenset("cell gridcell columnheader rowheader row img group".split())
SLICES = {
    "clickable": CLICKABLE,
    "links": {"link"},
    "headings": {"heading"},
    "forms": FIELDS | CHOICES | {"button"},
    "errors": {"alert"},
}
_REF = re.compile(r'(\w+) (".*")(?: #([1-9]\d*))?')
_STATES = ("checked", "disabled", "selected", "expanded", "level")


class Wanted(Struct, frozen=True, omit_defaults=True):
    name: str
    role: str = ""
    """Empty for any that suits the action."""
    nth: int = 0
    """Which of several alike, from 1; 0 if there must be only one."""

    def __str__(self) -> str:
        """Its ref, which stays true from one visit to the next."""
        words = [self.role, msgspec.json.encode(self.name).decode(), f"#{self.nth}" if self.nth else ""]
        return " ".join(filter(None, words))


def from_ref(text: str) -> Wanted:
    """A ref such as `button "Save" #2`; any other text is a name."""
    if (match := _REF.fullmatch(text)) and match[1] in ROLES:
        try:
            return Wanted(msgspec.json.decode(match[2], type=str), match[1], int(match[3] or 0))
        except msgspec.DecodeError:
            pass
    return Wanted(text)


def nodes(tree: list[Any]) -> Iterator[dict[str, Any]]:
    """In the order of the document."""
    pending = tree[::-1]
    while pending:
        if isinstance(node := pending.pop(), dict):
            yield node
            pending += node.get("children", [])[::-1]


def listed(tree: list[Any], base: str) -> list[dict[str, Any]]:
    found = [node for node in nodes(tree) if node["role"] in LISTED]
    elements = []
    for node, wanted in zip(found, _identified(found), strict=True):
        element = {"ref": str(wanted), "element_type": wanted.role, "text": wanted.name}
        if wanted.role in FIELDS:
            chosen = (one.get("name", "") for one in nodes([node]) if one.get("selected"))
            element["value"] = node.get("text") or next(chosen, "")
        elif not wanted.name:
            element["text"] = _text(node)
        if "url" in node:
            element["url"] = _absolute(base, node["url"])
        elements.append(element | {state: node[state] for state in _STATES if state in node})
    return elements


def find(tree: list[Any], wanted: Wanted, roles: frozenset[str]) -> Wanted:
    """The one element that `wanted` means, with its role. Nothing is guessed: the action may be final."""
    suitable = [node for node in nodes(tree) if node["role"] in ({wanted.role} if wanted.role else roles)]
    matches = [one for one in _identified(suitable) if one.name == " ".join(wanted.name.split())]
    if len(matches) > 1 and not wanted.nth:
        refs = ", ".join(map(str, matches[:5]))
        raise BadArgument(f"{len(matches)} elements match {wanted}: {refs}. Choose one with --nth N")
    if len(matches) < (wanted.nth or 1):
        refs = ", ".join(map(str, matches[:5]))
        every = {str(Wanted(n.get("name", ""), n["role"])) for n in nodes(tree) if n["role"] in roles}
        hint = f" It has {refs}." if matches else suggest(str(wanted), every)
        raise NotFound(f"The page has no {wanted}.{hint} `browse extract clickable` or `forms` lists them")
    return matches[(wanted.nth or 1) - 1]


def _identified(found: list[dict[str, Any]]) -> Iterator[Wanted]:
    keys = [(node.get("name", ""), node["role"]) for node in found]
    total, seen = Counter(keys), Counter[tuple[str, str]]()
    for key in keys:
        seen[key] += 1
        yield Wanted(*key, seen[key] if total[key] > 1 else 0)


def _text(node: dict[str, Any] | str) -> str:
    if isinstance(node, str):
        return node
    return node.get("name") or node.get("text") or " ".join(map(_text, node.get("children", ())))


def _absolute(base: str, link: str) -> str:
    try:
        return urljoin(base, link)
    except ValueError:
        return link
