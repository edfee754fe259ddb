"""A GraphQL schema as operations and JSON Schemas, so that a call never has to load the schema again."""

from __future__ import annotations

from functools import cache
from typing import Any

import graphql as gql
import msgspec

from ...errors import SpecError
from .. import effects
from ..documents import text_of
from ..specs import Source, Spec
from ..specs.openapi import summary
from ..tool import Operation, Parameter
from .calls import PAGE_INFO, SCALARS

MAX_FIELDS = 100
"""Plain fields of one type in a default selection."""
MAX_BRANCHES = 12
"""Nested objects, or members of a union, in one level of a default selection."""

_LABELS = ("id", "name", "login", "title", "key")


def read_schema(source: Source) -> Spec:
    introspected = source.data.lstrip(b"\xef\xbb\xbf \r\n\t")[:1] == b"{"
    try:
        if introspected:
            schema = gql.build_client_schema(
                source.document.get("data") or source.document, assume_valid=True
            )
        else:
            text = text_of(source.data, source.location)
            schema = gql.build_schema(text, assume_valid=True, assume_valid_sdl=True, no_location=True)
    except (gql.GraphQLError, TypeError) as error:
        line = (
            f" (line {error.locations[0].line})"
            if isinstance(error, gql.GraphQLError) and error.locations
            else ""
        )
        reason = str(error).partition("\n")[0].rstrip(".")
        raise SpecError(f"{source.location} is not a GraphQL schema: {reason}{line}.") from None
    roots = {
        kind: root
        for kind, root in (("query", schema.query_type), ("mutation", schema.mutation_type))
        if root
    }
    if not roots:
        raise SpecError(f"{source.location} has no Query or Mutation type. Give the schema, not a query.")
    selections = _Selections()
    operations = [
        _operation(kind, name, field, selections)
        for kind, root in roots.items()
        for name, field in root.fields.items()
    ]
    endpoint = source.remote and introspected and not source.location.endswith(".json")
    return Spec(
        operations=operations,
        base_url=source.location if endpoint else "",
        exact_url=True,
        resolve=lambda name: _definition(schema.type_map[name]),
        roots=[name for name in schema.type_map if not name.startswith("__") and name not in SCALARS],
        extra={kind: root.name for kind, root in roots.items()},
        original=source.data if introspected else msgspec.json.encode({"sdl": text}),
    )


def _operation(kind: str, name: str, field: gql.GraphQLField, selections: _Selections) -> Operation:
    result = gql.get_named_type(field.type)
    return Operation(
        name=name,
        method=kind.upper(),
        path=name,
        summary=summary(field.description or ""),
        description=field.description or "",
        tags=[result.name],
        deprecated=field.deprecation_reason is not None,
        effect="query" if kind == "query" else effects.of_mutation(name),
        parameters=[
            Parameter(key, "argument", gql.is_required_argument(arg), _input(arg.type), arg.description or "")
            for key, arg in field.args.items()
        ],
        extra={
            "types": {key: str(arg.type) for key, arg in field.args.items()},
            "result": result.name,
            "selection": selections.of(result, 2),
        },
    )


def _input(kind: Any) -> dict[str, Any]:
    kind = gql.get_nullable_type(kind)
    if isinstance(kind, gql.GraphQLList):
        return {"type": "array", "items": _input(kind.of_type)}
    return {"type": SCALARS[kind.name]} if kind.name in SCALARS else {"$ref": kind.name}


def _definition(kind: gql.GraphQLNamedType) -> dict[str, Any]:
    """An output field's `format` is its signature, so that any change to it shows in the fingerprint."""
    if isinstance(kind, gql.GraphQLEnumType):
        return {"type": "string", "enum": sorted(kind.values)}
    if isinstance(kind, gql.GraphQLInputObjectType):
        fields = kind.fields.items()
        return {
            "type": "object",
            "properties": {name: _input(f.type) | {"description": f.description or ""} for name, f in fields},
            "required": [name for name, field in fields if gql.is_required_input_field(field)],
            "additionalProperties": False,
        }
    if isinstance(kind, gql.GraphQLScalarType):
        return {"format": kind.name}
    properties = {}
    for name, field in getattr(kind, "fields", {}).items():
        arguments = ", ".join(f"{key}: {arg.type}" for key, arg in sorted(field.args.items()))
        result = gql.get_named_type(field.type)
        properties[name] = {"format": f"({arguments}): {field.type}"}
        if not gql.is_leaf_type(result):
            properties[name]["$ref"] = result.name
    return {"type": "object", "properties": properties}


class _Selections:
    """Default selections: a record's plain fields and the labels of its neighbours, through any wrappers."""

    def __init__(self) -> None:
        self.of = cache(self._of)
        self.fields = cache(self._fields)

    def _fields(self, kind: Any) -> dict[str, gql.GraphQLField]:
        """Those that can be selected with no more said. Sorted, so that the schema's order does not count."""
        return {
            name: field
            for name, field in sorted(
                getattr(kind, "fields", {}).items(), key=lambda f: (f[0] not in _LABELS, f[0])
            )
            if field.deprecation_reason is None
            and not any(map(gql.is_required_argument, field.args.values()))
        }

    def _leaves(self, kind: Any) -> list[str]:
        fields = self.fields(kind).items()
        return [name for name, field in fields if gql.is_leaf_type(gql.get_named_type(field.type))][
            :MAX_FIELDS
        ]

    def _of(self, kind: gql.GraphQLNamedType, depth: int) -> str:
        if gql.is_leaf_type(kind):
            return ""
        chosen = ["__typename"] * gql.is_abstract_type(kind) + self._leaves(kind)
        if isinstance(kind, gql.GraphQLUnionType):
            chosen += self._members(kind)
        elif self._is_connection(kind):
            chosen += self._connection(kind, depth)
        elif depth > 0:
            chosen += self._neighbours(kind, depth)[:MAX_BRANCHES]
        return f"{{ {' '.join(chosen) or '__typename'} }}"

    def _inner(self, kind: Any, name: str) -> Any:
        field = self.fields(kind).get(name)
        return gql.get_named_type(field.type) if field else None

    def _is_connection(self, kind: Any) -> bool:
        paged = {"hasNextPage", "endCursor"} <= set(self._leaves(self._inner(kind, "pageInfo")))
        return paged and bool(self._inner(kind, "nodes") or self._inner(self._inner(kind, "edges"), "node"))

    def _connection(self, kind: Any, depth: int) -> list[str]:
        node = self._inner(kind, "nodes") or self._inner(self._inner(kind, "edges"), "node")
        inner = "{ __typename }" if self._is_connection(node) else self.of(node, min(depth, 1))
        return [f"nodes {inner}" if self._inner(kind, "nodes") else f"edges {{ node {inner} }}", PAGE_INFO]

    def _neighbours(self, kind: Any, depth: int) -> list[str]:
        wrapper = depth > 1 and "id" not in self.fields(kind)
        chosen = []
        for name, field in self.fields(kind).items():
            inner = gql.get_named_type(field.type)
            if gql.is_leaf_type(inner) or "pageInfo" in self.fields(inner) or inner.name == "Query":
                continue
            if wrapper:
                chosen.append(f"{name} {self.of(inner, 0)}")
            elif not field.args and not gql.is_list_type(gql.get_nullable_type(field.type)):
                labels = [leaf for leaf in self._leaves(inner) if leaf in _LABELS][:2]
                chosen += [f"{name} {{ {' '.join(labels)} }}"] if labels else []
        return chosen

    def _members(self, union: gql.GraphQLUnionType) -> list[str]:
        """Fields that share a name must share a type, even in different members, so the odd ones get an alias."""
        types: dict[str, str] = {}
        chosen = []
        for member in sorted(union.types, key=lambda member: member.name)[:MAX_BRANCHES]:
            shapes = {name: str(member.fields[name].type) for name in self._leaves(member)[:20]}
            names = [
                name if types.setdefault(name, shape) == shape else f"{name}_{member.name}: {name}"
                for name, shape in shapes.items()
            ]
            if names:
                chosen.append(f"... on {member.name} {{ {' '.join(names)} }}")
        return chosen
