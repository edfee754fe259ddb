"""The graph as tools, for a model in the question loop and for an agent over MCP. They only read."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec

from ..errors import BadArgument, NotFound, suggest
from . import context, debt, impact, queries
from .graph import Graph
from .projects import Projects
from .report import Report

_JSON_TYPES = {str: "string", int: "integer", bool: "boolean", dict: "object", list[str]: "array"}


class Tool(NamedTuple):
    """Descriptions are short, as a small model reads each one again for every question."""

    name: str
    description: str
    required: Mapping[str, Any]
    optional: Mapping[str, Any]
    run: Callable[..., Any]

    @property
    def schema(self) -> dict[str, Any]:
        fields = {
            name: {"type": _JSON_TYPES[kind]} for name, kind in {**self.required, **self.optional}.items()
        }
        items = {
            name: {**field, "items": {"type": "string"}}
            for name, field in fields.items()
            if field["type"] == "array"
        }
        return {"type": "object", "properties": fields | items, "required": list(self.required)}

    def checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        kinds = {**self.required, **self.optional}
        given = {name: value for name, value in arguments.items() if value is not None}
        takes = f"{self.name} takes {', '.join(kinds) or 'no arguments'}"
        if unknown := sorted(given.keys() - kinds.keys()):
            raise BadArgument(f"{takes}, and not {unknown[0]}.")
        if missing := [name for name in self.required if name not in given]:
            raise BadArgument(f"{takes}, and needs {missing[0]}.")
        for name, value in given.items():
            try:
                given[name] = msgspec.convert(
                    str(value) if kinds[name] is str and type(value) is int else value,
                    kinds[name],
                    strict=False,
                )
            except msgspec.ValidationError as error:
                raise BadArgument(f"{name} of {self.name}: {error}.") from None
        return given


def _review(graph: Graph, base: str | None = None) -> Report:
    from .review import review

    return review(graph, base)


_TOOLS = [
    Tool("search", "Find code, decisions (ADRs), notebooks, flows and API operations by words. Gives node keys.",
         {"query": str}, {"limit": int}, lambda graph, query, limit=8: queries.search(graph, query, limit)),
    Tool("context", "Read one node: its source, callers, callees and governing decisions.",
         {"key": str}, {"budget": int}, lambda graph, key, budget=950: context.context(graph, key, budget)),
    Tool("path", "How two nodes are connected.", {"from": str, "to": str}, {},
         lambda graph, **ends: queries.path(graph, ends["from"], ends["to"])),
    Tool("debt", "Open TODOs, stubs, and draft or drifted flows.", {}, {}, debt.debt),
    Tool("impact", "The notebooks, flows and code that break if a node changes.", {"key": str}, {},
         lambda graph, key: impact.impact(graph, key)),
    Tool("list_kind", "Every node of a kind, such as adr, flow or notebook.", {"kind": str}, {"limit": int},
         lambda graph, kind, limit=50: queries.of_kind(graph, kind, limit)),
]  # fmt: skip
_FOR_AGENTS = [
    Tool("explain", "One node with every edge into and out of it, each with its provenance.",
         {"key": str}, {"limit": int}, lambda graph, key, limit=50: queries.explain(graph, key, limit)),
    Tool("review", "What this branch changed, the notebooks and flows affected, and any drift from the ADRs.",
         {}, {"base": str}, _review),
]  # fmt: skip


class Toolbox:
    def __init__(self, projects: Projects, *, full: bool = False) -> None:
        self.projects = projects
        tools = _TOOLS + _FOR_AGENTS * full
        if projects.roots:
            tools = [tool._replace(optional={**tool.optional, "project": str}) for tool in tools]
            tools.append(Tool("list_projects", "The projects that `project` can name.", {}, {}, self._list))
        self.tools = {tool.name: tool for tool in tools}

    def _list(self) -> Report:
        names = list(self.projects.names())
        return Report("\n".join(names) or "No repository lies under the workspace root.", names)

    def run(self, name: str, arguments: Mapping[str, Any]) -> Report:
        if name not in self.tools:
            raise NotFound(
                f"There is no tool {name!r}.{suggest(name, self.tools)} Use: {', '.join(self.tools)}."
            )
        tool = self.tools[name]
        given = tool.checked(arguments)
        if name == "list_projects":
            return self._list()
        with self.projects.graph(given.pop("project", None)).fresh() as graph:
            report: Report = tool.run(graph, **given)
        return report


def mentioned(key: str, text: str) -> bool:
    """Whether `text` has this key whole, and not as the start of a longer one."""
    return key in text and re.search(rf"{re.escape(key)}(?![\w#/-]|::|\.\w)", text) is not None
