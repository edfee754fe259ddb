"""Finding a tool by what it is for: BM25 gathers candidates, and how well each one fits orders them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from ..errors import UsageError
from ..record.values import clip
from ..search import Index
from .effects import words
from .tool import Tool

if TYPE_CHECKING:
    from .adapters import Adapter

_FIELDS = {"name": 2.0, "summary": 3.0, "path": 1.0, "tags": 1.0, "description": 0.6, "arguments": 0.6}
_CANDIDATES = 100
_VERBS = {
    "list": "list all show browse enumerate",
    "get": "get fetch read retrieve show view download",
    "create": "create add new make post insert",
    "update": "update edit change modify rename patch set",
    "delete": "delete remove destroy drop",
    "search": "search find",
}
_METHODS = {"GET": "get", "POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete"}


class Match(NamedTuple):
    tool: Tool
    score: float


class Matches(Struct):
    """Iterating gives the tools, best first."""

    adapter: str
    intent: str
    matches: list[Match]

    def __iter__(self) -> Iterator[Tool]:
        return (match.tool for match in self.matches)

    def __len__(self) -> int:
        return len(self.matches)

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def to_json(self) -> list[dict[str, Any]]:
        return [{"adapter": self.adapter, **tool.to_json(), "score": score} for tool, score in self.matches]

    def __repr__(self) -> str:
        blocks = [
            f"{rank}. {tool.name} · {tool.operation.route} · {tool.effect}\n"
            + "".join(f"   {line}\n" for line in (tool.summary, clip(tool.usage, 600)) if line)
            for rank, tool in enumerate(self, 1)
        ]
        nothing = (
            f"No tool of {self.adapter} matches {self.intent!r}. `adapter show {self.adapter}` lists them."
        )
        return "".join(blocks).rstrip() or nothing


class Prober:
    """The first probe after a change builds the index, so an adapter that only flows use never has one."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.index = Index(_FIELDS, adapter.path / "index", source=self._documents)
        written = (adapter.path / "tools.json").stat().st_mtime_ns
        self.stamp = f"{adapter.fingerprint} {written}"  # prose is indexed, and is no part of a fingerprint

    def find(self, intent: str, limit: int) -> Matches:
        if limit < 1:
            raise UsageError("--limit must be at least 1.")
        self.index.ensure(self.stamp)
        said = words(intent)[:1]
        verbs = {verb for verb, others in _VERBS.items() if said and said[0] in others.split()}
        wanted = {*self.index.stems(intent), *self.index.stems(" ".join(verbs))}
        query = " ".join([intent, *verbs]) if self.index.search(intent, 1) else ""
        hits = self.index.search(query, max(_CANDIDATES, limit) + len(self.adapter.disabled))
        scores = {hit.key: hit.score * self._fit(hit.stored, wanted, verbs) for hit in hits}
        if exact := self.adapter.find(intent.strip()):
            scores[exact.name] = max(scores.values(), default=0.0) + 1
        best = sorted(scores.keys() - self.adapter.disabled, key=lambda name: (-scores[name], name))[:limit]
        found = [Match(self.adapter.tool(name), round(scores[name], 2)) for name in best]
        return Matches(self.adapter.id, intent, found)

    def _fit(self, tool: dict[str, Any], wanted: set[str], verbs: set[str]) -> float:
        """BM25 rewards a tool for each word that matches, and cannot see those that were not asked for."""
        fit = 1.0
        for title in tool["titles"]:
            if own := set(self.index.stems(title)) - _FILLER:
                fit *= 0.5 + len(own & wanted) / len(own)
        if verbs:
            asks_to_read = bool(verbs & {"list", "get", "search"})
            fit *= 1.0 if asks_to_read == (tool["effect"] in ("read", "query")) else 0.5
        return fit * (0.7 if tool["deprecated"] else 1.0)

    def _documents(self) -> dict[str, dict[str, Any]]:
        documents = {}
        for tool in self.adapter.tools:
            operation = tool.operation
            options = [
                found.schema.get("enum") for found in operation.parameters if isinstance(found.schema, dict)
            ]
            values = [value for found in options if isinstance(found, list) for value in found[:10]]
            documents[tool.name] = {
                "name": tool.name,
                "summary": tool.summary,
                "path": f"{_METHODS.get(tool.method, '')} {tool.path}",
                "tags": " ".join(operation.tags),
                "description": operation.description[:400],
                "arguments": " ".join([*(found.name for found in operation.parameters), *map(str, values)]),
                "titles": [" ".join(words(tool.name)), tool.summary or tool.name],
                "effect": tool.effect,
                "deprecated": operation.deprecated,
            }
        return documents


_FILLER = frozenset("a an the for of in on to by or and s v api".split())
