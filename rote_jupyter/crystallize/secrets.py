"""Secrets typed into a cell, where they stand inside a magic and so are no literal of their own."""

from __future__ import annotations

import ast
import re
from contextlib import suppress

from ..cells.magics import escape_in
from ..cells.syntax import as_python
from ..govern.source import hide_in_source

_SETTING = re.compile(r"""(\w+)["']?\s*[=:]\s*["']?([^\s"',]+)""")
_HOLD_SETTINGS = ("env", "set_env", "writefile", "file", "bash", "sh", "!")
_HOLD_PYTHON = re.compile(r"run_(cell|line)_magic\('(time|capture|rote', '(params|cell))")


def hidden(source: str) -> str:
    """`source`, as IPython runs it, with a handle in place of each secret."""
    if _HOLD_PYTHON.search(source) or source.count("get_ipython") > source.count("('rote'"):
        with suppress(SyntaxError, ValueError, RuntimeError):
            _learn(source)
    return hide_in_source(source)


def _learn(source: str) -> None:
    """Once a value is known to be a secret, it is hidden wherever it stands."""
    for escape in filter(None, map(escape_in, ast.walk(ast.parse(source)))):
        if escape.name in _HOLD_SETTINGS:
            line = re.sub(r"^(\w+) +(?!=)", r"\1=", escape.line) if "env" in escape.name else escape.line
            for name, value in _SETTING.findall(f"{line}\n{escape.cell or ''}"):
                if not value.startswith("$") and not re.search(r"[{(\[]", value):
                    hide_in_source(repr({name: value}))
        else:
            hidden(as_python(escape.line if escape.cell is None else escape.cell))
