"""Ranked text search: decisions first, tests last."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..search import Index
from .model import Node

if TYPE_CHECKING:
    from .graph import Graph

FIELDS = {"name": 3.0, "intent": 2.0, "place": 0.7, "text": 1.0, "test": 0.3}
_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|testdata)/|(?:^|/)test_[^/]*$|[._](?:test|spec)\.\w+(?:#|$)|#tests::"
)
_POOL = 40


def is_intent(node: Node) -> bool:
    return node.key.startswith(("adr:", "blueprint:"))


def is_test(node: Node) -> bool:
    return bool(_TEST.search(node.path) or "#tests::" in node.key)


class Searcher:
    """A sync notes which nodes changed, and the index catches up when it is next searched."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.index = Index(FIELDS, graph.folder / "search", source=lambda: _documents(graph.store.nodes("1")))

    def find(self, text: str, limit: int, kind: str | None = None) -> list[Node]:
        self.catch_up()
        text = text.encode(errors="replace").decode()
        hits = self.index.search(text, 2000 + limit if kind else _POOL + limit)
        scores = {hit.key: hit.score for hit in hits}
        # A name typed in full must be found, however many other nodes use its words.
        exact = self.graph.store.nodes("name = ? ORDER BY key LIMIT ?", text.strip(), _POOL + limit)
        best = max(scores.values(), default=1.0)
        scores |= {node.key: best + scores.get(node.key, 0.0) / 1000 for node in exact}
        nodes = [node for node in self.graph.store.each(scores) if kind in (None, node.kind)]
        # A decision stands for its own file and sections, which would otherwise fill the list.
        whole = {node.path for node in nodes if node.kind in ("adr", "blueprint")}
        nodes = [node for node in nodes if node.path not in whole or node.kind not in ("doc", "section")]

        def rank(node: Node) -> tuple[int, float, str]:
            score = scores[node.key]
            last = is_test(node) or node.kind == "unit"
            return (
                0 if is_intent(node) and score >= best / 3 else 2 if last else 1,
                -round(score, 4),
                node.key,
            )

        return sorted(nodes, key=rank)[:limit]

    def catch_up(self) -> None:
        store = self.graph.store
        stamp = store.mark("index") or "empty"
        self.index.ensure(stamp)
        if store.value("SELECT 1 FROM unindexed"):
            with store.transaction():
                keys = [key for (key,) in store.rows("SELECT key FROM unindexed")]
                self.index.update(_documents(store.each(keys)), keys, stamp=stamp)
                store.rows("DELETE FROM unindexed")


def _documents(nodes: Iterable[Node]) -> dict[str, dict[str, str]]:
    documents = {}
    for node in nodes:
        name = "" if node.kind in ("marker", "cell") else node.name
        place = node.key.split(":", 2)[-1].removesuffix(node.name)
        if is_test(node) or node.kind == "unit":
            documents[node.key] = {"test": f"{name} {node.text}"}
        elif is_intent(node):
            documents[node.key] = {"name": name, "place": node.key, "intent": node.text}
        else:
            documents[node.key] = {"name": name, "place": place, "text": node.text}
    return documents
