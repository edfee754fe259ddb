import gzip
import socket
import ssl
import subprocess
import threading
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rote_jupyter.errors import BadArgument, FlowError
from rote_jupyter.reach import effects, transport, urls, web
from rote_jupyter.record.reference import Filled
from tests.reach.helpers import ad_hoc, send
from tests.support import Server, need


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(web.time, "sleep", taken.append)
    return taken


def filled(*pieces):
    """Every second piece is a substituted one."""
    url = Filled("".join(pieces))
    url.parts = [(piece, bool(at % 2)) for at, piece in enumerate(pieces) if piece]
    return url


def test_a_request_carries_its_query_headers_and_json(server):
    fields = {"params": {"b": [1, "é&"], "c": None}, "headers": {"X-A": 5}, "json": {"n": 2**63}}
    request = ad_hoc(f"{server.url}/a b?a=1#part", "post", **fields)
    assert (request.origin, request.target, request.tool) == ("http", server.url[7:], "POST /a%20b")
    assert send(request).status == 200
    (seen,) = server.seen
    assert (seen.target, seen.headers["x-a"], seen.json) == ("/a%20b?a=1&b=1&b=%C3%A9%26", "5", {"n": 2**63})


@pytest.mark.parametrize(
    ("pieces", "url"),
    [
        (("", "http://a.test/v1", "/users/", "a/b c?#"), "http://a.test/v1/users/a/b%20c%3F%23"),
        (("http://", "a.test:81", "/?q=", "a&b=/"), "http://a.test:81/?q=a%26b%3D%2F"),
        (("http://a.test:", "81", "/"), "http://a.test:81/"),
        (("", "http://a.test", "", "/next?page=2"), "http://a.test/next?page=2"),
        (("http://a.test/", "%2e%2e"), "http://a.test/%252e%252e"),
    ],
)
def test_a_substituted_piece_of_a_url_stays_text(pieces, url):
    assert ad_hoc(filled(*pieces)).url == url


@pytest.mark.parametrize(
    "pieces",
    [
        ("http://a.test/x/", "../admin"),
        ("http://a.test/x/", ".."),
        ("http://a.test", ".other.test/"),
        ("http://a.test", "@other.test"),
        ("http://", "other.test/", ".a.test/"),
        ("http://", "other.test#", ".a.test/"),
    ],
)
def test_a_substituted_piece_cannot_move_the_url(pieces):
    with pytest.raises(BadArgument):
        ad_hoc(filled(*pieces))


@pytest.mark.parametrize(
    ("url", "fields", "words"),
    [
        ("a.test/x", {}, "must start with http"),
        ("file:///x", {}, "must start with http"),
        ("http://a.test:port/", {}, "not a URL"),
        ("http://a.test/", {"headers": {"X": "a\r\nY: b"}}, "line break"),
        ("http://a.test/", {"timeout_ms": -1}, "positive"),
        ("http://a.test/", {"header": {}}, "Did you mean headers"),
    ],
)
def test_a_bad_request_is_refused_before_sending(url, fields, words):
    with pytest.raises((BadArgument, FlowError), match=words):
        ad_hoc(url, **fields)


@pytest.mark.parametrize(
    ("route", "name", "effect"),
    [
        ("GET /auth.revoke", "auth_revoke", "destructive"),
        ("GET /apps.uninstall", "apps_uninstall", "destructive"),
        ("GET /api/auth.revoke", "", "destructive"),
        ("GET /user/logout", "getLogout", "write"),
        ("GET /items/delete/{id}", "", "destructive"),
        ("GET /pulls/{n}/merge", "pulls/check-if-merged", "read"),
        ("GET /deleted-items", "", "read"),
        ("GET /updates", "", "read"),
        ("GET /jobs/{id}/reset-history", "getJobResetHistory", "read"),
        ("POST /v1/search", "", "query"),
        ("POST /index/_search", "", "query"),
        ("POST /v1/docs:batchGet", "docs.batchGet", "query"),
        ("POST /searches", "", "write"),
        ("POST /saved_search", "", "write"),
        ("POST /list", "", "write"),
        ("POST /users/{id}/watch", "gmail.users.watch", "write"),
        ("POST /messages/{id}/read", "readMessage", "write"),
        ("GET /streamsets/plot", "StreamSet_GetPlot", "read"),
        ("GET /messages/send", "get_messages_send", "write"),
        ("POST /users/get_or_create", "getOrCreateUser", "write"),
        ("POST /messages/batchDelete", "", "destructive"),
        ("DELETE /x", "", "destructive"),
    ],
)
def test_the_effect_goes_by_method_and_name(route, name, effect):
    assert effects.effect_of(*route.split(), name) == effect


@pytest.mark.parametrize(
    ("path", "query", "effect"),
    [
        ("/graphql", "{ mutation }", "query"),
        ("/graphql", "query A { a } mutation B { b }", "write"),
        ("/graphql", "# query\nmutation { deleteUser }", "destructive"),
        ("/reports", "{ a }", "write"),
        ("/query", "select 1", "query"),
        ("/query", "\nDROP TABLE users", "write"),
    ],
)
def test_a_post_only_reads_if_its_content_does(path, query, effect):
    assert ad_hoc(f"http://a.test{path}", "POST", json={"query": query}).effect == effect


def test_a_substituted_value_does_not_decide_the_effect():
    assert ad_hoc(filled("http://a.test/users/", "delete")).effect == "read"
    assert ad_hoc(filled("http://a.test/users/", "search"), "POST").effect == "write"
    assert ad_hoc(filled("", "http://a.test/auth.revoke")).effect == "destructive"


def test_a_read_is_retried_after_the_wait_that_the_server_asks_for(server, pauses):
    answers = iter([(429, {}, {"Retry-After": "7"}), (503, {}), {"ok": 1}])
    server.answer = lambda seen: next(answers)
    response = send(ad_hoc(server.url))
    assert (response.status, response.extra, pauses[0], len(pauses)) == (200, {"attempts": 3}, 7, 2)


@pytest.mark.parametrize(
    ("method", "answer"),
    [("POST", (503, {})), ("GET", (404, {})), ("GET", (429, {}, {"Retry-After": "3600"}))],
)
def test_what_is_unsafe_or_useless_to_repeat_is_sent_once(server, pauses, method, answer):
    server.answer = lambda seen: answer
    assert send(ad_hoc(server.url, method)).error.startswith(f"HTTP {answer[0]}")
    assert (len(server.seen), pauses) == (1, [])


def test_only_a_request_that_may_have_arrived_has_an_unknown_outcome(server):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        refused = send(ad_hoc(f"http://127.0.0.1:{unheard.getsockname()[1]}", "POST"))
    assert "Cannot connect" in refused.error and not refused.unknown
    done = threading.Event()
    server.answer = lambda seen: done.wait(5)
    silent = send(ad_hoc(server.url, "POST", timeout_ms=50))
    done.set()
    assert "timed out" in silent.error and silent.unknown


def test_a_redirect_takes_credentials_only_within_its_origin(server):
    with Server() as other:
        places = {"/a": "/b?api_key=k&n=1", "/b": f"{other.url}/c?api_key=k&n=1"}
        server.answer = lambda seen: (302, {}, {"Location": places[seen.path]})
        headers = {"Authorization": "Bearer t", "X-Own": "t", "Accept": "a/b"}
        assert send(ad_hoc(f"{server.url}/a?api_key=k", headers=headers)).status == 200
    assert server.seen[1].headers["authorization"] == "Bearer t"
    (seen,) = other.seen
    assert (seen.target, seen.headers["accept"]) == ("/c?n=1", "a/b")
    assert "authorization" not in seen.headers and "x-own" not in seen.headers


def test_a_redirected_write_never_passes_for_done_or_goes_abroad(server):
    with Server() as other:
        for status, place in [(301, "/new"), (307, other.url)]:
            server.answer = lambda seen, s=status, p=place: (s, {}, {"Location": p})
            assert "was not sent again" in send(ad_hoc(server.url, "POST", json={})).error
    assert (len(server.seen), other.seen) == (2, [])
    server.answer = lambda seen: (303, {}, {"Location": "/made"}) if seen.body else {}
    assert send(ad_hoc(server.url, "POST", json={})).error is None
    assert (server.seen[-1].method, server.seen[-1].path) == ("GET", "/made")


def test_a_redirect_loop_ends(server):
    server.answer = lambda seen: (302, {}, {"Location": "/"})
    assert "redirects" in send(ad_hoc(server.url)).error


@given(st.from_regex(r"https?://[a-zA-Z1.-]{1,6}(:[0-9]{1,5})?(/[ -~]{0,12})?", fullmatch=True))
@settings(suppress_health_check=list(HealthCheck), deadline=None, max_examples=300, database=None)
def test_the_quick_reading_of_a_url_agrees_with_httpx(url):
    try:
        expected = urls._normalized(url)
    except BadArgument:
        return
    assert urls.parsed(url) == expected


@pytest.fixture
def fresh_pools():
    transport._forget_connections()
    yield
    transport._forget_connections()


def test_the_environments_proxy_is_used(server, monkeypatch, fresh_pools):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url.replace("//", "//me:pw@"))
    url = f"http://127.1:{server.server_port}/x"  # this same server, by a name that is not exempt
    assert send(ad_hoc(url)).status == 200
    assert (server.seen[0].target, server.seen[0].headers["proxy-authorization"]) == (url, "Basic bWU6cHc=")


def test_a_certificate_is_checked_against_those_that_the_environment_names(monkeypatch, fresh_pools):
    made = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout k.pem -out c.pem -subj /CN=test"
    )
    subprocess.run([need("openssl"), *made.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("c.pem", "k.pem")

    class Secure(Server):
        def get_request(self):
            connection, peer = super().get_request()
            return context.wrap_socket(connection, server_side=True), peer

    with Secure() as server:
        request = ad_hoc(server.url.replace("http", "https"))
        assert "CERTIFICATE_VERIFY_FAILED" in send(request).error
        monkeypatch.setenv("SSL_CERT_FILE", "c.pem")
        transport._forget_connections()
        assert send(request).status == 200


def test_no_cookie_outlives_its_call(server):
    server.answer = lambda seen: (200, {}, {"Set-Cookie": "a=b"})
    send(ad_hoc(server.url)), send(ad_hoc(server.url))
    assert "cookie" not in server.seen[1].headers


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [(200, b"\x89PNG\x00", "image/png"), (200, b"caf\xe9", "text/plain"), (204, b"", "a/b")],
)
def test_a_body_is_kept_as_it_arrived(server, status, body, kind):
    server.answer = lambda seen: (status, body, {"Content-Type": f"{kind}; charset=latin-1"})
    request = ad_hoc(server.url)
    response = send(request)
    assert (response.status, response.body, response.media_type, response.error) == (status, body, kind, None)
    assert request.next_page(response) is None


def test_compression_is_undone_within_a_limit(server, monkeypatch):
    packed = gzip.compress(b"0" * 3_000_000)
    server.answer = lambda seen: (200, packed[: int(seen.query["n"])], {"Content-Encoding": "gzip"})
    assert send(ad_hoc(f"{server.url}?n=99999")).body == b"0" * 3_000_000
    assert "cut short" in send(ad_hoc(f"{server.url}?n=500")).error
    monkeypatch.setattr(transport, "MAX_BODY", 1_000_000)
    assert "over the limit" in send(ad_hoc(f"{server.url}?n=99999")).error


def test_a_response_that_never_ends_meets_the_timeout():
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def drip():
            with listener.accept()[0] as peer:
                peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                try:
                    while peer.send(b"."):
                        time.sleep(0.005)
                except OSError:
                    pass

        threading.Thread(target=drip, daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        assert "timed out" in send(ad_hoc(url, timeout_ms=150)).error


def test_graphql_errors_are_a_failure_though_the_status_is_200(server):
    server.answer = lambda seen: {"data": None, "errors": [{"message": "No such user"}]}
    assert send(ad_hoc(f"{server.url}/graphql", "POST", json={"query": "{ a }"})).error.endswith(
        "No such user"
    )
    assert send(ad_hoc(server.url)).error is None
