"""A call's arguments: `k=v` words, a JSON word, and a JSON or YAML cell body."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from ..errors import BadArgument
from ..record.document import too_deep
from ..record.entry import WHOLE_BODY
from ..record.reference import closing_brace
from ..record.values import clip

_BARE_REFERENCE = re.compile(r'"(?:[^"\\]|\\.)*"|\$[^\W\d]\w*|@[\w-]+(?=\{)', re.DOTALL)


def parse_arguments(words: Sequence[str], cell: str | None = None) -> dict[str, Any]:
    """A template: references are still in it, and `k=v` values are still text, for the schema to convert."""
    arguments: dict[str, Any] = {}
    for piece in [*map(_from_word, words), *([_from_cell(cell)] if cell and cell.strip() else [])]:
        for key, value in piece.items():
            if key in arguments:
                raise BadArgument(f'{key} is given twice. For several values, write {key}=["a","b"].')
            arguments[key] = value
    return arguments


def _from_word(word: str) -> dict[str, Any]:
    if word.lstrip()[:1] in ("{", "["):
        return _as_arguments(_json(word))
    if re.fullmatch(r"\$\w+|@[\w-]+\{.*\}", word, re.DOTALL):
        return {WHOLE_BODY: str(word)}
    key, equals, value = word.partition("=")
    if not (key and equals):
        raise BadArgument(
            f"{clip(word, 60)!r} is neither name=value nor JSON. Quote a value that has spaces."
        )
    return {key: value}


def _from_cell(cell: str) -> dict[str, Any]:
    if cell.lstrip()[0] in "{[":
        return _as_arguments(_json(cell))
    if cell.lstrip()[0] in "$@" and "\n" not in cell.strip():
        return _from_word(cell.strip())
    from ..flow.yaml import load

    return _as_arguments(load(cell, "The cell", BadArgument))


def _as_arguments(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {WHOLE_BODY: value}


def _json(text: str) -> Any:
    try:
        return msgspec.json.decode(_with_references_quoted(text))
    except RecursionError:
        raise too_deep("The JSON") from None
    except msgspec.DecodeError as error:
        raise BadArgument(
            f"The arguments are not valid JSON: {error}"
        ) from None  # the text may hold a secret


def _with_references_quoted(text: str) -> str:
    """`{"id": @1{.id}}` means what `{"id": "@1{.id}"}` does."""
    pieces, position = [], 0
    while match := _BARE_REFERENCE.search(text, position):
        end = (closing_brace(text, match.end()) or match.end()) if match[0][0] == "@" else match.end()
        token = text[match.start() : end]
        pieces += [text[position : match.start()], token if token[0] == '"' else _quoted(token)]
        position = end
    return "".join([*pieces, text[position:]])


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode()
