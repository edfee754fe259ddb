"""Logging in with OAuth 2: by a code with PKCE, by a device code, or by client credentials."""

from __future__ import annotations

import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from secrets import compare_digest, token_urlsafe
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ..errors import CredentialError
from . import oauth, prompt
from .vault import Item, Login

WAIT_SECONDS = 300
DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
PASTE_PORT = 8976
"""Where no server listens, the redirect still needs an address."""


def perform(login: Login, *, paste: bool = False) -> Item:
    if login.grant == "client":
        return oauth.by_client_credentials(login)
    return _by_device(login) if login.grant == "device" else _by_code(login, paste)


def discover(issuer: str) -> dict[str, Any]:
    """The endpoints that `issuer` publishes, by OpenID Connect Discovery or RFC 8414."""
    issuer = issuer.rstrip("/")
    parts = urlsplit(oauth.checked_url(issuer))
    places = [
        f"{issuer}/.well-known/openid-configuration",
        f"{parts.scheme}://{parts.netloc}/.well-known/oauth-authorization-server{parts.path}",
    ]
    for url in places:
        with oauth.client(Login(grant="code", token_url="", client_id=""), url) as made:
            response = made.request("GET", url, withhold_token=True)
            if response.status_code == 200 and "token_endpoint" in (found := response.json()):
                return dict(found)
    raise CredentialError(f"{issuer} publishes no OAuth endpoints. Give --token-url and the others yourself.")


def _by_code(login: Login, paste: bool) -> Item:
    state, verifier = token_urlsafe(24), token_urlsafe(48)

    def start(port: int) -> tuple[str, str]:
        redirect = f"http://127.0.0.1:{port}/callback"
        options = {"redirect_uri": redirect, "scope": login.scope or None, "code_challenge_method": "S256"}
        with oauth.client(login, login.start_url, **options) as made:
            url = made.create_authorization_url(login.start_url, state, verifier)[0]
        _tell(f"To log in, open:\n  {url}")
        return url, redirect

    if paste:
        redirect = start(login.port or PASTE_PORT)[1]
        pasted = prompt.masked("Then paste the address of the page that fails to load")
        answer = _answer(pasted or "", state)
        if answer is None:
            raise CredentialError("No address from this login was pasted. Run it again, where it can prompt.")
    else:
        with _Listener(login.port, state) as listener:
            url, redirect = start(listener.server_port)
            answer = listener.wait(url)
    if "code" not in answer:
        raise oauth.refusal(login.start_url, answer.get("error", "no code"), answer.get("error_description"))
    return oauth.fetch(
        login,
        grant_type="authorization_code",
        code=answer["code"],
        code_verifier=verifier,
        redirect_uri=redirect,
    )


def _answer(address: str, state: str) -> dict[str, str] | None:
    """The redirect's fields, if it belongs to this login."""
    fields = dict(parse_qsl(address.strip().partition("?")[2].partition("#")[0]))
    return fields if compare_digest(fields.get("state", "").encode(), state.encode()) else None


class _Listener(ThreadingHTTPServer):
    """Threaded, because a browser opens connections that it never uses."""

    def __init__(self, port: int, state: str) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Redirect)
        except (OSError, OverflowError) as error:
            raise CredentialError(f"Cannot listen on port {port}: {error}. Give another --port.") from None
        self.state = state
        self.answers: SimpleQueue[dict[str, str]] = SimpleQueue()

    def wait(self, url: str) -> dict[str, str]:
        import webbrowser

        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers block
        try:
            return self.answers.get(timeout=WAIT_SECONDS)
        except Empty:
            raise CredentialError(
                f"No login came back in {WAIT_SECONDS} s. If the browser is on another machine, add --paste."
            ) from None
        finally:
            self.shutdown()


class _Redirect(BaseHTTPRequestHandler):
    server: _Listener

    def do_GET(self) -> None:
        answer = _answer(self.path, self.server.state)
        self.send_response(200 if answer else 400)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"You can close this page." if answer else b"This is not the login that rote began.")
        if answer:
            self.server.answers.put(answer)

    def log_message(self, *_: Any) -> None:
        """The default would print the code."""


def _by_device(login: Login) -> Item:
    """RFC 8628."""
    with oauth.client(login, login.start_url) as made:
        auth = made.client_auth(made.token_endpoint_auth_method)
        fields = {"scope": login.scope} if login.scope else {}
        headers = {"Accept": "application/json"}
        offer = made.request("POST", login.start_url, data=fields, headers=headers, auth=auth).json()
        if "device_code" not in offer:
            raise oauth.refusal(
                login.start_url, offer.get("error", "no code"), offer.get("error_description")
            )
        address = offer.get("verification_uri") or offer["verification_url"]  # Google's spelling
        _tell(f"To log in, open {address} and enter the code {offer['user_code']}")
        interval = float(offer.get("interval", 5))
        deadline = time.monotonic() + float(offer.get("expires_in", WAIT_SECONDS))
    while time.monotonic() < deadline:
        time.sleep(interval)
        try:
            return oauth.fetch(login, grant_type=DEVICE_GRANT, device_code=offer["device_code"])
        except oauth.Refused as refusal:
            if refusal.details["reason"] == "slow_down":
                interval += 5
            elif refusal.details["reason"] != "authorization_pending":
                raise
    raise CredentialError("The code expired before anyone entered it. Run the login again.")


def _tell(text: str) -> None:
    print("".join(c for c in text if c.isprintable() or c == "\n"), file=sys.stderr, flush=True)
