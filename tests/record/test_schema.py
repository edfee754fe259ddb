import json

from tests.record.test_query import unit_of

BODY = {
    "items": [
        {"id": 1, "score": 1, "owner": {"login": "ann"}, "tags": [], "a b": 1},
        {"id": 2, "score": 0.5, "owner": None, "tags": ["x", 3], "late": True, "a b": "one"},
    ]
}


def test_every_element_counts():
    assert repr(unit_of(BODY).schema()).splitlines() == [
        ".: object",
        "  items: array[2] of object",
        "    id: integer  e.g. 1",
        "    score: number  e.g. 1",
        "    owner: object | null",
        '      login: string  e.g. "ann"',
        "    tags: array[0..2] of (string | integer)",
        "    'a b': string | integer  e.g. 1",
        "    late?: boolean  e.g. true",
    ]
    fields = unit_of(BODY).schema(".items[]").fields
    assert (fields["late"].optional, fields["owner"].nullable, fields["a b"].mixed) == (True, True, True)
    assert not (fields["id"].optional or fields["id"].nullable or fields["owner"].mixed)


def test_each_path_is_jq_that_finds_its_values():
    unit = unit_of(BODY)
    for root in (None, ".items", ".items[] | select(.id > 0)"):
        for shape in unit.schema(root).walk():
            assert len(unit.query_all(shape.path)) >= shape.count > 0


def test_keys_that_are_data_collapse():
    shape = unit_of({f"user{n}": {"age": n} for n in range(5000)}).schema()
    assert repr(shape) == ".: map of object\n  age: integer  e.g. 0"


def test_output_is_bounded_and_shows_the_top_first():
    wide = {f"k{i}": {f"j{j}": "x" * 500 for j in range(100)} for i in range(100)}
    text = repr(unit_of(wide).schema())
    assert len(text) < 10_000
    assert "k99: object …" in text
    deep = json.loads("[" * 500 + "]" * 500)
    assert len(json.dumps(unit_of(deep).schema().to_json())) < 10_000


def test_a_view_is_seen_through():
    shape = unit_of({"text": '{"n": 1}'}, view=".text | fromjson").schema()
    assert shape.fields["n"].path == ".text | fromjson | .n"
