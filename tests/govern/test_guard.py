import json
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pandas as pd
import pytest

import rote_jupyter
from rote_jupyter.errors import RoteError
from rote_jupyter.govern import approvals

from .helpers import ROTE, nonce, refused, writes

CREATE = """call shop items/create '{"n": 1}'"""
pytestmark = pytest.mark.filterwarnings("ignore:.*already sent")


def decisions(rote):
    return [line["decision"] for line in rote("guard log --limit 0")]


def test_reads_pass_searches_are_audited_and_the_rest_wait(rote, shop, server):
    assert rote("call shop items/list").entry.guard == "allow"
    assert rote("call shop search '{}'").entry.guard == "audit"
    for line in (
        CREATE,
        "call shop items/delete id=1",
        "call shop auth_revoke",
        f"PUT {server.url}/x '{{}}'",
    ):
        nonce(rote, f"{line} --yes")
    assert [seen.path for seen in server.seen] == ["/items", "/search"]
    assert decisions(rote) == ["audit", *["confirm_required"] * 4]


def test_a_nonce_sends_once_and_a_rerun_gets_the_recorded_unit(rote, shop, server):
    token = nonce(rote, CREATE)
    unit = rote(f"""call shop items/create '{{"n": 1, "_nonce": "{token}"}}'""")
    assert rote(CREATE).id == rote(f"{CREATE} --nonce {token}").id == unit.id
    assert "used already" in str(
        refused("write_guard_confirm_required", rote, f"{CREATE} --again --nonce {token}")
    )
    assert [seen.json for seen in server.seen] == [{"n": 1}]
    rote(f"guard confirm {nonce(rote, f'{CREATE} --again')}")
    rote(f"{CREATE} --again")
    assert len(server.seen) == 2


def test_wrong_swapped_foreign_and_expired_nonces_say_why_and_send_nothing(rote, shop, server, monkeypatch):
    other = nonce(rote, """call shop items/create '{"n": 2}'""")
    foreign = nonce(rote_jupyter.workspace("other").adapter("shop").call, "items/create", {"n": 1})
    monkeypatch.setattr(approvals, "NONCE_SECONDS", -1)
    expired = nonce(rote, CREATE)
    reasons = {"nonsense": "not issued", foreign: "not issued", other: "another request", expired: "expired"}
    for token, reason in reasons.items():
        assert reason in str(refused("write_guard_confirm_required", rote, f"{CREATE} --nonce {token}"))
    assert "expired" in str(refused("write_guard_invalid_nonce", rote, f"guard confirm {expired}"))
    refused("write_guard_invalid_nonce", rote, "guard confirm nonsense")
    assert not server.seen


def test_an_approval_expires_too(rote, shop, server, session):
    rote(f"guard confirm {nonce(rote, CREATE)}")
    session.workspace.db.rows("UPDATE approvals SET expires = 1")
    nonce(rote, CREATE)
    assert not server.seen


@pytest.mark.parametrize("again", [False, True])
def test_threads_that_race_with_one_nonce_send_once(shop, server, session, again):
    token = nonce(session.adapter("shop").call, "items/create", {"n": 1})

    def send(_):
        with suppress(RoteError):
            rote_jupyter.workspace("test").adapter("shop").call(
                "items/create", {"n": 1}, nonce=token, again=again
            )

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(send, range(12)))
    assert len(server.seen) == 1


def test_processes_that_race_with_one_nonce_send_once(rote, shop, server, cli):
    words = ["call", "shop", "items/create", '{"n": 1}', "--workspace", "test", "--json"]
    asked = cli(*words, status=1).json
    assert asked["error"] == "write_guard_confirm_required"
    command = [*ROTE, *words, "--again", "--nonce", asked["nonce_token"]]
    racers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert sorted(racer.wait() for racer in racers) == [0, 1, 1, 1]
    assert len(server.seen) == 1


def test_the_low_tier_audits_all_but_destructive_writes(rote, shop, server):
    rote("guard set shop --tier low")
    assert rote(CREATE).entry.guard == "audit"
    nonce(rote, "call shop items/delete id=1")
    rote("guard set shop --tier high")
    nonce(rote, f"{CREATE} --again")
    assert len(server.seen) == 1


def test_the_most_exact_policy_wins_and_nothing_overrides_deny(rote, shop, server):
    token = nonce(rote, "call shop items/delete id=1")
    rote("guard grant shop items/delete --times 5")
    for line in ("'*' deny", "items/* allow", "'DELETE *' deny", "'GET /items' confirm"):
        rote(f"guard set shop {line}")
    assert rote(CREATE).entry.guard == "allow"
    refused("write_guard_denied", rote, f"call shop items/delete id=1 --nonce {token}")
    refused("write_guard_denied", rote, "call shop search '{}'")
    rote(f"call shop items/list --nonce {nonce(rote, 'call shop items/list')}")
    assert [seen.method for seen in server.seen] == ["POST", "GET"]
    assert rote("guard show shop items/delete")[0]["mode"] == "deny"
    rote("guard set shop items/list default")
    assert rote("call shop items/list").entry.guard == "allow"


def test_a_read_only_tool_is_sent_afresh_each_time(rote, shop, server):
    rote("guard set shop report read-only")
    assert rote("call shop report '{}'").id != rote("call shop report '{}'").id
    assert len(server.seen) == 2


def test_a_hosts_policy_covers_its_pattern_alone(rote, server):
    rote(f"guard set {server.url} 'post /items/*' audit")
    rote(f"POST {server.url}/items/7 '{{}}'")
    for line in ("POST {}/items/7/refund", "PUT {}/items/7", "POST {}/items/..%2Fadmin"):
        nonce(rote, line.format(server.url) + " '{}'")
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("set shpo '*' deny", "Did you mean shop"),
        ("set shop items/craete deny", "items/create"),
        ("set shop orders/* deny", "No tool"),
        ("set shop items/create block", "allow, audit"),
        ("set shop --tier none", "low, medium or high"),
        ("grant example.test items", "a method and a path"),
        ("grant shop items/create --times -1", "from 0"),
        ("resolve w1 arrived", "no write w1"),
    ],
)
def test_a_rule_that_could_match_nothing_is_refused(rote, shop, line, said):
    with pytest.raises(RoteError, match=said):
        rote(f"guard {line}")


@pytest.mark.parametrize(
    "text", ["", "{", '{"tools": {"x": "block"}}', '{"tool": {}}', '{"format": 2}', "[]"]
)
def test_a_broken_policy_file_stops_calls_and_is_named(rote, shop, server, text):
    (shop.path / "config/policies.json").write_text(text)
    for line in (CREATE, "call shop items/list", "guard show"):
        assert "policies.json" in str(refused("write_guard_bad_policy", rote, line))
    assert not server.seen


def test_a_policy_edited_by_hand_holds_from_the_next_call(rote, shop):
    rote("call shop items/list")
    (shop.path / "config/policies.json").write_bytes(b'\xef\xbb\xbf{"tools":\r\n{"items/list": "deny"}}')
    refused("write_guard_denied", rote, "call shop items/list")


def test_a_grant_covers_so_many_calls_of_one_tool_in_one_workspace(rote, shop, server, session):
    for _ in range(2):
        rote("guard grant shop 'POST /items' --times 3")
    nonce(rote, "call shop report '{}'")
    nonce(rote_jupyter.workspace("other").adapter("shop").call, "items/create", {"n": 0})
    nonce(session.adapter("shop").call, "items/create", each=[{"n": n} for n in range(4)])
    for n in range(3):
        assert session.adapter("shop").call("items/create", {"n": n}).entry.guard == "granted"
    nonce(session.adapter("shop").call, "items/create", {"n": 3})
    assert len(server.seen) == 3


def test_300_rows_are_written_once_each_on_one_confirmation_though_the_server_fails(
    rote, shop, server, session
):
    stored = []

    def answer(seen):
        if 120 < len(server.seen) <= 200:
            return 503, {"message": "down"}
        stored.append(seen.json["n"])
        return seen.json

    server.answer = answer
    rows, call = pd.DataFrame({"n": range(300)}), session.adapter("shop").call
    asked = refused("write_guard_confirm_required", call, "items/create", each=rows)
    assert asked.details["count"] == 300 and not server.seen
    failure = refused("call_failed", call, "items/create", each=rows, nonce=asked.details["nonce_token"])
    assert "80 of 300" in str(failure)
    unit = call("items/create", each=rows)
    assert unit.json() == rows.to_dict("records")
    assert call("items/create", each=rows).id == unit.id
    assert sorted(stored) == list(range(300)) and len(server.seen) == 380
    assert Counter(decisions(rote)) == {"confirm_required": 1, "confirmed": 380}


def test_a_batchs_nonce_covers_no_other_rows(shop, server, session):
    call = session.adapter("shop").call
    token = nonce(call, "items/create", each=[{"n": 1}, {"n": 2}])
    nonce(call, "items/create", each=[{"n": 1}, {"n": 3}], nonce=token)
    assert not server.seen


def test_rows_sent_in_another_batch_are_skipped_unless_asked_again(rote, shop, server, session):
    rote("guard set shop --tier low")
    call = session.adapter("shop").call
    call("items/create", each=[{"n": 1}, {"n": 2}])
    assert "1 of 2" in call("items/create", each=[{"n": 2}, {"n": 3}]).notice
    call("items/create", each=[{"n": 1}, {"n": 3}], again=True)
    assert [seen.json["n"] for seen in server.seen] == [1, 2, 3, 1, 3]


@pytest.mark.parametrize(("decision", "sent"), [("arrived", 1), ("lost", 2), ("--again", 2)])
def test_an_unknown_outcome_waits_for_the_user(rote, server, decision, sent):
    server.answer = lambda seen: time.sleep(0.3 * (len(server.seen) == 1))
    rote(f"guard set {server.url} '*' allow")
    line = f"POST {server.url}/pay '{{}}' --timeout 0.15"
    assert "unknown" in str(refused("call_failed", rote, line))
    write = refused("write_outcome_unknown", rote, line).details["write"]
    assert f"{write} POST {server.url}/pay" in repr(rote("guard show"))
    if decision != "--again":
        rote(f"guard resolve {write} {decision}")
    unit = rote(f"{line} --again" if decision == "--again" else line)
    assert unit.ok and rote(line).id == unit.id
    assert len(writes(server)) == sent


def test_a_batch_stops_at_a_server_that_stops_answering_and_never_repeats_unknown_rows(
    rote, shop, server, session
):
    rote("guard set shop --tier low")
    rows, call = [{"n": n} for n in range(10)], session.adapter("shop").call
    server.answer = lambda seen: (504, {}) if seen.json["n"] >= 2 else {}
    failure = refused("call_failed", call, "items/create", each=rows)
    assert failure.unit.entry.extra["unknown_items"] == [2, 3, 4] and len(server.seen) == 5
    server.answer = lambda seen: {}
    refused("call_failed", call, "items/create", each=rows)
    assert [seen.json["n"] for seen in server.seen] == list(range(10))
    first = next(row for row in rote("guard show") if '{"n":2}' in row["setting"])
    rote(f"guard resolve {first['setting'].split()[0]} arrived")
    assert call("items/create", each=rows, again=True).ok
    assert [seen.json["n"] for seen in server.seen[10:]] == [3, 4]


EDITS = {
    "changed": lambda lines: [lines[0].replace(b"audit", b"allow"), *lines[1:]],
    "first removed": lambda lines: lines[1:],
    "middle removed": lambda lines: lines[:1] + lines[2:],
    "last removed": lambda lines: lines[:-1],
    "all removed": lambda lines: [],
    "swapped": lambda lines: [lines[1], lines[0], lines[2]],
    "repeated": lambda lines: [*lines, lines[-1]],
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_of_the_trail_shows_even_after_later_decisions(rote, shop, edit):
    for _ in range(3):
        rote("call shop search '{}'")
    (path,) = shop.path.glob("logs/write_guard_????-??-??.jsonl")
    assert [json.loads(line)["tool"] for line in path.read_bytes().splitlines()] == ["search"] * 3
    path.write_bytes(b"".join(EDITS[edit](path.read_bytes().splitlines(keepends=True))))
    refused("trail_tampered", rote, "guard log")
    rote("call shop search '{}'")
    refused("trail_tampered", rote, "guard log shop")


def test_the_trail_goes_on_across_days_and_after_a_kill_before_the_head_moved(rote, shop):
    rote("call shop search '{}'")
    head = (shop.path / "logs/head").read_bytes()
    rote("call shop search '{}'")
    (shop.path / "logs/head").write_bytes(head)
    next(shop.path.glob("logs/*.jsonl")).rename(shop.path / "logs/write_guard_2001-01-01.jsonl")
    assert len(decisions(rote)) == 2
    rote("call shop search '{}'")
    assert len(decisions(rote)) == 3
