import json
import resource
import subprocess
import sys

import pytest

from benchmarks import kills
from rote_jupyter.govern import secrets

RECORDER = """import sys, rote_jupyter as rote
session = rote.workspace("test")
print(flush=True), input()
print([session.request("GET", f"{sys.argv[1]}/{sys.argv[2]}/{n}").id for n in range(25)])
"""


@pytest.mark.filterwarnings("ignore:.*already sent")
def test_kills_lose_nothing_and_repeat_no_write(passphrase):
    facts = kills.run(4, seed=5)
    assert facts["units"] and facts["writes"] >= 2 * kills.ROWS


def test_eight_processes_get_gap_free_ids(server, session):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    recorders = [
        subprocess.Popen([sys.executable, "-c", RECORDER, server.url, str(n)], **pipes) for n in range(8)
    ]
    for recorder in recorders:
        recorder.stdout.readline()
    for recorder in recorders:
        print(file=recorder.stdin, flush=True)
    ids = [json.loads(recorder.communicate()[0]) for recorder in recorders]
    assert sorted(id for own in ids for id in own) == list(range(1, 201))
    assert all(
        session[id]["path"] == f"/{who}/{n}" for who, own in enumerate(ids) for n, id in enumerate(own)
    )


def test_a_disk_that_takes_no_more_gives_clear_errors_and_sends_nothing(
    cli, rote, server, session, passphrase
):
    """A limit on file size stands in for a full disk, which needs privileges to make."""

    def failing(*words, room=0, **options):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        return cli(*words, "--workspace", "test", "--json", status=1, preexec_fn=limit, **options).json

    rote(f"guard set {server.url} '*' audit")
    rote(f"GET {server.url}/kept")
    cli("vault", "set", "A", "--stdin", input="the first value")
    server.answer = lambda seen: "x" * 10**6
    assert failing("POST", server.url, "{}")["error"] == "storage" and len(server.seen) == 1
    assert failing("vault", "set", "A", "--stdin", input="the second")["error"] == "storage"
    assert "recorded before is kept" in failing("GET", server.url, room=900_000)["message"]
    assert secrets.lookup("A") == "the first value" and session[1]["path"] == "/kept"
    assert rote(f"POST {server.url} '{{}}'").id == 2 and len(rote("guard log")) == 4
