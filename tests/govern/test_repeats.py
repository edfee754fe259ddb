"""A write that is run again is not sent again; one that is meant again is."""

import subprocess
import sys

import pytest

from rote_jupyter.errors import StorageError

from .helpers import nonce, refused, writes

pytestmark = pytest.mark.filterwarnings("ignore:.*already sent")


@pytest.fixture
def allowed(server, rote):
    rote(f"guard set {server.url} '*' audit")
    return server


def sent(server):
    return "".join(seen.json["v"] for seen in writes(server))


def test_going_back_to_an_earlier_value_is_a_new_write_that_needs_its_own_nonce(rote, server):
    for value in "ABAB":
        line = f"PUT {server.url}/state v={value}"
        unit = rote(f"{line} --nonce {nonce(rote, line)}")
        assert rote(line).id == unit.id
    assert sent(server) == "ABAB"


@pytest.mark.parametrize(
    ("do", "undo"),
    [("POST {}/labels v=A", "DELETE {}/labels/7"), ("POST {}/jobs/1/lock v=A", "POST {}/jobs/1/unlock v=A")],
)
def test_what_was_undone_can_be_done_again(rote, allowed, do, undo):
    allowed.answer = lambda seen: {"id": 7}
    for line in (do, undo, do, do, undo, undo):
        rote(line.format(allowed.url))
    assert len(allowed.seen) == 4


def test_other_writes_undo_no_creation(rote, allowed):
    allowed.answer = lambda seen: {"id": 7, "count": 8}
    for line in ("POST {}/x v=A", "POST {}/x v=B", "PATCH {}/x/7 v=C", "DELETE {}/x/8 v=D", "POST {}/x v=A"):
        rote(line.format(allowed.url))
    assert sent(allowed) == "ABCD"


def test_run_all_sends_each_cell_once_and_an_edited_cell_can_go_back(nb, allowed):
    def run(cell, *values):
        nb.run("\n".join(f"%rote PUT {allowed.url}/state v={value}" for value in values), id=cell)

    for _ in range(3):
        for cell, values in enumerate(["A", "A", "B", "A", "CD"]):
            run(f"cell-{cell}", *values)
    assert sent(allowed) == "ABACD"
    for value in "XYXX":
        run("edited", value)
    assert sent(allowed) == "ABACDXYX"


def test_a_script_run_twice_sends_its_writes_once(allowed):
    code = f"""import rote_jupyter as rote
for v in "ABA": rote.workspace("nightly").request("PUT", "{allowed.url}/state", {{"v": v}})"""
    for _ in range(2):
        subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    assert sent(allowed) == "ABA"


def test_a_batch_can_go_back_and_its_own_rows_undo_nothing(rote, allowed):
    for value in "ABAA":
        rote(f"PUT {allowed.url}/x/$item v={value} --each [1,2]")
    for _ in range(2):
        rote(f"""PUT {allowed.url}/y v=$item --each '["C","D"]'""")
    assert sent(allowed) == "AABBAACD"


@pytest.mark.parametrize("status", [502, 504])
def test_a_gateways_failure_may_hide_a_write_that_arrived(rote, allowed, status):
    allowed.answer = lambda seen: (status, {})
    assert "unknown" in str(refused("call_failed", rote, f"POST {allowed.url}/pay v=A"))
    refused("write_outcome_unknown", rote, f"POST {allowed.url}/pay v=A")
    assert sent(allowed) == "A"


def test_a_write_whose_answer_cannot_be_stored_says_that_it_was_sent(rote, allowed, session):
    allowed.answer = lambda seen: {"large": "x" * 100_000}
    (session.workspace.path / "bodies").rmdir()
    with pytest.raises(StorageError, match="was sent, but HTTP 200"):
        rote(f"POST {allowed.url}/pay v=A")
    refused("write_outcome_unknown", rote, f"POST {allowed.url}/pay v=A")


@pytest.mark.parametrize(("path", "count"), [("login", 2), ("checkouts", 1)])
def test_a_login_alone_is_repeated_when_its_token_went_with_its_process(rote, cli, server, path, count):
    server.answer = lambda seen: {"access_token": f"sess-5d41402abc4b2a76b971{len(server.seen)}"}
    line = f"POST {server.url}/{path} v=A"
    cli(*line.split(), "--workspace", "test", "--nonce", nonce(rote, line))
    assert rote(line).id == rote(line).id == len(server.seen) == count
