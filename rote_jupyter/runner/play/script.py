"""Running a script-style flow: Deno, with a bridge back to this process."""

from __future__ import annotations

import hmac
import os
import socketserver
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import msgspec

from ...errors import LimitExceeded, RoteError, UsageError
from ...reach import deno
from .launch import sdk_arguments

MAX_REQUEST_BYTES = 256 * 1024 * 1024

Answer = Callable[[dict[str, Any]], Any]


class _Bridge(socketserver.ThreadingTCPServer):
    """On loopback, for as long as the script runs. A connection's first line must be the token."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer: Answer) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.answer = answer
        self.token = os.urandom(16).hex()


class _Connection(socketserver.StreamRequestHandler):
    server: _Bridge
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # the script may exit at any moment
            if hmac.compare_digest(self.rfile.readline(64), f"{self.server.token}\n".encode()):
                while line := self.rfile.readline(MAX_REQUEST_BYTES):
                    whole = line.endswith(b"\n")
                    while not whole and self.rfile.readline(1 << 20)[-1:] not in (b"", b"\n"):
                        pass
                    self.wfile.write(self._reply(line if whole else None) + b"\n")

    def _reply(self, line: bytes | None) -> bytes:
        try:
            if line is None:
                raise LimitExceeded(f"A script's request may be at most {MAX_REQUEST_BYTES >> 20} MB.")
            return msgspec.json.encode({"value": self.server.answer(msgspec.json.decode(line))})
        except msgspec.MsgspecError as error:
            failure: RoteError = UsageError(f"The SDK was given an argument that it cannot use: {error}.")
        except RoteError as error:
            failure = error
        return msgspec.json.encode({"failure": failure.to_json()})


def run(
    script: Path,
    arguments: Sequence[str],
    answer: Answer,
    *,
    flags: Sequence[str],
    settings: Mapping[str, Any],
    capture: bool,
) -> subprocess.CompletedProcess[bytes]:
    """`flags` are Deno's. Without `capture`, the script has this process's terminal."""
    program = deno.binary()
    with _Bridge(answer) as bridge, tempfile.TemporaryDirectory() as folder:
        port = bridge.server_address[1]
        sdk = {**settings, "bridge": {"port": port, "token": bridge.token}}
        env = os.environ | deno.QUIET | {"ROTE_SDK": msgspec.json.encode(sdk).decode()}
        own = sdk_arguments(Path(folder), script.read_text("utf-8", "replace"), _own_imports(script))
        flags = _allowing(flags, {"net": f"127.0.0.1:{port}", "env": "ROTE_SDK,HOME,ROTE_HOME"})
        command = [program, "run", "--quiet", *flags, *own, str(script), *arguments]
        threading.Thread(target=bridge.serve_forever, args=(0.005,), daemon=True).start()
        try:
            if capture:
                return subprocess.run(command, env=env | {"NO_COLOR": "1"}, input=b"", capture_output=True)
            return subprocess.run(command, env=env)
        finally:
            bridge.shutdown()


def _allowing(flags: Sequence[str], needed: Mapping[str, str]) -> list[str]:
    """The user's flags, and the little that the SDK needs. Deno would narrow a bare `--allow-net` to that."""
    given = [flag for flag in flags if flag not in ("-q", "--quiet")]
    if "-A" in given or "--allow-all" in given:
        return given
    unlimited = {kind for kind in needed if f"--allow-{kind}" in given or f"-{kind[0].upper()}" in given}
    return given + [f"--allow-{kind}={what}" for kind, what in needed.items() if kind not in unlimited]


def _own_imports(script: Path) -> dict[str, str]:
    """Our import map takes the place of the one in the script's `deno.json`, so it repeats that one."""
    config = script.absolute().with_name("deno.json")
    try:
        imports = msgspec.json.decode(config.read_bytes(), type=_Config).imports
    except (OSError, ValueError):
        return {}
    return {name: urljoin(config.as_uri(), target) for name, target in imports.items()}


class _Config(msgspec.Struct):
    imports: dict[str, str] = {}
