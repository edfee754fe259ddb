"""Google Discovery v1."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import msgspec

from ...errors import BadArgument, SpecError
from .. import effects, encoding, rest
from ..auth import Credential
from ..base import Request, Setting
from ..binding import bind
from ..tool import Body, Operation, Parameter, Tool
from ..web import checked_header
from . import Source, Spec
from .openapi import Node, mapping, prose, summary

if TYPE_CHECKING:
    from ..adapters import Adapter

_MEDIA = [
    Parameter(
        "media_body", "argument", schema={"type": "string", "format": "binary"}, description="A file's bytes."
    ),
    Parameter("media_mime_type", "argument", schema={"type": "string"}, description="Their media type."),
]


def recognises(source: Source) -> bool:
    return source.has("discoveryVersion") or (source.has("rootUrl") and source.has("resources"))


def read(source: Source) -> Spec:
    root = source.document
    if not root.keys() & {"rootUrl", "baseUrl"}:
        raise SpecError(f"{source.location} lists APIs. Give one API's document: its `discoveryRestUrl`.")
    service = root.get("servicePath", "") if "rootUrl" in root else ""

    def resolve(name: str) -> Node:
        if name not in mapping(root.get("schemas")):
            raise SpecError(f"The $ref {name} leads nowhere. Correct the spec.")
        return _schema(root["schemas"][name])

    common = {name: _parameter(name, node, "") for name, node in mapping(root.get("parameters")).items()}
    for parameter in common.values():
        parameter.description = ""  # the same dozen on every tool
    return Spec(
        operations=[_operation(method, common) for method in _methods(root)],
        title=prose(root.get("title") or root.get("name")),
        version=prose(root.get("version")),
        base_url=(root.get("rootUrl") or root["baseUrl"]) + service,
        schemes={"oauth2": Credential("bearer"), "key": Credential("query", "key")}
        if "auth" in root
        else {"key": Credential("query", "key")},
        resolve=resolve,
        extra={"service_path": "/" + service.strip("/")},
    )


def request(adapter: Adapter, tool: Tool, params: dict[str, Any], setting: Setting) -> Request:
    bound = bind(tool, params, adapter.supplied(tool))
    media = {found.name: value for found, value in bound.values if found.location == "argument"}
    values = [pair for pair in bound.values if pair[0].location != "argument"]
    if version := tool.operation.extra.get("api_version"):
        values.append((Parameter("X-Goog-Api-Version", "header"), version))
    server = adapter.server(tool)
    if "media_body" not in media:
        if media:
            raise BadArgument("media_mime_type goes with media_body, the bytes to upload.")
        return rest.build(adapter, tool, bound._replace(values=values), server, tool.path)
    kind, content = _upload(tool, media, bound.body)
    values = [pair for pair in values if pair[0].name != "uploadType"]
    values.append((Parameter("uploadType", "query"), "media" if bound.body is None else "multipart"))
    bound = bound._replace(values=values, body=content, media=Body(kind))
    root = server.removesuffix(
        adapter.settings.extra["service_path"]
    )  # upload paths start above the service's
    return rest.build(adapter, tool, bound, root, tool.operation.extra["upload"])


def _upload(tool: Tool, media: dict[str, Any], metadata: Any) -> tuple[str, bytes]:
    from fnmatch import fnmatch

    accepted = tool.operation.extra["accept"]
    kind = checked_header("media_mime_type", media.get("media_mime_type", "application/octet-stream"))[1]
    if not any(fnmatch(kind.partition(";")[0], pattern) for pattern in accepted):
        raise BadArgument(f"{tool.name} takes a media_mime_type of {' or '.join(accepted)}, not {kind}.")
    if not isinstance(media["media_body"], bytes):
        raise BadArgument("media_body takes bytes, not a file's name or text: use Path(name).read_bytes().")
    if metadata is None:
        return kind, media["media_body"]
    parts = [("application/json; charset=UTF-8", msgspec.json.encode(metadata)), (kind, media["media_body"])]
    mark = encoding.boundary([content for _, content in parts]).encode()
    body = b"".join(
        b"--%b\r\nContent-Type: %b\r\n\r\n%b\r\n" % (mark, k.encode(), content) for k, content in parts
    )
    return f"multipart/related; boundary={mark.decode()}", body + b"--%b--\r\n" % mark


def _methods(resource: Node) -> Iterator[Node]:
    yield from mapping(resource.get("methods")).values()
    for inner in mapping(resource.get("resources")).values():
        yield from _methods(inner)


def _operation(method: Node, common: dict[str, Parameter]) -> Operation:
    name, verb, path = prose(method.get("id")), method["httpMethod"], "/" + method["path"].lstrip("/")
    own = {key: _parameter(key, node, path) for key, node in mapping(method.get("parameters")).items()}
    order = [key for key in method.get("parameterOrder", ()) if key in own]
    parameters = [own[key] for key in dict.fromkeys([*order, *own])]
    fields: dict[str, Any] = {"api_version": method["apiVersion"]} if "apiVersion" in method else {}
    if upload := mapping(mapping(mapping(method.get("mediaUpload")).get("protocols")).get("simple")).get(
        "path"
    ):
        fields |= {"upload": upload, "accept": method["mediaUpload"].get("accept") or ["*/*"]}
        parameters += _MEDIA
    description = prose(method.get("description"))
    if method.get("supportsMediaDownload"):
        description += " To download the content itself, give alt=media."
    return Operation(
        name=name,
        method=verb,
        path=path,
        aliases=[f"{verb} /{method['flatPath']}"] if "flatPath" in method else [],
        summary=summary(description),
        description=description,
        tags=name.split(".")[1:-1],
        deprecated=bool(method.get("deprecated")),
        effect=effects.effect_of(verb, path, name),
        parameters=parameters + [found for key, found in common.items() if key not in own],
        bodies=[Body("application/json", _schema(method["request"]))] if "request" in method else [],
        returns=_schema(method.get("response", {})),
        extra=fields,
    )


def _parameter(name: str, node: Node, path: str) -> Parameter:
    schema = _schema(node)
    description = schema.pop("description", "")
    in_path = node.get("location") == "path"
    return Parameter(
        name,
        "path" if in_path else "query",
        in_path or bool(node.get("required")),
        {"type": "array", "items": schema} if node.get("repeated") else schema,
        description,
        verbatim=f"{{+{name}}}" in path,
    )


def _schema(node: Node) -> Node:
    """Discovery's draft-3 dialect, in which even numbers and booleans are written as text."""
    schema: Node = {
        key: node[key] for key in ("$ref", "type", "format", "enum", "description", "readOnly") if key in node
    }
    if schema.get("type") == "any":
        del schema["type"]
    if schema.get("format") == "byte":
        schema["contentEncoding"] = "base64url"
    for key in node.keys() & {"default", "minimum", "maximum"}:
        typed = schema.get("type") in ("integer", "number", "boolean") and isinstance(node[key], str)
        try:
            schema[key] = msgspec.json.decode(node[key].lower()) if typed else node[key]
        except ValueError:
            continue
    for key in node.keys() & {"items", "additionalProperties"}:
        schema[key] = _schema(mapping(node[key]))
    if "properties" in node:
        schema["properties"] = {name: _schema(inner) for name, inner in node["properties"].items()}
    return schema
