import pytest

from rote_jupyter.record.diff import of_units
from tests.record.test_query import BIG, unit_of


def lines(before, after, part="values", path=None, kind="application/json"):
    return list(map(repr, getattr(of_units(unit_of(before, kind), unit_of(after, kind), path), part)))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a": 1, "b": [1.0]}, {"b": [1], "a": 1}, []),
        ({"a": [1]}, {"a": [True]}, ["~ .a[0]: 1 → true"]),
        ({"id": BIG}, {"id": BIG + 1}, [f"~ .id: {BIG} → {BIG + 1}"]),
        ({"a": None}, {"b c": None}, ["- .a: null", '+ .["b c"]: null']),
        ([1, 2, 3, 4], [0, 1, 2, 4], ["+ .[0]: 0", "- .[2]: 3"]),
        ([{"id": 1, "n": 1}], [{"id": 2}, {"id": 1, "n": 2}], ['+ .[0]: {"id":2}', "~ .[1].n: 1 → 2"]),
        ([{"id": 1}, {"id": 2}], [{"id": 2}, {"id": 1}], ["~ .: the order changed"]),
        (list(range(50_000)), [-1, *range(50_000)], ["+ .[0]: -1"]),
    ],
    ids=range(8),
)
def test_values(before, after, expected):
    assert lines(before, after) == expected


def test_shape():
    before, after = [{"id": 1, "old": 1, "n": 1}], [{"id": "1", "new": [], "n": 1}, {"id": "2", "new": []}]
    assert lines(before, after, "shape") == [
        '~ .[].id: "integer" → "string"',
        '- .[].old: "integer"',
        '~ .[].n: "integer" → "optional integer"',
        '+ .[].new: "array"',
    ]


def test_a_path_narrows():
    assert lines({"at": 1, "x": {"n": 1}}, {"at": 2, "x": {"n": 2}}, path=".x") == ["~ .x.n: 1 → 2"]


def test_text_and_bytes():
    assert lines(b"a\nb\n", b"a\nc\n", kind="text/plain") == ['~ line 2: "b" → "c"']
    assert lines(b"\0a", b"\0b", kind="image/png") == ['~ body: "2 bytes" → "2 other bytes"']
    assert lines(b"\0a", b"\0a", kind="image/png") == []


def test_the_summary_is_bounded_and_the_data_whole():
    found = of_units(unit_of([0] * 5000, status=200), unit_of([1] * 5000, status=500))
    assert repr(found).splitlines()[:3] == ["@1 → @2: 5,001 changed", "response", "  ~ status: 200 → 500"]
    assert len(repr(found)) < 3000
    assert len(found.to_json()["values"]) == 5000
    assert repr(of_units(unit_of(1), unit_of(1))) == "@3 and @4 are the same."
