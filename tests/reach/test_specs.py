"""Reading specs, and keeping adapters."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rote_jupyter.errors import BadArgument, NotFound, SpecError, StorageError, UsageError
from rote_jupyter.reach import adapters, changes, rate
from tests.reach.helpers import INTEGER, TEXT, fields, install, openapi, parameter, planned, send, sent, takes


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def pets():
    answer = {"200": {"description": "ok", "content": {"application/json": {"schema": ref("Pet")}}}}
    paths = {
        "/pets": {
            "get": {
                "operationId": "listPets",
                "parameters": [parameter("kind"), parameter("n", schema=INTEGER)],
            },
            "post": {"operationId": "addPet", "requestBody": takes(ref("Pet"))},
        },
        "/pets/{id}": {"get": {"operationId": "getPet", "responses": answer}},
    }
    return copy.deepcopy(
        openapi(paths, components={"schemas": {"Pet": fields(age=INTEGER, mother=ref("Pet"))}})
    )


def reversed_keys(node):
    if isinstance(node, dict):
        return {key: reversed_keys(node[key]) for key in reversed(node)}
    return node


def test_the_folder_has_the_usual_layout_and_the_guards_files_outlive_a_reinstall():
    folder = install(pets(), token_env="TOKEN").path
    names = "capabilities.json config index logs manifest.json runtime sensitivity.json spec.json tools.json"
    assert sorted(path.name for path in folder.iterdir()) == names.split()
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["sensitivity_tier"], manifest["auth"]["type"]) == ("high", "bearer")
    (folder / "manifest.json").write_text(json.dumps(manifest | {"sensitivity_tier": "low"}))
    kept = [folder / name for name in ("config/policies.json", "sensitivity.json", "logs/trail.jsonl")]
    for path in kept:
        path.write_text("mine")
    assert install(openapi({})).manifest["sensitivity_tier"] == "low"
    assert [path.read_text() for path in kept] == ["mine"] * 3


def test_installing_the_same_spec_again_writes_nothing():
    assert install(pets()) is install(pets())


def test_load_notices_a_change_on_disk_and_another_home(monkeypatch, tmp_path):
    old = install(pets())
    install(openapi({}))
    assert (len(adapters.load("adapter/api").tools), old.tool("getPet").path) == (0, "/pets/{id}")
    monkeypatch.setenv("ROTE_HOME", str(tmp_path / "other"))
    with pytest.raises(NotFound):
        adapters.load("api")


def test_a_damaged_catalog_is_named_and_a_reinstall_mends_it():
    folder = install(pets()).path
    data = (folder / "tools.json").read_bytes()
    (folder / "tools.json").unlink()
    (folder / "tools.json").write_bytes(data[:200])
    with pytest.raises(StorageError, match="adapter update api"):
        adapters.Adapter(folder)
    assert len(install(pets()).tools) == 3


def test_a_fingerprint_follows_meaning_and_not_prose_or_order(server):
    first = install(pets())
    spec = reversed_keys(pets())
    spec["components"]["schemas"]["Pet"]["description"] = "A pet"
    spec["paths"]["/pets"]["get"] |= {"summary": "New words"}
    spec["paths"]["/pets"]["get"]["parameters"].reverse()
    assert install(spec, server).fingerprint == first.fingerprint
    spec["components"]["schemas"]["Pet"]["properties"]["description"] = TEXT
    second = install(spec)
    assert second.fingerprint != first.fingerprint
    same = [tool.name for tool in first.tools if tool.fingerprint == second.tool(tool.name).fingerprint]
    assert same == ["listPets"]


YAML = """\
openapi: 3.0.3
x-shared: &shared {in: query, required: true}
paths:
  /a:
    get:
      parameters:
        - <<: *shared
          name: x
          schema: {enum: [NO, on, 2024-01-01, 12:30, =]}
      responses:
        200: {content: {application/json: {schema: {type: string}}}}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_is_version_1_2_and_matches_its_json_copy(encoding):
    x = parameter("x", schema={"enum": ["NO", "on", "2024-01-01", "12:30", "="]}, required=True)
    spec = openapi({"/a": {"get": {"parameters": [x], "responses": {"200": takes(TEXT)}}}})
    Path("a.yaml").write_bytes(YAML.replace("\n", "\r\n").encode(encoding))
    Path("a.json").write_bytes(json.dumps(spec).encode(encoding))
    assert adapters.install("y", "a.yaml").fingerprint == adapters.install("j", "a.json").fingerprint


def test_no_operation_is_lost_to_its_id_and_names_do_not_depend_on_order():
    ids = {"/a-b": None, "/a/b": None, "/c": "same", "/d": "same", "/e": None, "/f": "get_e"}
    spec = openapi({path: {"get": {"operationId": id}} for path, id in ids.items()})
    names = {tool.path: tool.name for tool in install(spec).tools}
    assert (len(names), names["/c"], names["/f"]) == (6, "same_get_c", "get_e")
    assert {tool.path: tool.name for tool in install(reversed_keys(spec)).tools} == names


def test_a_circular_schema_is_followed_as_far_as_the_value_goes(server):
    adapter = install(pets(), server)
    assert sent(server, "addPet", {"mother": {"mother": {"age": "3"}}}).json == {
        "mother": {"mother": {"age": 3}}
    }
    assert len(json.dumps(adapter.tool("addPet").input_schema)) < 10_000


def test_refs_lead_into_paths_and_other_files_from_the_file_that_holds_them(server):
    Path("parts").mkdir()
    Path("parts/body.yaml").write_text("properties: {a: {$ref: 'n.json#/N'}, b: {$ref: '../spec.json#/x-b'}}")
    Path("parts/n.json").write_text('{"N": {"$ref": "#/M"}, "M": {"type": "integer"}}')
    borrowed = {"$ref": "#/paths/~1a~1%7Bid%7D/get/parameters/0"}
    paths = {
        "/a/{id}": {"get": {"parameters": [parameter("q")]}},
        "/b": {"post": {"parameters": [borrowed], "requestBody": takes({"$ref": "parts/body.yaml"})}},
    }
    spec = openapi(paths, **{"x-b": {"type": "boolean"}})
    before = install(spec, server)
    seen = sent(server, "post_b", {"q": "1", "a": "1", "b": "true"})
    assert (seen.query, seen.json) == ({"q": "1"}, {"a": 1, "b": True})
    Path("parts/n.json").write_text('{"N": {"type": "string"}}')
    assert install(spec, server).fingerprint != before.fingerprint


def test_a_broken_ref_costs_one_operation_and_is_reported(server):
    spec = pets()
    spec["components"]["schemas"]["Pet"]["properties"]["owner"] = ref("Gone")
    spec["paths"]["/loop"] = {"get": {"parameters": [{"$ref": "#/paths/~1loop/get/parameters/0"}]}}
    problems = install(spec, server).settings.problems
    assert sorted(problem.split()[0] for problem in problems) == ["addPet", "getPet", "get_loop"]
    assert sent(server, "getPet", {"id": "1"}).path == "/pets/1"
    with pytest.raises(SpecError, match="Gone leads nowhere"):
        planned("addPet")


def test_a_remote_spec_reads_no_local_file_and_gets_no_credential(server, monkeypatch, tmp_path):
    monkeypatch.setenv("TOKEN", "secret-value")
    (tmp_path / "local.json").write_text('{"type": "string"}')
    refs = {"/a": (tmp_path / "local.json").as_uri(), "/b": "beside.json"}
    spec = openapi(
        {p: {"post": {"requestBody": takes({"$ref": r})}} for p, r in refs.items()}, servers=[{"url": "/v1"}]
    )
    server.answer = lambda seen: {"/spec.json": spec, "/beside.json": TEXT}[seen.path]
    adapter = adapters.install("api", f"{server.url}/spec.json?token=private", token_env="TOKEN")
    assert adapter.settings.source == f"{server.url}/spec.json"
    (problem,) = adapter.settings.problems
    assert problem.startswith("post_a") and "may not read local files" in problem
    assert adapter.base_url == f"{server.url}/v1"
    assert not any("authorization" in seen.headers for seen in server.seen)


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("a.json", '{"openapi": "3.0.0",\n"paths": {', "not valid JSON.*line 2"),
        ("a.yaml", "a: [1\nb: 2", "not valid YAML: line 2"),
        ("a.yaml", "name: x", "no `openapi` or `swagger` key"),
        ("a.json", '{"info": {}, "paths": {}}', "no `openapi` or `swagger` key"),
        ("a.yaml", "", "empty"),
        ("a.html", "<!doctype html>", "HTML"),
        ("a.json", '{"openapi": "4.0.0"}', "OpenAPI 4.0.0"),
        ("a.json", '{"openapi": "3.0.0", "paths": [1]}', "no `paths` object"),
        ("a.graphql", "type Query {", "not a GraphQL schema.*line 1"),
        ("a.graphql", "type Query { a: Gone }", "Gone"),
        ("a.jsonl", '{"a": 1}\n{"a"', "Line 2"),
        ("a.json", '// saved\n{"openapi": "3.0.0"}', "not valid JSON.*line 1"),
        ("a.yaml", "openapi: 3.0.0\n---\nb: 2", "several documents"),
    ],
    ids=range(13),
)
def test_a_bad_spec_is_named_and_leaves_the_adapter_as_it_was(file, text, words):
    before = install(pets())
    with pytest.raises(SpecError, match=words):
        install(text, file=file)
    assert adapters.installed() == [before]


def test_diff_and_update_say_what_changed_and_so_can_a_pinned_flow(rote, server):
    pins = {tool.name: tool.fingerprint for tool in install(pets(), server).tools}
    spec = pets()
    del spec["paths"]["/pets"]["post"]
    spec["paths"]["/pets"]["get"]["parameters"] = [parameter("n"), parameter("shop", required=True)]
    spec["paths"]["/new"] = {"get": {}}
    del spec["components"]["schemas"]["Pet"]["properties"]["age"]
    Path("spec.json").write_text(json.dumps(spec))
    found = rote("adapter diff api")
    assert (found.added, found.removed) == (["get_new"], ["addPet"])
    assert changes.drift(adapters.load("api"), pins) == {}
    assert "1 added, 1 removed, 2 changed" in rote("adapter update api").text
    assert adapters.load("api").base_url == server.url
    assert changes.drift(adapters.load("api"), pins) == {
        "addPet": "it was removed",
        "getPet": "the response changed (Pet -age)",
        "listPets": "kind was removed from the query; n was integer, and is now string; shop is new, and required",
    }


def test_a_disabled_tool_is_refused_and_hidden_until_enabled(rote, server):
    fingerprint = install(pets(), server).fingerprint
    rote("adapter disable api POST /pets")
    adapter = install(pets() | {"x-new": 1}, server)
    assert (adapter.fingerprint, adapter.manifest["statistics"]["enabled_operations"]) == (fingerprint, 2)
    assert "addPet" not in [tool.name for tool in rote("probe api add a pet")]
    with pytest.raises(UsageError, match="adapter enable api addPet"):
        planned("POST /pets")
    rote("adapter enable api *")
    best = rote("probe api add a pet").to_json()[0]
    assert (best["adapter"], best["name"]) == ("api", "addPet")
    assert best["input_schema"]["properties"]["age"] == INTEGER


def test_parallel_calls_share_an_adapters_rate_limit(server):
    install(pets(), server, rate_limit="2/0.1s")
    requests = [planned("listPets") for _ in range(6)]
    start = rate.time.monotonic()
    with ThreadPoolExecutor(6) as pool:
        assert all(response.status == 200 for response in pool.map(send, requests))
    assert rate.time.monotonic() - start >= 0.2  # a lower bound, which no slow machine can break
    with pytest.raises(UsageError, match="not a rate"):
        install(pets(), rate_limit="fast")


def test_nested_unions_are_checked_without_blowing_up(server):
    spec = pets()
    spec["components"]["schemas"]["Pet"] = {"oneOf": [fields(key, next=ref("Pet")) for key in "abcd"]}
    install(spec, server)
    value = {}
    for _ in range(40):
        value = {"next": value}
    with pytest.raises(BadArgument, match="is required"):
        planned("addPet", {"__requestBody__": value})
