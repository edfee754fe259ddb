import asyncio
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rote_jupyter.errors import BadArgument, CallFailed, OutcomeUnknown, SpecError
from rote_jupyter.reach import adapters
from rote_jupyter.reach.mcp import envelope
from tests.surfaces.waiting import ended

CANARY = "canary-7f3a9c1d5e8b2046"


@pytest.fixture
def state(rote, odd):
    rote(f"adapter new odd --mcp '{odd}'")
    return lambda: rote("call odd state").query(".content[0].text | fromjson")


def test_every_page_of_tools_is_installed_and_only_a_declared_read_is_a_read(state):
    adapter = adapters.load("odd")
    assert len(adapter.tools) == 7
    assert (adapter.tool("state").effect, adapter.tool("get_unlabelled").effect) == ("read", "write")


def test_one_server_answers_a_script_and_a_running_loop(state):
    async def in_a_loop():
        return state()

    first, second = state(), asyncio.run(in_a_loop())
    assert first["pid"] == second["pid"] and second["calls"] == ["state", "state"]


def test_arguments_are_typed_through_the_tools_own_refs(rote, state):
    unit = rote("call odd chain head.n=1 head.next.next.n=9007199254740993")
    assert unit.query(".content[0].text | fromjson | .head") == {
        "n": 1,
        "next": {"next": {"n": 9007199254740993}},
    }
    with pytest.raises(BadArgument):
        rote("call odd chain head.next.n=x")


def test_the_envelope_is_kept_as_it_arrived(rote, state):
    result = {"content": [], "structuredContent": {"id": 2**70, "none": None}, "_meta": {"a": 1}}
    assert rote(f"call odd say {json.dumps({'result': result})}").json() == result


def text(*values):
    return [{"type": "text", "text": value} for value in values]


@pytest.mark.parametrize(
    ("result", "view"),
    [
        ({"content": text("[1]")}, ".content[0].text | fromjson"),
        ({"content": text("{}", "{}")}, "[.content[].text | fromjson]"),
        ({"content": text("{}"), "structuredContent": {"result": [{}]}}, ".structuredContent"),
        ({"content": text("[1]"), "structuredContent": {"result": "[1]"}}, ".content[0].text | fromjson"),
        ({"content": text("42")}, ".content"),
        ({"contents": [{"uri": "a:b", "text": "{}"}]}, ".contents[0].text | fromjson"),
    ],
)
def test_the_view_finds_the_payload(result, view):
    assert envelope.response(result).view == view


def test_errors_are_recorded_and_the_connection_goes_on(rote, state):
    pid = state()["pid"]
    with pytest.raises(CallFailed, match="not here") as refused:
        rote("call odd refuse")
    assert refused.value.unit.query(".error.code") == -32601
    with pytest.raises(CallFailed, match="cannot be used"):
        rote('call odd say result={"content":3}')
    with pytest.raises(CallFailed, match="no answer within"):
        rote("call odd hang --timeout 0.05")
    assert state()["pid"] == pid


def test_a_write_that_kills_the_server_is_not_sent_again(rote, confirmed, state):
    before = state()
    with pytest.raises(CallFailed, match=r"(?s)out of cheese.*unknown"):
        confirmed("call odd crash")
    with pytest.raises(OutcomeUnknown):
        rote("call odd crash")
    assert ended(before["child"]) and state()["calls"] == ["state"]


def test_a_server_that_died_while_idle_is_started_again(confirmed, state):
    for next_call in (state, lambda: confirmed("call odd get_unlabelled")):
        os.kill(pid := state()["pid"], signal.SIGKILL)
        assert ended(pid)
        next_call()
    assert state()["calls"] == ["get_unlabelled", "state"]


def test_the_server_gets_its_token_and_no_other_secret_and_none_is_stored(rote, odd, home, monkeypatch):
    monkeypatch.setenv("MINE", CANARY)
    monkeypatch.setenv("OTHER_SECRET", "x")
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    rote(f"adapter new odd --mcp 'MODE=fast {odd}' --token-env ODD_TOKEN=MINE")
    environment = rote("call odd state").query(".content[0].text | fromjson | .env")
    assert environment["MODE"] == "fast" and "OTHER_SECRET" not in environment
    assert "redacted.MINE" in environment["ODD_TOKEN"]
    assert "starting with ~redacted" in next(home.glob("logs/mcp-*.log")).read_text()
    assert not [file for file in home.rglob("*") if file.is_file() and CANARY.encode() in file.read_bytes()]
    assert sys.stderr.getvalue() == ""


def test_an_update_starts_the_server_anew_in_its_own_folder(rote, state, tmp_path, monkeypatch):
    before = state()
    monkeypatch.chdir(tmp_path)
    rote("adapter update odd")
    assert ended(before["pid"]) and state()["cwd"] == before["cwd"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("sh -c 'echo no database >&2; exit 1'", r"(?s)exited at once.*\.log.*no database"),
        ("no-such-server --flag", "no program no-such-server"),
        ("server 'open", "cannot be read"),
        ("API_TOKEN=abc server", "use --token-env API_TOKEN"),
        ("http://127.0.0.1/mcp?api_key=abc", "--auth query:api_key"),
    ],
)
def test_a_server_that_cannot_start_says_why(rote, command, said):
    with pytest.raises(SpecError, match=said):
        rote(f'adapter new bad --mcp "{command}"')


def test_a_token_goes_to_an_http_server_and_its_refusal_is_explained(rote, server, monkeypatch):
    monkeypatch.setenv("MINE", CANARY)
    server.answer = lambda seen: (401, {})
    with pytest.raises(SpecError, match=r"HTTP 401\. Check --token-env"):
        rote(f"adapter new web --mcp {server.url}/mcp --token-env MINE")
    assert {seen.headers["authorization"] for seen in server.seen} == {f"Bearer {CANARY}"}


def test_both_http_transports_are_tried(rote, server):
    server.answer = lambda seen: (405, {})
    with pytest.raises(SpecError, match="HTTP 405"):
        rote(f"adapter new web --mcp {server.url}/events")
    assert [server.seen[0].method, server.seen[-1].method] == ["POST", "GET"]


def test_a_server_on_the_python_sdk(rote, confirmed):
    Path("server.py").write_text(
        "from mcp.server.mcpserver import MCPServer\n"
        "server = MCPServer('rows')\n"
        "@server.tool()\n"
        "def rows(count: int, label: str | None = 'x') -> list[dict]:\n"
        "    return [{'n': n, 'label': label} for n in range(count)]\n"
        "server.run()\n"
    )
    rote("adapter new py --mcp 'python server.py'")
    assert confirmed("call py rows count=1").to_pandas().n.tolist() == [0]
    assert confirmed('call py rows {"count": 2, "label": null}').to_pandas().label.isna().tolist() == [
        True,
        True,
    ]


def test_planning_a_call_does_not_load_the_sdk(state):
    code = (
        "import sys; from rote_jupyter.reach.base import *\n"
        "prepare('adapter', {'endpoint': 'adapter/odd', 'method': 'state'}, Setting('', Path()))\n"
        "sys.exit('mcp' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
