import errno
import os
import shutil
import sys

import pytest

from rote_jupyter import search_flows
from rote_jupyter.share import survey
from tests.share.helpers import flow_text, write_flow


def found(text):
    return [hit["flow"] for hit in search_flows(text) if not hit["flow"].startswith("bootstrap/")]


@pytest.fixture(params=["tantivy", "whoosh"])
def engine(request, home):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(f'search = "{request.param}"')
    return request.param


@pytest.fixture(params=["watched", "not watched"])
def warm(request, home, monkeypatch):
    """A process that has searched before, as a kernel has."""
    if request.param == "not watched":
        monkeypatch.setattr(survey, "_is_local", lambda _: False)
    path = write_flow(home, "local/one", "Counts zebras.")
    for _ in range(3):
        assert found("zebras") == ["local/one"]
    return path


def test_every_part_of_a_flow_is_searched(engine, home):
    steps = {"a": {"endpoint": "adapter/shop", "method": "refundPayment"}}
    write_flow(home, "local/overdue_invoices", "Chases debtors.")
    write_flow(home, "local/b", tags=["warehouse"], discoverability={"tags": ["domain-shipping"]})
    write_flow(home, "acme/c", parameters=[{"name": "postalCode"}], steps=steps)
    write_flow(home, "loose", "Debtors and their invoices, among many other words of no consequence.")
    write_flow(home, "local/unfinished", "Chases debtors.", status="draft")
    (write_flow(home, "local/broken")).write_bytes(b"\xff not a flow")
    assert found("invoicing") == found("chasing a debtor") == ["local/overdue_invoices", "loose"]
    assert found("warehouse") == found("shipping") == found("wraehouse") == ["local/b"]
    assert found("postal code") == found("refund payments") == found("shop") == ["acme/c"]


@pytest.mark.parametrize(
    "text", ["", "?", 'a AND (b OR "', "title:[* TO *]", "\0\ud800", "日本語", "x " * 100_000], ids=range(7)
)
def test_any_text_is_a_query(engine, text):
    assert found(text) == []


def test_a_hit_shows_a_command_that_runs(home, cli):
    parameters = [
        {"name": "who", "default": "a b's"},
        {"name": "n", "required": True},
        {"name": "k", "secret": True},
    ]
    body = "def present(run, out):\n    out.result(run.params['who'] + run.params['n'])"
    write_flow(home, "local/greet", "Greets people.", parameters=parameters, body=body)
    (hit,) = cli("flow", "search", "greeting", "--odd", "--json").json
    assert hit["run"] in cli("flow", "search", "greeting").stdout
    assert os.popen(hit["run"] + " --output=json").read().strip() == '"a b\'sN"'


def test_edits_are_noticed_at_once(warm):
    for word in ("lizard", "walrus", "ferret") * 2:  # of one length, within one tick of the clock
        times = warm.stat()
        warm.write_text(flow_text("one", f"Counts {word}."))
        os.utime(warm, ns=(times.st_atime_ns, times.st_mtime_ns))
        assert found(word) == ["local/one"] and found("zebras") == []
    warm.with_name("draft").write_text(flow_text("one", "Counts ferret.", status="draft"))
    warm.with_name("draft").replace(warm)
    assert found("ferret") == []


def test_new_moved_and_deleted_flows_are_noticed(warm, home):
    flows = home / "flows"
    write_flow(home, "local/two", "Counts lions.")
    write_flow(home, "acme/three", "Counts tigers.")
    assert found("lions") + found("tigers") == ["local/two", "acme/three"]
    (flows / "local/two").rename(flows / "acme/two")
    assert found("lions") == ["acme/two"]
    write_flow(home, "acme/two", "Counts otters.")
    assert found("otters") == ["acme/two"]
    (flows / "acme").rename(flows / "zeta")
    assert found("tigers") == ["zeta/three"]
    warm.unlink()
    shutil.rmtree(flows / "zeta/three")
    assert found("zebras tigers") == []
    write_flow(home, "local/one", "Counts zebras.")
    assert found("zebras") == ["local/one"]
    home.rename(home.with_name("elsewhere"))
    write_flow(home, "local/four", "Counts zebras.")
    assert found("zebras") == ["local/four"]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_edit_through_a_link_is_noticed(warm, tmp_path, link):
    (real := tmp_path / "real.py").write_text(flow_text("one", "Counts lions."))
    warm.unlink()
    link(real, warm)
    assert found("lions") == ["local/one"]
    real.write_text(flow_text("one", "Counts otters."))
    assert found("otters") == ["local/one"]


def test_processes_share_one_index(warm, home, cli):
    write_flow(home, "local/two", "Counts lions.")
    assert (
        [hit["flow"] for hit in cli("flow", "search", "lions", "--json").json]
        == found("lions")
        == ["local/two"]
    )


@pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")
def test_a_watched_search_opens_no_flow(home, monkeypatch):
    write_flow(home, "local/one", "Counts zebras.")
    monkeypatch.setattr(survey, "_is_local", lambda _: True)
    found("a"), found("b")
    monkeypatch.setattr(survey.Survey, "_look", None)
    assert found("zebras") == ["local/one"]


@pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")
def test_results_stay_fresh_when_watches_run_out(home, monkeypatch):
    from inotify_simple import INotify

    def add_watch(self, path, mask, real=INotify.add_watch):
        if path.endswith("/one"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(self, path, mask)

    monkeypatch.setattr(INotify, "add_watch", add_watch)
    for word in ("zebras", "lions", "otters", "tigers"):
        write_flow(home, "local/one", word)
        assert found(word) == ["local/one"]


@pytest.mark.parametrize("damage", ["files.json", "rote.json", "*.idx", "*"])
def test_a_damaged_index_is_rebuilt(home, cli, damage):
    write_flow(home, "local/one", "Counts zebras.")
    found("zebras")
    damaged = [path for path in (home / "index").rglob(damage) if path.is_file()]
    for path in damaged:
        path.unlink()
        path.write_bytes(b"junk")
    write_flow(home, "local/two", "Counts zebras too.")
    assert damaged and len(cli("flow", "search", "zebras", "--json").json) == 2
    assert sorted(found("zebras")) == ["local/one", "local/two"]
