"""Installing a large spec, and what its size costs a call afterwards.

FastMCP runs in an environment of its own, which uv makes once under `.cache/`: it pins another `mcp`.
"""

from __future__ import annotations

import itertools
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Row, side_by_side
from rote_jupyter.reach import adapters
from rote_jupyter.reach.base import Setting, prepare
from tests.support import ROOT, npm_package

PEER = """
import json, sys, httpx2, fastmcp
for line in sys.stdin:
    with open(line.strip(), "rb") as file:
        fastmcp.FastMCP.from_openapi(json.load(file), httpx2.AsyncClient(base_url="http://127.0.0.1"))
    print(flush=True)
"""


def rows() -> Iterator[Row]:
    github = npm_package("@octokit/openapi@24.0.0") / "generated" / "api.github.com.json"
    ids = (f"a{number}" for number in itertools.count())  # a new id each time, so that nothing is reused
    command = [fastmcp_python(), "-c", PEER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def fastmcp() -> None:
            print(github, file=peer.stdin, flush=True)
            assert peer.stdout and peer.stdout.readline(), "FastMCP failed"

        times = side_by_side(
            {
                "install": lambda: adapters.install(next(ids), github),
                "probe": lambda: adapters.install(next(ids), github).probe("list pull requests"),
                "FastMCP": fastmcp,
            },
            rounds=3,
        )
    peers = {"FastMCP from_openapi": times["FastMCP"]}
    yield Row("Install GitHub's spec (13 MB)", times["install"], peers, 0.1)
    yield Row("Install GitHub's spec, then index it for the first probe", times["probe"], peers, 0.5)

    with tempfile.TemporaryDirectory() as folder:
        small, large = (generated(Path(folder), count) for count in (10, 10_000))
        took = side_by_side({"large": lambda: adapters.install(next(ids), large)}, rounds=3)["large"]
        yield Row("Install 10,000 operations", took, {"the stated bound": 3.0}, 1)
        for id, spec in (("small", small), ("large", large)):
            adapters.install(id, spec)
    for work, measure in (("Prepare a call", prepared), ("Open an adapter and find a tool", opened)):
        times = side_by_side({id: partial(measure, id) for id in ("small", "large")}, rounds=500)
        yield Row(f"{work}, among 10,000 operations", times["large"], {"among 10": times["small"]}, 1.5)


def prepared(id: str) -> object:
    step = {"endpoint": id, "method": "put5", "params": {"id": "7", "dry": "true", "f0": "a"}}
    return prepare("adapter", step, Setting("benchmark", ROOT))


def opened(id: str) -> object:
    return adapters.Adapter(adapters.folder(id)).tool("put5").parameters


def generated(folder: Path, count: int) -> Path:
    """A spec in which each operation has parameters, a body and a schema of its own."""
    parameters = [
        {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}},
        {"name": "dry", "in": "query", "description": "Only check.", "schema": {"type": "boolean"}},
    ]
    thing = {"properties": {f"f{n}": {"type": "string", "description": "A field."} for n in range(10)}}
    paths = {}
    for number in range(count):
        content = {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/T{number}"}}}}
        operation = {
            "operationId": f"put{number}",
            "summary": f"Replace thing {number}",
            "parameters": parameters,
        }
        paths[f"/things{number}/{{id}}"] = {
            "put": operation | {"requestBody": content, "responses": {"200": content}}
        }
    spec = {"openapi": "3.0.3", "servers": [{"url": "http://127.0.0.1"}], "paths": paths}
    spec["components"] = {"schemas": {f"T{number}": thing for number in range(count)}}
    path = folder / f"{count}.json"
    path.write_text(json.dumps(spec))
    return path


def fastmcp_python() -> Path:
    folder = ROOT / ".cache" / "fastmcp"
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        uv = shutil.which("uv") or Path(sys.executable).with_name("uv")
        run = partial(subprocess.run, check=True)
        run([uv, "venv", "--quiet", "--clear", "--python", sys.executable, folder])
        run([uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", python, "fastmcp==4.2.12"])
        (folder / "installed").touch()
    return python
