import datetime as dt
import decimal

import numpy as np
import pandas as pd
import pytest

from rote_jupyter.errors import LimitExceeded, PartialResult, QueryError
from rote_jupyter.record.table import PARQUET, dump_frame, load_frame
from tests.record.test_query import BIG, unit_of

ROWS = [{"n": 1}, {"n": 2}]


def test_objects_are_flattened_and_integers_exact():
    frame = unit_of(
        [
            {
                "id": BIG,
                "u": 2**64 - 1,
                "huge": 10**30,
                "x": 1,
                "y": BIG,
                "ok": True,
                "by": {"a": {"b": "s"}},
            },
            {"id": None, "u": 1, "huge": 1, "x": 0.5, "y": 0.5, "by": None, "tags": ["t"]},
        ]
    ).to_pandas()
    assert list(frame) == ["id", "u", "huge", "x", "y", "ok", "by.a.b", "tags"]
    assert [str(kind) for kind in frame.dtypes[:6]] == [
        "Int64",
        "uint64",
        "object",
        "float64",
        "object",
        "boolean",
    ]
    assert [frame[name][0] for name in frame] == [BIG, 2**64 - 1, 10**30, 1, BIG, True, "s", None]
    assert frame["id"].isna().tolist() == [False, True]


def test_ordinary_records_match_json_normalize():
    rows = [{"n": n, "s": f"s{n}", "f": n / 2, "b": n > 1, "l": [n], "o": {"k": n}} for n in range(4)]
    pd.testing.assert_frame_equal(unit_of(rows).to_pandas(), pd.json_normalize(rows))


def test_the_frame_can_be_changed():
    frame = unit_of(ROWS).to_pandas()
    frame.loc[0, "n"] = 9
    assert frame["n"].tolist() == [9, 2]


def test_no_value_is_lost_to_a_clash():
    frame = unit_of([{"a.b": 1, "a": {"b": 2}}, {"a": "text"}]).to_pandas()
    assert (frame["a.b"][0], frame["a.b_"][0], frame["a"][1]) == (1, 2, "text")


@pytest.mark.parametrize(
    "body",
    [
        ROWS,
        [[{"n": 1}], [], [{"n": 2}]],
        {"data": ROWS, "has_more": False},
        {"total": 2, "users": ROWS, "scopes": ["a"]},
        {"items": ROWS, "facets": [], "links": [{"rel": "self"}]},
        {"data": {"repository": {"issues": {"nodes": ROWS, "pageInfo": {}}}}},
        {"jsonrpc": "2.0", "id": 1, "result": ROWS},
    ],
)
def test_records_are_found(body):
    assert unit_of(body).to_pandas().to_dict("records") == ROWS


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"users": ROWS, "groups": ROWS}, [".users", ".groups"]),
        ({"users": [], "groups": ROWS}, [".users", ".groups"]),
        ({"data": [], "included": ROWS}, [".data", ".included"]),
        ({"id": 7, "labels": ROWS}, [".labels"]),
    ],
)
def test_doubt_names_the_candidates(body, named):
    unit = unit_of(body)
    with pytest.raises(QueryError, match="could be") as caught:
        unit.to_pandas()
    assert caught.value.details["candidates"] == named
    assert len(unit.to_pandas(named[-1])) == 2
    assert len(unit.to_pandas(".")) == 1


@pytest.mark.parametrize(
    ("body", "records"),
    [
        ([], []),
        ({"data": [], "errors": [{"m": 1}]}, []),
        ({"id": 1, "labels": []}, [{"id": 1, "labels": []}]),
        (["a", "b"], [{"value": "a"}, {"value": "b"}]),
        ({"values": [[1, 2], [3, 4]]}, [{"0": 1, "1": 2}, {"0": 3, "1": 4}]),
    ],
)
def test_other_shapes(body, records):
    assert unit_of(body).to_pandas().to_dict("records") == records


def test_paths_and_views():
    assert unit_of({"a": ROWS}).to_pandas(".a[] | select(.n > 1)")["n"].tolist() == [2]
    wrapped = unit_of({"content": [{"text": '{"rows": [{"n": 1}]}'}]}, view=".content[0].text | fromjson")
    assert wrapped.to_pandas().to_dict("records") == [{"n": 1}]
    with pytest.raises(QueryError, match=r"\.typo is null"):
        unit_of({"a": ROWS}).to_pandas(".typo")


def test_one_page_is_not_the_whole():
    with pytest.raises(PartialResult):
        unit_of(ROWS, more_pages=True).to_pandas()


def test_a_table_of_holes_is_refused():
    with pytest.raises(LimitExceeded, match="to_entries"):
        unit_of([{f"k{n}": n} for n in range(11_000)]).to_pandas()


SALES = pd.DataFrame({"k": ["a", "b", "a"], "j": [1, 1, 2], "v": [1.5, np.nan, 3.0]})
DAYS = pd.Series([1, 2], pd.date_range("2024-01-01", periods=2, tz="Europe/Paris"))


@pytest.mark.parametrize(
    "value",
    [
        SALES,
        SALES.iloc[:0],
        SALES[SALES.j == 1].astype({"k": "category"}),
        SALES.astype({"k": object}),
        SALES.groupby("k").v.sum(),
        SALES.groupby(["k", "j"]).sum(),
        SALES.k.value_counts(),
        DAYS,
        pd.DataFrame({"id": pd.array([BIG, None]), "tags": [["a"], []], "day": [dt.date(2024, 1, 1), None]}),
    ],
)
def test_frames_round_trip(value):
    back = load_frame(dump_frame(value))
    (pd.testing.assert_series_equal if value.ndim == 1 else pd.testing.assert_frame_equal)(back, value)
    assert repr(back) == repr(value)


@pytest.mark.parametrize(
    "cells",
    [
        [1, "a"],
        [1, 2.5],
        [{"a": 1}, {"b": 2}],
        [(1, 2), (3, 4)],
        [{1}, {2}],
        [10**30, 1],
        ["a", float("nan")],
        [decimal.Decimal("1.5"), decimal.Decimal("1.25")],
        [object(), object()],
    ],
)
def test_what_parquet_would_change_is_not_stored(cells):
    assert dump_frame(pd.DataFrame({"c": pd.Series(cells, dtype=object)})) is None


def test_only_frames_are_stored():
    assert dump_frame([1]) is None
    assert dump_frame(pd.DataFrame([[1, 2]], columns=["a", "a"])) is None


def test_a_parquet_unit_reads_as_records():
    frame = pd.DataFrame({"id": pd.array([BIG, None])})
    unit = unit_of(dump_frame(frame), PARQUET)
    assert unit.json() == [{"id": BIG}, {"id": None}]
    assert unit.query("map(.id) | max") == BIG
    pd.testing.assert_frame_equal(unit.to_pandas(), frame)
