"""The tools that `probe` found, each with a form that writes its call."""

from __future__ import annotations

import keyword
import re
from typing import Any

from markupsafe import Markup

from ...reach.probe import Matches
from ...reach.schemas import type_name
from ...reach.tool import Parameter, Tool
from ...record.values import as_text
from .base import Fields, Reply, View, quoted

TOOLS = 10
PARAMETERS = 60
"""Shared among the tools of a static output."""
VARIABLE = "="
"""The form's field for the variable to assign. No argument can have this name."""


class ProbeView(View):
    template = "probe.html"
    value: Matches

    @property
    def tools(self) -> list[Tool]:
        return list(self.value)[:TOOLS]

    @property
    def room(self) -> int:
        return PARAMETERS // len(self.tools)

    def kind(self, parameter: Parameter) -> str:
        return type_name(parameter.schema)

    def form(self, index: int, limit: int | None = None) -> Markup:
        tool = self.value[index]
        variable = variable_for(tool)
        line = self._line(tool, [(VARIABLE, variable)])
        context = {"index": index, "tool": tool, "limit": limit, "variable": variable, "choices": choices}
        return self.render("tool_form.html", **context, **line)

    def ask_form(self, index: int) -> Reply:
        return {"html": self.form(index)}

    def ask_line(self, index: int, fields: Fields) -> Reply:
        return self.reply("tool_line.html", **self._line(self.value[index], fields))

    def _line(self, tool: Tool, fields: Fields) -> dict[str, Any]:
        given = {name: value for name, value in fields if value}
        variable = given.pop(VARIABLE, "").strip()
        words = [quoted(self.value.adapter), quoted(tool.name)]
        words += [quoted(value, f"{name}=") for name, value in given.items()]
        missing = [found.name for found in tool.parameters if found.required and found.name not in given]
        start = f"{variable} = " if variable.isidentifier() else ""
        # One line, whatever the spec calls things: a second would be Python.
        return {"line": start + "%rote call " + " ".join(" ".join(words).splitlines()), "missing": missing}


def choices(parameter: Parameter) -> list[str]:
    schema = parameter.schema
    options = [schema, schema.get("items", {}), *schema.get("anyOf", ())]
    values = [value for option in options if isinstance(option, dict) for value in option.get("enum", ())]
    return [as_text(value) for value in values] or (
        ["true", "false"] if schema.get("type") == "boolean" else []
    )


def variable_for(tool: Tool) -> str:
    """`stations` for a tool at /cities/{city}/stations."""
    nouns = [part for part in tool.path.split("/") if part and "{" not in part]
    name = re.sub(r"\W+", "_", nouns[-1] if nouns else tool.name).strip("_").lower()
    return name if name.isidentifier() and not keyword.iskeyword(name) else "result"
