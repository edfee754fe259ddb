"""A process, an MCP server or a Python step can print a token that no call has used yet."""

from __future__ import annotations

from contextlib import suppress

from ..errors import RoteError
from ..govern import secrets
from ..reach import adapters


def protect_environment() -> None:
    names = []
    for id in adapters.ids():
        with suppress(RoteError):  # a broken adapter is reported when it is called
            names += secret_names(adapters.load(id))
    secrets.protect_environment(names)


def secret_names(adapter: adapters.Adapter) -> list[str]:
    auth = adapter.settings.auth
    return [name for name in (auth.token_env, *auth.tokens.values()) if name]
