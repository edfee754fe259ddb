"""One contract, for both engines."""

import pytest

from rote_jupyter.errors import UsageError
from rote_jupyter.search import Index

FIELDS = {"name": 3, "text": 1}
DOCUMENTS = {
    "pets": {"name": "listPets", "text": "Every animal in the shop", "rank": 1},
    "orders": {"name": "cancel_order", "text": "Stops an order for pets"},
    "repos": {"name": "GitHub repositories", "text": "Café menus; 天气预报"},
}


@pytest.fixture(params=["tantivy", "whoosh"])
def opened(request, tmp_path, home):
    home.mkdir()
    (home / "config.toml").write_text(f'search = "{request.param}"')
    return lambda path=tmp_path / "index", fields=FIELDS: Index(fields, path, source=lambda: DOCUMENTS)


def keys(index, text, limit=10):
    return [hit.key for hit in index.search(text, limit)]


def test_words_are_weighted_stemmed_split_and_forgiven(opened):
    index = opened(None)
    for text, expected in {
        "pet": ["pets", "orders"],
        "cancelling the orders": ["orders"],
        "listpets": ["pets"],
        "github": ["repos"],
        "cafe": ["repos"],
        "天气": ["repos"],
        "repositroy": ["repos"],
        "repo": ["repos"],
        "nothing alike": [],
    }.items():
        assert keys(index, text) == expected, text
    assert index.search("pet", 1)[0].stored == {"rank": 1}
    assert keys(index, "pet", 0) == []


def test_any_text_is_a_query(opened):
    index = opened()
    for text in ["", '"', "AND", "a:(b", "*", "\x00\ud800", "x" * 100_000]:
        assert keys(index, text) == []
    assert keys(index, 'NOT name:"animal* OR ('), "syntax is only words"


def test_an_update_replaces_by_key_and_is_seen_by_other_readers(opened):
    writer, reader = opened(), opened()
    assert keys(reader, "zebra") == []
    writer.update({"pets": {"name": "zebra"}, "new": {"text": "zebra"}}, ["orders"], stamp="two")
    assert (keys(reader, "zebra"), keys(reader, "pets"), len(reader)) == (["pets", "new"], [], 3)
    assert opened().stamp == "two"
    reader.ensure("two")
    assert keys(reader, "zebra")
    reader.ensure("three")
    assert (keys(writer, "zebra"), writer.stamp) == ([], "three")


@pytest.mark.parametrize("spared", ["", "rote.json", ".json"])
def test_a_damaged_index_is_rebuilt(opened, tmp_path, spared):
    opened().update({}, stamp="old")
    for path in (tmp_path / "index").glob("*/*"):
        if not (spared and path.name.endswith(spared)):
            path.write_bytes(b"damaged")
    index = opened()
    assert (keys(index, "animal"), index.stamp) == (["pets"], "")


def test_an_index_with_other_fields_is_rebuilt(opened):
    assert keys(opened(), "animal")
    assert keys(opened(fields={"name": 1}), "animal") == []


def test_an_unknown_engine_is_named():
    with pytest.raises(UsageError, match="lucene"):
        Index(FIELDS, engine="lucene")
