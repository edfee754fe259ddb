import json
import os
import shlex
import signal
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

from tests.shell import in_kernel
from tests.surfaces.waiting import ended, pid_in


def test_one_notebook_joins_every_surface_and_its_flow_replays(server, shop, reference, cli, tmp_path):
    server.answer = lambda seen: {"model": f"bike-{seen.query['rider']}"}
    cells = [
        "%load_ext rote_jupyter",
        f'%rote adapter new all --mcp "{shlex.join(reference("everything"))}"',
        '%%rote params\nrider = "ada"',
        f"pick = %rote GET {server.url}/pick rider=$rider",
        "import asyncio\nawait asyncio.sleep(0)",
        "echo = %rote call all echo message=@pick{.model}",
        "loud = %rote proc run --stdin @echo{.content[0].text} -- tr a-z A-Z",
        f"%rote browse {shop.url}/search?q=@loud{{.stdout.text}}",
        "page = %rote browse snapshot\npage",
        "found = page.to_pandas('.tables[0].rows').Found[0]\nfound",
        "%rote crystallize joined --target found",
    ]
    notebook = in_kernel(cells, tmp_path / "joined.ipynb")
    assert "data:image/jpeg;base64," in json.dumps(notebook.cells[-3].outputs)
    assert notebook.cells[-2].outputs[0].data["text/plain"] == "'ECHO: BIKE-ADA'"

    assert "ECHO: BIKE-GRACE" in json.dumps(cli("flow", "run", "joined", "rider=grace", "--output=json").json)
    before = len(server.seen), len(shop.seen)
    cli("flow", "test", "joined")
    assert (len(server.seen), len(shop.seen)) == before


@pytest.mark.parametrize("how", ["restart", "kill"])
def test_children_end_with_their_kernel(odd, shop, how):
    cell = f"""
%rote adapter new odd --mcp '{odd} --stubborn'
import asyncio, json, psutil, rote_jupyter
await asyncio.sleep(0)
assert rote_jupyter.workspace().adapter("odd").call("state").ok
%rote browse {shop.url}/search?q=a
children = {{child.pid: child.name() for child in psutil.Process().children(recursive=True)}}
with open("children", "w") as file:
    json.dump(children, file)
"""
    manager, client = start_new_kernel()
    try:
        client.execute("%load_ext rote_jupyter")
        reply = client.execute_interactive(cell, timeout=120)["content"]
        assert reply["status"] == "ok", reply
        children = json.loads(Path("children").read_text())
        assert "sleep" in children.values() and any("chrom" in name for name in children.values())

        client.execute("%rote proc run -- sh -c 'sleep 0.1; sleep 100 & echo $! > child; wait'")
        running = pid_in("child")
        if how == "kill":
            os.kill(manager.provisioner.pid, signal.SIGKILL)
        else:
            manager.shutdown_kernel(restart=True)
        assert [pid for pid in [running, *map(int, children)] if not ended(pid)] == []
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True) if manager.has_kernel else manager.cleanup_resources()
