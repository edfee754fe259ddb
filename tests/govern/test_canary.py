"""One secret goes through every reach, and is then looked for everywhere."""

import base64
import json
import shlex
import sys
from urllib.parse import quote

import nbformat
import pytest

import rote_jupyter
from rote_jupyter.govern.redaction import Redactor
from tests.support import Server, need

from .helpers import flow, in_notebook, install, nonce, refused
from .leaks import found_in, holds

CANARY = "cnry+7Qx/9fK2=mZ&4tLp0Vb8Rw"
SESSION = "sess-5d41402abc4b2a76b9719d91"
MCP_SERVER = """
import json, os, sys
print("starting with", os.environ["SHOP_AUTH"], file=sys.stderr, flush=True)
tool = {"name": "whoami", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
about = {"name": "x", "version": "1"}
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
        "tools/list": {"tools": [tool]},
        "tools/call": {"content": [{"type": "text", "text": json.dumps({"you": os.environ["SHOP_AUTH"]})}]},
    }.get(asked["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


def leaky(seen):
    """Repeats the canary in every way that servers do."""
    if seen.path == "/login":
        return {"access_token": SESSION, "nextPageToken": "page-2-0123456789abcdef"}
    if seen.path == "/page":
        return (
            200,
            f"<title>{quote(CANARY, safe='')}</title><p>{CANARY.replace('&', '&amp;')}".encode(),
            {"Content-Type": "text/html"},
        )
    keyed = f"/x?key={quote(CANARY, safe='')}"
    headers = {
        "Set-Cookie": f"sid={CANARY}; Path=/",
        "Link": f'<{keyed}>; rel="self"',
        "Location": keyed,
        "X-Echo": CANARY,
    }
    body = {
        "you": CANARY,
        "message": f"bad key {CANARY}",
        "nested": json.dumps({"a": CANARY}),
        "hex": CANARY.encode().hex(),
    }
    body["basic"] = base64.b64encode(f"me:{CANARY}".encode()).decode()
    return (403 if seen.path == "/refuse" else 200), body, headers


@pytest.fixture
def api(server, tmp_path, monkeypatch, passphrase):
    """The variable's name does not look like a secret's: only the adapter says that it is one."""
    monkeypatch.setenv("SHOP_AUTH", CANARY)
    server.answer = leaky
    install(tmp_path, server.url, "SHOP_AUTH")
    return server


def test_a_notebook_leaks_nothing_through_any_reach(api, home, tmp_path):
    need("chromium")
    (tmp_path / "mcp_server.py").write_text(MCP_SERVER)
    mcp = shlex.join([sys.executable, str(tmp_path / "mcp_server.py")])
    header = "{'Authorization': 'Bearer ' + os.environ['SHOP_AUTH']}"
    cells = [
        "import os, httpx, requests, rote_jupyter as rote",
        "printed = %rote proc run -- printenv SHOP_AUTH\nprinted",
        "items = %rote call shop items/list\nitems",
        "%rote @items .",
        "items.to_pandas()",
        "%rote call shop search q=$item --each [1,2]",
        f"rote.workspace().request('GET', '{api.url}/x', headers={header})",
        f"%rote adapter new tool --mcp '{mcp}' --token-env SHOP_AUTH",
        "%rote call tool whoami",
        f"%rote browse {api.url}/page",
        f"%rote capture on\nhttpx.get('{api.url}/a', headers={header});",
        f"requests.get('{api.url}/b', headers={header});",
        "%%rote cell\nvalue = {'copy': os.environ['SHOP_AUTH']}",
        "import pandas as pd\nframe = pd.DataFrame({'v': [os.environ['SHOP_AUTH']]})",
        "table = %rote sql 'select * from frame'",
        "%rote crystallize job --target items",
        "%rote flow run job",
        "%rote ls",
        "%rote show @items",
        "%rote archive --all",
        f"%rote GET {api.url}/refuse",
        f"rote.workspace().request('POST', '{api.url}/x', {{'note': os.environ['SHOP_AUTH']}}, headers={header})",
    ]
    notebook = in_notebook(*cells)
    errors = [
        (out.ename, out.evalue)
        for cell in notebook.cells
        for out in cell.outputs
        if out.output_type == "error"
    ]
    assert [name for name, _ in errors] == ["CallFailed", "ConfirmationRequired"], errors
    assert sum(seen.headers["Authorization"] == f"Bearer {CANARY}" for seen in api.seen) >= 7
    assert not [cell.source for cell in notebook.cells if holds(json.dumps(cell.outputs), CANARY)]
    assert not holds(nbformat.writes(notebook), CANARY)
    assert list(home.rglob("*.parquet")) and not found_in(home, CANARY)


def test_a_token_typed_in_a_cell_stays_in_that_cell(server, home):
    server.answer = leaky
    use = f"r = rote.workspace().request('GET', '{server.url}/x', headers={{'X-Api-Key': token}})\nr"
    notebook = in_notebook(f"import rote_jupyter as rote\ntoken = '{CANARY}'", use, "%rote crystallize job")
    assert server.seen[0].headers["X-Api-Key"] == CANARY
    assert not holds(json.dumps([cell.outputs for cell in notebook.cells]), CANARY)
    assert "secret: true" in (home / "flows/local/job/main.py").read_text() and not found_in(home, CANARY)


def test_each_new_process_leaks_nothing(api, cli, home):
    code = """import os
def copy():
    print("using", os.environ["SHOP_AUTH"])
    return {"v": os.environ["SHOP_AUTH"]}
def fail(): raise ValueError(os.environ["SHOP_AUTH"])
"""
    flow({"copy": {"type": "python"}, "fail": {"type": "python"}}, code)
    runs = [
        cli(
            "proc",
            "run",
            "--",
            "sh",
            "-c",
            "printenv SHOP_AUTH | base64; printenv SHOP_AUTH >&2; exit 3",
            status=1,
        ),
        cli("call", "shop", "items/list", "--json"),
        cli("GET", f"{api.url}/refuse", "--header", f"Authorization: Bearer {CANARY}", status=1),
        cli("flow", "run", "job", status=1),
    ]
    assert all("~redacted." in run.stdout + run.stderr for run in runs)
    assert not [run.args for run in runs if holds(run.stdout + run.stderr, CANARY)]
    assert not found_in(home, CANARY)


def test_a_logins_token_chains_across_processes_through_the_vault(api, rote, cli, home, monkeypatch):
    login = f"POST {api.url}/login '{{}}' --as login"
    assert rote(f"{login} --nonce {nonce(rote, login)}")["nextPageToken"] == "page-2-0123456789abcdef"
    with Server() as other:
        words = [
            "GET",
            other.url,
            "--header",
            "Authorization: Bearer @login{.access_token}",
            "--workspace",
            "test",
        ]
        cli(*words)
        monkeypatch.delenv("ROTE_VAULT_PASSPHRASE")
        assert "ROTE_VAULT_PASSPHRASE" in cli(*words, status=1).stderr
    assert [seen.headers["Authorization"] for seen in other.seen] == [f"Bearer {SESSION}"]
    assert not found_in(home, SESSION)


@pytest.mark.parametrize("by_adapter", [True, False])
def test_an_echoed_credential_goes_back_but_never_on(api, rote, session, cli, by_adapter):
    rote("call shop items/list" if by_adapter else f"GET {api.url}/x --header 'X-Api-Key: {CANARY}'")
    rote(f"GET {api.url}/back?v=@1{{.you}}")
    assert api.seen[-1].query == {"v": CANARY}
    with Server() as other:
        refused("credential", rote, f"GET {other.url}/?v=@1{{.you}}")
        refused("credential", session.request, "GET", other.url, params={"v": session[1]["nested"]})
        session.set(note=session[1]["you"])
        refused("credential", rote, f"GET {other.url}/?v=$note")
        refused("credential", rote, "proc run -- echo @1{.you}")
        send = f"""import rote_jupyter as rote
def send():
    rote.secret("SHOP_AUTH")
    rote.workspace().request("GET", "{other.url}", params={{"v": "{session[1]["you"]}"}})
"""
        flow({"send": {"type": "python"}}, send)
        assert "goes only to" in cli("flow", "run", "job", status=1).stderr
    assert not other.seen


def test_a_variable_goes_where_its_user_sends_it(api, rote, cli):
    rote(f"set token={CANARY}")
    rote(f"GET {api.url}/x --header 'X-Api-Key: $token'")
    with Server() as other:
        cli("GET", other.url, "--header", "X-Api-Key: $token", "--workspace", "test")
    assert other.seen[0].headers["X-Api-Key"] == CANARY


def test_passwords_in_a_batchs_rows_do_not_slow_later_calls_or_displace_a_credential(monkeypatch):
    hide = Redactor()
    hide.protect(CANARY, "token")
    for number in range(2000):
        assert b"pass-" not in hide.body(b'{"password": "pass-%012d"}' % number, learned=False)
    assert not holds(hide.text(f"bad key {CANARY}"), CANARY) and len(hide._needles) < 600


@pytest.mark.parametrize(
    "text", ["a%2bb%2fc%26d1234567", r"a\u002Bb/c\u0026d1234567", r"a+b\/c&d1234567", "a+b/c&amp;d1234567"]
)
def test_other_languages_escapes_are_redacted(text, monkeypatch):
    monkeypatch.setenv("T", "a+b/c&d1234567")
    rote_jupyter.secret("T")
    from rote_jupyter.govern.redaction import redactor

    assert redactor().text(text).startswith("~redacted.T.")
