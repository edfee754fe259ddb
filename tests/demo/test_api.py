import os
from pathlib import Path

import httpx
import jsonschema
import pytest
from ruamel.yaml import YAML

from rote_jupyter import demo
from rote_jupyter.demo.server import Server

SPEC = YAML(typ="safe").load(Path(demo.Demo("").spec))
READS = [path for path, item in SPEC["paths"].items() if "get" in item]


@pytest.fixture(scope="module")
def api():
    headers = {"Authorization": f"Bearer {demo.TOKEN}"}
    with Server(0, latency=0) as server, httpx.Client(base_url=server.url, headers=headers) as client:
        yield client


def test_start_serves_once_and_sets_the_token(monkeypatch):
    monkeypatch.setenv(demo.TOKEN_ENV, "")
    running = demo.start()
    assert demo.start() is running
    assert httpx.get(running.url + "/cities").status_code == 401
    headers = {"Authorization": "Bearer " + os.environ[running.token_env]}
    assert httpx.get(running.url + "/cities", headers=headers).status_code == 200


@pytest.mark.parametrize("path", READS)
def test_each_read_answers_as_the_spec_says(api, path):
    response = api.get(path.format(city="frostmere", station_id=301)).raise_for_status()
    schema = SPEC["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema.validate(response.json(), schema | {"components": SPEC["components"]})


def test_links_lead_through_every_page_and_keep_the_filter(api):
    url, seen = "/cities/larkhaven/stations?status=open", []
    while url:
        response = api.get(url)
        seen += response.json()
        url = response.links.get("next", {}).get("url")
    assert len(seen) == int(response.headers["x-total-count"]) > 40
    assert seen == api.get("/cities/larkhaven/stations?status=open&per_page=100").json()


def test_a_repair_is_ordered_listed_and_cancelled(api):
    repair = api.post("/repairs", json={"station_id": 101, "problem": "Dock 3 is stuck"}).json()
    assert api.get("/repairs").json() == [repair]
    assert [api.delete(f"/repairs/{repair['id']}").status_code for _ in range(2)] == [204, 404]


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/cities/atlantis", b"", 404),
        ("GET", "/stations/101/rides?page=x", b"", 422),
        ("POST", "/repairs", b"{", 400),
        ("POST", "/repairs", b"[]", 422),
    ],
)
def test_bad_requests_are_refused_with_a_message(api, method, path, body, status):
    response = api.request(method, path, content=body)
    assert response.status_code == status
    assert response.json()["message"]
