"""Logging in with OAuth 2."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..api.session import Session
from ..errors import UsageError
from .grammar import command
from .results import Note
from .vault import asker, checked_name, checked_origins, read_secret

if TYPE_CHECKING:
    from ..govern.vault import Grant

_GRANTS: dict[str, Grant] = {"code": "code", "device": "device", "client": "client"}
_GRANTS |= {"authorization_code": "code", "device_code": "device", "client_credentials": "client"}


@command("vault login")
def login(
    session: Session,
    name: str,
    *,
    client_id: str | None = None,
    issuer: str | None = None,
    token_url: str | None = None,
    authorize_url: str | None = None,
    device_url: str | None = None,
    grant: str | None = None,
    scope: list[str] | None = None,
    client_secret_env: str | None = None,
    stdin: bool = False,
    secret_in_body: bool = False,
    port: int = 0,
    paste: bool = False,
    origin: list[str] | None = None,
) -> Note:
    """Get an OAuth 2 token, and keep it in the vault as NAME. It is renewed within five minutes of expiry.

    Give `--client-id` and `--token-url`, with `--authorize-url` to log in by browser (a code with PKCE),
    `--device-url` to enter a code on any device, or neither for client credentials. `--issuer URL` finds these
    URLs; then `--grant` is code (the default), device or client. With no `--client-id`, the last login is repeated.

    A client secret comes from the vault entry or variable named by `--client-secret-env`, or from `--stdin`.
    `--secret-in-body` is for a server that refuses basic auth. The browser is sent back to
    `http://127.0.0.1:PORT/callback`: `--port` fixes the port, and `--paste` serves a browser on another machine.
    """
    from ..govern import login as flows
    from ..govern import oauth, secrets
    from ..govern.vault import Login, vault

    origins, store = checked_origins(origin), vault()
    if client_id is None and (token_url or issuer or checked_name(name) not in store.names()):
        raise UsageError("A new login needs --client-id, and --token-url or --issuer.")
    store.key(asker(stdin=stdin))  # a login must not end in a token that cannot be stored
    earlier = store.items().get(checked_name(name))
    if client_id is None:
        if earlier is None or earlier.login is None:
            raise UsageError(
                f"{name} did not come from a login. Give --client-id, and --token-url or --issuer."
            )
        how = earlier.login
    else:
        found = flows.discover(issuer) if issuer else {}
        kind = _grant(grant or ("device" if device_url else "code" if authorize_url or issuer else "client"))
        how = Login(grant=kind, client_id=client_id, scope=" ".join(scope or ()), port=port,
                    token_url=_url(token_url, found, "token_endpoint", "--token-url"))  # fmt: skip
        if kind == "code":
            how.start_url = _url(authorize_url, found, "authorization_endpoint", "--authorize-url")
        elif kind == "device":
            how.start_url = _url(device_url, found, "device_authorization_endpoint", "--device-url")
        how.secret_in_body = secret_in_body
        if client_secret_env:
            origin_of_server = secrets.origin_of(oauth.checked_url(how.token_url))
            how.client_secret = secrets.require(checked_name(client_secret_env), origin_of_server)
        elif stdin or kind == "client":
            how.client_secret = read_secret("the client secret", stdin=stdin)
    item = flows.perform(how, paste=paste)
    item.origins = origins or (earlier.origins if earlier else [])
    with store.changing() as items:
        items[name] = item
    assert item.login is not None
    renews = how.grant == "client" or item.login.refresh_token is not None
    warning = " The server gave no refresh token, so log in again when it expires."
    return Note(
        f"Logged in. Use it with --token-env {name}.{warning * bool(item.login.expires_at and not renews)}",
        {"name": name, "grant": how.grant, "expires_at": item.login.expires_at, "renews": renews},
    )


def _grant(word: str) -> Grant:
    if (found := _GRANTS.get(word.replace("-", "_"))) is None:
        raise UsageError(f"--grant is code, device or client, not {word!r}.")
    return found


def _url(given: str | None, published: dict[str, Any], field: str, option: str) -> str:
    from ..govern.oauth import checked_url

    if not (given or published.get(field)):
        raise UsageError(f"This login needs {option}.")
    return checked_url(str(given or published[field]))
