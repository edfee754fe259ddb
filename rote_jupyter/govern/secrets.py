"""Finding credentials, and turning handles back into the secrets they stand for."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ..errors import CredentialError, RoteError
from ..record.entry import Entry
from ..record.reference import Filled, map_text
from . import prompt
from .names import environment_secrets, is_credential_name
from .redaction import HANDLE, Secret, label_of, redactor
from .vault import Item, vault

LOCAL = "this machine"
"""The origin of what has no host: a process, a cell, a query."""


def lookup(name: str) -> str | None:
    """The secret called `name`: the vault's, or else the environment's."""
    item = _stored(name)
    if item is None:
        return os.environ.get(name, "").strip() or None
    if item.login and item.login.refresh_at and time.time() >= item.login.refresh_at:
        from . import oauth

        item = oauth.current(vault(), name)
    hide = redactor()
    handle = hide.protect(item.value, name)
    if item.origins:
        hide.bound[handle] = name, item.origins
    else:
        hide.bound.pop(handle, None)
    return item.value


def is_set(name: str) -> bool:
    """Without unlocking or renewing anything."""
    return bool(os.environ.get(name, "").strip()) or name in vault().names()


def unlock_for(names: Iterable[str]) -> None:
    """Prompt now, if need be, rather than in the threads that will want these secrets."""
    for name in names:
        with suppress(RoteError):  # whoever needs it reports why it is missing
            _stored(name)


def _stored(name: str) -> Item | None:
    """If the environment has the secret, a vault that is locked or damaged neither prompts nor fails."""
    store = vault()
    try:
        if name not in store.names():
            return None
        return store.items(None if os.environ.get(name, "").strip() else prompt.masked).get(name)
    except RoteError as error:
        if error.code != "vault_wrong_key" and os.environ.get(name, "").strip():
            return None
        error.args = (f"Cannot get {name}. {error}",)
        raise


def require(name: str, origin: str | None = None) -> str:
    value = lookup(name)
    if value is None:
        raise CredentialError(f"{name} is not set. Export it, or run `rote vault set {name}`.")
    hide = redactor()
    if origin and hide.bound:
        _check_bound(hide.protect(value, name), origin)
    hide.protect(value, name, origin=origin)
    return value


def protect_environment(names: Iterable[str]) -> None:
    """Before code that can print its environment runs. `names` are secret, whatever they look like."""
    for value, name in environment_secrets(set(names)):
        redactor().protect(value, name)


class Credentials:
    """What a reach is given when it sends."""

    def __init__(self) -> None:
        self._origin: str | None = None
        self.seconds = 0.0
        """Spent on unlocking the vault and renewing tokens, which is no part of the call's latency."""

    def credential(self, name: str, origin: str) -> str:
        self._origin, start = origin, time.perf_counter()
        value = require(name, origin)
        self.seconds += time.perf_counter() - start
        return value

    def protect(self, value: str, name: str) -> None:
        redactor().protect(value, name, origin=self._origin)

    def redact(self, text: str) -> str:
        return redactor().text(text)


def note_response(handles: Iterable[str], url: str) -> None:
    """A response held `handles`. The user's own may go back to whoever has them; new ones are kept for later."""
    hide, new = redactor(), {}
    for handle in handles:
        secret = hide.secrets.get(handle)
        if secret and secret.own:
            hide.protect(secret.value, secret.name, origin=origin_of(url))
        elif secret and handle not in hide.kept:
            hide.kept.add(handle)
            new[_digest(handle)] = secret
    if new:
        from . import held

        held.keep(new)


def keep(text: str) -> None:
    """Let later processes use the handles in `text`, a workspace variable's stored value."""
    found = {match[2]: secret for match in HANDLE.finditer(text) if (secret := redactor().find(match[2]))}
    if found:
        from . import held

        held.keep(found)


def secret_for(handle: str) -> Secret | None:
    """From memory, or else from the vault, or else from the environment."""
    hide, digest = redactor(), _digest(handle)
    if (secret := hide.find(digest)) is None:
        from . import held

        if (secret := held.find(digest)) is not None:
            hide.kept.add(hide.protect(secret.value, secret.name, learned=not secret.own))
        else:
            protect_environment(())
            secret = hide.find(digest)
    return secret


def reveal(fields: Any, found: dict[str, Secret | None]) -> Any:
    """`fields` with each handle replaced by its secret. `found` collects them; None marks a lost one."""

    def one(match: re.Match[str]) -> str:
        if match[0] not in found:
            found[match[0]] = secret_for(match[0])
        secret = found[match[0]]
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


def check_destination(revealed: dict[str, Secret | None], entry: Entry, url: str) -> None:
    """A login's token goes where the user sends it. An echo of the user's own secret goes back only."""
    for handle, secret in revealed.items():
        if secret is None:
            raise CredentialError(
                f"{handle} stands for a secret that this process does not hold. Nothing was sent. Repeat the call "
                "that returned it, with --again if it is a write. A token lasts from one command to the next "
                "only in the vault, which needs an OS keyring or ROTE_VAULT_PASSPHRASE."
            )
        hosts = secret.origins - {LOCAL}
        free = not secret.own or _is_set_by_user(handle, entry) or (secret.origins and not hosts)
        if not free and url not in hosts and origin_of(url) not in set(map(origin_of, hosts)) - {LOCAL}:
            where = ", ".join(sorted(hosts)) or "the server that repeated it"
            raise CredentialError(
                f"The request holds {secret.name}, as a response repeated it, and that goes only to {where}. "
                "Nothing was sent."
            )
    if redactor().bound and origin_of(url) != LOCAL:
        for match in HANDLE.finditer(f"{entry.url} {entry.request_headers} {entry.request_body}"):
            _check_bound(match[0], url)


def _is_set_by_user(handle: str, entry: Entry) -> bool:
    """`set token=…` is stored as a handle too. One that came as a handle, under another name, may be an echo."""
    return any(
        (is_credential_name(name) and value == handle)
        or (handle.startswith(f"~redacted.{label_of(name)}.") and handle in str(value))
        for name, value in entry.variables.items()
    )


def _check_bound(handle: str, url: str) -> None:
    name, origins = redactor().bound.get(handle, ("", ()))
    if origins and origin_of(url) not in origins:
        raise CredentialError(
            f"The vault binds {name} to {', '.join(origins)}, so it does not go to {origin_of(url)}. "
            "Nothing was sent."
        )


def origin_of(url: str) -> str:
    """`scheme://host`, with the port unless it is the scheme's own."""
    with suppress(ValueError):
        parts = urlsplit(url)
        usual = {"http": 80, "https": 443}.get(parts.scheme)
        if usual and (host := parts.hostname):
            port = "" if parts.port in (None, usual) else f":{parts.port}"
            return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"
    return LOCAL


def _digest(handle: str) -> str:
    """One secret may have been met under two names."""
    return handle.rstrip("~").rpartition(".")[2]
