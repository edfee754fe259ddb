"""Secrets typed into a cell's own text."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from .names import BEARER, HINTS, is_secret_variable
from .redaction import redactor


def hide_in_source(source: str) -> str:
    """`source` with a handle in place of each known secret, and of each literal that is named as one."""
    hide, data = redactor(), source.encode(errors="replace")
    if b"auth" in data or any(hint in data for hint in HINTS):
        try:
            tree = ast.parse(source)
        except (SyntaxError, ValueError, RecursionError):
            tree = ast.parse("")
        lines = data.splitlines(keepends=True)
        found = {(node.lineno, node.col_offset): (name, node) for name, node in _named_literals(tree)}
        for (line, start), (name, node) in sorted(found.items(), reverse=True):
            scheme, value = re.split(r"(?i)^((?:bearer|basic|token|bot) |)", str(node.value), maxsplit=1)[1:]
            if is_secret_variable(name, value) and "~redacted." not in value:
                handle = hide.protect(value, name)
                if node.end_lineno == line:
                    text = lines[line - 1]
                    lines[line - 1] = (
                        text[:start] + f'"{scheme}{handle}"'.encode() + text[node.end_col_offset :]
                    )
        data = b"".join(lines)
        for match in BEARER.finditer(source):
            hide.protect(match[1], "authorization")
    return hide.known(data).decode()


def _named_literals(tree: ast.AST) -> Iterator[tuple[str, ast.Constant]]:
    pairs: list[tuple[ast.expr | str | None, ast.expr | None]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            pairs += [(target, node.value) for target in node.targets]
        elif isinstance(node, ast.AnnAssign):
            pairs.append((node.target, node.value))
        elif isinstance(node, ast.Dict):
            pairs += zip(node.keys, node.values, strict=True)
        elif isinstance(node, ast.keyword):
            pairs.append((node.arg, node.value))
        elif isinstance(node, ast.Call) and len(node.args) == 2 and _name(node.func) in _WITH_DEFAULT:
            pairs.append((node.args[0], node.args[1]))
    for key, value in pairs:
        if isinstance(key, ast.Tuple) and isinstance(value, ast.Tuple):
            pairs += zip(key.elts, value.elts, strict=False)
        elif _name(key) == "auth" and isinstance(value, ast.Tuple) and value.elts:
            pairs.append(("password", value.elts[-1]))
        elif isinstance(value, ast.Constant) and isinstance(value.value, str):
            yield _name(key), value


_WITH_DEFAULT = ("getenv", "get", "setdefault", "putenv")


def _name(node: ast.expr | str | None) -> str:
    match node:
        case str(name) | ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(value=str(name)):
            return name
        case ast.Subscript(slice=key):
            return _name(key)
    return ""
