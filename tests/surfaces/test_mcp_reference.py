"""Against the protocol's own reference servers."""

import os
import shlex
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from rote_jupyter.errors import BadArgument, CallFailed
from rote_jupyter.reach import adapters
from tests.surfaces.waiting import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def listening(words, port):
    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(words, env=os.environ | {"PORT": str(port)}, **quiet) as process:
        try:
            assert eventually(is_up)
            yield
        finally:
            process.kill()


def exercise(rote, confirmed):
    assert rote("call all get-sum a=2 b=3").query(".content[0].text") == "The sum of 2 and 3 is 5."
    assert rote("call all echo message=007").query(".content[0].text") == "Echo: 007"
    weather = rote("call all get-structured-content location=Chicago")
    assert weather.query(".content[0].text | fromjson") == weather.query(".structuredContent")
    assert set(weather.to_pandas().columns) == {"temperature", "conditions", "humidity"}
    assert "humidity: " in repr(rote(f"schema {weather.address}"))
    assert rote("call all get-tiny-image").query(".content[1].mimeType") == "image/png"
    assert rote("probe all 'sum of two numbers'")[0].name == "get-sum"
    with pytest.raises(BadArgument):
        rote("call all get-sum a=two b=3")

    sums = rote("call all get-sum a=$item b=1 --each [1,2,3,4,5,6]")
    assert sums.query("map(.content[0].text[-2:-1] | tonumber)") == [2, 3, 4, 5, 6, 7]
    rote("call all resources/list --as listed")
    assert rote("call all resources/read uri=@listed{.resources[0].uri}").query(".contents[0].text")
    prompt = rote("call all prompts/get name=args-prompt arguments.city=Oslo")
    assert "Oslo" in prompt.query(".messages[0].content.text")

    with pytest.raises(CallFailed, match=r"no answer within 0\.1 s"):
        rote("call all trigger-long-running-operation duration=2 steps=1 --timeout 0.1")
    # The second toggle stops what the first started only if both reach the same session.
    assert "Started" in confirmed("call all toggle-simulated-logging").query(".content[0].text")
    assert "Stopped" in confirmed("call all toggle-simulated-logging --again").query(".content[0].text")


def test_everything_over_stdio(rote, confirmed, reference):
    rote(f'adapter new all --mcp "{shlex.join(reference("everything"))} stdio"')
    exercise(rote, confirmed)


@pytest.mark.parametrize(
    ("mode", "path", "transport"), [("streamableHttp", "mcp", "http"), ("sse", "sse", "sse")]
)
def test_everything_over_http_and_after_it_restarts(rote, confirmed, reference, mode, path, transport):
    words, port = [*reference("everything"), mode], free_port()
    with listening(words, port):
        rote(f"adapter new all --mcp http://127.0.0.1:{port}/{path}")
        assert adapters.load("all").settings.extra == {"transport": transport}
        exercise(rote, confirmed)
    with listening(words, port):
        assert "Started" in confirmed("call all toggle-subscriber-updates").query(".content[0].text")
    with pytest.raises(CallFailed, match="cannot reach the MCP server"):
        rote("call all echo message=anyone")


def test_filesystem(rote, confirmed, reference, session, tmp_path, monkeypatch):
    rows = Path("rows.json").absolute()
    session.set(path=str(rows), big='[{"id": 9007199254740993, "pad": "%s"}]' % ("x" * 2_000_000))
    rote(f'adapter new files --mcp "{shlex.join(reference("filesystem"))} ."')
    monkeypatch.chdir(tmp_path)
    adapter = adapters.load("files")
    effects = [adapter.tool(name).effect for name in ("read_text_file", "create_directory", "write_file")]
    assert effects == ["read", "write", "destructive"]
    confirmed("call files write_file path=$path content=$big")
    assert rows.stat().st_size > 2_000_000
    assert rote("call files read_text_file path=$path").to_pandas().id.tolist() == [9007199254740993]
    with pytest.raises(CallFailed, match="Access denied") as refused:
        rote(f"call files list_directory path={tmp_path}")
    assert refused.value.unit.query(".isError") is True
