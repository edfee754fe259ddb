"""The part of jq that is only navigation, read and run without libjq.

Whatever this module is not sure of, in an expression or in the data, it leaves to libjq.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import msgspec

Key = str | int


class Step(NamedTuple):
    """Anything but a key. `collect` is `[inner]`."""

    kind: Literal["each", "fromjson", "length", "collect"]
    inner: tuple[Key | Step, ...] = ()


Steps = tuple[Key | Step, ...]
EACH = Step("each")


class Unsure(Exception):
    """libjq must give the answer, or the error."""


_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_SEGMENT = re.compile(rf"\.({_NAME})|\.({_STRING})|\.?\[ *(?:({_STRING})|(-?[0-9]{{1,9}}))? *\]")
_STAGE = re.compile(r"\s*(\.|\[|map\(|fromjson|length)", re.ASCII)
_AFTER_STAGE = re.compile(r"\s*(\|(?!=)|\]|\)|\Z)", re.ASCII)
_CODE = rf'\.({_NAME}-[A-Za-z_]\w*(?:-\w+)*+)(?!\()|\.?{_NAME}|[0-9][0-9.eE]*|\[\*\]|#[^\n]*|["()]'
_LONGEST = 2000
"""Longer text goes to libjq, which bounds the parser's recursion."""


def normalized(expression: str) -> str:
    """Plain jq for the spellings that we add: a `$` root, `[*]`, and `.dist-tags` as one key."""
    text = expression.strip() or "."
    if text[0] == "$" and text[1:2] in ("", ".", "[", " ", "|"):
        text = "." + text[1:].removeprefix(".")
    return _respelled(text) if "-" in text or "[*]" in text else text


def _respelled(text: str) -> str:
    code, string = re.compile(_CODE, re.ASCII), re.compile(r'\\.|"', re.DOTALL)
    pieces, position, opened = [], 0, [""]
    while match := (string if opened[-1] == '"' else code).search(text, position):
        token = match[0]
        if opened[-1] == '"':
            if token == '"':
                opened.pop()
            elif token == "\\(":
                opened.append("(")
        elif token in ('"', "("):
            opened.append(token)
        elif token == ")" and opened[-1]:
            opened.pop()
        elif token == "[*]":
            token = "[]"
        elif match[1]:
            token = f'."{match[1]}"'
        pieces += [text[position : match.start()], token]
        position = match.end()
    return "".join(pieces) + text[position:]


@lru_cache(maxsize=512)
def split(expression: str) -> tuple[Steps, str]:
    """Normalized jq as the steps that it starts with, and the jq that they are piped into, if any."""
    steps: Steps = ()
    position = 0
    while len(expression) <= _LONGEST:
        try:
            stage, after = _stage(expression, position)
        except (Unsure, RecursionError):
            break
        if after[1] == "":
            return steps + stage, ""
        if after[1] != "|" or not expression[after.end() :].strip():
            break
        steps, position = steps + stage, after.end()
    return steps, expression[position:]


def _stage(text: str, position: int) -> tuple[Steps, re.Match[str]]:
    """One stage of a pipeline, and what ends it."""
    if not (start := _STAGE.match(text, position)):
        raise Unsure
    steps: Steps
    word, position = start[1], start.end()
    if word == ".":
        steps, position = _segments(text, position - 1)
        position = max(position, start.end())
    elif word in ("[", "map("):
        inner, position = _pipeline(text, position, "]" if word == "[" else ")")
        steps = (Step("collect", inner if word == "[" else (EACH, *inner)),)
    else:
        steps = (Step("length" if word == "length" else "fromjson"),)
    if not (after := _AFTER_STAGE.match(text, position)):
        raise Unsure
    return steps, after


def _pipeline(text: str, position: int, closer: str) -> tuple[Steps, int]:
    steps: Steps = ()
    while True:
        stage, after = _stage(text, position)
        steps, position = steps + stage, after.end()
        if after[1] == closer:
            return steps, position
        if after[1] != "|":
            raise Unsure


def _segments(text: str, position: int) -> tuple[Steps, int]:
    steps: list[Key | Step] = []
    while match := _SEGMENT.match(text, position):
        name, quoted, index = match[1], match[2] or match[3], match[4]
        steps.append(name or (_decoded(quoted) if quoted else int(index) if index else EACH))
        position = match.end()
    return tuple(steps), position


def leading_keys(steps: Steps) -> list[Key]:
    keys = []
    for step in steps:
        if isinstance(step, Step):
            break
        keys.append(step)
    return keys


def text_of(keys: list[Key]) -> str:
    text = ""
    for key in keys:
        bare = isinstance(key, str) and key.isascii() and key.isidentifier()
        text += f".{key}" if bare else f"[{msgspec.json.encode(key).decode()}]"
    return text if text.startswith(".") else "." + text


def child(value: Any, key: Key) -> Any:
    """As in jq, what is absent is null."""
    if type(value) is dict and type(key) is str:
        return value.get(key)
    if type(value) is list and type(key) is int:
        return value[key] if -len(value) <= key < len(value) else None
    if value is None:
        return None
    raise Unsure


def follow(steps: Steps, values: list[Any]) -> list[Any]:
    """The results of `steps` on each of `values`. They are parts of those values, not copies."""
    for step in steps:
        if not isinstance(step, Step):
            values = [child(value, step) for value in values]
        elif step.kind == "each":
            values = [item for value in values for item in _items(value)]
        elif step.kind == "collect":
            values = [follow(step.inner, [value]) for value in values]
        else:
            values = list(map(length if step.kind == "length" else _decoded, values))
    return values


def _items(value: Any) -> Any:
    if type(value) not in (list, dict):
        raise Unsure
    return value if type(value) is list else value.values()


def length(value: Any) -> int:
    if type(value) not in (list, dict, str):
        raise Unsure
    return len(value)


def _decoded(text: Any) -> Any:
    if type(text) is not str:
        raise Unsure
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        raise Unsure from None
