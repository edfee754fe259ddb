"""From what a person or a model typed to the node that they meant."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..errors import NotFound, UsageError
from .graph import Graph
from .model import Node
from .search import is_test


def find(graph: Graph, word: str) -> Node:
    word = word.encode(errors="replace").decode().strip()
    if node := graph.store.node(word):
        return node
    for found in _readings(graph, word):
        found = list({node.key: node for node in found}.values())
        found = [node for node in found if not is_test(node)] or found
        if len(found) == 1:
            return found[0]
        if found:
            keys = sorted(node.key for node in found)
            more = f"\n  … and {len(keys) - 10} more" * (len(keys) > 10)
            listed = "".join(f"\n  {key}" for key in keys[:10])
            raise UsageError(
                f"{word} could be several nodes. Give one key:{listed}{more}",
                code="ambiguous",
                keys=keys[:10],
            )
    near = [node.key for node in graph.searcher.find(word.rpartition("#")[2], 3)]
    hint = f" Did you mean {' or '.join(near)}?" if near else " `graph search` finds keys."
    raise NotFound(f"The graph of {graph.root} has no node {word!r}.{hint}")


def _readings(graph: Graph, word: str) -> Iterator[list[Node]]:
    from .extract.markdown import adr_id

    store = graph.store
    id, hash, section = word.partition("#")
    yield store.each([f"adr:{adr_id(id)}{hash}{section}"])
    kind, colon, rest = word.partition(":")
    if colon and kind.isalpha() and not rest.startswith(":"):
        word = (
            rest.partition(":")[2]
            if kind == "sym" and ":" in rest.partition("#")[0].replace("::", "")
            else rest
        )
    else:
        kind = ""

    def nodes(where: str, *parameters: str) -> list[Node]:
        return [node for node in store.nodes(where, *parameters) if node.key.startswith(kind)]

    path, _, inner = word.replace("\\", "/").partition("#")
    here = os.path.relpath(os.path.realpath(path or "."), graph.root) if "\0" not in path else path
    for prefix in ("file", "flow", "adapter", "step", "unit", "workspace"):
        if kind in ("", prefix):
            yield store.each([f"{prefix}:{word}"]) or store.each([f"{prefix}:{here}"] * (not inner))
    if kind in ("", "tool") and (tool := store.node(f"tool:{word.replace(' ', '/', 1)}")):
        yield [tool]
    if inner:
        name = inner.replace(".", "::")
        named = nodes("name IN (?, ?)", name.rpartition("::")[2], f"{path.rpartition('/')[2]}#{inner}")
        named = [
            n for n in named if f"/{n.path}".endswith(f"/{path}") or n.path == here or f"/{path}#" in n.key
        ]
        yield [node for node in named if node.key.endswith(f"#{name}")]
        yield [node for node in named if node.kind == "cell" or node.key.endswith(f"::{name}")]
        files = [
            n.path
            for n in store.nodes("name = ?", path.rpartition("/")[2])
            if f"/{n.path}".endswith(f"/{path}")
        ]
        yield store.each(
            f"{prefix}:{file}#{inner}" for file in files for prefix in ("cell", "file", "blueprint", "marker")
        )
        return
    named = nodes("name = ?", word)
    yield [node for node in named if node.kind not in ("section", "step", "marker")] or named
    yield [node for node in nodes("name = ?", path.rpartition("/")[2]) if node.key.endswith(f"/{path}")]
    name = word.replace(".", "::")
    yield [
        n for n in nodes("name = ?", name.rpartition("::")[2]) if n.key.endswith((f"#{name}", f"::{name}"))
    ]
    called = store.rows("SELECT DISTINCT target FROM edges WHERE target GLOB 'tool:*'")
    yield [node for (key,) in called if key.partition("/")[2] == word and (node := store.node(key))]
