import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rote_jupyter.errors import BadArgument, CallFailed, UsageError
from rote_jupyter.reach.process import run
from rote_jupyter.record.entry import Call
from tests.surfaces.waiting import ended, pid_in

FAMILY = "cat; sleep 100 & echo $! > child; wait"


def step(session, *argv, **fields):
    return session.perform(Call("process.exec", {"argv": list(argv), **fields}))


def failed(action):
    with pytest.raises(CallFailed) as caught:
        action()
    return caught.value


def test_the_body_is_a_process_observation(rote):
    unit = rote("proc run -- sh -c 'echo out; echo err >&2'")
    body = unit.json()
    assert body["status"].pop("duration_ms") >= 0
    stream = {"bytes": 4, "preview_bytes": 4, "truncated": False, "encoding": "utf8"}
    assert body == {
        "schema_version": 1,
        "kind": "process.exec",
        "status": {
            "spawned": True,
            "timed_out": False,
            "exit": {"kind": "code", "code": 0},
            "timeout_ms": 30000,
        },
        "stdout": {"text": "out\n", **stream},
        "stderr": {"text": "err\n", **stream},
        "invocation": {"program": "sh", "args": ["-c", "echo out; echo err >&2"]},
        "files": [],
    }
    assert (unit.entry.effect, unit.entry.guard) == ("query", "audit")


def test_a_reference_is_one_argument_and_no_shell_reads_it(rote, session):
    session.set(text="a b; touch made $(touch made) *", row={"n": [1, True, None]})
    unit = rote("proc run -- printf '%s|' $text $row --json")
    assert unit.query(".stdout.text") == 'a b; touch made $(touch made) *|{"n":[1,true,null]}|--json|'
    assert not Path("made").exists()


def test_large_input_and_output_pass_whole(rote, session):
    session.set(big="é123456\n" * 300_000)
    first = rote("proc run --stdin $big -- tee /dev/stderr")
    assert first.query(".stdout.bytes") == first.query(".stderr.bytes") == 2_700_000
    assert int(rote("proc run --stdin @1{.stdout.text} -- wc -l").query(".stdout.text")) == 300_000
    assert rote("proc run --stdin $big -- true").ok


def test_stdin_is_the_cell_as_typed_or_a_file_or_empty(rote, session):
    session.set(x="no")
    assert rote("proc run -- cat", "$x $$ @1{.a}\n").query(".stdout.text") == "$x $$ @1{.a}\n"
    Path("in.txt").write_text("from a file")
    unit = rote("proc run --stdin-file in.txt -- cat")
    assert unit.query("[.stdout.text, .files[0].kind]") == ["from a file", "declared_input"]
    assert rote("proc run -- cat").query(".stdout.text") == ""
    assert "gone.txt: No such file" in str(failed(lambda: rote("proc run --stdin-file gone.txt -- cat")))


def test_json_output_becomes_a_table(rote):
    unit = rote("""proc run -- echo '[{"id": 9007199254740993}]'""")
    assert unit.to_pandas().id.tolist() == [9007199254740993]


def test_bytes_that_are_not_text_are_marked_and_can_be_kept(rote):
    unit = rote(r"proc run --stdout-file out/raw -- printf 'a\377'")
    assert unit.query(".stdout | [.text, .encoding]") == ["a\ufffd", "utf8_lossy"]
    assert Path("out/raw").read_bytes() == b"a\xff"


def test_declared_files_report_their_change(session):
    for name in ("modified", "unchanged", "deleted"):
        Path(name).write_text("x")
    names = ["created", "modified", "unchanged", "deleted", "missing"]
    script = "touch created unchanged; printf y > modified; rm deleted"
    unit = step(session, "sh", "-c", script, capture={"files": [{"label": n, "path": n} for n in names]})
    assert unit.query("[.files[].change]") == names


def test_a_failure_keeps_its_output_and_quotes_stderr(rote):
    error = failed(lambda: rote("proc run -- sh -c 'echo half; echo broke >&2; exit 3'"))
    assert "exit status 3: broke" in str(error)
    assert error.unit.query("[.stdout.text, .status.exit.code]") == ["half\n", 3]
    assert "SIGKILL" in str(failed(lambda: rote("proc run -- sh -c 'kill -9 0'")))
    error = failed(lambda: rote("proc run -- 'ls -l'"))
    assert "No shell" in str(error) and error.unit.query(".status.spawned") is False


@pytest.mark.parametrize(("code", "partial"), [(0, None), (2, True)])
def test_an_accepted_status_that_is_no_success_is_partial(session, code, partial):
    unit = step(session, "sh", "-c", f"exit {code}", exit={"accepted_codes": [0, 2], "success_codes": [0]})
    assert unit.entry.extra.get("partial") is partial


def test_accept_widens_what_is_no_failure(rote):
    assert rote("proc run --accept 1 -- false").entry.extra == {}
    assert rote("proc run --accept 1 -- true").ok


@pytest.mark.parametrize(
    "fields",
    [{"argv": "ls -l"}, {"argv": []}, {"argv": ["a\0"]}, {"timeout_ms": 0}, {"stdin": {"path": "x"}}],
)
def test_wrong_fields_are_refused_before_anything_runs(session, fields):
    with pytest.raises(BadArgument):
        session.perform(Call("process.exec", {"argv": ["true"]} | fields))
    assert len(session) == 0


def test_wrong_words_are_refused(rote):
    for line in ("proc run", "proc run --accept x -- true", "proc run --stdin a --stdin-file b -- cat"):
        with pytest.raises(UsageError):
            rote(line)


def test_identity_goes_by_arguments_and_input_but_not_by_directory(rote, tmp_path, monkeypatch):
    lines = ["-- echo a b", "-- echo 'a b'", "--stdin x -- echo a b"]
    digests = [rote(f"proc run {line}").entry.digest for line in lines]
    monkeypatch.chdir(tmp_path)
    assert len(set(digests)) == 3 and rote("proc run -- echo a b").entry.digest == digests[0]


def test_a_timeout_ends_the_whole_group_and_keeps_the_output(session):
    script = f"trap '' TERM; echo begun; {FAMILY}"
    error = failed(lambda: step(session, "sh", "-c", script, timeout_ms=500))
    assert error.unit.query("[.status.timed_out, .stdout.text]") == [True, "begun\n"]
    assert ended(pid_in("child"))


def test_endless_output_is_stopped(rote, monkeypatch):
    monkeypatch.setattr(run, "MAX_OUTPUT_BYTES", 1 << 20)
    error = failed(lambda: rote("proc run -- yes"))
    assert "over 1 MB" in str(error) and error.unit.query(".stdout.truncated") is True


FLOW = f'''"""
@rote-frontmatter
---
name: family
steps:
  wait: {{type: process.exec, argv: {json.dumps(["sh", "-c", FAMILY])}, timeout_ms: 100000, stdin: {{text: go}}}}
---
"""
'''
CALLER = """
import sys, time
from rote_jupyter.commands.dispatch import run_line
try:
    run_line(sys.argv[1])
except KeyboardInterrupt:
    time.sleep(100)
"""


@pytest.mark.parametrize(
    ("line", "sent"),
    [
        (f"proc run --timeout 100 -- sh -c '{FAMILY}'", signal.SIGINT),
        (f"proc run --timeout 100 --each [1] -- sh -c '{FAMILY}'", signal.SIGINT),
        ("flow run ./main.py", signal.SIGINT),
        ("flow run ./main.py", signal.SIGKILL),
    ],
)
def test_an_interrupt_or_the_callers_death_ends_the_group(line, sent):
    Path("main.py").write_text(FLOW)
    listening = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen([sys.executable, "-c", listening + CALLER, line]) as caller:
        try:
            child = pid_in("child")
            os.kill(caller.pid, sent)
            assert ended(child)
            assert sent == signal.SIGKILL or caller.poll() is None
        finally:
            caller.kill()
