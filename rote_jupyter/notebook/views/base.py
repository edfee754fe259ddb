"""What every view shares: the templates, their filters, and the two forms of an output."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...commands.words import split
from ...record.query import path_text
from ...record.values import clip

if TYPE_CHECKING:
    from ...api.session import Session

Reply = dict[str, Any]
"""`html`, `text` or `error`."""
Fields = list[tuple[str, str]]
"""A form's fields, in order."""

TEXT_LIMIT = 10_000
_HERE = Path(__file__).parent.parent


class View:
    """A value on show. A method `ask_x` answers the question `x` from its live form."""

    template: str
    interactive = True

    def __init__(self, session: Session, value: Any) -> None:
        self.session = session
        self.value = value
        self.key = os.urandom(6).hex()

    def static(self) -> dict[str, Any]:
        html = f"<style>{style('card.css')}</style>{self.html(live=False)}"
        return {"text/plain": self.text(), "text/html": html}

    def live(self) -> dict[str, str] | None:
        return {"view": self.key, "html": self.html(live=True)} if self.interactive else None

    def text(self) -> str:
        return clip(repr(self.value), TEXT_LIMIT)

    def html(self, *, live: bool) -> Markup:
        return self.render(self.template, live=live)

    def render(self, template: str, *, live: bool = True, **context: Any) -> Markup:
        page = _templates.get_template(template)
        return Markup(page.render(view=self, value=self.value, live=live, ask=self.question, **context))

    def reply(self, template: str, **context: Any) -> Reply:
        return {"html": self.render(template, **context)}

    def question(self, name: str, **arguments: Any) -> str:
        return msgspec.json.encode({"view": self.key, "ask": name, **arguments}).decode()


@cache
def asset(name: str) -> str:
    return (_HERE / "static" / name).read_text("utf-8")


@cache
def style(name: str) -> Markup:
    """A style sheet without its comments and indents, as each static output carries a copy."""
    return Markup(re.sub(r"/\*.*?\*/|\n\s*", "", asset(name), flags=re.DOTALL))


def size(count: float) -> str:
    if count < 1000:
        return f"{count} B"
    power = min((len(str(int(count))) - 1) // 3, 3)
    return f"{count / 1000**power:.1f} {' KMG'[power]}B"


def duration(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,.1f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def quoted(value: str, key: str = "") -> str:
    """The plainest spelling of `key` and `value` that a magic line reads back as that one word."""
    spellings = [value, f"'{value}'", '"' + value.replace('"', '\\"') + '"']
    return key + next((s for s in spellings if split(f"{key}{s} x") == [key + value, "x"]), spellings[1])


def spans(text: str) -> Markup:
    """A message with its `quoted` commands set as code."""
    parts = re.split(r"`([^`\n]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(p) if i % 2 else p for i, p in enumerate(parts))


_templates = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(
    clip=clip, size=size, duration=duration, counted=counted, spans=spans, path=path_text
)
_templates.globals["style"] = style
