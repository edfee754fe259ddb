"""Which recorded calls may be made once more, because the token that they returned is gone."""

from __future__ import annotations

import re

from ..record.entry import Entry
from ..record.unit import Unit
from .redaction import HANDLE
from .secrets import secret_for

_LOGIN = re.compile(
    r"(?i)(log.?in|sign.?in|authenticate|[/._]auth|(auth|connect)\w*/(\S*/)?(access_)?token)/?$"
)
_LOGIN_WITH_PASSWORD = re.compile(r"(?i)/(sessions?|token)/?$")
_SESSION = re.compile(r"(?i)token|jwt|authorization")


def may_repeat(entry: Entry) -> bool:
    """A read, or a login. A write that merely returns a secret, such as a new checkout session, is neither."""
    if not entry.writes:
        return True
    path = entry.url.partition("?")[0]
    proves = "~redacted." in entry.request_body or "grant_type=" in entry.request_body
    named = _LOGIN.search(path) or _LOGIN.search(entry.tool) or (proves and _LOGIN_WITH_PASSWORD.search(path))
    return bool(named) and (sets_cookie(entry) or any(_SESSION.search(span.name) for span in entry.redacted))


def sets_cookie(entry: Entry) -> bool:
    """The recorded cookie is redacted, so a client's cookie jar can only be filled by the server."""
    return any(name.lower() == "set-cookie" for name, _ in entry.headers)


def has_lost_secret(unit: Unit) -> bool:
    handles = {match[0] for match in HANDLE.finditer(unit.content.decode("latin-1"))}
    return any(secret_for(handle) is None for handle in handles)
