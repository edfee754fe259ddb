"""The user's own httpx and requests calls."""

import gzip

import pytest

import rote_jupyter as rote

GETS = {
    "requests": "requests.get(url).json()",
    "httpx": "httpx.get(url, verify=False, follow_redirects=True).json()",
    "async": "(await httpx.AsyncClient(verify=False, follow_redirects=True).get(url)).json()",
    "requests streamed": "json.loads(b''.join(requests.get(url, stream=True).iter_content(3)))",
    "httpx streamed": "json.loads(streamed(url))",
}
SETUP = """
import json, httpx, requests
def streamed(url):
    with httpx.stream("GET", url, verify=False, follow_redirects=True) as response:
        assert not response.is_stream_consumed
        return b"".join(response.iter_bytes(3))
%rote capture on
"""


@pytest.mark.parametrize("way", GETS)
def test_a_call_becomes_one_redacted_unit_and_the_caller_sees_the_real_body(nb, server, way):
    body = gzip.compress(b'{"n": 1, "access_token": "real-secret-123456"}')
    server.answer = lambda seen: (
        (302, b"", {"Location": "/b"}) if seen.path == "/a" else (200, body, {"Content-Encoding": "gzip"})
    )
    nb.run(SETUP, f"url = '{server.url}/a'", f"got = {GETS[way]}")
    assert nb["got"] == {"n": 1, "access_token": "real-secret-123456"}
    (unit,) = rote.workspace()
    assert (unit.entry.origin, unit["n"], b"real-secret" in unit.content) == ("capture", 1, False)


def test_an_existing_notebook_gains_a_dag(nb, shop):
    nb.run(SETUP, f"user = requests.get('{shop.url}/users/ada').json()", "number = user['id']")
    nb.run(
        f"order = httpx.get(f'{shop.url}/orders/{{number}}', verify=False)",
        "%rote capture off",
        f"requests.get('{shop.url}/notes')",
    )
    dag = nb.run("%rote dag")
    assert (len(dag.nodes), [(edge.source, edge.target) for edge in dag.edges]) == (2, [("@1", "@2")])


def test_errors_are_the_librarys_own(nb, server):
    url = server.url
    server.__exit__()
    nb.run(SETUP, f"try:\n    requests.get('{url}')\nexcept requests.ConnectionError:\n    refused = True")
    assert nb["refused"]
    assert not rote.workspace()[1].ok


def test_a_write_is_audited_in_the_notebook_and_guarded_in_the_flow(nb, shop):
    post = f"note = requests.post('{shop.url}/notes', json={{'text': 'hi'}}).json()"
    cell = f"try:\n    {post}\nexcept Exception:\n    note = None"
    nb.run(SETUP, cell, cell, "%rote crystallize posting --target note")
    assert (len(shop.writes), rote.workspace()[2].entry.guard) == (2, "audit")
    with pytest.raises(rote.RoteError) as stopped:
        rote.run_flow("posting")
    assert (stopped.value.code, len(shop.writes)) == ("write_guard_confirm_required", 2)
    assert (
        rote.run_flow("posting", resume="latest", nonce=stopped.value.details["nonce_token"]).result["id"]
        == 3
    )
