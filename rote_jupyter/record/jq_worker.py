"""The process that runs libjq, which holds the GIL and cannot be interrupted but by ending it.

A script: it imports nothing of the package. A message is a header of two lengths, then those two parts.
A request is a form with an expression, and a JSON text; a reply is an error (or nothing) and the results.
"""

from __future__ import annotations

import gc
import marshal
import os
import re
import signal
import struct
import sys
from contextlib import suppress
from functools import lru_cache

TYPE_CHECKING = False  # importing `typing` would slow each worker's start
if TYPE_CHECKING:
    from typing import Any

HEADER = struct.Struct("<QQ")
AS_TEXT = b"t"
"""The results are a JSON array, in which numbers keep their digits."""
AS_DOUBLES = b"d"
"""The results are a marshalled list, from jq.py's doubles. libjq prints slowly, so this is quicker."""
BASE_MEMORY = 2 * 1024**3
MEMORY_PER_INPUT_BYTE = 60

# `import` and `include` are valid only at a program's start, so any prelude shuts them out.
_PRELUDE = (
    'def env: {}; def input: error("No more inputs"); def inputs: empty; def input_line_number: 0; '
    'def modulemeta: error("jq modules are not available"); def get_search_list: []; '
    "def get_jq_origin: null; def get_prog_origin: null; def halt_error: error; def halt_error(_): error; "
    "{} as $ENV | "
)


class _Invalid(Exception):
    pass


@lru_cache(maxsize=64)
def _compiled(expression: str, ending: str) -> Any:
    import jq

    try:
        return jq.compile(f"{_PRELUDE}def _rote: {expression}\n\n; _rote {ending}")
    except ValueError as error:
        problem = error
    try:
        jq.compile(_PRELUDE + expression)  # the same fault, with no word about our wrapping
    except ValueError as error:
        problem = error
    first = str(problem).removeprefix("jq: error: ").partition("\n")[0]
    raise _Invalid(re.sub(r"(?: \(Unix shell.*)?(?: at <top-level>.*)?$", "", first, count=1))


def _results(form: bytes, expression: str, text: str) -> bytes:
    if form == AS_DOUBLES:
        return marshal.dumps(_compiled(expression, "").input_text(text).all(), 2)  # version 2 shares nothing
    return f"[{','.join(_compiled(expression, '| tojson').input_text(text))}]".encode()


def answer(request: bytes, data: bytes) -> tuple[bytes, bytes]:
    try:
        return b"", _results(request[:1], request[1:].decode(), data.decode())
    except _Invalid as error:
        return f"syntax {error}".encode(), b""
    except UnicodeDecodeError as error:
        return f"encoding {error}".encode(), b""
    except ValueError as error:
        return f"runtime {error}".encode(), b""


def _end_with_caller(lifeline: int) -> None:
    """Nothing is ever written to the lifeline, so its one event is the caller's end. SIGIO is fatal."""
    if sys.platform == "linux":
        import fcntl

        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            os.read(lifeline, 1)
            sys.exit()  # it has ended already


def _confine(size: int | None) -> None:
    """While at work (`size` is the input's), end on an interrupt or past a memory limit."""
    signal.signal(signal.SIGINT, signal.SIG_IGN if size is None else signal.SIG_DFL)
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        if hard == resource.RLIM_INFINITY:
            soft = hard if size is None else BASE_MEMORY + MEMORY_PER_INPUT_BYTE * size
            resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def main(lifeline: int) -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    _confine(None)
    _end_with_caller(lifeline)
    gc.disable()  # JSON has no cycles
    while header := requests.read(HEADER.size):
        request, data = map(requests.read, HEADER.unpack(header))
        _confine(len(data))
        error, results = answer(request, data)
        _confine(None)
        replies.writelines([HEADER.pack(len(error), len(results)), error, results])
        replies.flush()
        del data, results


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    main(int(sys.argv[2]))
