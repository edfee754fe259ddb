"""OAuth 2 tokens: asking for one, and renewing it once however many callers want it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from ..errors import CredentialError, RoteError, UsageError
from ..record.values import clip
from .files import locked
from .redaction import redactor
from .vault import Item, Login, Vault

MARGIN_SECONDS = 300
RETRY_SECONDS = 30
TIMEOUT_SECONDS = 30


class Refused(CredentialError):
    """The authorization server said no. `details["reason"]` is its error code."""

    code = "oauth_refused"


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        safe = parts.hostname and (parts.scheme == "https" or (parts.scheme == "http" and _is_local(url)))
    except ValueError:
        safe = False
    if not safe:
        raise UsageError(f"{url!r} cannot take part in a login: it must be an https URL, or one on loopback.")
    return url


def _is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


@contextmanager
def client(login: Login, url: str, **options: Any) -> Iterator[Any]:
    """Authlib's client, for a request to `url`. What goes wrong comes out as one redacted sentence."""
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.httpx_client import OAuth2Client

    hide = redactor()
    for name in ("client_secret", "refresh_token"):
        if secret := getattr(login, name):
            hide.protect(secret, name)
    method = "client_secret_post" if login.secret_in_body else "client_secret_basic"
    options |= {"timeout": TIMEOUT_SECONDS, "trust_env": not _is_local(checked_url(url))}
    try:
        with OAuth2Client(
            login.client_id, login.client_secret, method if login.client_secret else "none", **options
        ) as made:
            vars(made)["rote_internal"] = (
                True  # `capture` leaves it alone, so a refresh is never held as a write
            )
            yield made
    except RoteError:
        raise
    except AuthlibBaseError as error:
        raise refusal(url, error.error, error.description) from None
    except Exception as error:  # Authlib passes on the errors of whichever HTTP library it stands on
        said = hide.text(str(error)).partition("\n")[0].rstrip(".") or type(error).__name__
        raise CredentialError(f"No usable answer from {url}: {clip(said, 200)}.") from None


def refusal(url: str, reason: Any, description: Any) -> Refused:
    said = redactor().text(f"{reason} ({description})" if description else str(reason))
    return Refused(f"{url} refused: {clip(said, 300)}.", reason=redactor().text(str(reason)))


def fetch(login: Login, **fields: Any) -> Item:
    """The token endpoint's answer to one grant."""
    with client(login, login.token_url) as made:
        renewing = "refresh_token" in fields
        token = (made.refresh_token if renewing else made.fetch_token)(login.token_url, **fields)
    if not isinstance(token.get("access_token"), str):
        raise CredentialError(f"{login.token_url} answered with no access_token. Is it the token endpoint?")
    now, expiry = time.time(), token.get("expires_at")
    login = replace(login, expires_at=None, refresh_at=None)
    login.refresh_token = token.get("refresh_token") or fields.get("refresh_token")
    if isinstance(expiry, int):
        login.expires_at, login.refresh_at = expiry, expiry - MARGIN_SECONDS
    return Item(token["access_token"], set_at=now, login=login)


def by_client_credentials(login: Login) -> Item:
    return fetch(login, grant_type="client_credentials", scope=login.scope or None)


def current(vault: Vault, name: str) -> Item:
    """The item, renewed if it is near its expiry.

    A rotated refresh token works once, so the first caller renews under a lock, and the rest read its result.
    """
    with locked(vault.folder / f".{name}.lock"):
        item = vault.items(None, fresh=True).get(name)
        if item is None:
            raise CredentialError(f"{name} was removed from the vault. Run: rote vault login {name}")
        if item.login is None or not item.login.refresh_at or time.time() < item.login.refresh_at:
            return item
        renewed = replace(_renewed(name, item, item.login), origins=item.origins)
        with vault.changing(None) as items:
            if items.get(name) == item:  # or else the user has logged in, or out, meanwhile
                items[name] = renewed
        return renewed


def _renewed(name: str, item: Item, login: Login) -> Item:
    expiry = login.expires_at or 0
    try:
        if login.grant == "client":
            renewed = by_client_credentials(login)
        elif login.refresh_token:
            renewed = fetch(login, refresh_token=login.refresh_token)
        else:
            raise Refused("The server gave no refresh token.")
    except CredentialError as error:
        if time.time() < expiry:  # the old token still works
            return replace(item, login=replace(login, refresh_at=min(time.time() + RETRY_SECONDS, expiry)))
        advice = f"Run: rote vault login {name}" if isinstance(error, Refused) else "Try again."
        error.args = (f"{name} has expired, and cannot be renewed. {error} {advice}",)
        raise
    fresh = renewed.login
    if fresh and fresh.expires_at and fresh.refresh_at:  # a token of five minutes would be due at once, again
        fresh.refresh_at = max(fresh.refresh_at, (renewed.set_at + fresh.expires_at) / 2)
    return renewed
