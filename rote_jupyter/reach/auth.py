"""How a credential joins a request, at the moment of sending."""

from __future__ import annotations

from base64 import b64encode
from typing import Literal

from msgspec import Struct

from ..errors import CredentialError
from ..record.entry import Headers
from . import urls
from .base import Secrets

Kind = Literal["bearer", "basic", "header", "query", "cookie"]


class Credential(Struct, frozen=True, omit_defaults=True):
    """Where one secret goes. It holds the secret's name, never its value."""

    kind: Kind
    name: str = ""
    """The header, query field or cookie."""
    prefix: str = ""
    token_env: str = ""
    origin: str = ""


def apply(credential: Credential, secrets: Secrets, url: str, headers: Headers) -> tuple[str, Headers]:
    """The URL and headers with the credential in place. A header that the caller set is left alone."""
    header = {"header": credential.name, "cookie": "Cookie"}.get(credential.kind, "Authorization")
    present = [value for name, value in headers if name.lower() == header.lower()]
    if present and credential.kind not in ("query", "cookie"):
        return url, headers
    secret = secrets.credential(credential.token_env, credential.origin).strip()
    if not secret.isprintable():
        raise CredentialError(f"{credential.token_env} holds a line break or control character. Set it anew.")
    if credential.kind == "query":
        return urls.with_query(url, urls.encode([(credential.name, secret)])), headers
    if credential.kind == "cookie":
        value = "; ".join([*present, f"{credential.name}={secret}"])
    elif credential.kind == "basic":
        value = basic(secret if ":" in secret else f"{secret}:")
        secrets.protect(value.removeprefix("Basic "), credential.token_env)
        secrets.protect(secret.partition(":")[2] or secret, credential.token_env)
    else:
        prefix = "Bearer " if credential.kind == "bearer" else credential.prefix
        if header.lower() == "authorization" and " " in secret:  # it names its own scheme: "token abc"
            secrets.protect(secret.partition(" ")[2], credential.token_env)
            prefix = ""
        value = prefix + secret
    return url, [*(line for line in headers if line[0].lower() != header.lower()), (header, value)]


def basic(user_and_password: str) -> str:
    return "Basic " + b64encode(user_and_password.encode()).decode()
