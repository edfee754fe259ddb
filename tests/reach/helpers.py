"""Small specs, and calls made below the executor, where no guard stands between a test and the wire."""

import json
from email import message_from_bytes, policy
from pathlib import Path

from rote_jupyter.executor.pages import fetch_all
from rote_jupyter.govern.secrets import Credentials
from rote_jupyter.reach import adapters
from rote_jupyter.reach.base import Setting, prepare

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def openapi(paths, **more):
    return {"openapi": "3.0.3", "info": {"title": "Test", "version": "1"}, "paths": paths, **more}


def parameter(name, place="query", schema=TEXT, **more):
    return {"name": name, "in": place, "schema": schema, **more}


def takes(schema, media_type="application/json", **more):
    return {"required": True, "content": {media_type: {"schema": schema, **more}}}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def install(spec, server=None, *, id="api", file="spec.json", **options):
    Path(file).write_text(spec if isinstance(spec, str) else json.dumps(spec))
    return adapters.install(id, file, base_url=server.url if server else None, **options)


def one_operation(server, method="get", path="/things", **operation):
    return install(openapi({path: {method: {"operationId": "op", **operation}}}), server)


def planned(tool, params=None, id="api", **more):
    step = {"endpoint": id, "method": tool, "params": params or {}, **more}
    return prepare("adapter", step, Setting("test", Path.cwd()))


def ad_hoc(url, method="GET", **more):
    return prepare("http", {"method": method, "url": url, **more}, Setting("test", Path.cwd()))


def send(request):
    return request.send(Credentials())


def sent(server, tool, params=None, **more):
    """What the server saw of one call."""
    answer, server.answer = server.answer, lambda seen: {}
    assert send(planned(tool, params, **more)).error is None
    server.answer = answer
    return server.seen[-1]


def all_pages(request):
    return fetch_all(request, send, lambda done: None)


def parts(seen):
    """A multipart body, read by the standard library."""
    head = f"Content-Type: {seen.headers['content-type']}\r\n\r\n".encode()
    message = message_from_bytes(head + seen.body, policy=policy.HTTP)
    assert not message.defects or seen.body.count(b"\r\n") == 1
    return list(message.iter_parts())


def example(schema, everything=False, depth=0):
    """A value for an inlined schema."""
    if "anyOf" in schema:
        first = schema["anyOf"][0]
        schema = schema | first | {"required": schema.get("required", []) + first.get("required", [])}
    kind = schema.get("type", "string")
    kind = kind if isinstance(kind, str) else kind[0]
    if "enum" in schema:
        return schema["enum"][0]
    if kind == "object":
        properties = schema.get("properties", {})
        first_field = list(properties)[: depth == 1]
        names = [*schema.get("required", ()), *(properties if everything else ())]
        return {name: example(properties.get(name, {}), depth=depth + 1) for name in names or first_field}
    if kind in ("integer", "number"):
        return min(max(1, schema.get("minimum", 1)), schema.get("maximum", 2**63))
    if kind == "array":
        return [example(schema["items"])] if "items" in schema else []
    text = b"\x00\xff\r\n" if schema.get("format") == "binary" else "a b&é"
    return {"boolean": True, "null": None}.get(kind, text)
