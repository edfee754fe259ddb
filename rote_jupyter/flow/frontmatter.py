"""The `@rote-frontmatter` block of a `main.py` or `main.ts`: found, and rewritten, without running the file."""

from __future__ import annotations

import ast
import re
import textwrap
from typing import Any

from ..errors import FlowError
from . import yaml

MARKER = "@rote-frontmatter"
_BLOCK = re.compile(
    rf"^[ \t]*{MARKER}[ \t]*\n(?:[ \t]*\n)*([ \t]*)---[ \t]*\n(.*?)^\1---[ \t]*$", re.M | re.S
)
_IN_COMMENT = re.compile(
    rf"{MARKER}[ \t]*\n[\s*]*?^[ \t]*\*? ?---[ \t]*\n(.*?)^[ \t]*(?:\* ?)?---[ \t]*$", re.M | re.S
)
_PLAIN_DOCSTRING = re.compile(r'(?:[ \t]*(?:#[^\n]*)?\n)*(r?)"""(.*?)"""', re.S)


def read(source: str, where: str, *, play: bool) -> dict[str, Any]:
    if play:
        match = _IN_COMMENT.search(source)
        text = match and re.sub(r"(?m)^[ \t]*\* ?", "", match[1])
    else:
        match = _BLOCK.search(_docstring(source, where))
        text = match and textwrap.dedent(match[2])
    if text is None:
        place = "a /** … */ comment" if play else "its docstring"
        raise FlowError(
            f"{where} is not a flow: {place} needs a line {MARKER}, then YAML between two `---` lines."
        )
    found = yaml.load(text, f"The frontmatter of {where}", FlowError)
    if not isinstance(found, dict):
        raise FlowError(f"The frontmatter of {where} must be a mapping, with `name` and `steps`.")
    return found


def _docstring(source: str, where: str) -> str:
    match = _PLAIN_DOCSTRING.match(source)
    if match and "\\" not in match[2]:  # nothing to unescape, so no need to parse the rest
        return match[2]
    try:
        return ast.get_docstring(ast.parse(source), clean=False) or ""
    except (SyntaxError, ValueError) as error:
        raise FlowError(f"{where} is not valid Python: {error}") from None


def block(frontmatter: dict[str, Any], *, play: bool) -> str:
    """The docstring, or the comment, that opens a flow file."""
    text = f"{MARKER}\n---\n{yaml.dump(frontmatter)}---\n"
    if play:
        return "/**\n" + "".join(f" * {line}".rstrip() + "\n" for line in text.split("\n")[:-1]) + " */\n"
    return ("r" if "\\" in text else "") + f'"""\n{text}"""\n'


def rewritten(source: str, frontmatter: dict[str, Any], *, play: bool) -> str:
    """`source` with new frontmatter, and all else as it was."""
    pattern, group = (_IN_COMMENT, 1) if play else (_BLOCK, 2)
    old, new = pattern.search(source), pattern.search(block(frontmatter, play=play))
    assert old and new
    text = new[group] if play else textwrap.indent(new[group], old[1])
    head, tail = source[: old.start(group)], source[old.end(group) :]
    if not play and "\\" in text:
        head = re.sub(r'(?<!r)"""(?!.*""")', 'r"""', head, flags=re.S)
    return head + text + tail
