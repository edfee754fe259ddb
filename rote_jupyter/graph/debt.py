"""What was put off: markers in code and documents, draft flows, and flows whose adapter has moved on."""

from __future__ import annotations

from collections import Counter
from fnmatch import fnmatchcase

from ..errors import UsageError, suggest
from . import drift, settings
from .graph import Graph
from .model import Node
from .queries import holders
from .report import Report

CATEGORIES = ("fixme", "hack", "stub", "todo", "deferred", "draft", "drifted")


def debt(graph: Graph, kind: str | None = None) -> Report:
    if kind and kind not in CATEGORIES:
        raise UsageError(
            f"There is no debt {kind!r}.{suggest(kind, CATEGORIES)} Use: {', '.join(CATEGORIES)}."
        )
    store = graph.store
    items: list[tuple[str, Node, str]] = [(n.status, n, n.text) for n in store.nodes("kind = 'marker'")]
    flows = store.nodes("kind = 'flow'")
    items += [
        ("draft", n, "Not released: test it, then `flow release`.") for n in flows if n.status == "draft"
    ]
    items += [("drifted", one.flow, str(one)) for one in (drift.of_flows(graph) if flows else ())]
    ignored = [glob for one in settings.read(graph.root).debt.ignore for glob in _spellings(one)]
    items = [
        item
        for item in items
        if kind in (None, item[0]) and not any(fnmatchcase(item[1].path, g) for g in ignored)
    ]
    items.sort(key=lambda item: (CATEGORIES.index(item[0]), item[1].path, item[1].line))
    counts = Counter(category for category, _, _ in items)
    lines = [", ".join(f"{count} {category}" for category, count in counts.items()) or "No open debt."]
    lines += [f"{category:8} {node.key}  {text}" for category, node, text in items]
    data = [
        {"category": c, "key": n.key, "path": n.path, "line": n.line, "text": text} for c, n, text in items
    ]
    nodes = [node for _, node, _ in items]
    return Report("\n".join(lines), data, [node.key for node in nodes], holders(graph, nodes))


def _spellings(glob: str) -> list[str]:
    """`vendor` also means what is under it, and `**/x` also means `x` at the root."""
    return [
        own + end for own in (glob.rstrip("/"), glob.removeprefix("**/").rstrip("/")) for end in ("", "/*")
    ]
