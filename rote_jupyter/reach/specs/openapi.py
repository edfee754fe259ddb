"""OpenAPI 3."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from msgspec.structs import replace

from ...errors import SpecError, UsageError, suggest
from ...record.values import as_text, clip
from .. import effects, rest
from ..auth import Credential
from ..base import Request, Setting
from ..tool import Body, Operation, Parameter, Tool
from . import Source, Spec

if TYPE_CHECKING:
    from ..adapters import Adapter

Node = dict[str, Any]

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_LOCATIONS = ("path", "query", "header", "cookie")
_SET_BY_US = ("accept", "content-type", "content-length", "host")


def recognises(source: Source) -> bool:
    return source.has("openapi") and not isinstance(source.document["openapi"], dict | list)


def read(source: Source) -> Spec:
    version = as_text(source.document.get("openapi"))
    if not version.startswith("3"):
        raise SpecError(f"{source.location} is OpenAPI {version}. Versions 3.x and Swagger 2.0 can be read.")
    return Reader(source).spec()


def request(adapter: Adapter, tool: Tool, params: dict[str, Any], setting: Setting) -> Request:
    return rest.request(adapter, tool, params)


class Reader:
    """A fault in one operation costs that operation alone."""

    def __init__(self, source: Source) -> None:
        from ..documents import Documents

        self.source, self.root = source, source.document
        self.documents = Documents(source)
        self.follow = self.documents.follow
        self.problems: list[str] = []
        self.variables: set[str] = set()
        self._shared: dict[str, Parameter | None] = {}

    def spec(self) -> Spec:
        paths, info = self.root.get("paths") or {}, mapping(self.root.get("info"))
        if not isinstance(paths, dict) or not self.root.keys() & {"paths", "webhooks", "components"}:
            raise SpecError(f"{self.source.location} has no `paths` object, so it describes no operations.")
        base_url = self.server(self.root)
        operations = [found for item in self.follow(paths).items() for found in self._operations(*item)]
        for name in self.source.options.variables.keys() - self.variables:
            raise UsageError(f"The spec has no server variable {name!r}.{suggest(name, self.variables)}")
        return Spec(
            operations=operations,
            title=prose(info.get("title")),
            version=prose(info.get("version")),
            base_url=base_url or (urljoin(self.source.location, "/") if self.source.remote else ""),
            schemes=dict(self._schemes()),
            resolve=self.documents.resolve,
            problems=self.problems,
            other_files=self.documents.files,
        )

    def server(self, node: Node) -> str:
        servers = [found for found in node.get("servers") or () if isinstance(found, dict)]
        if not servers:
            return ""
        server = servers[0]
        if text_url := str(server.get("url", "")).removeprefix("http://"):
            server = next((other for other in servers if other.get("url") == f"https://{text_url}"), server)
        defaults = {
            name: mapping(about).get("default") for name, about in mapping(server.get("variables")).items()
        }
        values = defaults | self.source.options.variables

        def fill(match: re.Match[str]) -> str:
            self.variables.add(match[1])
            return match[0] if values.get(match[1]) is None else as_text(values[match[1]])

        return self.absolute(re.sub(r"\{([^{}]+)\}", fill, str(server.get("url", ""))))

    def absolute(self, url: str) -> str:
        if self.source.remote:
            url = urljoin(self.source.location, url)
        return (f"https:{url}" if url.startswith("//") else url).rstrip("/")

    def scheme_definitions(self) -> Node:
        return mapping(mapping(self.root.get("components")).get("securitySchemes"))

    def parameter(self, node: Node) -> Parameter | None:
        if node["in"] not in _LOCATIONS:
            return None
        schema, style = node.get("schema", {}), str(node.get("style", ""))
        for media_type, content in mapping(node.get("content")).items():
            schema, style = mapping(content).get("schema", {}), "json" if "json" in media_type else ""
        explode = node.get("explode")
        return Parameter(
            as_text(node["name"]),
            node["in"],
            node.get("required") in (True, "true"),
            schema,
            prose(node.get("description")),
            style,
            explode if isinstance(explode, bool) else None,
            bool(
                node.get("x-multi-segment") or node.get("allowReserved") or node.get("x-ms-skip-url-encoding")
            ),
        )

    def bodies(self, node: Node, parameters: list[Any]) -> list[Body]:
        body = self.follow(node.get("requestBody") or {})
        found = []
        for media_type, content in mapping(body.get("content")).items():
            content = self.follow(content or {})
            encoding = {
                name: {
                    key: value
                    for key, value in mapping(rules).items()
                    if key in ("style", "explode", "contentType")
                }
                for name, rules in mapping(content.get("encoding")).items()
            }
            found.append(
                Body(media_type, content.get("schema", {}), body.get("required") in (True, "true"), encoding)
            )
        return found

    def result(self, node: Node, response: Node) -> dict[str, Any]:
        """A response's schema for each media type."""
        return {
            kind: mapping(content).get("schema") for kind, content in mapping(response.get("content")).items()
        }

    def _operations(self, path: str, item: Any) -> Iterator[Operation]:
        if path.startswith("x-") or item is None:
            return
        try:
            item = self.follow(item)
        except SpecError as error:
            self.problems.append(f"{path} is left out: {error}")
            return
        own = {method: item[method] for method in _METHODS if method in item}
        for method, node in (own | mapping(item.get("additionalOperations"))).items():
            operation = Operation(method=method.upper(), path=path if path.startswith("/") else f"/{path}")
            try:
                self._fill(operation, item, self.follow(node or {}))
            except SpecError as error:
                operation.problem = str(error)
            except (TypeError, KeyError, AttributeError) as error:
                operation.problem = f"Its description is malformed ({error!r}). Correct the spec."
            yield operation

    def _fill(self, operation: Operation, item: Node, node: Node) -> None:
        operation.name = prose(node.get("operationId")).strip()
        operation.description = prose(node.get("description") or item.get("description"))
        operation.summary = summary(
            prose(node.get("summary") or item.get("summary")) or operation.description
        )
        operation.tags = [prose(tag) for tag in node.get("tags") or ()]
        operation.deprecated = node.get("deprecated") is True
        operation.effect = effects.effect_of(
            operation.method, re.split("[#?]", operation.path)[0], operation.name
        )
        if "servers" in node or "servers" in item:
            operation.server = self.server(node) or self.server(item)
        security = node.get("security", self.root.get("security") or None)
        operation.security = None if security is None else [list(names or ()) for names in security]
        parameters = [*(item.get("parameters") or ()), *(node.get("parameters") or ())]
        operation.parameters = self._parameters(operation.path, parameters)
        operation.bodies = self.bodies(node, parameters)
        if operation.method in ("GET", "HEAD"):  # generators give these an empty body, which takes nothing
            operation.bodies = [b for b in operation.bodies if mapping(b.schema).get("properties", True)]
        self._results(operation, node)

    def _parameters(self, path: str, nodes: list[Any]) -> list[Parameter]:
        """The operation's override the path's. The template decides which path parameters exist."""
        found: dict[tuple[str, str], Parameter] = {}
        for node in nodes:
            ref = node.get("$ref") if len(node) == 1 else None
            parameter = self._shared.get(ref or "") or self.parameter(self.follow(node))
            if parameter and parameter.location == "header" and parameter.name.lower() in _SET_BY_US:
                parameter.required = False
            if ref:
                self._shared[ref] = parameter
            if parameter:
                found[parameter.location, parameter.name] = parameter
        in_path = {}
        for match in rest.VARIABLE.finditer(path.partition("#")[0]):
            name = match[1]
            if "?" in path[: match.start()] and ("query", name) in found:
                continue
            parameter = (
                found.get(("path", name)) or found.get(("path", match[0][1:-1])) or Parameter(name, "path")
            )
            if match[0] != f"{{{name}}}" or not parameter.required:
                verbatim = parameter.verbatim or match[0] != f"{{{name}}}"
                parameter = replace(parameter, name=name, required=True, verbatim=verbatim)
            in_path[name] = parameter
        return [*in_path.values(), *(other for other in found.values() if other.location != "path")]

    def _results(self, operation: Operation, node: Node) -> None:
        results: dict[str, Any] = {}
        for status, response in mapping(node.get("responses")).items():
            if status.startswith("2"):
                try:
                    response = self.follow(response or {})
                    offered = self.result(node, response)
                except SpecError as error:
                    self.problems.append(
                        f"{operation.route} works, but its response is not described: {error}"
                    )
                    continue
                if any(name.lower() == "link" for name in mapping(response.get("headers"))):
                    operation.extra = {"links": True}
                results |= {f"{status} {kind}": schema for kind, schema in offered.items()}
        operation.returns = {"properties": results}
        kinds = sorted({key.partition(" ")[2].partition(";")[0] for key in results if "json" in key})
        if kinds:
            operation.accept = "application/json" if "application/json" in kinds else kinds[0]

    def _schemes(self) -> Iterator[tuple[str, Credential]]:
        for name, node in self.scheme_definitions().items():
            try:
                node = self.follow(node)
            except SpecError as error:
                self.problems.append(f"The security scheme {name} is left out: {error}")
                continue
            kind, scheme = str(node.get("type")).lower(), str(node.get("scheme", "bearer"))
            if kind == "basic" or (kind == "http" and scheme.lower() == "basic"):
                yield name, Credential("basic")
            elif kind == "apikey" and node.get("in") in ("header", "query", "cookie") and node.get("name"):
                yield name, Credential(node["in"], str(node["name"]), _prefix(name, node))
            elif kind == "http" and scheme.lower() != "bearer":
                yield name, Credential("header", "Authorization", f"{scheme} ")
            elif kind in ("http", "oauth2", "openidconnect"):
                yield name, Credential("bearer")


def _prefix(name: str, node: Node) -> str:
    """Swagger has no bearer scheme, so specs call it an API key, and say the rest in prose."""
    if node["in"] != "header" or str(node["name"]).lower() != "authorization":
        return ""
    said = f"{name} {prose(node.get('description'))}"
    if match := re.search(
        r"""(?:Authorization: *|prefix\w* ["'`]|["'`])(Bearer|[Tt]oken|Bot|Key|ApiKey)\b""", said
    ):
        return f"{match[1]} "
    if name.lower().startswith("bot"):
        return "Bot "
    return "Bearer " if re.search("bearer|jwt", said, re.IGNORECASE) else ""


def mapping(node: Any) -> Node:
    return node if isinstance(node, dict) else {}


def prose(value: Any) -> str:
    return "" if value is None else as_text(value)


def summary(text: str) -> str:
    first = re.sub(r"<[^<>]{1,40}>", "", text[:600]).strip().partition("\n\n")[0]
    return clip(" ".join(first.split()).partition(". ")[0], 200)
