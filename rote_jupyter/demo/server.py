"""The API over HTTP, on loopback."""

from __future__ import annotations

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from . import TOKEN, TOKEN_ENV
from .api import Answer, Api, Asked, Refusal


class Server(ThreadingHTTPServer):
    """Serves on a thread from the moment it is made."""

    request_queue_size = 128

    def __init__(self, port: int, latency: float = 0.08) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.latency = latency
        self.api = Api()
        threading.Thread(target=self.serve_forever, args=(0.1,), name="rote-demo", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self) -> Answer:
        sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise Refusal(401, f"Send the bearer token that is in ${TOKEN_ENV}.")
        try:
            body = json.loads(sent) if sent else None
        except ValueError:
            raise Refusal(400, "The body is not JSON.") from None
        target = urlsplit(self.path)
        asked = Asked(self.server.url + target.path, dict(parse_qsl(target.query)), body)
        return self.server.api.answer(self.command, target.path, asked)

    def respond(self) -> None:
        time.sleep(self.server.latency)
        try:
            answer = self.answer()
        except Refusal as refusal:
            answer = Answer({"message": str(refusal)}, refusal.status)
        self.send_response(answer.status)
        body = b""
        if answer.status != 204:
            body = json.dumps(answer.body, separators=(",", ":")).encode()
            answer.headers |= {"Content-Type": "application/json", "Content-Length": str(len(body))}
        for name, value in answer.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def handle(self) -> None:
        with suppress(ConnectionError):  # an interrupted cell hangs up
            super().handle()

    def log_message(self, *_: object) -> None:
        """A log line would land in whichever cell is running."""
