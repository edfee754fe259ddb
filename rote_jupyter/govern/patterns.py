"""How policies, grants and blessings name more than one tool or host."""

from __future__ import annotations

import re
from functools import lru_cache

_CLIMBS = re.compile(r"(?i)(?:/|%2f|%5c|\\)(?:\.|%2e){2}(?:/|%2f|%5c|\\|;|$)")


def matches(pattern: str, name: str, method: str = "") -> bool:
    """`*` stays within a path segment and `**` does not. `*` alone is any tool, `POST *` any with that method."""
    if pattern in (name, "*", f"{method or name.partition(' ')[0]} *"):
        return True
    return "*" in pattern and not _CLIMBS.search(name) and bool(_compiled(pattern).fullmatch(name))


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"(\*+)", pattern)
    return re.compile("".join("[^/]*" if p == "*" else ".*" if "*" in p else re.escape(p) for p in pieces))
