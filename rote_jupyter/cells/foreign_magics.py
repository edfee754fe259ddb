"""IPython's own magics and `!` commands: those that have a plain spelling, and those that leave files."""

from __future__ import annotations

import re

from .magics import Escape

_MAKES_FILES = re.compile(
    r"(?<![2&])>\s*(?!/dev/|&)\S|(?:^|[\s;&|])(?:wget|curl|unzip|gunzip|tar|cp|mv|scp|rsync|tee|python3?)\s"
)


def plain_python(escape: Escape) -> list[str] | None:
    """The statements that do what the magic does, if it sets the environment or the folder."""
    line = escape.line.strip()
    if re.search(r"[${]", line):  # IPython puts variables in
        return None
    if escape.name in ("env", "set_env") and (match := re.fullmatch(r"(\w+)(?:\s*=\s*|\s+)(.*)", line)):
        return ["import os", f"os.environ[{match[1]!r}] = {match[2]!r}"]
    if escape.name == "dotenv" and not line.startswith("-"):
        return ["from dotenv import load_dotenv", f"load_dotenv({line or '.env'!r})"]
    return None


def written_file(escape: Escape) -> tuple[str, str] | None:
    """For `%%writefile`: the file's name, and one statement that writes it."""
    words = escape.line.split()
    if escape.name not in ("writefile", "file") or escape.cell is None or not words:
        return None
    name, mode = words[-1].strip("'\""), "a" if {"-a", "--append"} & set(words) else "w"
    return (
        name,
        f"with open({name!r}, {mode!r}, encoding='utf-8') as _file:\n    _file.write({escape.cell!r})",
    )


def files_left_by(escape: Escape) -> set[str]:
    """The names of the files that a shell command may have made."""
    command = escape.cell if escape.name in ("bash", "sh") else escape.line if escape.name == "!" else None
    if not command or not _MAKES_FILES.search(command):
        return set()
    return set(re.findall(r"[\w.-]+\.\w{1,8}(?![\w/.])", command))
