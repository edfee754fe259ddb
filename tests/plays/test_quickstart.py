"""The examples of the overview and the agent quickstart, read from their documents and run as written."""

import json
import os
import re
import subprocess

import pytest

import rote_jupyter

EVENTS = {"items": [{"id": "a", "summary": "Stand-up"}, {"id": "b", "summary": "Review"}]}


@pytest.fixture
def blocks(corpus):
    """The code blocks of one language under one heading."""
    text = "\n".join(path.read_text() for path in sorted((corpus.parent / "seeds").iterdir()))

    def blocks(heading, language):
        section = text.partition(f"\n## {heading}")[2].partition("\n## ")[0]
        return re.findall(rf"(?s)```{language}\n(.*?)```", section)

    return blocks


@pytest.fixture
def google(corpus, server, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("ROTE_HOME", str(tmp_path / ".rote"))
    monkeypatch.setenv("GSUITE_TOKEN", "a-token-for-tests")
    mail = {"messages": [{"id": "m1"}], "id": "m1", "snippet": "Hello there"}
    server.answer = lambda seen: EVENTS if "calendars" in seen.path else mail
    return {
        id: rote_jupyter.add_adapter(id, corpus / "discovery" / file, server.url, "GSUITE_TOKEN")
        for id, file in (("calendar", "calendar.v3.json"), ("gmail", "gmail.v1.json"))
    }


def shell(text, status=0, stdin=subprocess.DEVNULL):
    done = subprocess.run(["bash", "-ec", text], capture_output=True, text=True, stdin=stdin)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_search_then_run(blocks, google, server):
    search, run = blocks("Pattern 1", "bash")
    assert "fetch-recent-emails" in shell(search)
    assert "Hello there" in shell(run)
    assert server.seen[0].query["labelIds"] == "INBOX"


def test_probe_then_call(blocks, google, server, tmp_path):
    (code,) = blocks("Pattern 2", "typescript")
    (tmp_path / "probe.ts").write_text(code + "console.log(JSON.stringify([tools, events]));")
    tools, events = json.loads(shell("rote deno run --allow-all ~/probe.ts"))
    assert (
        "timeMin"
        in next(t for t in tools if t["name"] == "calendar.events.list")["input_schema"]["properties"]
    )
    assert events == EVENTS
    assert server.seen[0].headers["authorization"] == "Bearer a-token-for-tests"


def test_flow_output(blocks, google, tmp_path, monkeypatch):
    (tmp_path / "main.ts").write_text(*blocks("Pattern 3", "typescript"))
    run = "rote deno run --allow-all ~/main.ts"
    assert shell(run) == "Found 2 events on primary\n"
    assert shell(f"{run} --output=summary work") == "work: 2 events\n"
    assert json.loads(shell(f"{run} work --output=json"))["events"] == EVENTS["items"]
    monkeypatch.delenv("GSUITE_TOKEN")
    assert "GSUITE_TOKEN" in shell(run, status=1)


def test_guarded_writes(blocks, google, server, tmp_path):
    calls, bless = blocks("Pattern 4", "bash")
    first, second = [line for line in calls.splitlines() if line.startswith("rote")]
    nonce = re.search(r"\b[0-9a-f]{16}\b", shell(first, status=1))[0]
    assert not server.seen
    shell(second.replace("a1b2c3d4...", nonce))
    shell("rote flow template create --name send")
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    shell(bless.replace("<vendor>/<name>", "local/send"), stdin=terminal)
    os.close(keyboard), os.close(terminal)
    shell("rote deno run --allow-all ~/.rote/flows/local/send/main.ts")
    assert [(seen.method, seen.json) for seen in server.seen] == [("POST", {"raw": "..."})] * 2


def test_the_calendar_flow_and_its_crystal(blocks, google, server, tmp_path):
    (code,) = blocks("What a flow looks like", "typescript")
    (run,) = blocks("A worked example", "bash")
    code = code.replace(" */\n", " */\nconst [startDate, endDate, calendarId, maxResults] = Deno.args;\n")
    code = code.replace("calendarId: calendarId,", "calendarId: calendarId, maxResults,")
    main = tmp_path / "cwd" / "main.ts"
    main.write_text(code)
    assert "fingerprint mismatch" in shell(run, status=1) and not server.seen
    main.write_text(
        re.sub(r"mcp_\w{26,}", google["calendar"].fingerprint, code) + "console.log(items.items.length);"
    )
    assert shell(run) == "2\n"
    assert server.seen[0].query["timeMax"] == "2026-05-07T23:59:59Z"

    (workspace,) = (tmp_path / ".rote" / "workspaces").glob("calendar-meetings-*")
    assert (google["calendar"].path / "runtime" / "sessions" / f"workspace_{workspace.name}.json").exists()
    (commands,) = blocks("Pattern 5", "bash")
    shell(re.sub(r"calendar-meetings-\d+", workspace.name, commands).replace("<vendor>", "local"))
    assert "/calendars/primary/" in server.seen[1].path and server.seen[1].query["maxResults"] == "50"
    assert "daily-calendar-digest" in shell("rote flow search 'one-line summary of meetings'")
