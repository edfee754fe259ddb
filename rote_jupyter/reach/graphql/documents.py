"""GraphQL that the user wrote, checked against the installed schema's types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import graphql as gql

from ...errors import BadArgument, suggest
from ..tool import Parameter, Tool
from .calls import PAGE_INFO, SCALARS

if TYPE_CHECKING:
    from ..adapters import Adapter


def parse(text: str) -> gql.DocumentNode:
    try:
        return gql.parse(text)
    except gql.GraphQLError as error:
        line = f" (line {error.locations[0].line})" if error.locations else ""
        raise BadArgument(f"The GraphQL cannot be read: {error.message.rstrip('.')}{line}.") from None
    except RecursionError:
        raise BadArgument("The GraphQL is nested too deeply.") from None


def fields_of(selections: Any, document: gql.DocumentNode) -> Iterator[gql.FieldNode]:
    """One level's fields, those in its fragments included."""
    fragments = {d.name.value: d for d in document.definitions if isinstance(d, gql.FragmentDefinitionNode)}
    pending = list(selections.selections) if selections else []
    for node in pending:
        if isinstance(node, gql.FieldNode):
            yield node
        elif (
            inner := node
            if isinstance(node, gql.InlineFragmentNode)
            else fragments.pop(node.name.value, None)
        ):
            pending += inner.selection_set.selections


class Document:
    def __init__(self, text: str, adapter: Adapter) -> None:
        self.text, self.adapter, self.tree = text, adapter, parse(text)
        operations = [d for d in self.tree.definitions if isinstance(d, gql.OperationDefinitionNode)]
        if len(operations) != 1:
            raise BadArgument(f"A call sends one GraphQL operation, and this has {len(operations)}.")
        self.operation = operations[0]
        self.kind = self.operation.operation.value
        if self.kind not in adapter.settings.extra:
            raise BadArgument(f"{adapter.id} cannot send a {self.kind}.")
        assert self.operation.loc
        self.start, self.end = self.operation.loc.start, self.operation.loc.end
        self.is_selection = text[self.start] == "{"
        for found in self.tree.definitions:
            if isinstance(found, gql.FragmentDefinitionNode):
                self._check(found.selection_set, found.type_condition.name.value)

    def root_fields(self) -> list[str]:
        self._check(self.operation.selection_set, self.adapter.settings.extra[self.kind])
        names = (field.name.value for field in fields_of(self.operation.selection_set, self.tree))
        return [name for name in dict.fromkeys(names) if not name.startswith("__")]

    def as_selection(self, tool: Tool) -> tuple[str, str]:
        """The selection for `tool`, and the fragments beside it. A connection always says if it has more."""
        result = tool.operation.extra["result"]
        self._check(self.operation.selection_set, result)
        selection = self.text[self.start : self.end]
        chosen = {field.name.value for field in fields_of(self.operation.selection_set, self.tree)}
        if tool.operation.extra["selection"].endswith(f"{PAGE_INFO} }}") and chosen & {"nodes", "edges"}:
            selection = f"{selection[:-1]} {PAGE_INFO} }}"
        return selection, (self.text[: self.start] + self.text[self.end :]).strip()

    def variables(self) -> list[Parameter]:
        return [
            Parameter(
                found.variable.name.value,
                "argument",
                isinstance(found.type, gql.NonNullTypeNode) and found.default_value is None,
                _schema(found.type),
            )
            for found in self.operation.variable_definitions or ()
        ]

    def _check(self, selections: gql.SelectionSetNode, kind: str) -> None:
        definition = self.adapter.catalog.schemas.resolve(kind)
        if "properties" not in definition:
            raise BadArgument(f"Fields cannot be selected on {kind}: it is a plain value, or not a type.")
        fields = definition["properties"]
        for node in selections.selections:
            if isinstance(node, gql.InlineFragmentNode):
                self._check(
                    node.selection_set, node.type_condition.name.value if node.type_condition else kind
                )
            elif isinstance(node, gql.FieldNode) and not (name := node.name.value).startswith("__"):
                if name not in fields:
                    raise BadArgument(f"{kind} has no field {name!r}.{suggest(name, fields)}")
                inner = fields[name].get("$ref")
                if inner and node.selection_set:
                    self._check(node.selection_set, inner)
                elif inner or node.selection_set:
                    need = (
                        f"is an object: choose its fields, as in {name} {{ id }}"
                        if inner
                        else "has no fields"
                    )
                    raise BadArgument(f"{kind}.{name} {need}.")


def _schema(node: Any) -> dict[str, Any]:
    if isinstance(node, gql.NonNullTypeNode):
        return _schema(node.type)
    if isinstance(node, gql.ListTypeNode):
        return {"type": "array", "items": _schema(node.type)}
    name = node.name.value
    return {"type": SCALARS[name]} if name in SCALARS else {"$ref": name}
