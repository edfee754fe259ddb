"""Where code calls a tool or runs a flow: by a magic, by `!rote`, or through the Python or TypeScript API."""

from __future__ import annotations

import ast
import re
from contextlib import suppress

import stringzilla

from ..model import Facts, Link

_TEXT = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_WORD = r"""["'`]([^"'`\n{}$]+|[A-Z]+ /[^"'`\n]*)["'`]"""
_MAGIC = re.compile(rf"(?:\.run_(?:line|cell)_magic\(.rote., |\brote\.run\(\s*)({_TEXT})")
_SHELL = re.compile(rf"get_ipython\(\)\.(?:system|getoutput)\((?=.rote )({_TEXT})")
_FLOW = re.compile(rf"\brun_flow\(\s*{_WORD}")
_HANDLE = re.compile(rf"(?<![\w.])([\w.]+)\s*=[\w\s.()\"'-]{{0,80}}?\badapter\(\s*{_WORD}\s*\)(?!\s*\.)")
_CALL = re.compile(rf"(?:\badapter\(\s*{_WORD}\s*\)|(?<![\w.])([\w.]+))\s*\.call\(\s*{_WORD}")
_QUOTE = re.compile(r"""["'`]""")


def may_use(source: bytes) -> bool:
    return any(stringzilla.contains(source, sign) for sign in (b"adapter(", b"run_flow(", b"rote.run("))


def read(facts: Facts, source: str) -> None:
    owner_of = facts.owners()

    def add(match: re.Match[str], how: str, target: str) -> None:
        before = source[source.rfind("\n", 0, match.start()) + 1 : match.start()]
        commented = before.lstrip().startswith(("#", "//", "*"))
        if not commented and len(_QUOTE.findall(before)) % 2 == 0:
            line = source.count("\n", 0, match.start()) + 1
            facts.links.append(Link(facts.nodes[owner_of(line)].key, "calls", how, target, line))

    for match in (*_MAGIC.finditer(source), *_SHELL.finditer(source)):
        with suppress(SyntaxError, ValueError):
            add(match, "magic", ast.literal_eval(match[1]).removeprefix("rote "))
    for match in _FLOW.finditer(source):
        add(match, "flow", match[1])
    bound = (
        sorted([*_HANDLE.finditer(source), *_CALL.finditer(source)], key=re.Match.start)
        if "adapter(" in source
        else []
    )
    handles: dict[str, str] = {}
    for match in bound:
        if match.re is _HANDLE:
            handles[match[1]] = match[2]
        elif adapter := match[1] or handles.get(match[2]):
            add(match, "tool", f"{adapter.removeprefix('adapter/')}/{match[3]}")
