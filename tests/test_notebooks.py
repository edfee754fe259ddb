"""Every notebook in `notebooks/` runs from top to bottom in a real kernel, with no network."""

import json
import re

import nbformat
import pytest
from nbclient import NotebookClient

from rote_jupyter import demo
from tests.support import ROOT, need

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
EXPECTED = {
    "tour": ["rides-by-sky: succeeded", '"showers":'],
    "paged-chart": ["first page only", "image/png", "rides-by-weekday: succeeded"],
    "guarded-writes": ["repair · bikes repairs/create · 201", "ordered · bikes repairs/create", "confirmed"],
    "knowledge-graph": ["← calls flow:local/busiest-rides", "[broken_link]", "[fingerprint_drift]"],
    "sharing": ["It has not been used", "city-facts: succeeded"],
    "archives-and-sql": ["Latency by tool"],
    "from-requests": ["rain-effect: succeeded", "-0."],
    "mcp-and-graphql": ["harbour-forecast: succeeded", '"station":'],
}


def text_of(cell):
    outputs = cell.get("outputs", ())
    parts = [
        [o.get("text", ""), *o.get("data", ()), o.get("data", {}).get("text/plain", "")] for o in outputs
    ]
    return "\n".join(text for part in parts for text in part)


def execute(notebook):
    """A cell tagged `confirm` must stop at a write. It is then confirmed and run again, as its reader would."""
    client = NotebookClient(notebook, timeout=200)
    with client.setup_kernel():
        for index, cell in enumerate(notebook.cells):
            client.execute_cell(cell, index)
            if "confirm" in cell.metadata.get("tags", ()):
                line = re.search(r"%rote guard confirm \w+", json.dumps(cell.outputs))[0]
                client.wait_for_reply(client.kc.execute(line))
                cell.metadata.tags = []
                client.execute_cell(cell, index)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_notebook_runs(path, monkeypatch):
    if path.stem in ("sharing", "knowledge-graph"):
        need("git")
    monkeypatch.setenv("JPY_SESSION_NAME", path.name)
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit notebooks without their outputs"
    execute(notebook)
    shown = "\n".join(map(text_of, notebook.cells))
    assert [text for text in EXPECTED.get(path.stem, ()) if text not in shown] == []
    assert "Traceback" not in shown and "Warning:" not in shown
    assert demo.TOKEN not in nbformat.writes(notebook)
    assert "widgets" not in notebook.metadata


def test_links_between_notebooks_lead_somewhere():
    links = {
        link for path in NOTEBOOKS for link in re.findall(r"\]\(([\w-]+\.ipynb)\)", path.read_text("utf-8"))
    }
    assert links and links <= {path.name for path in NOTEBOOKS}
