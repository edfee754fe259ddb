"""The `rote` command as a separate process."""

import os
from pathlib import Path

import rote_jupyter


def test_a_session_on_the_command_line(shop, cli):
    cli("init", "triage", "--seq")
    cli("model", "set", "some-model")
    unit = cli("shop_call", "users/get", '{"name": "ada"}', "--as", "user", "--json").json
    assert (unit["id"], unit["workspace"], unit["model"], unit["body"]["id"]) == (
        1,
        "triage",
        "some-model",
        10294,
    )
    assert cli("@user", ".login", "-r").stdout == "ada\n"
    cli("query", "@1", ".id", "-s", "number")
    Path("below").mkdir()
    order = cli("call", "shop", "orders/get", "id=$number", "--json", cwd="below").json
    assert order["uses"] == [{"unit": 1, "path": ".id"}]
    assert cli("ps", "--json").json["tokens_saved"] > 0
    assert cli("ls", "--json", env=os.environ | {"ROTE_WORKSPACE": "other"}).json == []
    assert cli("workspace", "export", "triage", "--json").json["verified"] == ["user", "orders_get"]


def test_a_failed_call_is_recorded_and_exits_with_one(shop, cli):
    error = cli("GET", f"{shop.url}/nowhere", "--json", status=1).json
    assert (error["error"], error["id"], error["status"]) == ("call_failed", 1, 404)
    assert cli("@1", ".message").stdout == '"no such thing"\n'
    assert cli("@9", ".", status=1).stderr == "error: There is no @9: workspace default holds @1 to @1.\n"


def test_removing_a_workspace_needs_a_yes(cli):
    cli("init", "scratch")
    assert cli("workspace", "rm", "scratch", "--json", status=1).json["error"] == "not_confirmed"
    cli("workspace", "rm", "scratch", "--yes")
    assert cli("workspace", "ls", "--json").json == []
    assert "cannot name a workspace" in cli("init", "../out", status=2).stderr


def test_doctor_names_a_broken_flow(rote, home):
    assert rote("doctor").exit_status == 0
    (home / "flows" / "local" / "torn").mkdir(parents=True)
    (home / "flows" / "local" / "torn" / "main.py").write_text("print(1)")
    report = rote("doctor")
    assert (report.exit_status, [row["check"] for row in report if row["state"] == "broken"]) == (
        1,
        ["flow torn"],
    )


def test_the_public_names():
    names = """FlowOutput RoteError Run Session Unit add_adapter load_ipython_extension main query ref run
        run_flow search_flows secret unload_ipython_extension workspace"""
    assert rote_jupyter.__all__ == names.split()
    assert all(callable(getattr(rote_jupyter, name)) for name in rote_jupyter.__all__)
