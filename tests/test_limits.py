"""docs/limits.md is true, and input past a limit is refused quickly, in little memory."""

import gzip
import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import rote_jupyter
from rote_jupyter.errors import BadArgument, CallFailed, LimitExceeded, RoteError
from rote_jupyter.flow import file, yaml
from rote_jupyter.reach import sources, transport, web
from tests.support import ROOT

STATED = {
    "A response, after": "reach.transport.MAX_BODY",
    "A request's body": "reach.web.MAX_REQUEST",
    "A server's silence": "reach.transport.SILENCE",
    "A whole response": "reach.transport.PATIENCE",
    "Retries": "reach.web.RETRIES reach.web.LONGEST_PAUSE",
    "Redirects": "reach.web.MAX_REDIRECTS",
    "Pages": "executor.pages.MAX_PAGES",
    "Items of a batch": "executor.items.MAX_ITEMS",
    "A body that `capture`": "executor.capture.MAX_STREAM_BYTES",
    "An argument that": "reach.convert.MAX_DEPTH",
    "Open brackets": "record.reference.MOST_OPEN",
    "YAML": "flow.yaml.MAX_DEPTH flow.yaml.MAX_INDENT",
    "What YAML": "flow.yaml.MAX_ALIASED_NODES flow.yaml.MAX_ALIASED_BYTES",
    "A spec or": "reach.sources.MAX_BYTES",
    "Files that a spec": "reach.documents.MAX_FILES",
    "A flow's file ": "flow.file.MAX_BYTES",
    "A notebook to": "crystallize.saved.MAX_BYTES",
    "A local module": "crystallize.packages.MAX_LOCAL_BYTES",
    "Files that a blessing": "govern.package.MAX_FILES",
    "A flow's files": "runner.cluster.parcel.MAX_FILE_BYTES",
    "A release": "share.release.MAX_FILES share.release.MAX_BYTES",
    "A body in an archive": "archive.snapshot.LARGEST_BODY",
    "A secret": "commands.vault.MAX_SECRET",
    "A vault": "govern.sealing.MAX_BYTES",
    "Memory of one jq": "record.jq_worker.BASE_MEMORY record.jq_worker.MEMORY_PER_INPUT_BYTE",
    "Cells": "record.records.MOST_CELLS",
    "Depth that": "record.schema.DEEPEST",
    "Fields": "record.schema.MOST_FIELDS",
    "Items without": "record.diff.MOST_ALIGNED",
    "Depth of typed": "archive.inputs.DEEPEST",
    "Bodies cached": "record.document.CACHE_BYTES",
    "Words": "search.MAX_TERMS",
    "A program's": "reach.process.run.MAX_OUTPUT_BYTES",
    "An MCP server's": "reach.mcp.connection.START_SECONDS",
    "An event": "reach.mcp.transports.MAX_MESSAGE_BYTES",
    "Sandboxed": "reach.deno.SANDBOX_SECONDS",
    "A request from": "runner.play.script.MAX_REQUEST_BYTES",
    "A request to": "serve.chat.MAX_BYTES",
    "A nonce": "govern.approvals.NONCE_SECONDS",
    "Waiting": "record.database.WAIT_SECONDS",
    "Files in a": "graph.repository.MAX_FILES",
    "A source file": "graph.extract.MAX_BYTES graph.extract.MAX_NOTEBOOK_BYTES",
    "Units": "graph.extract.recorded.MAX_UNITS",
}
UNITS = {"": 1, "MiB": 2**20, "GiB": 2**30, "minutes": 60}
DEEP = 100_000


def constant(name):
    module, _, name = name.rpartition(".")
    return getattr(import_module(f"rote_jupyter.{module}"), name)


def test_the_page_states_the_values_in_the_code():
    page = (ROOT / "docs" / "limits.md").read_text()
    for row, names in STATED.items():
        [cell] = re.findall(rf"(?m)^\| {re.escape(row)}[^|]*\|([^|]*)", page)
        figures = re.findall(r"(\d[\d,]*) ?(MiB|GiB|minutes)?", cell)
        stated = [int(number.replace(",", "")) * UNITS[unit] for number, unit in figures]
        assert stated == [constant(name) for name in names.split()], row


def chained(count, around):
    return "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} {around(f'*a{n}')}\n" for n in range(count))


BOMBS = {
    "flow": "a: " + "[" * DEEP + "]" * DEEP,
    "block": "a:\n" + "- " * DEEP + "x",
    "keys": "? " * DEEP + "x",
    "just too deep": "a:\n" + "- " * yaml.MAX_DEPTH + "x",
    "many aliases": chained(12, lambda alias: f"[{', '.join([alias] * 9)}]"),
    "deep aliases": chained(70, lambda alias: "[" * 190 + alias + "]" * 190),
    "large aliases": f"a: &a {'x' * 4_000_000}\nb: [{'*a, ' * 1500}]",
}
CAPPED = """
import pathlib, resource, sys
import rote_jupyter as rote
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
text = sys.stdin.read()
pathlib.Path("a.yaml").write_text(text)
pathlib.Path("main.py").write_text(f"'''\\n@rote-frontmatter\\n---\\n{text}\\n---\\n'''".replace("'", '"'))
for line, cell in ("adapter new a a.yaml", None), ("flow show main.py", None), (f"POST {sys.argv[1]}", text):
    try:
        rote.run(line, cell)
    except rote.RoteError as error:
        print(error.code)
"""


@pytest.mark.parametrize("name", BOMBS)
def test_yaml_bombs_are_refused_in_specs_flows_and_cells(name, server):
    command = [sys.executable, "-c", CAPPED, server.url]
    done = subprocess.run(command, input=BOMBS[name], capture_output=True, text=True)
    assert done.stdout.split() == ["limit_exceeded"] * 3, done.stderr


def test_yaml_within_the_limits_is_read_whole():
    assert json.dumps(yaml.load("- " * yaml.MAX_DEPTH + "x", "It", RoteError)).count("[") == yaml.MAX_DEPTH
    found = yaml.load("a: &a {n: 1}\nb: [" + "{<<: *a, 2: 2}, " * 5000 + "]\n---\n", "It", RoteError)
    assert found["b"] == [{"n": 1, "2": 2}] * 5000


@pytest.mark.parametrize("cell", ["a: 1\n\0b: 2", "a: 1\n---\nb: 2", "a: {<<: [1]}"])
def test_a_cell_is_never_read_in_part(rote, server, cell):
    with pytest.raises(BadArgument, match="YAML"):
        rote(f"POST {server.url}", cell)


def test_a_deep_response_is_kept(rote, server):
    body = b'{"a":' * DEEP + b"1" + b"}" * DEEP
    server.answer = lambda _: (200, body, {"Content-Type": "application/json"})
    unit = rote(f"GET {server.url}")
    for line in ("@1 .a", "@1 keys", "schema @1", "sql 'from @1'", f"GET {server.url} a=@1{{.}}"):
        with pytest.raises(RoteError, match="nested"):
            rote(line)
    assert unit.content == body


@pytest.mark.parametrize("depth", [1000, DEEP])
def test_a_deep_argument_is_refused(rote, session, server, depth):
    value = []
    for _ in range(depth):
        value = [value]
    with pytest.raises(LimitExceeded):
        session.request("POST", server.url, json=value)
    with pytest.raises(LimitExceeded):
        rote(f"POST {server.url} {'[' * depth}{']' * depth}")
    assert server.seen == []


@pytest.mark.parametrize("compressed", [False, True])
def test_a_response_one_byte_too_large_fails(rote, server, monkeypatch, compressed):
    monkeypatch.setattr(transport, "MAX_BODY", 3_000_000)
    pack, headers = (gzip.compress, {"Content-Encoding": "gzip"}) if compressed else (bytes, {})
    server.answer = lambda seen: (200, pack(b" " * int(seen.query["n"])), headers)
    assert rote(f"GET {server.url} n=3000000").entry.size == 3_000_000
    with pytest.raises(CallFailed, match="over the limit"):
        rote(f"GET {server.url} n=3000001")


def test_a_request_one_byte_too_large_is_not_sent(rote, server, monkeypatch):
    monkeypatch.setattr(web, "MAX_REQUEST", 4)
    with pytest.raises(RoteError, match="confirmation"):
        rote(f"POST {server.url} --body 1234")
    with pytest.raises(LimitExceeded, match="Nothing was sent"):
        rote(f"POST {server.url} --body 12345")


@pytest.mark.parametrize(
    ("line", "name", "limit"),
    [("adapter new a", "a.json", sources.MAX_BYTES), ("flow run", "main.py", file.MAX_BYTES)],
)
def test_a_file_one_byte_too_large_is_not_read(rote, line, name, limit):
    with open(name, "wb") as sparse:
        sparse.truncate(limit + 1)
    with pytest.raises(LimitExceeded):
        rote(f"{line} {name}")


@pytest.mark.parametrize("word", ["", "no/such", "folder", "x" * 5000, "~nobody9/a", "a\udce9"], ids=range(6))
@pytest.mark.parametrize("line", ["adapter new a", "flow run", "crystallize a --from", "vault import", "sql"])
def test_a_bad_word_gets_our_own_error(session, line, word):
    from rote_jupyter.commands.dispatch import run

    Path("folder").mkdir()
    with pytest.raises(RoteError):
        run(session, [*line.split(), word])


def test_a_home_that_cannot_be_made_is_named(home):
    home.write_text("")
    with pytest.raises(RoteError, match="ROTE_HOME"):
        rote_jupyter.run("init a")


def test_output_survives_an_ascii_locale(cli, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "Zo\\xeb" in cli("init", "Zoë").stdout
    assert "Zoë" in str(cli("init", "Zoë", "--json", encoding="utf-8").json)
