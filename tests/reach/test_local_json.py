import json
from pathlib import Path

import pytest

from rote_jupyter.errors import BadArgument, CallFailed
from tests.reach.helpers import install, planned, send


def test_the_jsonpath_suite_passes_through_the_adapter(corpus):
    install({}, file="data.json")
    cases = json.loads((corpus / "suites" / "cts.json").read_text())["tests"]
    failed = []
    for case in cases:
        Path("data.json").write_text(json.dumps(case.get("document")))
        try:
            response = send(planned("query", {"path": case["selector"]}))
            passed = json.loads(response.body or "null") in case.get("results", [case.get("result", ())])
        except BadArgument:
            passed = case.get("invalid_selector", False)
        failed += [] if passed else [(case["name"], case["selector"])]
    assert len(cases) > 600
    assert failed == []


def test_json_lines_are_queried_as_they_now_are(rote):
    Path("rows.jsonl").write_bytes(b'\xef\xbb\xbf{"id": 1234567890123456789, "n": 1}\r\n\r\n')
    assert "call rows query" in rote("adapter new rows rows.jsonl").text
    assert rote("call rows query path='$[?@.n == 1].id'").json() == [1234567890123456789]
    Path("rows.jsonl").write_text('{"n": 2}\n{"n": 3}')
    assert rote("call rows jq expression='.[].n'").json() == [2, 3]
    assert rote("call rows read").to_pandas().n.tolist() == [2, 3]
    Path("rows.jsonl").unlink()
    with pytest.raises(CallFailed, match="no file"):
        rote("call rows read")


@pytest.mark.parametrize("file", ["a.json", "a.jsonl"])
def test_what_pythons_json_writes_is_read_as_jq_reads_it(rote, file):
    Path(file).write_text(json.dumps({"n": float("nan"), "cut": "\ud83d", "id": 2**70}))
    rote(f"adapter new data {file}")
    assert rote("call data query path=$..['n','cut','id']").json() == [None, "\ufffd", 2**70]
