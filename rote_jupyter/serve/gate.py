"""Who may reach the chat endpoint. A web page can send requests to loopback, so being local is not enough."""

from __future__ import annotations

import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ..graph.models import is_loopback


def refusal(status: int, code: str, message: str) -> Response:
    return JSONResponse(error_body(status, code, message), status, {"x-should-retry": "false"})


def error_body(status: int, code: str, message: str) -> dict[str, object]:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


class Gate:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refused or self.app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "forbidden_origin", "Requests from a web page on another origin are refused.")
        if self.token:  # a page that has rebound its name to this address still lacks the token
            given = headers.get("authorization", "").partition(" ")[2]
            if not hmac.compare_digest(given.encode("latin-1"), self.token.encode()):
                return refusal(401, "invalid_api_key", "Send ROTE_SERVE_TOKEN's value as the API key.")
        elif not is_loopback(_name(host)):
            return refusal(403, "forbidden_host", "Address this server as 127.0.0.1 or localhost.")
        return None


def _name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
