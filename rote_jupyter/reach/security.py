"""Which credentials an operation gets, from its spec's schemes and the secrets that the adapter names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from msgspec.structs import replace

from ..errors import CredentialError, UsageError, suggest
from .auth import Credential, Kind
from .manifest import Auth
from .web import checked_header

_PREFERENCE = {"bearer": 0, "header": 0, "basic": 1, "cookie": 2, "query": 3}
"""A key in a URL ends up in logs, so it is the last choice."""


def configure(token_env: str | Sequence[str] | None, auth: str | None) -> Auth:
    """From the options: `token_env` holds `NAME` or `SCHEME=NAME`, and `auth` a place such as `query:key`."""
    made = Auth(override=_place(auth) if auth else None, tokens={})
    for text in [token_env] if isinstance(token_env, str) else token_env or ():
        scheme, _, name = text.rpartition("=")
        looks_secret = len(name) > 24 and not name.isupper() and any(map(str.isdigit, name))
        if not name.replace("-", "_").replace(".", "_").isidentifier() or looks_secret:
            raise UsageError(
                "--token-env takes the name of an environment variable or vault entry, such as API_TOKEN: "
                "not its value, and with no $."
            )
        if scheme:
            made.tokens[scheme] = name
        elif made.token_env:
            raise UsageError("With several secrets, say which scheme each is for: --token-env SCHEME=NAME.")
        else:
            made.token_env = name
    if made.override and not made.token_env:
        raise UsageError("--auth says where a secret goes, so it needs --token-env NAME too.")
    return made


def with_schemes(auth: Auth, schemes: dict[str, Credential]) -> Auth:
    for name in auth.tokens.keys() - schemes.keys():
        known = suggest(name, schemes) or f" It has: {', '.join(schemes) or 'none'}."
        raise UsageError(f"The spec has no security scheme {name!r}.{known}")
    auth = replace(auth, schemes=schemes)
    usual = credentials(auth, None)
    return replace(auth, type=usual[0].kind if usual else "none")


def credentials(auth: Auth, security: list[list[str]] | None) -> tuple[Credential, ...]:
    if security == [] or not (auth.token_env or auth.tokens):
        return ()
    if auth.override:
        return (replace(auth.override, token_env=auth.token_env or ""),)
    options = [names for names in security or () if names and auth.schemes.keys() >= set(names)]
    if not options:
        options = [list(auth.tokens)] if auth.tokens else [[name] for name in sorted(auth.schemes)]
    if not options:
        return (Credential("bearer", token_env=auth.token_env or ""),)

    def unnamed(names: list[str]) -> int:
        """Schemes that put their secret in one place, such as two OAuth flows, need one secret."""
        places = {auth.schemes[name] for name in names}
        return len(places - {auth.schemes[name] for name in names if name in auth.tokens})

    best = min(
        options, key=lambda names: (unnamed(names), max(_PREFERENCE[auth.schemes[n].kind] for n in names))
    )
    if unnamed(best) > bool(auth.token_env):
        if security and [] in security:
            return ()
        wanted = " ".join(f"--token-env {name}=NAME" for name in best)
        raise CredentialError(
            f"This call needs a secret for each of its schemes. Run `adapter new` with {wanted}"
        )
    secrets = {auth.schemes[name]: auth.token_env or "" for name in best}
    secrets |= {auth.schemes[name]: auth.tokens[name] for name in best if name in auth.tokens}
    return tuple(replace(place, token_env=name) for place, name in secrets.items())


def _place(text: str) -> Credential:
    kind, name, prefix = [*text.split(":", 2), "", ""][:3]
    if kind not in _PREFERENCE or bool(name) != (kind not in ("bearer", "basic")):
        raise UsageError(
            "--auth takes bearer, basic, header:NAME, header:NAME:PREFIX, query:NAME or cookie:NAME."
        )
    if kind == "header":
        checked_header(name, prefix)
    return Credential(cast("Kind", kind), name, f"{prefix.strip()} " if prefix else "")
