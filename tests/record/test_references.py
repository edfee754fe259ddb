"""What a reference or a Python value becomes in a request."""

import datetime as dt
import decimal
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rote_jupyter
from rote_jupyter.errors import BadReference
from rote_jupyter.record.reference import Reference, escape, join, scan
from rote_jupyter.record.values import plain

BODY = {
    "t": 'say "hi" $x @2{.a}',
    "id": 1234567890123456789,
    "xs": [{"id": 1}, {"id": 2}],
    "none": None,
    "p": "a b&c",
}


@pytest.fixture
def sent(rote, server):
    server.answer = lambda _: BODY
    rote(f"GET {server.url}")

    def send(arguments):
        rote(f"POST {server.url}/search {arguments}")
        return server.seen[-1].json

    return send


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('{"title": "@1{.t}"}', {"title": BODY["t"]}),
        ('{"ids": "@1{[.xs[].id]}"}', {"ids": [1, 2]}),
        ("id=@1{.id} text=n@1{.id}", {"id": BODY["id"], "text": f"n{BODY['id']}"}),
        ("a=a@b.com b=@types/node c=$5 $top=5", {"a": "a@b.com", "b": "@types/node", "c": "$5", "$top": "5"}),
        ("a=$$x b=@@1{.id} c=cost$usd", {"a": "$x", "b": "@1{.id}", "c": "cost$usd"}),
        ("gone=@1{.none}", {"gone": None}),
    ],
)
def test_references_are_replaced_once_and_keep_their_type(sent, arguments, expected):
    assert sent(arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("a=@1{.xs[].id}", "gives 2 results"), ("a=@1{empty}", "gives 0 results"), ("a=@1{.idd}", "no such field"),
     ("a=@1{.xs | first | .idd}", "no such field"),
     ("a=x@1{.none}", "has no value"), ("a=@1{.id", "no closing brace"), ("a=@1{.[}", r"@1\{\.\[\}")],
)  # fmt: skip
def test_a_bad_reference_stops_before_sending(sent, server, arguments, message):
    with pytest.raises(BadReference, match=message):
        sent(arguments)
    assert len(server.seen) == 1


def test_a_value_in_a_url_stays_text(sent, rote, server):
    rote(f"GET {server.url}/@1{{.id}}?q=@1{{.p}}")
    assert (server.seen[-1].path, server.seen[-1].query) == (f"/{BODY['id']}", {"q": "a b&c"})


def test_in_python_text_is_data_and_a_ref_is_a_reference(sent, session, server):
    unit = session.request(
        "POST", f"{server.url}/search", {"t": session[1]["t"], "d": "$$", "id": session[1].ref(".id")}
    )
    assert server.seen[-1].json == {"t": BODY["t"], "d": "$$", "id": BODY["id"]}
    assert [(use.unit, use.path) for use in unit.entry.uses] == [(1, ".id")]
    with pytest.raises(BadReference, match=r"rote\.ref"):
        session.request("POST", f"{server.url}/search", {"id": "@1{.id}"})
    session.request("POST", f"{server.url}/search", {"id": rote_jupyter.ref("@@1{.id}")})
    assert server.seen[-1].json == {"id": "@1{.id}"}


def test_values_are_sent_as_a_person_means_them():
    values = [
        np.int64(2**60 + 1),
        np.float32(0.1),
        np.bool_(True),
        np.nan,
        pd.NA,
        pd.NaT,
        dt.date(2027, 1, 2),
    ]
    values += [
        pd.Timestamp("2027-01-02 03:04"),
        np.datetime64("2027-01-02"),
        decimal.Decimal("1.10"),
        (1, {2}),
        range(2),
    ]
    expected = [
        2**60 + 1,
        0.1,
        True,
        None,
        None,
        None,
        "2027-01-02",
        "2027-01-02T03:04:00",
        "2027-01-02",
        "1.10",
        [1, [2]],
        [0, 1],
    ]
    assert json.dumps(plain(values)) == json.dumps(expected)
    assert plain(pd.DataFrame({"k": ["a", "a"], "n": [1, 2]}).groupby("k").sum()) == [{"k": "a", "n": 3}]


texts = st.text('$@{}a1_. "', max_size=10)


@settings(derandomize=True, max_examples=500, database=None, deadline=None)
@given(texts, texts, st.sampled_from([Reference("a"), Reference("1", '.["}"]'), Reference("b-c", ".")]))
def test_escaping_and_joining_are_undone_by_scanning(before, after, reference):
    assert "".join(scan(escape(before))) == before
    pieces = [piece for piece in (before, reference, after) if piece != ""]
    same = [Reference("a") if piece == Reference("a", ".") else piece for piece in scan(join(pieces))]
    assert same == pieces
