"""Which names mark a value as a credential."""

from __future__ import annotations

import re
from functools import lru_cache

_ALWAYS = frozenset(
    {
        "accesstoken", "refreshtoken", "idtoken", "authtoken", "apitoken", "sessiontoken", "bearertoken",
        "privatetoken", "clientsecret", "apisecret", "password", "passwd", "apikey", "secretkey",
        "privatekey", "secretaccesskey", "authorization", "proxyauthorization",
    }
)  # fmt: skip
_SOMETIMES = frozenset({"token", "secret", "jwt"})
_OPAQUE = re.compile(r"(?!0x)[\w.~+/=:|-]{16,}")
_ENDINGS = ("token", "secret", "password", "passwd", "apikey", "secretkey", "accesskey", "subscriptionkey")
_PAGING = re.compile(r"page|next|prev|cursor|continu|sync|resum|delta|idempot|max|num|eos|bos|pad")

HINTS = (b"oken", b"OKEN", b"ecret", b"ECRET", b"assword", b"ASSWORD", b"asswd", b"_key", b"_KEY", b"-key",
         b"Key", b"pikey", b"jwt", b"uthorization")  # fmt: skip
"""Every name above, as APIs spell it, ends in one of these. Finding them is faster than any pattern."""


@lru_cache(maxsize=4096)
def _bare(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower().removeprefix("x-"))


def is_credential_field(name: str, value: str) -> bool:
    """For data, where a mistake costs a value: `access_token` yes, `nextPageToken` and `key` no."""
    bare = _bare(name)
    if bare == "authorization":
        return bool(re.match(r"(?i)(bearer|basic|token) \S{8}", value))
    return bool(value) and (bare in _ALWAYS or (bare in _SOMETIMES and bool(_OPAQUE.fullmatch(value))))


@lru_cache(maxsize=4096)
def is_credential_name(name: str) -> bool:
    """For headers and variables, whose names have prefixes: `GITHUB_TOKEN` yes, `page_token` no."""
    bare = _bare(name)
    return bare in _ALWAYS or (bare.endswith(_ENDINGS) and not _PAGING.search(bare))


def is_secret_variable(name: str, value: str) -> bool:
    """`token = "the"` is a word of a sentence, and `token = "API_TOKEN"` the name of a secret."""
    if not value or not is_credential_name(name) or re.fullmatch(r"[A-Z]+(_[A-Z]+)+", value):
        return False
    return _bare(name) in _ALWAYS or (len(value) >= 8 and " " not in value)


@lru_cache(maxsize=4096)
def is_secret_environment(name: str) -> bool:
    return is_credential_name(name) or name.endswith(("_PASSPHRASE", "_BLESSING_KEY", "_PRIVATE_KEY", "_PAT"))
