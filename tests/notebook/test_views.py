"""What outputs hold, and what their live forms answer. `test_lab.py` has the browser's side."""

import json
import re
from base64 import b64decode
from html.parser import HTMLParser

import pytest

from rote_jupyter import demo
from rote_jupyter.commands.results import Answers, Listing, Note
from rote_jupyter.commands.words import split
from rote_jupyter.errors import ConfirmationRequired
from rote_jupyter.notebook.live import answer
from rote_jupyter.notebook.views.confirmation import ConfirmationView
from rote_jupyter.notebook.views.crystal import DialogView, Start
from rote_jupyter.notebook.views.dag import DagView
from rote_jupyter.notebook.views.panel import PanelView
from rote_jupyter.notebook.views.probe import ProbeView
from rote_jupyter.notebook.views.results import AnswersView, ListingView, NoteView
from rote_jupyter.notebook.views.run import unit_or_run
from rote_jupyter.notebook.views.shape import ShapeView
from rote_jupyter.notebook.views.stats import StatsView
from rote_jupyter.notebook.views.unit import UnitView
from rote_jupyter.record.entry import Call, Entry

MARKUP = "\"'><img src=x onerror=alert(1)></style><script>alert(1)</script>"
PNG = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(re.sub(r"<style>.*?</style>", "", html))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [found[attribute] for _, found in self.tags if attribute in found]


def ask(view, name, **arguments):
    return Page(answer(view, {"ask": name, **arguments})["html"])


def saved_bytes(view):
    return len(json.dumps([view.static(), view.live()], ensure_ascii=False).encode())


@pytest.fixture
def card(session):
    def make(body, **facts):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        entry = Entry(call=Call("http", {}), origin="http", **{"tool": "GET /x", "name": "x", **facts})
        return UnitView(session, session.workspace.add(entry, body))

    return make


@pytest.mark.parametrize("body", [{MARKUP: MARKUP, "in": {MARKUP: 1}}, [{MARKUP: MARKUP}], MARKUP.encode()])
def test_what_a_response_says_is_never_markup(session, card, body):
    headers = [(MARKUP, MARKUP)]
    view = card(body, tool=MARKUP, url=MARKUP, error=MARKUP, headers=headers, request_body=MARKUP)
    pages = [Page(view.static()["text/html"]), Page(view.live()["html"]), ask(view, "request")]
    pages += [Page(DagView(session, session.dag()).svg()), ask(PanelView(session, None), "overview")]
    pages += [Page(NoteView(session, Note(f"`{MARKUP}` {MARKUP}")).static()["text/html"])]
    pages += [Page(ListingView(session, Listing([{MARKUP: MARKUP}])).static()["text/html"])]
    if not isinstance(body, bytes):
        pages += [ask(view, "schema"), ask(view, "tree", keys=[]), ask(view, "query", fields=[["jq", "."]])]
    for page in pages:
        assert "<img src=x" in page.text
        assert not [tag for tag, found in page.tags if tag in ("img", "script") or "onerror" in found]


@pytest.mark.parametrize(
    "make",
    [
        lambda: [{"id": n, "text": "x" * 100} for n in range(30_000)],
        lambda: {"data": {"items": [{"id": n} for n in range(200_000)]}},
        lambda: {str(n) * 40: '"' * 500 for n in range(1000)},
        lambda: [{f"{n}" + "<" * 900: "&" * 900 for n in range(40)}] * 9,
        lambda: "é" * 2_000_000,
        lambda: b"line\n" * 1_000_000,
        lambda: b"\0\xff" * 1_000_000,
        lambda: b"[" * 100_000,
        lambda: b'{"cut": [1, 2',
        lambda: b"",
        list,
        lambda: [{}, {"a": 1}],
    ],
)
def test_a_card_is_small_whatever_the_body(card, make):
    view = card(make())
    assert saved_bytes(view) < 50_000
    assert "@1" in Page(view.static()["text/html"]).text


def test_other_results_are_bounded_too(session, card):
    rows = [{f"field{n}": "x" * 200 for n in range(200)}] * 1000
    views = [AnswersView(session, Answers([rows])), ListingView(session, Listing(rows))]
    views += [NoteView(session, Note("x" * 10**6)), ShapeView(session, card(rows[:1]).value.schema())]
    assert max(map(saved_bytes, views)) < 50_000


def test_answers_read_as_they_do_in_a_terminal(session):
    for answers in (Answers([{"a": [1, 2**70, "é"]}, None]), Answers(["a\nb", 1.5], raw=True)):
        assert AnswersView(session, answers).static()["text/plain"] == repr(answers)


def test_a_large_body_claims_no_count_until_it_is_read(card):
    view = card({"data": [{"id": n} for n in range(200_000)]})
    assert "first 5 rows" in Page(view.live()["html"]).text
    assert "6–10 of 200,000 rows" in ask(view, "table", keys=["data"], start=5).text


def test_every_path_offered_finds_the_value_shown(card):
    view = card({"id": 1234567890123456789, "a b": {'say "hi"': ["deep"]}, "dist-tags": None})
    assert "1234567890123456789" in Page(view.live()["html"]).text
    paths = Page(view.live()["html"]).values("data-path")
    paths += ask(view, "tree", keys=["a b", 'say "hi"']).values("data-path")
    assert [view.value.query(path) for path in paths] == [*view.value.json().values(), "deep"]


def test_the_tree_comes_a_page_at_a_time(card):
    page = ask(card(list(range(120))), "tree", keys=[], start=8)
    assert page.values("data-path") == [f".[{n}]" for n in range(8, 58)]
    assert json.loads(page.values("data-ask")[-1])["start"] == 58


def test_a_sorted_table_keeps_each_cell_its_own_path(card):
    view = card({"next": None, "rows": [{"n": {"v": v}} for v in (10, None, 2**63 + 1, 9, 2**63)]})
    for descending, order in ((False, [9, 10, 2**63, 2**63 + 1]), (True, [2**63 + 1, 2**63, 10, 9])):
        paths = ask(view, "table", keys=["rows"], sort=["n", "v"], descending=descending).values("data-path")
        assert [view.value.query(path) for path in paths] == [*order, None]


def test_the_jq_box_writes_a_line_that_works_and_records_nothing(session, card):
    view = card([{"t": "it's here"}])
    expression = """.[] | select(.t != "a' b") | .t"""
    page = ask(view, "query", fields=[["jq", expression]])
    assert "it's here" in page.text
    assert split(page.values("data-insert")[0]) == ["%rote", "@x", expression]
    assert not ask(view, "query", fields=[["jq", ".[ |"]]).values("data-insert")
    assert session.workspace.reads() == []


def test_an_image_is_shown_and_a_large_one_is_not_saved(card):
    small, large = card(PNG, media_type="image/png"), card(PNG + bytes(10**6), media_type="image/png")
    assert b64decode(Page(small.static()["text/html"]).values("src")[0].partition(",")[2]) == PNG
    assert saved_bytes(large) < 50_000
    assert len(ask(large, "image").values("src")[0]) > 10**6


def test_a_process_shows_what_it_printed(session, rote):
    unit = rote("""proc run --yes -- python -c 'print("one"); print("two")'""")
    assert "one\ntwo" in Page(UnitView(session, unit).static()["text/html"]).text


def test_a_screenshot_is_read_only_from_inside_the_home(card, home, tmp_path):
    for file in (home / "shot.jpg", tmp_path / "outside.jpg"):
        file.write_bytes(PNG)
    views = [card({}, extra={"screenshot": name}) for name in ("shot.jpg", "../outside.jpg")]
    assert [len(Page(view.static()["text/html"]).values("src")) for view in views] == [1, 0]


def test_a_superseded_unit_is_not_offered_under_its_name(card):
    old, new = card({"a": 1}), card({"a": 2}, supersedes=1)
    assert [Page(view.live()["html"]).values("data-unit") for view in (old, new)] == [["@1"], ["@x"]]


def test_a_view_from_an_earlier_kernel_says_so():
    assert "Run its cell again" in answer(None, {"view": "0123", "ask": "schema"})["error"]


def test_a_probe_form_writes_a_call_that_runs(session, rote, server):
    rote(f"adapter new bikes {demo.Demo('').spec} --base-url {server.url}")
    view = ProbeView(session, rote('probe bikes "list stations"'))
    assert "district" in Page(view.static()["text/html"]).text
    assert "needs city" in ask(view, "line", index=0, fields=[["city", ""]]).text
    fields = [["city", "frostmere"], ["district", "Harbour"], ["page", ""], ["=", "found"]]
    variable, _, line = (
        ask(view, "line", index=0, fields=fields).values("data-insert")[0].partition(" = %rote ")
    )
    rote(line)
    assert (variable, server.seen[0].target) == ("found", "/cities/frostmere/stations?district=Harbour")


def test_a_batch_can_be_read_to_its_end_and_confirm_approves_it_once(session, rote, server):
    line = f"POST {server.url}/x --each " + json.dumps([{"row": f"r{n}."} for n in range(30)])
    with pytest.raises(ConfirmationRequired) as held:
        rote(line)
    view = ConfirmationView(session, held.value)
    assert held.value.details["nonce_token"] in Page(view.static()["text/html"]).text
    pages = [Page(view.live()["html"])]
    while more := [question for question in pages[-1].values("data-ask") if "requests" in question]:
        pages.append(Page(answer(view, json.loads(more[0]))["html"]))
    assert re.findall(r"r(\d+)\.", "".join(page.text for page in pages)) == list(map(str, range(30)))
    assert answer(view, {"ask": "confirm"})["rerun"]
    assert server.seen == []
    rote(line)
    assert len(server.seen) == 30
    assert "nonce" in answer(view, {"ask": "confirm"})["error"]


def test_the_dialog_links_a_pasted_value_and_saves_only_when_asked(session, rote, server, home):
    server.answer = lambda _: {"id": "ord_8841203"}
    rote(f"GET {server.url}/orders --as orders")
    rote(f"GET {server.url}/items order=ord_8841203 --as items")
    dialog = DialogView(session, Start("items"))
    fields = [["name", "items"], ["description", ""], ["target", "items"]]
    assert {"type": "checkbox", "name": "accept", "value": "ord_8841203"} in [
        found for _, found in ask(dialog, "preview", fields=fields).tags
    ]
    fields.append(["accept", "ord_8841203"])
    assert "@orders{.id}" in ask(dialog, "preview", fields=fields).text
    assert "cannot name a" in ask(dialog, "save", fields=[*fields, ["name", "../x"]]).text
    assert not list(home.glob("flows/**/main.py"))
    ask(dialog, "save", fields=fields)
    assert "@orders{.id}" in (home / "flows/local/items/main.py").read_text()


def test_a_flows_write_is_confirmed_in_its_run_and_the_run_is_then_shown(session, rote, server):
    for line in (f"POST {server.url}/x a=1 --as made", "flow run make --as ran"):
        with pytest.raises(ConfirmationRequired) as held:
            rote(line)
        assert answer(ConfirmationView(session, held.value), {"ask": "confirm"})["rerun"]
        unit = rote(line)
        rote("crystallize make --target made --drop")
    assert len(server.seen) == 2
    view = unit_or_run(session, unit)
    assert "succeeded · 1 step" in Page(view.static()["text/html"]).text
    assert "POST" in ask(view, "node", id="made").text
    assert "/x" in Page(StatsView(session, rote("stats")).static()["text/html"]).text
