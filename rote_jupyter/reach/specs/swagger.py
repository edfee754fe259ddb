"""Swagger 2.0, as its differences from OpenAPI 3."""

from __future__ import annotations

from typing import Any

from ...errors import SpecError
from ...record.values import as_text
from ..tool import Body, Parameter
from . import Source, Spec, openapi
from .openapi import Node, mapping

request = openapi.request

_STYLES = {
    "csv": "form",
    "multi": "form",
    "ssv": "spaceDelimited",
    "tsv": "tabDelimited",
    "pipes": "pipeDelimited",
}
_NOT_SCHEMA = ("name", "in", "required", "description", "collectionFormat", "allowEmptyValue")
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


def recognises(source: Source) -> bool:
    return source.has("swagger") or source.has("swaggerVersion")


def read(source: Source) -> Spec:
    version = as_text(source.document.get("swagger") or source.document.get("swaggerVersion"))
    if not version.startswith("2"):
        raise SpecError(f"{source.location} is Swagger {version}. Swagger 2.0 and OpenAPI 3.x can be read.")
    return _Reader(source).spec()


class _Reader(openapi.Reader):
    def server(self, node: Node) -> str:
        path = "/" + str(node.get("basePath") or "").lstrip("/")
        if not node.get("host"):
            return self.absolute(path)
        schemes = node.get("schemes") or []
        scheme = "" if not schemes else "https:" if "https" in schemes else "http:"
        return self.absolute(f"{scheme}//{node['host']}{path}")

    def scheme_definitions(self) -> Node:
        return mapping(self.root.get("securityDefinitions"))

    def parameter(self, node: Node) -> Parameter | None:
        return super().parameter(node | _style(node) | {"schema": node.get("schema") or _schema(node)})

    def bodies(self, node: Node, parameters: list[Any]) -> list[Body]:
        given = {(found["in"], str(found.get("name"))): found for found in map(self.follow, parameters)}
        kinds = [str(kind) for kind in node.get("consumes") or self.root.get("consumes") or ()]
        for (place, _), found in reversed(given.items()):
            if place == "body":
                required = found.get("required") in (True, "true")
                return [
                    Body(kind, found.get("schema", {}), required) for kind in kinds or ["application/json"]
                ]
        fields = {name: found for (place, name), found in given.items() if place == "formData"}
        if not fields:
            return []
        needed = [name for name, found in fields.items() if found.get("required")]
        properties = {
            n: _schema(found) | {"description": found.get("description")} for n, found in fields.items()
        }
        schema = {"type": "object", "properties": properties, "required": needed}
        encoding = {name: _style(found) for name, found in fields.items() if _style(found)}
        uploads = any(found.get("type") == "file" for found in fields.values())
        kinds = [_FORMS[1]] if uploads else [kind for kind in kinds if kind.startswith(_FORMS)] or [_FORMS[0]]
        return [Body(kind, schema, bool(needed), encoding) for kind in kinds]

    def result(self, node: Node, response: Node) -> dict[str, Any]:
        kinds = node.get("produces") or self.root.get("produces") or ["*/*"]
        return dict.fromkeys(map(str, kinds), response["schema"]) if "schema" in response else {}


def _schema(parameter: Node) -> Node:
    return {key: value for key, value in parameter.items() if key not in _NOT_SCHEMA}


def _style(parameter: Node) -> Node:
    if parameter.get("type") != "array":
        return {}
    layout = parameter.get("collectionFormat", "csv")
    return {"style": _STYLES.get(layout, "form"), "explode": layout == "multi"}
