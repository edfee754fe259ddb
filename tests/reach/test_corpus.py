"""Real specs. A sample of each large one's operations is called; ROTE_TEST_ALL=1 calls every one."""

import csv
import json
import os
import re
from importlib.resources import files
from urllib.parse import parse_qsl, unquote
from xml.etree import ElementTree

import graphql
import pytest

from rote_jupyter.reach import adapters
from tests.reach.helpers import example, parts, planned, sent
from tests.support import ROOT, npm_package

INDEX = ROOT.parent / "shared" / "corpus" / "INDEX.tsv"
ROWS = list(csv.DictReader(INDEX.read_text().splitlines(), delimiter="\t")) if INDEX.exists() else []
PACKAGED = {"jupyter_server": "services/api/api.yaml", "jupyterlab_server": "rest-api.yml"}


def location(row, corpus):
    if not row["file"].startswith("("):
        return corpus / row["file"]
    package, file = row["source"].partition(":")[2].split()
    if row["source"].startswith("npm"):
        return npm_package(package) / file
    name = package.partition("==")[0]
    return files(name) / PACKAGED[name]


def some(adapter):
    names = adapter.tools.names
    return map(adapter.tool, names if os.environ.get("ROTE_TEST_ALL") else names[:: len(names) // 30 + 1])


def has_one_form(tool):
    """Whether all of a tool's arguments can be given together."""
    return all(len(tool.catalog.schemas.variants(body.schema)) == 1 for body in tool.operation.bodies)


def check_http(tool, arguments, seen):
    assert seen.method == tool.method
    template = re.split("[#?]", tool.path)[0]
    pattern = ".*".join(map(re.escape, re.split(r"\{[^}]*\}", template)))
    assert re.fullmatch(f"/pre{pattern}", seen.path) or "media_body" in arguments
    assert re.fullmatch(r"[!-~]+", seen.target) and not re.search("[{}#]", seen.target)
    for found in tool.parameters:
        value, name = arguments.get(found.name), found.name.removeprefix(f"{found.location}.")
        if isinstance(value, str) and not found.style.startswith("json"):
            if found.location == "query" and name != "uploadType":
                assert seen.query[name] == value
            elif found.location == "path":
                assert value in unquote(seen.path)
            elif found.location == "header":
                assert name in seen.headers
    kind = seen.headers.get("content-type", "")
    if kind.startswith("multipart/") and "boundary=" in kind:
        assert all(part.get_content_type() for part in parts(seen))
    elif isinstance(arguments.get("__requestBody__"), str | bytes) or "media_body" in arguments:
        assert seen.body
    elif "json" in kind:
        json.loads(seen.body)
    elif "urlencoded" in kind:
        parse_qsl(seen.body.decode("ascii"), strict_parsing=True)
    elif "xml" in kind:
        ElementTree.fromstring(seen.body)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"].split("/")[-1])
def test_every_operation_is_installed_and_makes_a_well_formed_request(row, corpus, server):
    spec = location(row, corpus)
    adapter = adapters.install("api", spec, base_url=f"{server.url}/pre")
    assert len(adapter.tools) == int(row["operations"])
    assert adapter.settings.problems == []
    assert len(json.loads((adapter.path / "tools.json").read_bytes())["tools"]) == len(adapter.tools)
    if row["kind"] == "graphql":
        schema = graphql.build_schema(spec.read_text(), assume_valid=True, no_location=True)
    for tool in some(adapter):
        for everything in {False, has_one_form(tool)}:
            arguments = example(tool.input_schema, everything)
            if "media_body" in arguments:
                arguments["media_mime_type"] = tool.operation.extra["accept"][0].replace("*", "x")
            arguments = {k: v for k, v in arguments.items() if k.lower() != "content-type"}
            seen = sent(server, tool.name, arguments)
            if row["kind"] != "graphql":
                check_http(tool, arguments, seen)
                continue
            document = graphql.parse(seen.json["query"])
            assert graphql.validate(schema, document) == []
            definitions = document.definitions[0].variable_definitions or ()
            assert not isinstance(
                graphql.get_variable_values(schema, definitions, seen.json["variables"]), list
            )


def test_probe_finds_the_plain_operation_first_in_a_large_spec():
    spec = npm_package("@octokit/openapi@24.0.0") / "generated" / "api.github.com.json"
    github = adapters.install("github", spec)
    assert len(github.tools) == 1234
    for intent, name in {
        "list pull requests": "pulls/list",
        "list open pull requests": "pulls/list",
        "list pull reqeusts": "pulls/list",
        "create an issue": "issues/create",
        "remove a repository": "repos/delete",
        "files changed in a pull request": "pulls/list-files",
        "GET /repos/{owner}/{repo}": "repos/get",
    }.items():
        assert name in [tool.name for tool in github.probe(intent, 3)], intent


def test_stripe_takes_nested_fields_as_a_form(corpus, server):
    adapters.install("api", corpus / "openapi3" / "stripe-2023.yaml", base_url=server.url)
    for metadata in ({"metadata": '{"tier":"gold"}'}, {"metadata[tier]": "gold"}):
        seen = sent(server, "PostCustomers", metadata | {"expand": ["a"]})
        assert seen.headers["content-type"] == "application/x-www-form-urlencoded"
        assert seen.body == b"metadata[tier]=gold&expand[0]=a"
    seen = sent(server, "GetCustomers", {"created": {"gt": "5"}})
    assert (seen.target, seen.body) == ("/v1/customers?created[gt]=5", b"")


def test_without_an_override_each_operation_keeps_its_own_server(corpus):
    adapters.install("api", corpus / "openapi3" / "box.json")
    assert planned("get_files_id", {"file_id": "1"}).url == "https://api.box.com/2.0/files/1"
    url = planned("delete_files_upload_sessions_id", {"upload_session_id": "1"}).url
    assert url == "https://upload.box.com/api/2.0/files/upload_sessions/1"
