"""The threads that a Python step starts are guarded as the step is."""

import pytest

import rote_jupyter

from .helpers import flow, refused, writes

CODE = """import contextlib, threading, httpx
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(1)
def post():
    with contextlib.suppress(Exception):
        httpx.post("{url}/x")
def thread():
    worker = threading.Thread(target=post)
    worker.start()
    worker.join()
def pooled():
    pool.submit(post).result()
"""


@pytest.mark.parametrize("function", ["thread", "pooled"])
def test_a_write_held_in_a_thread_fails_its_step_and_is_sent_on_resume(server, function):
    step = {"type": "python", "function": function}
    flow({"first": step, "second": step | {"depends_on": ["first"]}}, CODE.format(url=server.url))
    options = {}
    for count in range(2):
        held = refused("write_guard_confirm_required", rote_jupyter.run_flow, "job", **options)
        assert len(writes(server)) == count
        options = {"resume": held.run.id, "nonce": held.details["nonce_token"]}
    assert rote_jupyter.run_flow("job", **options).ok and len(writes(server)) == 2
