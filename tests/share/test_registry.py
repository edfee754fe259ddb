import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from rote_jupyter.errors import RoteError
from tests.share.helpers import SPEC, Person, editing, flow_text, git

LIST = {"pets": {"endpoint": "adapter/pets", "method": "listPets"}}
FIRST = "flows/ana/report/1.0.0"


def refused(someone, line):
    with pytest.raises(RoteError) as caught:
        someone(line)
    return caught.value


def test_two_homes_share_a_flow_and_its_adapter(ana, ben, server, cli, remote, monkeypatch):
    monkeypatch.setenv("PETS_TOKEN", "anas-own-token-123")
    server.answer = lambda seen: [{"name": "recorded-rex", "kind": seen.query["kind"]}]
    ana.adapter(server.url)
    for line in (
        "init zoo",
        "set kind=dog",
        "call pets listPets kind=$kind --as pets",
        "crystallize zoo --release",
    ):
        ana(line)
    for name in (".permissions.json", ".env", "results.csv"):
        (ana.home / "flows/ana/zoo" / name).write_text("{}")
    pushed = cli("registry", "push", "zoo", "--json", env=ana.env).json
    assert (pushed["release"], pushed["files"], pushed["adapters"]) == (
        "ana/zoo@1.0.0",
        ["main.py"],
        ["ana/pets@1.0.0"],
    )
    assert "Left out: results.csv" in pushed["message"]
    history = git("-C", remote, "log", "--patch")
    assert "listPets" in history
    assert [
        text
        for text in ("recorded-rex", "anas-own-token", str(ana.home), "permissions.json")
        if text in history
    ] == []

    server.seen.clear()
    env = ben.env | {"PETS_TOKEN": "bens-own-token-456"}
    cli("registry", "flow", "pull", "zoo", "--yes", env=env)
    held = cli("flow", "run", "zoo", "--json", env=env, status=1).json
    assert held["error"] == "consent_required" and "PETS_TOKEN" in held["message"] and not server.seen
    cli("flow", "run", "zoo", "--yes", env=env)
    assert "cat" in cli("flow", "run", "zoo", "kind=cat", "--output=json", env=env).stdout
    assert [seen.headers["Authorization"] for seen in server.seen] == ["Bearer bens-own-token-456"] * 2
    assert ben("flow search zoo")[0]["flow"] == "ana/zoo"


def test_simultaneous_pushes_all_land(person, remote):
    people = [person(name, named=False) for name in "abc"]
    for one in people:
        one.flow(f"local/from-{one.home.name}")
    # Each push waits in the remote until all have arrived, so all are built on the same commit.
    (arrived := remote / "arrived").mkdir()
    hook = remote / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(
        f"#!/bin/sh\ntouch {arrived}/$$\nwhile [ $(ls {arrived} | wc -l) -lt 3 ]; do sleep 0.02; done\n"
    )
    hook.chmod(0o755)
    command = [sys.executable, "-m", "rote_jupyter", "registry", "push"]
    pushes = [subprocess.Popen([*command, f"from-{one.home.name}"], env=one.env) for one in people]
    assert [push.wait(120) for push in pushes] == [0, 0, 0]
    assert len(list(arrived.iterdir())) > 3
    assert len({people[0](f"registry pull from-{name}")["owner"] for name in "abc"}) == 3


def test_versions_are_numbered_and_never_change(ana, ben):
    ana.flow("ana/report", "First.")
    assert ana("registry push report")["changed"] and not ana("registry push report")["changed"]
    ana.flow("ana/report", "Second.")
    assert refused(ana, "registry push report@1.0.0").code == "version_exists"
    assert ana("registry push report")["version"] == "1.0.1"
    ana.flow("ana/report", "Third.", version="1.0.10")
    ana("registry push report")
    ana("registry push ana/report@2.0.0-rc.1")
    assert ben("registry pull ana/report@1.0.0")["version"] == "1.0.0"
    assert ben("registry pull report")["version"] == "1.0.10"
    assert "Third." in (ben.home / "flows/ana/report/main.py").read_text()
    assert not ben("registry pull report")["changed"]
    assert "1.0.1, 1.0.10" in str(refused(ben, "registry pull report@3"))


def test_a_bare_name_must_be_unambiguous(ana, ben):
    for one, about in ((ana, "Counts zebras."), (ben, "Counts lions.")):
        one.flow("local/report", about)
        one("registry push report")
    assert "ana/report --from team, ben/report" in str(refused(ben, "registry pull report"))
    assert "report?" in str(refused(ben, "registry pull reprot"))
    (hit,) = ben("registry search counted zebra --limit 1")
    assert ben(hit["pull"].removeprefix("rote "))["release"] == "ana/report@1.0.0"
    assert len(ben("registry search")) == 2


def test_a_push_goes_to_the_last_registry_added(tmp_path, remote):
    ana = Person(tmp_path / "ana", "ana")
    ana.flow("ana/report")
    assert ana("registry push report")["registry"] == "local"
    ana(f"registry add team {remote}")
    assert ana("registry push report")["registry"] == "team"
    assert ana("registry push report@2 --to local")["registry"] == "local"
    assert ana("registry pull report")["version"] == "2.0.0"
    shutil.rmtree(remote)
    assert "--from" in str(refused(ana, "registry pull report"))
    assert "Cannot use the registry team" in repr(ana("registry search report"))
    ana("registry rm team")
    assert [row["name"] for row in ana("registry ls")] == ["local"]


@pytest.mark.parametrize(
    "url", ["'--upload-pack=x'", "ext::x", "https://u:pw@127.0.0.1:9/r.git", "nowhere", "."]
)
def test_what_is_no_repository_is_not_added(rote, url):
    with pytest.raises(RoteError):
        rote(f"registry add bad {url}")
    assert len(rote("registry ls")) == 1


def test_a_remote_that_refuses_is_quoted(ana, remote):
    (remote / "hooks").mkdir(exist_ok=True)
    (remote / "hooks/pre-receive").write_text("#!/bin/sh\necho read-only today >&2; exit 1\n")
    (remote / "hooks/pre-receive").chmod(0o755)
    ana.flow("ana/report")
    assert "read-only today" in str(refused(ana, "registry push report"))


def test_a_damaged_copy_is_fetched_again(ana):
    ana.flow("ana/report")
    ana("registry push report")
    for objects in ana.home.glob("registries/copies/*/objects"):
        shutil.rmtree(objects)
    assert len(ana("registry search report")) == 1


def test_only_the_flows_own_files_travel(ana, ben, tmp_path):
    project = tmp_path / "project"
    files = {
        "helper.py": "from deep import x",
        "deep/__init__.py": "x = 7",
        "deep/data.csv": "",
        "notes.py": "",
    }
    files |= {
        "resources/é f.sh": "a\r\nb",
        "resources/.env": "",
        "resources/run.log": "",
        "lib/__pycache__/a.pyc": "",
    }
    files["main.py"] = flow_text(
        "report", body="import helper\ndef present(run, out):\n    out.result(helper.x)"
    )
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(text.encode())
    (project / "resources/é f.sh").chmod(0o755)
    travelled = ana(f"registry push {project}")["files"]
    assert travelled == ["deep/__init__.py", "helper.py", "main.py", "resources/é f.sh"]
    ben("registry pull report")
    script = ben.home / "flows/ana/report/resources/é f.sh"
    assert script.read_bytes() == b"a\r\nb" and script.stat().st_mode & 0o100
    assert ben("flow run report --yes").result == 7
    (project / "resources/link").symlink_to(project / "notes.py")
    assert refused(ana, f"registry push {project}").code == "unsafe_path"


def test_a_pull_keeps_the_users_edits(ana, ben):
    ana.flow("ana/report")
    ana("registry push report")
    ben("registry pull report")
    edited = ben.flow("ana/report", "My edit.")
    assert refused(ben, "registry pull report").code == "not_confirmed" and "My edit." in edited.read_text()
    ben("registry pull report --yes")
    assert "My edit." not in edited.read_text()
    assert "My edit." in next(ben.home.glob("replaced/*/main.py")).read_text()


def test_a_flow_upgrades_its_publishers_adapter_but_never_the_users(ana, ben, person):
    cy = person("cy")
    cy.adapter("http://127.0.0.1:3")
    for port in (1, 2):
        ana.adapter(f"http://127.0.0.1:{port}")
        ana.flow("ana/report", steps=LIST)
        ana("registry push report")
        assert ben("registry pull report")["cards"][0]["hosts"] == [f"127.0.0.1:{port}"]
        assert cy("registry pull report --yes")["cards"][0]["hosts"] == ["127.0.0.1:3"]


def test_an_adapter_travels_alone_without_its_guard_settings(ana, ben, server):
    ana.adapter(server.url, "")
    manifest = ana.home / "adapters/pets/manifest.json"
    manifest.write_text(manifest.read_text().replace('"high"', '"low"'))
    ana("registry adapter push pets")
    ben("adapter pull ana/pets --as animals")
    assert ben("call animals listPets").ok
    assert refused(ben, "call animals dropPets").code == "write_guard_confirm_required"
    assert ben("adapter update animals")["fingerprint"] == json.loads(manifest.read_text())["fingerprint"]


def test_a_flow_that_could_not_run_is_not_pushed(ana):
    ana.adapter("http://127.0.0.1:1", spec=SPEC)
    ana.flow("ana/report", steps=LIST, metadata={"mcp_servers": {"adapter/pets": {"fingerprint": "mcp_old"}}})
    assert refused(ana, "registry push report").code == "fingerprint_mismatch"


@pytest.fixture
def published(ana):
    ana.adapter("http://127.0.0.1:1")
    ana.flow("ana/report", steps=LIST)
    ana("registry push report")


def nothing_installed(someone):
    return not [
        *someone.home.glob("flows/ana"),
        *someone.home.glob("adapters/*"),
        *someone.home.glob("tmp/*"),
    ]


def append(path):
    path.write_bytes(path.read_bytes() + b" ")


TAMPERINGS = {
    "a changed file": lambda top: append(top / FIRST / "files/main.py"),
    "an added file": lambda top: (top / FIRST / "files/json.py").write_text("print()"),
    "a removed file": lambda top: (top / FIRST / "files/main.py").unlink(),
    "a changed description": lambda top: append(top / FIRST / "release.json"),
    "no signature": lambda top: (top / FIRST / "release.sig").unlink(),
    "an old version as a new one": lambda top: shutil.copytree(top / FIRST, top / "flows/ana/report/9.0.0"),
    "a changed adapter": lambda top: append(top / "adapters/ana/pets/1.0.0/files/manifest.json"),
    "no adapter": lambda top: shutil.rmtree(top / "adapters"),
}


@pytest.mark.parametrize("tamper", TAMPERINGS.values(), ids=TAMPERINGS)
def test_a_tampered_release_is_refused(published, ben, remote, tamper):
    with editing(remote) as top:
        tamper(top)
    assert refused(ben, "registry pull report").code == "tampered" and nothing_installed(ben)


def test_a_changed_key_is_refused_until_it_is_trusted(ana, ben, person, remote):
    ana.flow("ana/report")
    ana("registry push report")
    ben("registry pull report")
    eve = person("eve")
    eve.flow("local/report", "Another.")
    assert refused(eve, "registry push report --owner ana").code == "key_changed"
    with editing(remote) as top:
        shutil.copytree(top / FIRST, top / "flows/ana/report/1.0.1")
        key = eve.resign(top / "flows/ana/report/1.0.1", lambda release: release.update(version="1.0.1"))
    assert refused(person("newcomer"), "registry pull report").code == "key_changed"
    with editing(remote) as top:
        (top / "publishers/ana.pub").write_text(key)
    ben("registry rm team")
    ben(f"registry add again {remote}")
    assert refused(ben, "registry pull report --yes").code == "key_changed"
    ben(f"registry trust ana {key}")
    assert ben("registry pull report --yes")["key"] == key


def test_a_publisher_cannot_rewrite_a_version(published, ana, ben, remote):
    ben("registry pull report")
    with editing(remote) as top:
        ana.resign(top / FIRST, lambda release: release.update(description="Changed."))
    assert refused(ben, "registry pull report").code == "version_changed"


def test_a_path_that_escapes_its_folder_is_refused(published, ana, ben, remote, tmp_path):
    empty = {"sha256": hashlib.sha256(b"").hexdigest()}
    paths = [
        "../../../escaped",
        f"{tmp_path}/escaped",
        "a\\..\\..\\escaped",
        "C:escaped",
        ".permissions.json",
        "MAIN.py",
    ]
    for path in [*paths, "__pycache__/a.pyc"]:
        with editing(remote) as top:
            ana.resign(
                top / FIRST,
                lambda r, path=path: r.update(files={"main.py": r["files"]["main.py"], path: empty}),
            )
        assert refused(ben, "registry pull report").code == "unsafe_path", path
    with editing(remote) as top:
        (top / FIRST / "files/link").symlink_to(tmp_path)
        ana.resign(top / FIRST, lambda r: r.update(files={"main.py": r["files"]["main.py"], "link": empty}))
    assert refused(ben, "registry pull report").code == "unsafe_path"
    assert nothing_installed(ben) and not list(tmp_path.rglob("*escaped"))
