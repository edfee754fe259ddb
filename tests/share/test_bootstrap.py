import json
import shutil
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from rote_jupyter import run_flow, search_flows
from rote_jupyter.errors import MissingExtra
from rote_jupyter.flow import library
from rote_jupyter.reach import deno
from tests.share.helpers import git, write_flow
from tests.support import need


@pytest.mark.parametrize(
    ("intent", "name"),
    [
        ("fetch unread emails from the last day", "fetch-recent-emails"),
        ("what meetings do I have this week?", "check-calendar-meetings"),
        ("stale PRs", "list-open-pulls"),
        ("who committed what", "summarize-git-commits"),
    ],
)
def test_a_new_home_finds_them(intent, name):
    assert search_flows(intent)[0]["flow"] == f"bootstrap/{name}"


def test_an_upgrade_keeps_edits_and_deletions(home, tmp_path, monkeypatch):
    shipped = shutil.copytree(library._SHIPPED, tmp_path / "shipped")
    monkeypatch.setattr(library, "_SHIPPED", shipped)
    edited, deleted, *untouched = library.paths()
    edited.write_text("mine")
    shutil.rmtree(deleted.parent)
    for path in shipped.glob("*.[pt][ys]"):
        path.write_text("newer")
    assert library.paths() == [edited, *untouched]
    assert [path.read_text() for path in library.paths()] == ["mine", "newer", "newer"]


def test_any_other_flow_of_the_same_name_comes_first(home):
    pulled = write_flow(home, "ana/list-open-pulls")
    assert library.locate("list-open-pulls") == pulled


@pytest.fixture
def google(rote, corpus, server, monkeypatch):
    monkeypatch.setenv("GSUITE_TOKEN", "a-google-token-123")
    return lambda id, version: rote(
        f"adapter new {id} {corpus}/discovery/{id}.{version}.json --base-url {server.url} --token-env GSUITE_TOKEN"
    )


def test_recent_emails(google, server, cli, home):
    google("gmail", "v1")
    listing = {"messages": [{"id": "m1"}, {"id": "m2"}], "nextPageToken": "t"}
    headers = {"headers": [{"name": "Subject", "value": "Lunch?"}]}
    server.answer = lambda seen: (
        listing if seen.path.endswith("messages") else {"id": seen.path[-2:], "payload": headers}
    )
    main = home / "flows/bootstrap/fetch-recent-emails/main.ts"
    shown = cli("deno", "run", "--allow-all", main, "--label", "INBOX", "--hours", "24").stdout
    assert shown.count("Lunch?") == 2 and "and more" in shown
    first, *others = server.seen
    assert (first.path, first.query["labelIds"]) == ("/gmail/v1/users/me/messages", "INBOX")
    assert int(first.query["q"].removeprefix("after:")) == pytest.approx(time.time() - 86400, abs=600)
    assert parse_qs(urlsplit(others[0].target).query)["metadataHeaders"] == ["From", "Subject", "Date"]
    assert [email["id"] for email in run_flow("fetch-recent-emails").result["emails"]] == ["m1", "m2"]
    listing = {"resultSizeEstimate": 0}
    assert run_flow("fetch-recent-emails").result == {"emails": []}


def test_calendar_meetings(google, server, cli, home):
    google("calendar", "v3")
    events = {
        "items": [
            {"summary": "Stand-up", "start": {"dateTime": "2026-05-01T09:00:00Z"}},
            {"start": {"date": "2026-05-02"}},
        ]
    }
    server.answer = lambda seen: events
    words = ["2026-04-30T00:00:00Z", "2026-05-07T23:59:59Z", "primary", "100"]
    shown = cli(
        "deno", "run", "--allow-all", home / "flows/bootstrap/check-calendar-meetings/main.ts", *words
    ).stdout
    assert "Stand-up" in shown and "2026-05-02" in shown
    (seen,) = server.seen
    assert seen.path.endswith("/calendars/primary/events")
    assert [seen.query[name] for name in ("timeMin", "timeMax", "maxResults")] == [*words[:2], "100"]
    assert cli("flow", "run", "check-calendar-meetings", *words, "--output=json").json == {"meetings": events}


def test_open_pulls_reads_every_page(rote, server, tmp_path):
    names = {"owner": "path", "repo": "path", "state": "query", "per_page": "query", "page": "query"}
    operation = {
        "operationId": "pulls/list",
        "parameters": [{"name": n, "in": place} for n, place in names.items()],
    }
    spec = {"openapi": "3.0.3", "info": {}, "paths": {"/repos/{owner}/{repo}/pulls": {"get": operation}}}
    (tmp_path / "github.json").write_text(json.dumps(spec))
    rote(f"adapter new github {tmp_path}/github.json --base-url {server.url}")

    def answer(seen):
        page = int(seen.query.get("page", 1))
        link = {"Link": f'<{server.url}{seen.path}?page=2>; rel="next"'} if page == 1 else {}
        return (
            200,
            [{"number": page, "title": "Fix", "user": None, "updated_at": f"202{9 - page}-01-01"}],
            link,
        )

    server.answer = answer
    assert [pull["number"] for pull in run_flow("list-open-pulls", {"owner": "a", "repo": "b"}).result] == [
        2,
        1,
    ]


def test_git_commits():
    need("git")
    git("init")
    for subject in ("One", "Two"):
        git("commit", "--allow-empty", "-m", subject)
    assert [one["subject"] for one in run_flow("summarize-git-commits").result["Test"]] == ["Two", "One"]


def test_the_plays_give_the_same_result_without_deno(google, server, monkeypatch):
    google("gmail", "v1")
    server.answer = lambda seen: (
        {"messages": [{"id": "m1"}]} if seen.path.endswith("messages") else {"id": "m1"}
    )
    with_deno = run_flow("fetch-recent-emails")

    def missing():
        raise MissingExtra("typescript", "This test")

    monkeypatch.setattr(deno, "binary", missing)
    without = run_flow("fetch-recent-emails")
    assert with_deno.result == without.result == {"emails": [{"id": "m1"}]}
    assert with_deno.output.human_text != without.output.human_text
