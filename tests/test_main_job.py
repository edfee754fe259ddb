"""The main job on input that we did not write: Jupyter Server's own spec, and a live Jupyter server."""

import os
import socket
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path

import httpx
import pytest

from tests.shell import in_kernel

TOKEN = "jupyter-canary-5b1c9e7f30aa"


@pytest.fixture
def jupyter(tmp_path):
    for folder, text in (("a", "first"), ("b", "second")):
        (tmp_path / "root" / folder).mkdir(parents=True)
        (tmp_path / "root" / folder / f"{text} note.txt").write_text(f"the {text} text")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--allow-root", "--no-browser", f"--port={port}", f"--ServerApp.root_dir={tmp_path / 'root'}"]
    command = [sys.executable, "-m", "jupyter_server", *options, "--ServerApp.jpserver_extensions={}"]
    environment = os.environ | {"JUPYTER_TOKEN": TOKEN, "JUPYTER_RUNTIME_DIR": str(tmp_path / "runtime")}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
        server.kill()


def test_explore_crystallize_and_replay_with_another_parameter(jupyter, cli, home, monkeypatch):
    assert httpx.get(f"{jupyter}/api/contents").status_code == 403
    monkeypatch.setenv("LAB_TOKEN", TOKEN)
    spec = files("jupyter_server") / "services" / "api" / "api.yaml"
    in_kernel(
        [
            f"%load_ext rote_jupyter\n%rote adapter new lab {spec} --base-url {jupyter} --token-env LAB_TOKEN",
            ("folder = 'a'", "parameters"),
            "kernels = %rote call lab GET /api/kernelspecs",
            "listing = %rote call lab GET /api/contents/{path} path=$folder",
            "note = %rote call lab GET /api/contents/{path} path=@listing{.content[0].path}",
            "answer = [kernels['default'], note['content']]",
            "%rote dag\n%rote crystallize first-note --target answer",
        ],
        Path("explore.ipynb"),
    )
    run = cli("flow", "run", "first-note", "folder=b", "--json").json
    assert run["result"] == ["python3", "the second text"]
    roots = [run["steps"][name] for name in ("kernels", "listing")]
    assert max(step["start_ms"] for step in roots) < min(
        step["start_ms"] + step["duration_ms"] for step in roots
    )
    assert cli("flow", "run", "first-note", "--output=json").json == ["python3", "the first text"]
    for path in [*home.rglob("*"), Path("explore.ipynb")]:
        assert not path.is_file() or TOKEN.encode() not in path.read_bytes(), path
    assert "<svg" in Path("explore.ipynb").read_text()
