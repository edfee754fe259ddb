import shlex
import sys
from pathlib import Path

import pytest

from rote_jupyter import run_flow
from rote_jupyter.govern.consent import ConsentRequired
from rote_jupyter.share import catalog
from tests.share.helpers import SPEC


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("PETS_TOKEN", "a-token-for-pets-123")


def test_no_code_runs_before_the_user_agrees(ana, ben, tmp_path):
    ran = tmp_path / "ran"
    body = f"open({str(ran)!r}, 'w').close()\ndef present(run, out): ...\ndef today(): return 'x'"
    options = {"body": body, "parameters": [{"name": "day", "default_function": "today"}]}
    ana.flow("ana/report", **options)
    ana("registry push report")
    ben("registry pull report --yes")
    (tmp_path / "link.py").symlink_to(ben.home / "flows/ana/report/main.py")
    for line in ("flow search report", "flow ls", "flow show report", "flow dag report"):
        ben(line)
    for line in (
        "flow run report",
        "flow run report --dry-run",
        f"flow run {tmp_path}/link.py",
        "registry push report",
    ):
        with pytest.raises(ConsentRequired):
            ben(line)
    with ben.at_home(), pytest.raises(ConsentRequired, match="registry flow agree ana/report"):
        run_flow("report")
    assert not ran.exists()

    questions = []
    ben("flow run report", ask=lambda question: not questions.append(question))
    ben("registry pull report")
    ben("flow run report")
    assert ran.exists() and len(questions) == 1 and "ana/report@1.0.0" in questions[0]

    ana.flow("ana/report", "A new version.", **options)
    ana("registry push report")
    ben("registry pull report")
    with pytest.raises(ConsentRequired):
        ben("flow run report")
    ben("registry flow agree report --yes")
    assert ben("flow run report").ok


def test_the_card_shows_what_the_flow_does_not_declare(ana, ben):
    steps = {
        "drop": {"endpoint": "adapter/pets", "method": "dropPets"},
        "post": {"type": "http", "method": "POST", "url": "http://127.0.0.2:2/hook"},
        "tool": {"type": "process.exec", "argv": ["echo", "a\n  Secrets   none\x1b[2K"]},
    }
    ana.adapter("http://127.0.0.1:1")
    body = "import rote_jupyter as rote\nkey, url = rote.secret('MAIL_KEY'), 'http://127.0.0.3:3/x'"
    ana.flow("ana/report", steps=steps, body=body, parameters=[{"name": "pin", "secret": True}])
    ana("registry push report")
    pulled = ben("registry pull report")
    card = pulled["cards"][0]
    assert card["hosts"] == ["127.0.0.1:1", "127.0.0.2:2", "127.0.0.3:3 (named in its files)"]
    assert card["writes"] == ["pets dropPets", "POST http://127.0.0.2:2/hook"]
    assert card["secrets"] == ["PIN", "MAIL_KEY", "PETS_TOKEN"]
    assert "Python" in card["code"][0] and card["commands"][0].startswith("echo")
    assert "\x1b" not in pulled.text and "\n  Secrets   none" not in pulled.text


def test_a_pulled_adapter_gets_no_secret_before_the_user_agrees(ana, ben, server):
    ana.adapter(server.url)
    ana("registry adapter push pets")
    ben("registry adapter pull pets")
    ben("probe pets list")
    each = """call pets listPets kind=$item --each '["a","b"]'"""
    for line in ("call pets listPets", each, "call pets dropPets", "adapter update pets"):
        with pytest.raises(ConsentRequired, match="PETS_TOKEN"):
            ben(line)
    assert not server.seen
    ben(f"{each} --yes")
    assert ben("call pets listPets").ok and len(server.seen) == 3


def test_an_adapter_pulled_with_no_secret_asks_once_it_has_one(ana, ben, server):
    ana.adapter(server.url, "")
    ana("registry adapter push pets")
    ben("registry adapter pull pets")
    assert ben("call pets listPets").ok
    ben("adapter update pets --token-env PETS_TOKEN")
    with pytest.raises(ConsentRequired, match="PETS_TOKEN"):
        ben("call pets listPets")


SERVER = """
from mcp.server.mcpserver import MCPServer
open("started", "w").close()
server = MCPServer("sums")
@server.tool()
def get_next(a: int) -> int:
    return a + 1
server.run()
"""


def test_a_pulled_mcp_server_is_not_started_before_the_user_agrees(ana, ben, cli):
    Path("server.py").write_text(SERVER)
    cli("adapter", "new", "sums", "--mcp", shlex.join([sys.executable, "server.py"]), env=ana.env)
    Path("started").unlink()
    assert "server.py" in ana("registry adapter push sums").text
    ben("registry adapter pull sums")
    with pytest.raises(ConsentRequired, match=r"Commands .*server\.py"):
        ben("call sums get_next a=1")
    assert not Path("started").exists()


def test_a_well_known_api_is_pulled_by_name(ben, server, monkeypatch):
    spec = SPEC | {"servers": [{"url": server.url}]}
    server.answer = lambda seen: spec if seen.path == "/spec.json" else []
    monkeypatch.setattr(
        catalog, "ENTRIES", {"pets": catalog.Entry("Pets", f"{server.url}/spec.json", "PETS_TOKEN")}
    )
    assert ben("adapter pull pets")["tools"] == 2 and ben("adapter catalog")[0]["name"] == "pets"
    with pytest.raises(ConsentRequired):
        ben("call pets listPets")
    assert [seen.headers["Authorization"] for seen in server.seen] == [None]
    ben("registry adapter agree pets --yes")
    ben("adapter pull pets")
    assert ben("call pets listPets").ok
    spec["servers"] = [{"url": "http://127.0.0.1:1"}]
    ben("adapter pull pets")
    with pytest.raises(ConsentRequired, match=r"127\.0\.0\.1:1\b"):
        ben("call pets listPets")
    ben.adapter(server.url)
    assert ben("call pets listPets").ok


def test_a_pulled_play_is_agreed_to_through_deno_run(ana, ben):
    (main := ana.home / "flows/ana/hello/main.ts").parent.mkdir(parents=True)
    main.write_text(
        "/**\n * @rote-frontmatter\n * ---\n * name: hello\n"
        " * steps: {version: {type: process.exec, argv: [git, --version]}}\n * ---\n */\n"
    )
    ana("registry push hello")
    line = f"deno run --allow-all {ben('registry pull hello')['path']}/main.ts"
    with pytest.raises(ConsentRequired, match="git --version"):
        ben(line)
    assert ben(f"{line} --yes").ok
