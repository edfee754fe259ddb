"""The manual is true: its examples run, its links lead somewhere, and its reference is current."""

import re
from pathlib import Path

import pytest

import rote_jupyter as rote
from rote_jupyter import demo
from tests import reference
from tests.support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def examples(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / page).read_text())


@pytest.fixture
def bikes(monkeypatch):
    api = demo.start()
    rote.add_adapter("bikes", api.spec, base_url=api.url, token_env=api.token_env)


@pytest.mark.parametrize(
    ("page", "flow"),
    [("README.md", "rides-by-sky"), ("docs/concepts.md", "largest-station"), ("docs/python.md", "rides")],
)
def test_the_examples_run_and_leave_a_flow_that_runs(nb, page, flow):
    nb.run(*examples(page))
    assert rote.run_flow(flow, {"city": "port-ember"}).ok


def test_the_flow_written_by_hand_runs(bikes):
    Path("main.py").write_text(examples("docs/flows.md")[0])
    assert re.fullmatch(
        r"Frostmere: \d+ rides", rote.run_flow("main.py", {"city": "frostmere"}).output.summary_text
    )


def test_the_command_reference_is_current():
    assert reference.PATH.read_text() == reference.text(), "run ./dev docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    assert [
        page.name
        for page in ROOT.glob("docs/*.md")
        if f"docs/{page.name}" not in (ROOT / "README.md").read_text()
    ] == []
