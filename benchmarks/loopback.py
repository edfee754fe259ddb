"""An HTTP server in a process of its own, so that its work is not counted as any contestant's."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@contextmanager
def serving() -> Iterator[str]:
    """Its URL. `?size=N` gives about N bytes of JSON records, and `?delay=S` waits first."""
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{server.stdout.readline().strip()}"
        finally:
            server.kill()


def records(size: int) -> bytes:
    def one(number: int) -> dict[str, object]:
        user = {"login": f"user{number}", "url": f"https://example.com/users/{number}", "site_admin": False}
        return {
            "id": 10**9 + number,
            "key": f"K-{number}",
            "title": "Fix the token parser " * 3,
            "user": user,
        }

    return json.dumps([one(number) for number in range(size // len(json.dumps(one(0))))]).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    bodies: dict[int, bytes] = {}

    def do_GET(self) -> None:
        query = dict(parse_qsl(urlsplit(self.path).query))
        size = int(query.get("size", 3000))
        body = self.bodies.get(size) or self.bodies.setdefault(size, records(size))
        time.sleep(float(query.get("delay", 0)))
        head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nCache-Control: max-age=3600\r\n"
        self.wfile.write(
            f"{head}Date: {self.date_time_string()}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
        )


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
