"""What an earlier release stored still opens, and what a later one stored is refused and left alone."""

import json
import re
import sqlite3
import tarfile
from contextlib import closing

import pytest

import rote_jupyter as rote
from rote_jupyter import demo
from rote_jupyter.errors import RoteError
from tests.formats.make import PASSPHRASE
from tests.support import ROOT

VERSIONS = [1]


@pytest.fixture(autouse=True, params=VERSIONS)
def old_home(request, home, monkeypatch):
    with tarfile.open(ROOT / "tests" / "formats" / f"home-{request.param}.tar.xz") as packed:
        packed.extractall(home, filter="data")
    monkeypatch.setenv("ROTE_VAULT_PASSPHRASE", PASSPHRASE)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def assert_holds_the_calls(name):
    workspace = rote.workspace(name)
    assert workspace[1]["name"] == "Larkhaven"
    rides = workspace["rides"]
    assert len(rides.parts) > 1
    assert len(rides.to_pandas()) == sum(len(page) for page in rides.parts)
    assert [(use.unit, use.path) for use in rides.entry.uses] == [(1, ".busiest_station.id")]
    assert workspace.workspace.binding("title").value == "Larkhaven"


def test_a_workspace_opens():
    assert_holds_the_calls("old")


def test_an_archive_is_queried_and_restored():
    rote.run("workspace rm old --yes")
    found = rote.run('sql "select distinct tool from commands order by tool"')
    assert list(found.tool) == ["cities/get", "rides/list"]
    assert rote.run("archive restore old --as again")["units"] == 2
    assert_holds_the_calls("again")


def test_a_flow_runs_on_its_adapter_and_the_trail_goes_on(home):
    edit(home / "adapters/bikes/manifest.json", base_url=demo.start(0).url)
    assert len(rote.run_flow("rides", {"city": "frostmere"}).result) > 1
    assert [line["decision"] for line in rote.run("guard log bikes")].count("audit") == 2
    assert rote.workspace().adapter("bikes").probe("list rides")[0].name == "rides/list"


def test_a_vault_opens():
    assert rote.secret("KEPT") == "an invented secret"


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("adapters/bikes/manifest.json", "adapter show bikes"),
        ("adapters/bikes/tools.json", "probe bikes rides"),
        ("adapters/bikes/config/policies.json", "guard show bikes"),
        ("flows/local/rides/main.py", "flow run rides"),
        ("vault/vault.json", "vault ls"),
        ("registries/registries.json", "registry ls"),
    ],
)
def test_a_newer_file_is_refused(home, name, line):
    path = home / name
    path.parent.mkdir(exist_ok=True)
    old = path.read_text() if path.exists() else '{"format": 1}'
    path.write_text(newer := re.sub(r'(format"?: ?)\d', r"\g<1>9", old, count=1))
    with pytest.raises(RoteError, match=r"format (is )?9|9.*format"):
        rote.run(line)
    assert path.read_text() == newer


def test_a_newer_workspace_is_refused(home):
    with closing(sqlite3.connect(home / "workspaces/old/workspace.db")) as db:
        db.execute("PRAGMA user_version = 9")
    with pytest.raises(RoteError, match="format 9"):
        rote.run("ls --workspace old")
