"""Blessing, drift, and resuming a flow that writes."""

import json
import shutil

import pytest

from rote_jupyter import run_flow

from .helpers import MAY_CREATE, create, flow, install, nonce, refused, writes

PYTHON = {"send": {"type": "python"}}


def test_an_unblessed_flow_stops_at_its_write_and_resumes_with_the_nonce(rote, shop, server):
    read = {"endpoint": "adapter/shop", "method": "items/list"}
    flow({"read": read, "write": create(n=1) | {"depends_on": ["read"]}}, write_permissions=MAY_CREATE)
    token = nonce(run_flow, "job")
    assert "not issued" in str(
        refused("write_guard_confirm_required", run_flow, "job", resume="latest", nonce="x")
    )
    assert not writes(server)
    for _ in range(2):
        assert run_flow("job", resume="latest", nonce=token).ok
    assert [seen.method for seen in server.seen] == ["GET", "POST"]


def test_a_nonce_alone_finds_its_run_and_so_does_confirm(rote, shop, server):
    flow({"write": create(n=1)})
    assert run_flow("job", nonce=nonce(run_flow, "job")).ok
    refused("write_guard_invalid_nonce", run_flow, "job", nonce="nonsense")
    rote(f"guard confirm {nonce(run_flow, 'job')}")
    assert run_flow("job", resume="latest").ok and len(server.seen) == 2


def test_bless_shows_what_may_happen_and_needs_a_yes(rote, shop, server):
    delete = {"endpoint": "adapter/shop", "method": "items/delete", "params": {"id": "1"}}
    steps = {"write": create(n=1), "tidy": delete, "run": {"type": "process.exec", "argv": ["echo", "a b"]}}
    path = flow(steps, write_permissions=[{"adapter": "shop", "tool": "POST /items", "mode": "audit"}])
    card = str(refused("not_confirmed", rote, "flow bless job"))
    for said in (f"shop items/create at {server.url}", "items/delete (not in", "echo 'a b'", "--yes"):
        assert said in card
    assert not path.with_name(".permissions.json").exists()
    rote("flow bless job --yes")
    nonce(run_flow, "job")
    assert [seen.method for seen in server.seen] == ["POST"]
    assert "blessed" in [line["decision"] for line in rote("guard log shop")]
    rote("guard set shop items/create deny")
    refused("write_guard_denied", run_flow, "job")
    assert len(server.seen) == 1


def append(path, text):
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write(text)


def widen(folder):
    blessing = json.loads((folder / ".permissions.json").read_text())
    blessing["terms"]["permissions"].append({"host": "*", "tool": "*"})
    (folder / ".permissions.json").write_text(json.dumps(blessing))


CHANGES = {
    "main.py was changed": lambda folder, _: append(folder / "main.py", "# edited\n"),
    "helper.py was changed": lambda folder, _: append(folder / "helper.py", "x = 2\n"),
    "json.py was added": lambda folder, _: append(folder / "json.py", ""),
    "resources/to.txt was removed": lambda folder, _: (folder / "resources/to.txt").unlink(),
    "child: main.py was changed": lambda folder, _: append(folder.parent / "child/main.py", "# edited\n"),
    "was edited": lambda folder, _: widen(folder),
    "cannot be read": lambda folder, _: append(folder / ".permissions.json", "}"),
    "another machine's key": lambda folder, _: (folder.parents[2] / "keys/blessing.key").unlink(),
    "base URL of adapter shop": lambda folder, url: install(folder.parents[3], url + "/v2"),
    "fingerprint of adapter shop": lambda folder, url: install(
        folder.parents[3], url, paths={"/report": None}
    ),
}


@pytest.mark.parametrize("why", CHANGES)
def test_any_change_voids_a_blessing_and_is_named(rote, shop, server, why):
    flow({"write": create(n=2)}, name="child", write_permissions=MAY_CREATE)
    folder = flow(
        {"write": create(n=1), "child": {"type": "flow", "flow": "child"}}, write_permissions=MAY_CREATE
    ).parent
    append(folder / "helper.py", "x = 1\n")
    append(folder / "resources/to.txt", "me")
    rote("flow bless job --yes")
    assert run_flow("job").ok and len(server.seen) == 2
    CHANGES[why](folder, server.url)
    assert why in str(refused("write_guard_confirm_required", run_flow, "job"))
    assert len(server.seen) == 2


def test_a_blessing_is_not_a_sub_flows_own_and_can_be_revoked(rote, shop, server):
    flow({"write": create(n=2)}, name="child", write_permissions=MAY_CREATE)
    flow({"child": {"type": "flow", "flow": "child"}})
    rote("flow bless job --yes")
    nonce(run_flow, "child")
    rote("flow bless job --revoke")
    nonce(run_flow, "job")
    assert not server.seen


@pytest.mark.parametrize(
    ("name", "code", "module"), [("a.py", "import helper", "helper.py"), ("a.ts", "import './h.ts'", "h.ts")]
)
def test_a_loose_flow_is_bound_to_what_it_imports_and_not_to_its_neighbours(
    rote, shop, tmp_path, name, code, module
):
    path = flow({"write": create(n=1)}, code, path=tmp_path / name, write_permissions=MAY_CREATE)
    append(tmp_path / module, "\n")
    rote(f"flow bless {path} --yes")
    append(tmp_path / "other.py", "\n")
    assert run_flow(path).ok
    append(tmp_path / module, "\n")
    assert f"{module} was changed" in str(refused("write_guard_confirm_required", run_flow, path))


def test_a_crystallized_flow_is_blessed_for_other_values(rote, shop, server):
    rote("set item=7")
    for line in (f"PUT {server.url}/items/$item '{{}}'", """call shop items/create '{"n": "no. $item"}'"""):
        rote(f"{line} --nonce {nonce(rote, line)}")
    rote("crystallize job --keep")
    rote("flow bless job --yes")
    assert run_flow("job", {"item": "8"}).ok and run_flow("job", {"item": "9"}).ok
    assert sorted(seen.path for seen in server.seen[2:]) == ["/items", "/items", "/items/8", "/items/9"]


def test_ci_runs_a_committed_blessing_with_the_shared_key(rote, shop, server, tmp_path, monkeypatch):
    monkeypatch.setenv("ROTE_BLESSING_KEY", "short")
    path = flow({"write": create(n=1)}, path=tmp_path / "mine/main.py", write_permissions=MAY_CREATE)
    refused("usage", rote, f"flow bless {path} --yes")
    monkeypatch.setenv("ROTE_BLESSING_KEY", "k" * 32)
    rote(f"flow bless {path} --yes")
    checkout = shutil.copytree(path.parent, tmp_path / "checkout")
    monkeypatch.setenv("ROTE_HOME", str(tmp_path / "ci"))
    install(checkout, server.url)
    assert run_flow(checkout).ok
    monkeypatch.setenv("ROTE_BLESSING_KEY", "x" * 32)
    nonce(run_flow, checkout)
    assert len(server.seen) == 1


@pytest.mark.parametrize("library", ["httpx", "requests"])
def test_a_python_steps_own_writes_pass_the_guard(rote, server, library):
    code = f"""import {library}
def send():
    for path in ("/items/1", "/items/2", "/items/2/refund"):
        try:
            {library}.post("{server.url}" + path)
        except Exception:
            pass
"""
    flow(PYTHON, code, write_permissions=[{"host": "127.0.0.1:*", "tool": "POST /items/*", "mode": "audit"}])
    nonce(run_flow, "job")
    assert not server.seen
    rote("flow bless job --yes")
    assert run_flow("job", resume="latest", nonce=nonce(run_flow, "job")).ok
    assert [seen.path for seen in server.seen] == ["/items/1", "/items/2", "/items/2/refund"]


def test_a_library_that_a_helper_imports_late_is_guarded_too(server, cli):
    path = flow(PYTHON, "from helper import send")
    append(
        path.with_name("helper.py"),
        f"def send():\n    import requests\n    requests.post('{server.url}/x')\n",
    )
    assert cli("flow", "run", "job", "--json", status=1).json["error"] == "write_guard_confirm_required"
    assert not server.seen


@pytest.mark.parametrize(
    "entry", [{"tool": "x"}, {"adapter": "shop", "tool": "nope"}, {"host": "a", "tool": "*", "mode": "ok"}]
)
def test_a_wrong_permission_is_named(rote, shop, entry):
    flow({"write": create(n=1)}, write_permissions=[entry])
    assert "write_permissions" in str(refused("bad_flow", rote, "flow bless job --yes"))


@pytest.mark.parametrize("declared", [True, False])
def test_an_unknown_write_is_not_resent_under_a_new_body(rote, server, declared):
    server.answer = lambda seen: (504, {})
    rote(f"guard set {server.url} '*' allow")
    if declared:  # a UUID is not checkpointed, so the resumed run makes another
        post = {"type": "http", "method": "POST", "url": server.url, "json": {"id": "$fresh"}}
        flow({"fresh": {"type": "python"}, "send": post}, "import uuid\ndef fresh(): return uuid.uuid4()")
    else:
        flow(
            PYTHON,
            f"import httpx, uuid\ndef send(): httpx.post('{server.url}', content=uuid.uuid4().hex).raise_for_status()",
        )
    refused("run_failed", run_flow, "job")
    server.answer = lambda seen: {}
    refused("write_outcome_unknown", run_flow, "job", resume="latest")
    assert len(server.seen) == 1
    assert run_flow("job", resume="latest", again=True).ok and len(server.seen) == 2


def test_a_flow_goes_on_once_told_that_its_write_arrived(rote, shop, server):
    server.answer = lambda seen: (504, {})
    rote("guard set shop --tier low")
    flow({"write": create(n=1)})
    message = str(refused("run_failed", run_flow, "job"))
    rote(message.split("`rote ")[1].split("`")[0])
    assert run_flow("job", resume="latest").ok and len(server.seen) == 1


def test_two_steps_with_the_same_batch_each_send_it(rote, shop, server):
    rote("guard set shop --tier low")
    batch = create(n="$item") | {"for_each": [1, 2]}
    flow({"one": batch, "two": batch | {"depends_on": ["one"]}})
    assert run_flow("job").ok and len(server.seen) == 4


def test_each_item_of_a_python_fan_out_keeps_its_own_writes(rote, server, tmp_path):
    rote(f"guard set {server.url} '*' allow")
    code = f"""import httpx, os
def send(n):
    assert n != 2 or os.path.exists("ready")
    httpx.post("{server.url}/tick")
"""
    flow({"send": {"type": "python", "for_each": [1, 2, 3], "inputs": {"n": "$item"}}}, code)
    refused("run_failed", run_flow, "job")
    (tmp_path / "cwd/ready").touch()
    assert run_flow("job", resume="latest").ok and len(server.seen) == 3


def test_an_edited_fan_out_is_computed_anew():
    steps = {"send": {"type": "python", "for_each": [1, 0], "inputs": {"n": "$item"}}}
    flow(steps, "def send(n): return 10 // n")
    refused("run_failed", run_flow, "job")
    flow(steps, "def send(n): return 10 * n + 1")
    assert run_flow("job", resume="latest").result == {"send": [11, 1]}


def logs_in(server, path="/login"):
    server.answer = lambda seen: (
        {"access_token": f"session-{len(server.seen)}-0123456789"} if seen.path == path else {}
    )
    login = {"type": "http", "method": "POST", "url": server.url + path, "json": {"user": "me"}}
    headers = {"Authorization": "Bearer @login{.access_token}"}
    flow({"login": login, "pay": login | {"url": f"{server.url}/pay", "headers": headers}})


def resumed(cli, asked, status):
    words = ["flow", "run", "job", "--resume", "latest", "--nonce", asked["nonce_token"], "--json"]
    return cli(*words, status=status).json


@pytest.mark.parametrize(
    ("vault", "paths"), [(True, ["/login", "/pay"]), (False, ["/login", "/login", "/pay"])]
)
def test_a_resumed_run_logs_in_again_only_if_it_must(server, cli, request, vault, paths):
    if vault:
        request.getfixturevalue("passphrase")
    logs_in(server)
    resumed(cli, resumed(cli, cli("flow", "run", "job", "--json", status=1).json, 1), 0)
    assert [seen.path for seen in server.seen] == paths
    assert server.seen[-1].headers["Authorization"] == f"Bearer session-{len(paths) - 1}-0123456789"


def test_a_write_that_only_returns_a_secret_is_no_login(rote, server, cli):
    rote(f"guard set {server.url} 'POST /checkout/*' allow")
    logs_in(server, "/checkout/sessions")
    assert "does not hold" in resumed(cli, cli("flow", "run", "job", "--json", status=1).json, 1)["message"]
    assert len(server.seen) == 1


def test_a_token_that_was_refused_is_fetched_anew(rote, server):
    rote(f"guard set {server.url} '*' allow")
    logs_in(server)
    issue = server.answer
    server.answer = lambda seen: (401, {}) if len(server.seen) == 2 else issue(seen)
    refused("run_failed", run_flow, "job")
    assert run_flow("job", resume="latest").ok
    assert [seen.path for seen in server.seen] == ["/login", "/pay"] * 2


def listing(**operation):
    return {"/items": {"get": {"operationId": "items/list", **operation}}}


@pytest.fixture
def pinned(rote, server, tmp_path):
    install(tmp_path, server.url, paths=listing())
    rote("call shop items/list")
    rote("crystallize job")
    server.seen.clear()


def test_reworded_descriptions_are_not_drift(pinned, server, tmp_path):
    install(tmp_path, server.url, paths=listing(summary="Other words", description="More"))
    assert run_flow("job").ok


@pytest.mark.parametrize(
    ("paths", "said"),
    [
        (listing() | {"/report": None}, "None of the operations that it uses changed"),
        (listing(parameters=[{"name": "tag", "in": "query"}]), "items/list: tag is new, and optional"),
    ],
)
def test_drift_refuses_the_run_until_it_is_repinned(pinned, rote, server, tmp_path, paths, said):
    install(tmp_path, server.url, paths=paths)
    assert said in str(refused("fingerprint_mismatch", run_flow, "job"))
    refused("fingerprint_mismatch", rote, "flow bless job --yes")
    assert not server.seen
    assert "Repinned" in rote("flow repin job").text and "already" in rote("flow repin job").text
    assert run_flow("job").ok


def test_a_flow_test_is_never_resumed(pinned, rote):
    rote("flow test job")
    refused("not_found", run_flow, "job", resume="latest")


def test_repin_refuses_a_flow_whose_operation_is_gone(pinned, rote, server, tmp_path):
    install(tmp_path, server.url, paths={"/items": None})
    assert "items/list: it was removed" in str(refused("fingerprint_mismatch", run_flow, "job"))
    refused("bad_flow", rote, "flow repin job")


def test_a_foreign_play_is_repinned_and_blessed(rote, shop, server, tmp_path):
    metadata = {"mcp_servers": {"adapter/shop": {"fingerprint": "mcp_theirs", "tool_count": 6}}}
    path = flow(
        {"write": create(n=1)},
        path=tmp_path / "play/main.ts",
        metadata=metadata,
        write_permissions=MAY_CREATE,
    )
    assert "not known" in str(refused("fingerprint_mismatch", run_flow, path))
    rote(f"flow repin {path}")
    rote(f"flow bless {path} --yes")
    assert run_flow(path).ok and len(server.seen) == 1 and "tool_count" in path.read_text()


def test_auth_ensure_stops_dependent_steps_when_a_credential_is_missing(server, tmp_path, monkeypatch):
    install(tmp_path, server.url, "SHOP_TOKEN")
    ensure = {"type": "adapter.auth.ensure", "endpoint": "adapter/shop", "on_missing": "authorize"}
    flow({"auth": ensure, "read": {"type": "http", "url": server.url, "depends_on": ["auth"]}})
    assert "vault set SHOP_TOKEN" in str(refused("run_failed", run_flow, "job")) and not server.seen
    monkeypatch.setenv("SHOP_TOKEN", "token-0123456789")
    assert run_flow("job", resume="latest").ok
