"""Which names mark a value as a credential."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from urllib.parse import unquote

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
_PAGING = re.compile(
    r"(page|paging|pagination|next|prev|previous|cursor|continue|continuation|sync|resume|resumption|delta|skip"
    r"|start|starting|after|before|scroll|marker|offset|idempotency|max|num|^eos|^bos|^pad)token$"
)
"""Only the word before `token` counts: PAGERDUTY_TOKEN and NEXTAUTH_SECRET are credentials."""
_WORDS = re.compile(r"[a-z_./:-]+|[A-Z_]+")
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")
_MASK = re.compile(r"(?i)[*•●#x.-]+|true|false|null|none|\W*(redacted|filtered|hidden|masked)\W*")
_SENTENCE = re.compile(
    r"(?i)\b(is|are|was|be|must|should|too|not|can't|cannot|your|enter|required|invalid|incorrect)\b"
)
_SESSION_COOKIE = re.compile(r"(?i)sess|sid$|token|auth|jwt|[cx]srf|secret|key|remember")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16}")
_QUOTED = re.compile(r"""(?<![\w-])([\w-]+)["'\]]{,2} ?(?:: ?str )?[=:] ?(["'])([^"'\s{}]+)\2""")
BEARER = re.compile(r"(?i)\b(?:bearer|basic|token) ((?=[\w.~+/=-]*\d)[\w.~+/=-]{12,})")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_IN_COMMAND = re.compile(
    r"""(?ix) (?<![\w-]) (?:-u|--user)\ [^\s:]*: ([^\s'"]+)  |  ://[^/:@\s]*: ([^/@\s]+) (?=@)
    | (?<![\w-]) (?: --(?P<option>[\w-]*(?:token|secret|password|key))[ ]
        | (?P<name>[\w-]*(?:token|secret|password|key|authorization)) (?:=|:\ ?) )
      (?:(?:bearer|basic|token)\ )? ([^\s'"&;]+)"""
)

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
    return bool(value) and (bare in _ALWAYS or (bare in _SOMETIMES and is_opaque(value)))


def is_opaque(value: str) -> bool:
    """Not `internationalization`, nor `projects/p/secrets/db`."""
    return bool(_OPAQUE.fullmatch(value)) and not _WORDS.fullmatch(value)


def is_about_secret(name: str, value: str) -> bool:
    """What a response puts under a credential's name that is none: a mask, a label, a name, or a complaint."""
    if _MASK.fullmatch(value) or _bare(value) == _bare(name):
        return True
    if _bare(name) == "apikey" and re.fullmatch(r"(?!.*(key|secret))[a-z]{2,12}(_[a-z]{2,12}){,2}", value):
        return True  # the key by which a catalogue names an API: an issued one is never plain words
    if " " not in value or value.startswith("-----"):
        return False
    return bool(_SENTENCE.search(value)) and not _LONG_RUN.search(value)


def is_credential_cookie(name: str, value: str) -> bool:
    """Other cookies hold a time zone, an address or an id, which bodies hold too."""
    return bool(_SESSION_COOKIE.search(name) or (len(value) >= 32 and _LONG_RUN.search(value)))


@lru_cache(maxsize=4096)
def is_credential_name(name: str) -> bool:
    """For headers and variables, whose names have prefixes: `GITHUB_TOKEN` yes, `page_token` no."""
    bare = _bare(name)
    return bare in _ALWAYS or (bare.endswith(_ENDINGS) and not _PAGING.search(bare))


def is_secret_variable(name: str, value: str) -> bool:
    """`token = "the"` is a word of a sentence, and `token = "API_TOKEN"` the name of a secret."""
    if not value or not is_credential_name(name) or re.fullmatch(r"[A-Z]+(_[A-Z]+)+", value):
        return False
    if _bare(name) == "token" and (re.fullmatch(r"[A-Za-z][a-z]{,14}", value) or _ADDRESS.fullmatch(value)):
        return False
    return _bare(name) in _ALWAYS or (len(value) >= 8 and " " not in value)


@lru_cache(maxsize=4096)
def is_secret_environment(name: str) -> bool:
    return is_credential_name(name) or name.endswith(("_PASSPHRASE", "_BLESSING_KEY", "_PRIVATE_KEY", "_PAT"))


def environment_secrets(named: Container[str] = ()) -> Iterator[tuple[str, str]]:
    """Each secret in the environment, and its variable. Those `named` are secret, whatever they look like."""
    for name, value in os.environ.copy().items():
        value = value.strip()
        if value and name in named:
            yield value, name
        elif "://" in value and (login := _URL_PASSWORD.search(value)):
            if _could_be_secret(password := unquote(login[1])):
                yield password, name
        elif (is_secret_environment(name) or _is_key(name, value)) and _could_be_secret(value):
            yield value, name


def _is_key(name: str, value: str) -> bool:
    return name.endswith("_KEY") and not re.search("PUBLI|CACHE|GPG", name) and bool(_LONG_RUN.search(value))


def _could_be_secret(value: str) -> bool:
    """`POSTGRES_PASSWORD=postgres` must not take that word out of every result."""
    return len(value) >= 8 and not (value.isalpha() and len(value) < 16) and not os.path.exists(value)


def masked(source: str) -> str:
    """A cell's text without the secrets typed into it, for an index. It depends on the text alone."""
    if not any(hint in source.encode(errors="replace") for hint in HINTS):
        return source
    typed = [(value, name) for name, _, value in _QUOTED.findall(source) if is_secret_variable(name, value)]
    magics = [line for line in source.split("\n") if line.lstrip()[:1] in ("%", "!") or "%rote" in line]
    found = {value for value, _ in [*typed, *command_secrets(magics)] if _could_be_secret(value)}
    for value in sorted(found | set(BEARER.findall(source)), key=lambda value: (-len(value), value)):
        source = source.replace(value, "redacted")
    return source


def command_secrets(argv: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each secret that a command line spells out, and its name: `-H 'X-Api-Key: …'`, `--password …`, `-u me:…`."""
    for before, word in zip(["", *argv], argv, strict=False):
        for match in _IN_COMMAND.finditer(f"{before} {word}" if re.fullmatch(r"-[\w-]+", before) else word):
            name, value = match["option"] or match["name"] or "password", match[match.lastindex or 0]
            if is_secret_variable(name, value) and value[0] not in "-$" and _could_be_secret(value):
                yield value, name
