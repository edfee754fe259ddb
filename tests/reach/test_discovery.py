"""Requests agree with those that Google's own client builds from the same document."""

import json
import keyword
from email import message_from_bytes
from importlib.resources import files
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from googleapiclient import discovery, http

from rote_jupyter.errors import BadArgument, UsageError
from tests.reach.helpers import example, install, parts, planned, sent


def both(name, server):
    document = json.loads((files("googleapiclient") / f"discovery_cache/documents/{name}.json").read_text())
    document["rootUrl"] = f"{server.url}/"
    return install(document), discovery.build_from_document(document, http=http.HttpMock())


def theirs(service, name, arguments, suffix=""):
    *resources, method = name.split(".")[1:]
    for resource in resources:
        service = getattr(service, resource)()
    method += "_" * keyword.iskeyword(method) + suffix
    return getattr(service, method)(**{discovery.key2param(key): value for key, value in arguments.items()})


def address(url):
    found = urlsplit(url)
    query = sorted(pair for pair in parse_qsl(found.query) if pair != ("alt", "json"))
    return [unquote(segment) for segment in found.path.split("/")], query


@pytest.mark.parametrize("name", ["calendar.v3", "gmail.v1", "drive.v3", "pubsub.v1", "oauth2.v2"])
def test_every_method_agrees_with_googles_client(server, name):
    adapter, service = both(name, server)
    for tool in adapter.tools:
        own = [p for p in tool.parameters if p.location in ("path", "query") and p.description]
        arguments = {p.name.removeprefix(f"{p.location}."): example(p.schema) for p in own}
        arguments |= {key: value * 2 for key, value in arguments.items() if isinstance(value, list)}
        arguments |= patterned(service._rootDesc, tool.name)
        body = {"__requestBody__": {}} if tool.operation.bodies else {}
        ours = planned(tool.name, arguments | body)
        expected = theirs(service, tool.name, arguments | ({"body": {}} if body else {}))
        assert (ours.method, address(ours.url)) == (expected.method, address(expected.uri))
        assert ours.body.decode() == (expected.body or "")


def test_a_route_that_several_methods_share_names_none_of_them(server):
    adapter, _ = both("pubsub.v1", server)
    with pytest.raises(UsageError, match="Several tools"):
        adapter.tool("PATCH /v1/{+name}")
    assert (
        adapter.tool("PATCH /v1/projects/{projectsId}/topics/{topicsId}").name
        == "pubsub.projects.topics.patch"
    )


def patterned(node, name):
    """Values for the parameters that Google's client checks against a pattern."""
    *resources, method = name.split(".")[1:]
    for resource in resources:
        node = node["resources"][resource]
    parameters = node["methods"][method].get("parameters", {}).items()
    return {key: p["pattern"].strip("^$").replace("[^/]+", "a b") for key, p in parameters if "pattern" in p}


def test_media_goes_up_alone_or_beside_its_metadata_and_comes_down(server):
    _, service = both("drive.v3", server)
    content = bytes(range(256))
    media = {"media_body": content, "media_mime_type": "image/png"}
    upload = {"media_body": http.MediaInMemoryUpload(content, "image/png")}

    seen, expected = sent(server, "drive.files.create", media), theirs(service, "drive.files.create", upload)
    assert (address(seen.target), seen.body, seen.headers["content-type"]) == (
        address(expected.uri),
        content,
        "image/png",
    )

    seen = sent(server, "drive.files.create", media | {"name": "a.png"})
    expected = theirs(service, "drive.files.create", upload | {"body": {"name": "a.png"}})
    other = message_from_bytes(
        f"Content-Type: {expected.headers['content-type']}\n\n".encode() + expected.body
    )
    assert address(seen.target) == address(expected.uri)
    assert [p.get_content_type() for p in parts(seen)] == [p.get_content_type() for p in other.get_payload()]
    assert [p.get_payload(decode=True) for p in parts(seen)] == [b'{"name":"a.png"}', content]

    expected = theirs(service, "drive.files.get", {"fileId": "1"}, "_media")
    assert address(planned("drive.files.get", {"fileId": "1", "alt": "media"}).url) == address(expected.uri)
    with pytest.raises(BadArgument, match="read_bytes"):
        planned("drive.files.create", {"media_body": "a.png"})
