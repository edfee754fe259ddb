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
    rf"{MARKER}[ \t]*\n[\s*]*?^(?:[ \t]*\* ?)?([ \t]*)---[ \t]*\n(.*?)"
    r"^[ \t]*(?:(?:\* ?\1)?---[ \t]*(?:\*/)?[ \t]*$|\*/)",
    re.M | re.S,
)
_STAR = re.compile(r"(?m)^[ \t]*\* ?")
_CODE = re.compile(r"(?m)^\s*(?:import|export|const|let|var|function|async|class|type|interface|declare)\s")
_PLAIN_DOCSTRING = re.compile(r'(?:[ \t]*(?:#[^\n]*)?\n)*(r?)"""(.*?)"""', re.S)


def read(source: str, where: str, *, play: bool) -> dict[str, Any]:
    match = _IN_COMMENT.search(source) if play else _BLOCK.search(_docstring(source, where))
    if match is None:
        place = "a /** … */ comment" if play else "its docstring"
        raise FlowError(
            f"{where} is not a flow: {place} needs a line {MARKER}, then YAML between two `---` lines."
        )
    what = f"The frontmatter of {where}"
    found = _in_comment(match[2], what) if play else yaml.load(textwrap.dedent(match[2]), what, FlowError)
    if not isinstance(found, dict):
        raise FlowError(f"{what} must be a mapping, with `name` and `steps`.")
    return found


def _in_comment(text: str, what: str) -> Any:
    """A line with no star is read as it stands or, if that is not YAML, as the wrapped end of the one before."""
    try:
        return yaml.load(_STAR.sub("", text), what, FlowError)
    except FlowError:
        if not _STAR.match(text):
            raise
        return yaml.load(_STAR.sub("", re.sub(r"\n[ \t]*(?=[^\s*])", " ", text)), what, FlowError)


def is_announced(source: str) -> bool:
    """Whether TypeScript means to have frontmatter, however badly it is written."""
    return re.search(rf"(?m)^[ \t/*]*{MARKER}[ \t]*$", source) is not None or bool(_IN_COMMENT.search(source))


def without_junk(source: str) -> str:
    """A play with any stray text before its frontmatter's comment blanked. Each line keeps its number."""
    match = _IN_COMMENT.search(source)
    head = source[: max(source.rfind("/*", 0, match.start()), 0)] if match else ""
    stray = re.sub(r"(?s)\A#![^\n]*|//[^\n]*|/\*.*?\*/", "", head)
    if not stray.strip() or _CODE.search(stray):
        return source
    return "\n" * head.count("\n") + source[len(head) :]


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
    pattern = _IN_COMMENT if play else _BLOCK
    old, new = pattern.search(source), pattern.search(block(frontmatter, play=play))
    assert old and new
    text = new[2] if play else textwrap.indent(new[2], old[1])
    head, tail = source[: old.start(2)], source[old.end(2) :]
    if not play and "\\" in text:
        head = re.sub(r'(?<!r)"""(?!.*""")', 'r"""', head, flags=re.S)
    return head + text + tail
