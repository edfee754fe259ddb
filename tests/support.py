"""Helpers that tests import: outside programs, and a loopback server that a test scripts."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from filelock import FileLock

ROOT = Path(__file__).parent.parent


def need(program):
    """The program's path. Without it the test skips, but in CI it fails."""
    if path := shutil.which(program):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"CI must install {program}")
    pytest.skip(f"{program} is not on PATH")


def npm_package(spec):
    """The folder of the npm package `name@version`, installed once under `.cache/`."""
    prefix = ROOT / ".cache" / "npm" / spec.replace("/", "_")
    prefix.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix / "lock"):
        if not (prefix / "installed").exists():
            command = [need("npm"), "install", "--prefix", prefix, "--no-audit", "--no-fund", spec]
            subprocess.run(command, check=True, capture_output=True)
            (prefix / "installed").touch()
    return prefix / "node_modules" / spec.rpartition("@")[0]


@dataclass
class Seen:
    method: str
    target: str
    headers: object
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body) if self.body else None


class Server(ThreadingHTTPServer):
    """Keeps each request in `seen`, and answers with `answer(request)`: by default, an echo.

    An answer is a body, or `(status, body)`, or `(status, body, headers)`. Bytes go as they are; all else as JSON.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []
        self.answer = answer or (
            lambda seen: {"path": seen.path, "query": seen.query, "sent": seen.body.decode()}
        )
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def respond(self):
        body = self.rfile.read(int(self.headers.get("content-length") or 0))
        seen = Seen(self.command, self.path, self.headers, body)
        self.server.seen.append(seen)
        answer = self.server.answer(seen)
        status, body, headers = (*answer, {})[:3] if isinstance(answer, tuple) else (200, answer, {})
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(body)} | headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_OPTIONS = do_TRACE = do_QUERY = respond

    def handle(self):
        with suppress(ConnectionError):  # tests kill their clients
            super().handle()

    def log_message(self, *_):
        pass
