import json

import pytest

from tests.reach.helpers import (
    INTEGER,
    ad_hoc,
    all_pages,
    install,
    one_operation,
    openapi,
    parameter,
    planned,
    send,
)
from tests.support import Server

ROWS = [{"id": 2**62 + n} for n in range(7)]


def page(start):
    """Three rows from `start`, and where the next three begin, if anywhere."""
    start = int(start or 0)
    return ROWS[start : start + 3], start + 3 if start + 3 < len(ROWS) else None


def by_link(q):
    rows, following = page(q.get("at"))
    links = '</things>; rel="first"' + (
        f', </things?at={following}&x=a,b>; title="a, b"; rel="next"' if following else ""
    )
    return 200, rows, {"Link": links}


def by(name, shape):
    def answer(q):
        rows, following = page(q.get(name))
        return shape(rows, following and str(following))

    return answer


def by_last_id(q):
    rows, following = page(q.get("starting_after") and int(q["starting_after"]) - 2**62 + 1)
    return {"data": rows, "has_more": bool(following)}


def numbered(q):
    return page(3 * (int(q.get("page", 1)) - 1))[0]


KINDS = {
    "link header": (None, by_link, []),
    "next url": (None, by("at", lambda r, n: {"results": r, "next": n and f"/things?at={n}"}), ["results"]),
    "hal": (
        None,
        by("at", lambda r, n: {"_embedded": {"a": r}, "_links": {"next": {"href": f"?at={n}"}} if n else {}}),
        ["_embedded", "a"],
    ),
    "token": (
        "pageToken",
        by("pageToken", lambda r, n: {"items": r} | ({"nextPageToken": n} if n else {})),
        ["items"],
    ),
    "cursor": (
        "cursor",
        by("cursor", lambda r, n: {"a": r, "response_metadata": {"next_cursor": n or ""}}),
        ["a"],
    ),
    "continue": (
        "continue",
        by("continue", lambda r, n: {"items": r, "metadata": {"continue": n}}),
        ["items"],
    ),
    "last id": ("starting_after", by_last_id, ["data"]),
    "offset": (
        "offset",
        lambda q: {"a": page(q.get("offset"))[0], "offset": int(q.get("offset", 0)), "total_count": 7},
        ["a"],
    ),
    "page count": (
        "page",
        lambda q: {"a": numbered(q), "page": int(q.get("page", 1)), "total_pages": 3},
        ["a"],
    ),
    "page and total": (
        "page",
        lambda q: {"a": numbered(q), "meta": {"page": int(q.get("page", 1)), "total": 7}},
        ["a"],
    ),
}


@pytest.mark.parametrize("with_spec", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_paging_is_noticed_and_followed(server, kind, with_spec):
    name, answer, path = KINDS[kind]
    server.answer = lambda seen: answer(seen.query)
    one_operation(server, parameters=[parameter(name)] if name else [])
    request = planned("op") if with_spec else ad_hoc(f"{server.url}/things")
    assert not request.paged_by_hand and request.next_page(send(request))
    response = all_pages(request)
    assert response.error is None
    rows = json.loads(response.body)
    for key in path:
        rows = rows[key]
    assert rows == ROWS
    assert len(server.seen) == 4


@pytest.mark.parametrize(
    "body",
    [
        ROWS,
        {"id": 1, "next": "/tracks/2"},
        {"total": 120, "lines": ROWS},
        {"results": ROWS, "next": None, "total": 7},
        {"tags": ["a"], "next": "16.0.0"},
        {"data": ROWS, "has_more": False},
        {"items": [], "total": 0, "page": 1},
    ],
)
def test_a_whole_answer_is_not_taken_for_a_page(server, body):
    server.answer = lambda seen: body
    request = ad_hoc(server.url)
    assert request.next_page(send(request)) is None


def test_a_bare_list_is_followed_until_it_runs_out(server):
    server.answer = lambda seen: numbered(seen.query)
    one_operation(
        server, parameters=[parameter("page"), parameter("per_page", schema=INTEGER | {"default": 3})]
    )
    assert planned("op").next_page(send(planned("op")))
    assert planned("op", {"per_page": 3}).paged_by_hand
    assert json.loads(all_pages(planned("op")).body) == ROWS


@pytest.mark.parametrize("first", [0, 1])
def test_no_page_is_skipped_or_doubled_whether_numbers_start_at_0_or_1(server, first):
    server.answer = lambda seen: page(3 * (int(seen.query.get("page", first)) - first))[0]
    one_operation(server, parameters=[parameter("page")])
    assert json.loads(all_pages(planned("op")).body) == ROWS


def test_nothing_more_is_asked_of_an_api_that_has_stopped_giving_links(server):
    server.answer = lambda seen: [2] if seen.query else (200, [1], {"Link": "<?page=2>; rel=next"})
    one_operation(server, parameters=[parameter("page")])
    assert (all_pages(planned("op")).body, len(server.seen)) == (b"[1,2]", 2)


def test_pages_that_the_server_names_may_hold_equal_records(server):
    server.answer = lambda seen: {"a": [1], "meta": {"next_cursor": None if seen.query else "x"}}
    assert json.loads(all_pages(ad_hoc(server.url)).body)["a"] == [1, 1]


def test_a_cursor_goes_in_the_body_of_a_search(server):
    server.answer = lambda seen: by("cursor", lambda r, n: {"columns": ["id"], "rows": r, "next_cursor": n})(
        seen.json
    )
    joined = json.loads(all_pages(ad_hoc(f"{server.url}/search", "POST", json={"q": "x"})).body)
    assert joined == {"columns": ["id"], "rows": ROWS, "next_cursor": None}
    assert server.seen[-1].json == {"q": "x", "cursor": "6"}


@pytest.mark.parametrize("settings", ["param=from,next=.x.y", "param=from,kind=offset,items=.a"])
def test_paging_can_be_described_by_hand(rote, server, settings):
    server.answer = lambda seen: by("from", lambda r, n: {"a": r, "x": {"y": n}})(seen.query)
    assert rote(f"GET {server.url} --paging {settings}")["a"] == ROWS


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda q: (200, [q], {"Link": "<?a=1>; rel=next"}), "leads back"),
        (lambda q: {"a": ROWS, "offset": 0, "total": 99}, "repeats page 1"),
        (lambda q: (404, {}) if q else by_link(q), "Page 2 failed: HTTP 404"),
        (lambda q: {"a": [1], "has_more": True}, "--paging"),
        (lambda q: {"a": [q], "next_cursor": q.get("cursor", "") + "x"}, "more than 5 pages"),
        (lambda q: (200, b"a,b" * (len(q) + 1), {} if q else {"Link": "<?a=1>; rel=next"}), "not JSON"),
    ],
)
def test_pages_that_cannot_be_finished_are_an_error(server, home, answer, words):
    home.mkdir()
    (home / "config.toml").write_text("max_pages = 5")
    server.answer = lambda seen: answer(seen.query)
    assert words in all_pages(ad_hoc(server.url)).error


def test_a_link_to_another_origin_is_followed_without_the_credential(server, monkeypatch):
    monkeypatch.setenv("TOKEN", "secret-value")
    with Server(lambda seen: [3]) as other:
        places = {"1": "/x?p=2&k=secret-value", "2": f"{other.url}/x?k=secret-value"}
        server.answer = lambda seen: (
            200,
            [seen.query.get("p")],
            {"Link": f"<{places[seen.query.get('p', '1')]}>; rel=next"},
        )
        install(openapi({"/x": {"get": {}}}), server, token_env="TOKEN", auth="query:k")
        assert json.loads(all_pages(planned("get_x")).body) == [None, "2", 3]
    assert (server.seen[1].target, other.seen[0].target) == ("/x?p=2&k=secret-value", "/x")


def test_a_failed_run_goes_on_from_the_failed_page(rote, server):
    from rote_jupyter.errors import CallFailed

    server.answer = lambda seen: (500, {}) if seen.query.get("at") == "6" else by_link(seen.query)
    with pytest.raises(CallFailed, match="Page 3 failed"):
        rote(f"GET {server.url}/things --all-pages")
    server.answer = lambda seen: by_link(seen.query)
    assert rote(f"GET {server.url}/things --all-pages").to_pandas().id.tolist() == [row["id"] for row in ROWS]
    assert [seen.query.get("at") for seen in server.seen] == [None, "3", "6", "6"]
