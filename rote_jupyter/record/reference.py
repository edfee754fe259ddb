"""References: `@N{jq}`, `@name{jq}` and `$name`, found in the values of arguments and replaced once."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..errors import BadReference, LimitExceeded

MOST_OPEN = 1000
"""Without a limit, text full of unclosed brackets takes quadratic time."""
_START = re.compile(r"\$\$|@@|\$([^\W\d]\w*)|@(\d+|[^\W\d][\w-]*)\{")
_INSIDE = re.compile(r'"(?:[^"\\]|\\.)*"|[{}]', re.DOTALL)


class Ref(str):
    """Text in the reference grammar. In the Python API, any other text is data."""

    __slots__ = ()


class Reference(NamedTuple):
    name: str
    path: str | None = None
    """The jq between the braces; None for `$name`."""

    def __str__(self) -> str:
        return f"${self.name}" if self.path is None else f"@{self.name}{{{self.path}}}"


class Filled(str):
    """A URL with references replaced. `parts` marks the replaced pieces, for a reach that must encode them."""

    parts: list[tuple[str, bool]]


def closing_brace(text: str, start: int) -> int | None:
    """The index just past the brace that closes the one at `start`; braces in strings do not count."""
    depth = 0
    for match in _INSIDE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(match.group(), 0)
        if depth == 0:
            return match.end()
        if depth > MOST_OPEN:
            raise too_many_open(text[start:])
    return None


def too_many_open(text: str) -> LimitExceeded:
    return LimitExceeded(f"{text[:40]}… is nested over {MOST_OPEN:,} brackets deep, which is the limit.")


def scan(text: str, *, escapes: bool = True) -> list[str | Reference]:
    """`text` as literal pieces, already unescaped, and references."""
    if text[:1] == "$" and text[1:].isidentifier() and text.isascii():
        return [Reference(text[1:])]
    pieces: list[str | Reference] = []
    literal: list[str] = []
    position = 0
    while match := _START.search(text, position):
        literal.append(text[position : match.start()])
        position = match.end()
        if match[1]:
            reference = Reference(match[1])
        elif match[2]:
            end = closing_brace(text, position - 1)
            if end is None and not escapes:
                literal.append(match[0])
                continue
            if end is None:
                raise BadReference(f"{match[0]}… has no closing brace. For a literal @, write @@.")
            path = text[position : end - 1]  # in a play it may be no reference, and must come back as typed
            reference = Reference(match[2], (path.strip() or ".") if escapes else path)
            position = end
        else:
            literal.append(match[0][0] if escapes else match[0])
            continue
        pieces += ["".join(literal), reference]
        literal = []
    pieces.append("".join(literal) + text[position:])
    return [piece for piece in pieces if piece != ""]


def escape(text: str) -> str:
    """Template text that resolves to exactly `text`."""
    return text.replace("$", "$$").replace("@", "@@") if _START.search(text) else text


def join(pieces: list[str | Reference]) -> str:
    """The inverse of `scan`."""
    if len(pieces) == 1 and isinstance(pieces[0], str):
        return escape(pieces[0])
    text = ""
    for piece, following in zip(pieces, [*pieces[1:], ""], strict=False):
        if isinstance(piece, str):
            text += piece.replace("$", "$$").replace("@", "@@")
        elif piece.path is None and isinstance(following, str) and re.match(r"\w", following):
            text += str(Reference(piece.name, "."))  # `$a` followed by `b` would read as `$ab`
        else:
            text += str(piece)
    return text


def map_text(value: Any, change: Callable[[str], Any]) -> Any:
    """`value` with `change` applied to each text in it, keys excepted."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return value


def texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)


def references(value: Any, *, lenient: bool = False) -> list[Reference]:
    pieces = (piece for text in texts(value) for piece in scan(text, escapes=not lenient))
    return [piece for piece in pieces if isinstance(piece, Reference)]


def as_template(value: Any) -> Any:
    """Python data as a template: only a `Ref` is left to be substituted."""
    return map_text(value, lambda text: str(text) if isinstance(text, Ref) else escape(text))
