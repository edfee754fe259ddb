"""Finding credentials, and turning handles back into the secrets they stand for."""

from __future__ import annotations

import os
import re
from typing import Any
from urllib.parse import urlsplit

from ..errors import CredentialError
from ..record.reference import Filled, map_text
from .redaction import HANDLE, Secret, redactor


def lookup(name: str) -> str | None:
    """The secret called `name`, if there is one."""
    return os.environ.get(name, "").strip() or None


def require(name: str, origin: str | None = None) -> str:
    value = lookup(name)
    if value is None:
        raise CredentialError(f"{name} is not set. Export it, or run `rote vault set {name}`.")
    redactor().protect(value, name, origin=origin)
    return value


class Credentials:
    """What a reach is given when it sends."""

    def __init__(self) -> None:
        self._origin: str | None = None

    def credential(self, name: str, origin: str) -> str:
        self._origin = origin
        return require(name, origin)

    def protect(self, value: str, name: str) -> None:
        redactor().protect(value, name, origin=self._origin)


def secret_for(handle: str) -> Secret | None:
    return redactor().secrets.get(handle)


def reveal(fields: Any, found: dict[str, Secret | None]) -> Any:
    """`fields` with each handle replaced by its secret. `found` collects them; None marks a lost one."""

    def one(match: re.Match[str]) -> str:
        secret = found[match[0]] = secret_for(match[0])
        return secret.value if secret else match[0]

    def text(value: str) -> str:
        if "~redacted." not in value:
            return value
        if not isinstance(value, Filled):
            return HANDLE.sub(one, value)
        filled = Filled(HANDLE.sub(one, value))
        filled.parts = [(HANDLE.sub(one, part), replaced) for part, replaced in value.parts]
        return filled

    return map_text(fields, text)


def check_destination(revealed: dict[str, Secret | None], url: str) -> None:
    for handle, secret in revealed.items():
        if secret is None:
            raise CredentialError(
                f"{handle} stands for a secret that this process never held. "
                "Repeat the call that returned it, here, so that it can be passed on."
            )
        if secret.origins and _origin(url) not in map(_origin, secret.origins):
            allowed = ", ".join(sorted(secret.origins))
            raise CredentialError(f"{secret.name} goes only to {allowed}. Nothing was sent.")


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)
