"""The official MCP client, against a real `rote mcp`."""

import json
import os
import pty
import sqlite3
import subprocess
import sys
from contextlib import asynccontextmanager, closing

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

import rote_jupyter

TOKEN = "canary-4f9d2b7e1a"
BODY = {
    "content": {
        "application/json": {"schema": {"type": "object", "properties": {"text": {"type": "string"}}}}
    }
}
SPEC = {
    "openapi": "3.0.0",
    "info": {"title": "Notes", "version": "1"},
    "paths": {
        "/notes": {
            "get": {"operationId": "list", "summary": "List the notes"},
            "post": {"operationId": "add", "summary": "Add a note", "requestBody": BODY},
        }
    },
}
ADD = {"adapter": "notes", "tool": "add", "arguments": {"text": "hello"}}


@pytest.fixture
def api(shop, server, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", TOKEN)
    notes = [{"id": 2**60 + n, "text": "$x @1{.}"} for n in range(2000)]
    server.answer = lambda seen: {"notes": notes, "echo": seen.headers["Authorization"]}
    (spec := tmp_path / "notes.json").write_text(json.dumps(SPEC))
    rote_jupyter.add_adapter("notes", spec, base_url=server.url, token_env="NOTES_TOKEN")
    return server


def posted(api):
    return [seen.json["text"] for seen in api.seen if seen.method == "POST"]


@asynccontextmanager
async def agent(home, **options):
    """Gives `use(tool, **arguments)`, and at the end checks that the agent was told no nonce and no secret."""
    told = []
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "rote_jupyter", "mcp"], env=dict(os.environ)
    )
    async with Client(server, **options) as client:

        async def use(name, /, **arguments):
            result = await client.call_tool(name, arguments)
            told.append(result.model_dump_json())
            assert result.is_error == ("error" in result.structured_content)
            return result.structured_content

        use.tools = [tool.name for tool in (await client.list_tools()).tools]
        yield use
    secrets = [TOKEN]
    for path in home.glob("workspaces/*/workspace.db"):
        with closing(sqlite3.connect(path)) as db:
            secrets += [nonce for (nonce,) in db.execute("SELECT nonce FROM approvals")]
    assert not [secret for secret in secrets if secret in "".join(told)]


def test_an_agent_asks_the_graph_and_explores_an_api(api, home, rote, tmp_path):
    async def work():
        async with agent(home) as use:
            assert {"search", "context", "path", "debt", "probe", "call", "flow_run"} <= set(use.tools)
            assert (await use("search", query="provenance"))["results"][0]["key"] == "adr:0006"
            assert (await use("path", **{"from": "check", "to": "0006"}))["found"]
            assert (await use("review"))["ok"]
            assert (await use("context"))["error"] == "bad_argument"

            assert (await use("adapters"))["adapters"][0]["id"] == "notes"
            assert "list" in json.dumps(await use("probe", adapter="notes", intent="list notes"))
            unit = await use("call", adapter="notes", tool="list")
            assert unit["address"] == "@1"
            assert "notes" in unit["schema"]
            assert len(json.dumps(unit)) < 1000
            assert (await use("query", address="@1", jq=".notes[1].id"))["results"] == [2**60 + 1]
            assert "cut" in await use("query", address="@1")
            assert (await use("query", address="@1", jq="$ENV.NOTES_TOKEN"))["results"] == [None]
            handle = (await use("query", address="@1", jq=".echo"))["results"][0]
            assert (await use("call", **ADD | {"arguments": {"text": handle}}))["error"] == "bad_argument"
            assert (await use("query", address="@1", jq="--workspace=test"))["error"] == "bad_query"
            assert "text" in (await use("schema", address="@1", path=".notes[]"))["schema"]

            made = await use("crystallize", name="all-notes", description="Every note", targets=["@1"])
            assert made["status"] == "draft"
            assert (await use("flow_run", flow="all-notes"))["status"] == "succeeded"
            rote("flow release all-notes --yes")
            assert (await use("flow_search", intent="every note"))["flows"][0]["flow"] == "local/all-notes"
            assert (await use("impact", key="notes list"))["flows"][0]["key"] == "flow:local/all-notes"
            path = home / "flows/local/all-notes/main.py"
            assert (await use("flow_run", flow=str(path)))["error"] == "not_found"
            rote("call notes list")
            rote("crystallize mine")
            assert "exists" in (await use("crystallize", name="mine"))["message"]

    anyio.run(work)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_write_is_put_to_the_person(api, home, mode):
    questions, answers = [], [("decline", None), ("accept", False), *[("accept", True)] * 3]

    async def person(context, params):
        questions.append(params.message)
        action, approve = answers.pop(0)
        return types.ElicitResult(action=action, content=None if approve is None else {"approve": approve})

    async def work():
        async with agent(home, mode=mode, elicitation_callback=person) as use:
            for _ in range(2):
                assert (await use("call", **ADD))["error"] == "write_guard_declined"
            assert posted(api) == []
            assert (await use("call", **ADD | {"arguments": {"text": "$x @1{.echo}"}}))["address"] == "@1"
            await use("call", adapter="notes", tool="add", references={"text": "@1{.notes[0].text}"})
            assert posted(api) == ["$x @1{.echo}", "$x @1{.}"]
            await use("crystallize", name="two", targets=["@2"])
            answers.append(("accept", True))
            assert (await use("flow_run", flow="two"))["status"] == "succeeded"
            assert posted(api) == ["$x @1{.echo}", "$x @1{.}"] * 2

    anyio.run(work)
    assert f'POST {api.url}/notes {{"text":"hello"}}' in questions[0]
    assert len(questions) == 6


def test_a_held_flow_is_resumed_and_a_flow_inside_it_is_held_too(api, home, rote):
    rote("guard set notes add audit")
    rote("call notes add text=inner")
    rote("crystallize inner")
    rote("guard set notes add default")
    (outer := home / "flows/local/outer").mkdir()
    steps = "  read: {endpoint: adapter/notes, method: list}\n  write: {type: flow, flow: inner, depends_on: read}"
    (outer / "main.py").write_text(f'"""\n@rote-frontmatter\n---\nname: outer\nsteps:\n{steps}\n---\n"""\n')
    api.seen.clear()
    answers = [False, True]

    async def person(context, params):
        assert "inner" in params.message
        return types.ElicitResult(action="accept", content={"approve": answers.pop(0)})

    async def work():
        async with agent(home, elicitation_callback=person) as use:
            assert (await use("flow_run", flow="outer"))["error"] == "write_guard_declined"
            assert (await use("flow_run", flow="outer"))["status"] == "succeeded"

    anyio.run(work)
    assert [seen.method for seen in api.seen] == ["GET", "POST"]


def test_without_elicitation_only_a_terminal_approves(api, home, cli):
    def approve(answer):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        command = [sys.executable, "-m", "rote_jupyter", "approve"]
        done = subprocess.run(command, stdin=theirs, capture_output=True, text=True, check=True)
        os.close(ours), os.close(theirs)
        return done.stderr

    async def work():
        async with agent(home) as use:
            assert "rote approve" in (await use("call", **ADD))["message"]
            assert (await use("call", **ADD, nonce="x"))["error"] == "bad_argument"
            assert (await use("call", **ADD | {"arguments": {"_nonce": "x"}}))["error"] == "bad_argument"
            cli("approve", "--yes", status=2)
            assert "hello" in approve(b"n\n")
            assert (await use("call", **ADD))["error"] == "write_guard_confirm_required"
            approve(b"y\n")
            assert "error" in await use("call", **ADD | {"arguments": {"text": "something else"}})
            assert posted(api) == []
            assert (await use("call", **ADD))["address"] == "@1"
            assert (await use("call", **ADD))["notice"]
            assert posted(api) == ["hello"]

    anyio.run(work)
    assert not list((home / "approvals").iterdir())
