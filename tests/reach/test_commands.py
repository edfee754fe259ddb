import json
import os
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path

import pytest

from rote_jupyter.commands.call import call
from rote_jupyter.errors import CallFailed
from rote_jupyter.reach import adapters
from tests.reach.helpers import install, openapi, planned, send


@pytest.fixture
def jupyter(tmp_path, monkeypatch):
    """A live Jupyter server that wants a token, as its URL."""
    monkeypatch.setenv("JUPYTER_TOKEN", "canary-0123456789")
    runtime = tmp_path / "runtime"
    places = {
        "JUPYTER_RUNTIME_DIR": str(runtime),
        "JUPYTER_CONFIG_DIR": str(tmp_path),
        "JUPYTER_NO_CONFIG": "1",
    }
    command = [sys.executable, "-m", "jupyter_server", "--ip=127.0.0.1", "--port=0", "--allow-root"]
    with subprocess.Popen(command, env=os.environ | places, stderr=subprocess.DEVNULL) as process:
        try:
            while (
                not (found := [path.read_text() for path in runtime.glob("jpserver-*.json")]) or not found[0]
            ):
                assert process.poll() is None
                time.sleep(0.05)
            yield json.loads(found[0])["url"].rstrip("/")
        finally:
            process.kill()


def test_jupyter_servers_own_spec_works_against_a_live_server(rote, jupyter, home):
    Path("a b").mkdir()
    Path("a b/one.txt").write_text("hello")
    spec = files("jupyter_server") / "services/api/api.yaml"
    rote(f"adapter new api {spec} --base-url {jupyter} --token-env JUPYTER_TOKEN")
    assert rote("call api GET /api/contents/{path} path=''").query(".content[0].name") == "a b"
    assert rote("call api 'GET /api/contents/{path}' path='a b/one.txt' content=1")["content"] == "hello"
    renamed = send(
        planned("PATCH /api/contents/{path}", {"path.path": "a b/one.txt", "body.path": "two.txt"})
    )
    assert (renamed.error, Path("two.txt").read_text()) == (None, "hello")
    served = adapters.install(
        "served", f"{jupyter}/api/spec.yaml", base_url=jupyter, token_env="JUPYTER_TOKEN"
    )
    assert served.fingerprint == adapters.load("api").fingerprint
    rote(f"adapter new anonymous {spec} --base-url {jupyter}")
    with pytest.raises(CallFailed, match="HTTP 403"):
        rote("call anonymous get_api_status")
    assert not any(b"canary" in path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("cell", "params"),
    [
        ('{"a": 1}', {"a": 1}),
        ("query: cats", {"query": "cats"}),
        ("{ id }", {"__selection__": "{ id }"}),
        ("{ a: id }", {"__selection__": "{ a: id }"}),
        ("# mine\nquery($a: ID) { id }", {"__selection__": "# mine\nquery($$a: ID) { id }"}),
    ],
)
def test_a_cell_is_json_yaml_or_graphql(cell, params):
    assert call("api", "op", cell=cell).fields["params"] == params


def test_an_ad_hoc_command_places_its_words(rote, server):
    rote(f"GET {server.url}/a zip=02134 -H 'X-A: b: c'")
    rote(f"POST {server.url}/search a=1", '{"b": [2]}')
    rote(f"POST {server.url}/search -H 'Content-Type: application/x-www-form-urlencoded' a='b c'")
    rote(f"POST {server.url}/search a=1 -H 'Content-Type: text/csv'", "x,y\n1,2\n")
    get, as_json, form, text = server.seen
    assert (get.target, get.headers["x-a"]) == ("/a?zip=02134", "b: c")
    assert (as_json.json, form.body) == ({"a": "1", "b": [2]}, b"a=b%20c")
    assert (text.target, text.body) == ("/search?a=1", b"x,y\n1,2\n")


def test_adapters_are_listed_shown_and_removed(rote):
    install(openapi({"/x/{id}": {"get": {"summary": "Read an x"}}}))
    assert [(row["id"], row["tools"]) for row in rote("adapter ls")] == [("api", 1)]
    assert rote("adapter show api")["spec_type"] == "openapi"
    assert "id (any, required)" in repr(rote("adapter show api GET /x/{id}"))
    assert rote("adapter show api --tools")[0]["summary"] == "Read an x"
    rote("adapter rm api --yes")
    assert adapters.installed() == []


def test_a_whole_adapter_is_disabled_and_enabled(rote, shop):
    names = rote("adapter disable shop")["tools"]
    assert sorted(adapters.load("shop").disabled) == names == sorted(adapters.load("shop").tools.names)
    rote("adapter enable shop")
    assert not adapters.load("shop").disabled
