"""What a notebook does around its variables: trial writes, checks, the environment, and modules of its own."""

import sys
from pathlib import Path

import pytest

import rote_jupyter as rote
from rote_jupyter.cells.follow import interpreter
from tests.crystallize.test_stages import USER, confirmed
from tests.shell import Notebook

CLIENTS = {
    "a session": "api = requests.Session()",
    "a class that counts its calls": (
        "class Api:\n"
        "    calls = 0\n"
        "    def get(self, url):\n"
        "        return requests.get(url)\n"
        "    def delete(self, url):\n"
        "        self.calls += 1\n"
        "        return requests.delete(url)\n"
        "api = Api()"
    ),
}


@pytest.mark.parametrize("capture", ["on", "off"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_trial_write_does_not_ride_in_on_its_client(nb, shop, client, capture):
    nb.run(
        f"%rote capture {capture}\nimport requests", CLIENTS[client], f"r = api.delete('{shop.url}/notes/1')"
    )
    nb.run(f"me = api.get('{shop.url}/users/ada').json()")
    assert nb.error("%rote crystallize read --target me").code == "keep_or_drop"
    assert "/notes/1" not in nb.run("%rote crystallize read --target me --drop").flow.source
    assert rote.run_flow("read").result == nb["me"]
    assert "/notes/1" in nb.run("%rote crystallize both --target me --keep").flow.source


def test_drop_holds_with_no_target_and_a_mistyped_one_is_refused(nb, shop):
    nb.run(USER)
    confirmed(nb, "%rote call shop notes/delete id=1")
    assert list(nb.run("%rote crystallize all --drop @2").flow.steps) == ["user"]
    assert "no write" in str(nb.error("%rote crystallize all --drop @3"))


def test_a_write_from_an_earlier_kernel_must_be_decided(shop):
    with Notebook() as nb:
        nb.run("%rote init lasting")
        nb.run(USER, id="a")
        confirmed(nb, "%rote call shop notes/delete id=1", id="since deleted")
    with Notebook() as nb:
        nb.run("%rote init lasting")
        nb.run(USER, id="a")
        assert nb.error("%rote crystallize all").code == "keep_or_drop"
        assert list(nb.run("%rote crystallize all --drop").flow.steps) == ["user"]


def test_a_check_is_kept_and_a_write_waits_for_it(nb, shop):
    nb.run("%%rote params\nname = 'ada'", USER.replace("ada", "$name"), "assert user['login'] != 'root'")
    confirmed(nb, "note = %rote call shop notes/create text=@user{.login}")
    steps = nb.run("%rote crystallize careful --target note").flow.frontmatter["steps"]
    assert steps["note"]["depends_on"] == ["user", "check_user"]
    with pytest.raises(rote.RoteError, match="AssertionError"):
        rote.run_flow("careful", {"name": "root"})


def test_a_module_keeps_its_state_and_reads_the_environment_when_imported(nb, cli, monkeypatch):
    monkeypatch.setenv("SHOP_ZONE", "unset")
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("lib").mkdir()
    Path("lib/zones.py").write_text(
        "import os\nSEEN = [os.environ['SHOP_ZONE']]\ndef note(x):\n    SEEN.append(x)\n    return x\n"
    )
    nb.run("import os, sys\nsys.path.append('lib')\nos.environ['SHOP_ZONE'] = 'north'", "import zones")
    nb.run("one = zones.note(1)", "seen = list(zones.SEEN)", "%rote crystallize zoned --target seen")
    del sys.modules["zones"]
    monkeypatch.delenv("SHOP_ZONE")
    assert cli("flow", "run", "zoned", "--output=json", cwd="..").json == ["north", 1]


def test_a_file_that_a_magic_wrote_is_written_again_only_if_it_is_read(nb):
    nb.run("%%writefile n.txt\n4", "%%writefile other.txt\n5", "n = int(open('n.txt').read())")
    assert "other" not in nb.run("%rote crystallize written --target n").flow.source
    Path("n.txt").unlink()
    assert rote.run_flow("written").result == 4


@pytest.mark.parametrize(
    "cell",
    [
        "%%time\napi_key = '{}'",
        "%env SHOP_TOKEN={}",
        "%%capture\npassword = '{}'",
        "%%writefile .env\nAPI_TOKEN={}",
    ],
)
def test_a_secret_inside_another_magic_is_not_stored(nb, shop, home, monkeypatch, cell):
    monkeypatch.setenv("SHOP_TOKEN", "")
    secret = f"canary{len(cell)}x9f8e7d6c5b4a"
    nb.run(USER, cell.format(secret))
    assert not [path for path in home.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]


def test_flow_test_says_when_requests_were_never_recorded(nb, shop):
    nb.run(f"import httpx\nme = httpx.get('{shop.url}/users/ada').json()", "%rote crystallize me --target me")
    assert "`capture` was off" in str(nb.error("%rote flow test me"))


def test_code_too_intricate_to_follow_is_assumed_to_touch_all_that_it_can(nb, monkeypatch):
    monkeypatch.setattr(interpreter, "MAX_EFFORT", 4)
    nb.run("xs, junk = [], []\nstep = 2", "def fill(n):\n    xs.extend([n * step, n + step])", "fill(3)")
    assert "junk" not in nb.run("%rote crystallize rough --target xs").flow.source
    assert rote.run_flow("rough").result == [6, 5]


def test_the_cell_that_papermill_overrides_holds_the_parameters(nb, shop, cli):
    nb.run("%rote init milled", "name = 'ada'\nextra = 2 * 3", '# Parameters\nname = "bo"\n')
    nb.run(USER.replace("ada", "$name"), "n = user['id'] + extra")
    made = cli("crystallize", "milled", "--workspace", "milled", "--target", "n", "--json").json
    assert {one["name"]: one.get("default") for one in made["parameters"]} == {"name": "bo", "extra": None}


def test_first_calls_made_at_once_share_a_workspace(nb, shop):
    nb.run("def get(n):\n    order = %rote call shop orders/get id=$n\n    return order")
    nb.run(
        "from concurrent.futures import ThreadPoolExecutor\nunits = list(ThreadPoolExecutor(4).map(get, range(4)))"
    )
    assert sorted(unit.id for unit in nb["units"]) == [1, 2, 3, 4]
