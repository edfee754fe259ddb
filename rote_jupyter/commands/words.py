"""Cutting a magic line into words, as people type them.

A shell would choke on `what's new`, eat the backslashes of `C:\\new\\api.yaml`, and split `{"a": 1}`.
Here a quote groups only where it opens a word or a value and closes at a word's end, and a reference or a
JSON value is one word whatever it holds.
"""

from __future__ import annotations

import re

from ..record.reference import MOST_OPEN, closing_brace, too_many_open

_QUOTED = {
    "'": re.compile(r"'(.*?)'(?=\s|$)", re.DOTALL),
    '"': re.compile(r'"((?:[^"\\]|\\.)*)"(?=\s|$)|"(.*?)"(?=\s|$)', re.DOTALL),
}
_KEY = re.compile(r"[^\s='\"{\[][^\s='\"{]*=")
_PLAIN = re.compile(r"@@|@[\w-]+(?=\{)|[^\s@]+|@")
_BRACKETS = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{}]', re.DOTALL)


class Word(str):
    raw: str
    """As typed, quotes included."""
    quoted: bool


def split(line: str) -> list[Word]:
    """The words of `line`, up to a comment."""
    words: list[Word] = []
    position = 0
    while True:
        while position < len(line) and line[position].isspace():
            position += 1
        if position == len(line) or (line[position] == "#" and not _in_jq_string(words)):
            return words
        start = position
        key = _KEY.match(line, position)
        text, position = _value(line, key.end() if key else position)
        word = Word((key[0] if key else "") + text)
        word.raw = line[start:position]
        word.quoted = not key and word.raw != word
        words.append(word)


def _value(line: str, start: int) -> tuple[str, int]:
    first = line[start : start + 1]
    if first in _QUOTED and (match := _QUOTED[first].match(line, start)):
        text = match[match.lastindex or 1]
        return (text.replace('\\"', '"') if first == '"' else text), match.end()
    position = (_closing_bracket(line, start) or start) if first in ("{", "[") else start
    while match := _PLAIN.match(line, position):
        position = match.end()
        if match[0] != "@@" and match[0][0] == "@" and line[position : position + 1] == "{":
            position = closing_brace(line, position) or position
    return line[start:position], position


def _closing_bracket(line: str, start: int) -> int | None:
    depth = 0
    for match in _BRACKETS.finditer(line, start):
        depth += (match[0] in "[{") - (match[0] in "]}")
        if depth == 0:
            return match.end()
        if depth > MOST_OPEN:
            raise too_many_open(line[start:])
    return None


def _in_jq_string(words: list[Word]) -> bool:
    """Unquoted jq such as `select(.t == "a # b")` is cut at its spaces; its `#` is no comment."""
    return sum(word.replace('\\"', "").count('"') for word in words if word.raw == word) % 2 == 1
