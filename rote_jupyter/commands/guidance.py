"""Help by topic. The prose is in `guidance.md`; every usage line and description comes from the command itself."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import NotFound, suggest
from .grammar import Command, all_commands, command
from .results import Listing, Note

if TYPE_CHECKING:
    from ..api.session import Session


class Topic(NamedTuple):
    names: list[str]
    title: str
    groups: list[str]
    """Commands, or the first words of several."""
    prose: str

    @property
    def commands(self) -> list[Command]:
        known = all_commands()
        found = (one for group in self.groups for one in known if f"{one.name} ".startswith(f"{group} "))
        return list({one.name: one for one in found}.values())


@cache
def topics() -> list[Topic]:
    """Each section is `## NAME, ALIAS: title`, then perhaps `Commands: …`, then its prose."""
    text = Path(__file__).with_suffix(".md").read_text("utf-8")
    sections = re.findall(r"(?ms)^## (.+?): (.+?)\n(?:Commands: (.+?)\n)?(.*?)(?=^## |\Z)", text)
    return [
        Topic(names.split(", "), title, groups.split(", ") if groups else [], prose.strip())
        for names, title, groups, prose in sections
    ]


def topic(name: str) -> Topic:
    """A command's name, or the first word of several, is a topic too."""
    own = Topic([name], "", [name], "")
    if found := next((one for one in topics() if name.lower() in one.names), own if own.commands else None):
        return found
    names = [name for one in topics() for name in one.names]
    raise NotFound(f"There is no topic {name!r}.{suggest(name, names)} `rote grammar` lists them.")


def guidance_text(name: str) -> str:
    return topic(name).prose


def skill_text() -> str:
    about = (
        "Use the rote knowledge graph to find code and decisions in this repository, to see what a change "
        "affects, and to review a branch against its ADRs. Use before planning or finishing a change."
    )
    usages = "\n".join(f"- `rote {one.usage}`: {one.summary}" for one in topic("graph").commands)
    parts = [f"---\nname: rote\ndescription: {about}\n---", "# The knowledge graph", guidance_text("graph")]
    return "\n\n".join([*parts, "## Commands", usages, "## Calling APIs", guidance_text("agent"), ""])


def _index() -> Listing:
    rows = [{"topic": ", ".join(one.names), "about": one.title} for one in topics()]
    return Listing(
        rows, footer="`grammar TOPIC` gives its commands in full, and `guidance TOPIC` how to use them."
    )


def _note(found: Topic, parts: list[str]) -> Note:
    commands = [{"name": one.name, "usage": one.usage, "summary": one.summary} for one in found.commands]
    return Note(
        "\n\n".join(filter(None, [found.title, *parts])), {"topic": found.names[0], "commands": commands}
    )


@command("guidance")
def guidance(session: Session, *words: str) -> Note | Listing:
    """Explain how to work with one part of rote, or list the topics. An agent starts with `agent essential`."""
    if not words:
        return _index()
    found = topic(" ".join(words if words[1:] != ("essential",) else words[:1]))
    usages = "\n".join(f"{one.usage}\n    {one.summary}" for one in found.commands)
    return _note(found, [found.prose, usages])


@command("grammar", "man")
def grammar(session: Session, *words: str) -> Note | Listing:
    """Give the exact syntax of a topic's commands, or list the topics."""
    if not words:
        return _index()
    found = topic(" ".join(words))
    return _note(found, [found.prose, *(f"rote {one.help}" for one in found.commands)])


@command("how")
def how(session: Session) -> Note:
    """Show the way from a first call to a released flow, with the commands for each stage."""
    lines = []
    for name in ("adapters", "workspace", "query", "export", "flow", "writeguard", "registry", "graph"):
        found = topic(name)
        lines.append(f"{found.title}  (guidance {name})")
        shown = found.commands[:4]
        lines += [f"  {'└' if one is shown[-1] else '├'} {one.name:<20}{one.summary}" for one in shown]
    return Note("\n".join([guidance_text("start"), "", *lines]))
