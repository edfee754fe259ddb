"""Markdown: its sections and links; and ADRs and blueprints, which are what people decided."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from ...errors import FlowError
from ..model import AUTHORED, Facts, Link, Node, Problem, file_facts
from . import notes

INACTIVE = ("rejected", "superseded", "deprecated", "withdrawn")
MAX_TEXT = 4000

_FRONT = re.compile(r"---[ \t]*\n(.*?\n)?(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_ADR_FOLDER = re.compile(r"(?:^|/)(?:adrs?|decisions)/", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:adr[-_]?)?(\d+)(?![\d]|-\d\d-\d\d)", re.IGNORECASE)
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_CODE = re.compile(r"``.{1,500}?``|`[^`]*`")
_WIKI = re.compile(r"\[\[([^\[\]|]+)(?:\|[^\[\]]*)?\]\](?!\()")
_HREF = re.compile(r"\]\((?![a-zA-Z][\w+.-]*:|#|//)<?([^()\s<>]+)>?[^()]{0,200}\)")
_MENTION = re.compile(r"\bADR[- ]?(\d+)\b")
_STATUS = re.compile(r"(?im)^[#*_| \t-]*status[*_ \t]*(?:[:|]|$)[\s*_:|-]*([a-z]+)")
_TASK = re.compile(r"\s*[-*+] \[ \] ")


def adr_id(spelled: str) -> str:
    """`6`, `0006` and `ADR-0006` are one decision."""
    bare = re.sub(r"(?i)^adr[-_: ]?", "", spelled.strip())
    return bare.lstrip("0").zfill(4) if bare.isdecimal() else bare


def slug(heading: str) -> str:
    """A heading's anchor, as GitHub spells it."""
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")


def read(path: str, text: str) -> Facts:
    facts = file_facts(path, "doc")
    front = _FRONT.match(text)
    skipped = front[0].count("\n") if front else 0
    lines = text.split("\n")
    prose = list(_prose(lines, skipped))
    headings = list(_headings(prose))
    title = headings[0][2] if headings else facts.nodes[0].name
    facts.nodes[0].text = title
    document = _intent(facts, front[1] or "" if front else "", title, "\n".join(lines[skipped:]))
    whole = facts.nodes[document]
    whole.line, whole.end = 1, len(lines)
    whole.text = "\n".join(lines[headings[0][0] if headings else skipped :]).strip()[
        : MAX_TEXT if document else 400
    ]
    _sections(facts, document, headings[1:] if document else headings, lines)
    if document:  # it opens with what was decided, which is what a summary shows; its file is no second hit
        decided = [node.text for node in facts.nodes if node.key.endswith(("#decision", "#decision-outcome"))]
        facts.nodes[0].text, whole.text = "", "\n".join([*decided[-1:], whole.text])
    owner_of, silent = facts.owners(), notes.ignores_file(text)
    for number, line in prose:
        owner = owner_of(number)
        plain = _CODE.sub("", line)
        _links(facts, facts.nodes[owner].key, number, plain, bool(document))
        if not silent and (task := document and _TASK.match(line)):
            notes.mark(facts, owner, number, line[task.end() :], "deferred")
        elif not silent and re.search(r"\b[A-Z]{3,8}[:(]", plain):
            notes.mark(facts, owner, number, plain)
    return facts


def _prose(lines: list[str], skipped: int) -> Iterator[tuple[int, str]]:
    fence = ""
    for number, line in enumerate(lines[skipped:], skipped + 1):
        found = _FENCE.match(line)
        if fence:
            fence = "" if found and found[1].startswith(fence) and found[1] == line.strip() else fence
        elif found:
            fence = found[1]
        else:
            yield number, line


def _headings(prose: list[tuple[int, str]]) -> Iterator[tuple[int, int, str]]:
    before = ""
    for number, line in prose:
        if found := _HEADING.match(line):
            yield number, len(found[1]), found[2].rstrip("# \t")
        elif before[:1].isalnum() and re.fullmatch(r"={3,}|-{3,}", line.rstrip()):
            yield number - 1, 1 if line[0] == "=" else 2, before.strip()
        before = line


def _intent(facts: Facts, front: str, title: str, body: str) -> int:
    """Add the file's ADR or blueprint, if it is one, and give its place."""
    path, name = facts.nodes[0].path, facts.nodes[0].name
    if re.search(r"(?i)(?:^|/)docs/blueprint", path):
        return facts.add(Node(f"blueprint:{path}", "blueprint", title, path, provenance=AUTHORED))
    numbered = _NUMBERED.match(name) if _ADR_FOLDER.search(path) else None
    declared = re.search(r"""(?m)^adr-id:[ \t]*["']?([\w-]*)""", front)
    if not (numbered or declared) or "template" in name.lower().removesuffix(".md").split("-")[-1]:
        return 0
    fields = _fields(facts, front)
    id = adr_id((declared[1] if declared else "") or (numbered[1] if numbered else ""))
    stated = _STATUS.search(body)
    status = str(fields.get("status") or (stated[1] if stated else "")).lower().split()
    if not (id and status):
        lacks = (
            "no status. Add `status:` to its frontmatter, or a Status section" if id else "an empty adr-id"
        )
        facts.problems.append(Problem("malformed_adr", path, 1, f"This ADR has {lacks}."))
    title = re.sub(r"(?i)^(?:adr[- ]?)?\d+\s*[.:—–-]\s*", "", str(fields.get("title") or title))
    node = Node(f"adr:{id}", "adr", title, path, provenance=AUTHORED, status=status[0] if status else "")
    return facts.add(node) if id else 0


def _fields(facts: Facts, front: str) -> dict[str, Any]:
    if not front.strip():
        return {}
    from ...flow.yaml import load

    try:
        fields = load(front, "Its frontmatter", FlowError)
    except FlowError as error:
        facts.problems.append(Problem("malformed_adr", facts.nodes[0].path, 1, " ".join(str(error).split())))
        return {}
    return fields if isinstance(fields, dict) else {}


def _sections(facts: Facts, document: int, headings: list[tuple[int, int, str]], lines: list[str]) -> None:
    whole = facts.nodes[document]
    counts: dict[str, int] = {}
    ends = [number - 1 for number, _, _ in headings[1:]] + [len(lines)]
    for (number, _, title), end in zip(headings, ends, strict=False):
        anchor = slug(title)
        count = counts[anchor] = counts.get(anchor, -1) + 1
        key = f"{whole.key}#{anchor}{f'-{count}' if count else ''}"
        words = "\n".join(lines[number:end]).strip()[:MAX_TEXT]
        section = Node(key, "section", title, whole.path, number, end, words, whole.provenance, whole.status)
        facts.add(section, document)


def _links(facts: Facts, owner: str, number: int, line: str, intent: bool) -> None:
    """Outside an ADR or a blueprint, `[[Some page]]` belongs to a wiki, and is none of ours."""
    for target in _WIKI.findall(line):
        if intent or re.match(r"[\w./-]+\.\w+(#|$)|adr:", target):
            facts.links.append(Link(owner, "references", "wiki", target.strip(), number, AUTHORED))
    for target in _HREF.findall(line):
        facts.links.append(Link(owner, "references", "href", unquote(target), number, AUTHORED))
    for id in _MENTION.findall(line):
        facts.links.append(Link(owner, "related", "mention", id, number))
