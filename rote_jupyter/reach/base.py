"""What the executor needs from anything it can call.

A step type that reaches outside is one module in `reach/types/`, named after the type with `_` for `.`,
holding `prepare(fields, setting) -> Request`. `fields` are the step's, with references already replaced.
The executor does the rest: guard, secrets, redaction, recording, batches and replay.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from ..errors import BadArgument, FlowError, suggest
from ..record.entry import Effect, Headers


class Secrets(Protocol):
    def credential(self, name: str, origin: str) -> str:
        """The secret called `name`, from the vault or the environment, to be sent to `origin` alone."""

    def protect(self, value: str, name: str) -> None:
        """Have a value derived from a secret, such as a basic-auth token, redacted as well."""

    def redact(self, text: str) -> str:
        """`text` without secrets, for what a reach writes to a file itself."""


class Setting(Struct):
    """Where a call is made from."""

    workspace: str
    directory: Path
    """Relative paths start here."""


class Response(Struct, kw_only=True):
    body: bytes = b""
    status: int | None = None
    headers: Headers = []
    media_type: str = "application/json"
    error: str | None = None
    """Why the call failed, in one line; None if it did not."""
    unknown: bool = False
    """The request may have taken effect though no answer came: never send a write again unasked."""
    view: str | None = None
    """jq that finds the payload inside an envelope."""
    extra: dict[str, Any] = {}


class Request(Struct, kw_only=True):
    """A checked call, ready to send. It holds no credential, and building it changes nothing outside.

    `method`, `url`, `headers` and `body` are its identity: a nonce, a repeated write and a replay all go
    by them, so they hold all that decides what the call does, and nothing random.
    """

    origin: str
    target: str = ""
    """The adapter's id, or the host. Calls after a write to the same target stay in order."""
    tool: str = ""
    effect: Effect = "read"
    method: str = ""
    url: str = ""
    headers: Headers = []
    body: bytes = b""
    adapter: Path | None = None
    """The adapter's folder, where the guard finds its policies and keeps its trail."""
    arguments: dict[str, Any] = {}
    """The `params` as the tool's schema typed them, under the names that the caller used."""
    paged_by_hand: bool = False
    """The caller gave a paging argument, so knows that this is one page."""
    counted: bool = False
    """This page was worked out, not named by the server, which may not be heeding the count at all."""
    may_repeat: bool = False
    """This page may turn out to be the one before it again, and is then left out."""

    def send(self, secrets: Secrets) -> Response:
        """A failure to connect or to finish is a `Response` with an `error`, so that it is recorded."""
        raise NotImplementedError

    def situate(self, cell: str | None, run: str | None) -> str:
        """For a write whose effect depends on live state, such as a page's: text that stands for that state.

        It joins the guard's key but not the digest, so a replay needs no state. It may set `url`.
        """
        return ""

    def recalled(self) -> None:
        """This write was already sent, so it is not sent again."""

    def next_page(self, response: Response) -> Request | None:
        """The request for the page after `response`, if there is one."""
        return None

    def page_after(self, response: Response) -> Request | None:
        """As `next_page`, when every page is wanted: it may ask for one that turns out empty."""
        return self.next_page(response)

    def join_pages(self, bodies: list[bytes]) -> bytes:
        """One body that holds the records of all these pages."""
        from .joining import join

        return join(bodies, None)


def header(headers: Headers, name: str) -> str | None:
    """`name` is in lower case."""
    found = [value for key, value in headers if key.lower() == name]
    return ", ".join(found) if found else None


def check_fields(kind: str, fields: dict[str, Any], known: frozenset[str], required: tuple[str, ...]) -> None:
    if not known.issuperset(fields):
        name = next(name for name in fields if name not in known)
        raise FlowError(f"A step of type {kind} has no field {name!r}.{suggest(name, known)}")
    for name in required:
        if name not in fields:
            raise FlowError(f"A step of type {kind} needs the field {name!r}.")


def prepare(kind: str, fields: dict[str, Any], setting: Setting) -> Request:
    if kind not in _types:
        known = step_types()
        if kind.replace(".", "_") not in known:
            raise FlowError(f"There is no step type {kind!r}.{suggest(kind, known)}")
        _types[kind] = import_module(f"{__package__}.types.{kind.replace('.', '_')}").prepare
    try:
        return _types[kind](fields, setting)
    except UnicodeEncodeError:
        raise BadArgument("An argument holds text that is not valid Unicode. Nothing was sent.") from None


def step_types() -> list[str]:
    return [path.stem for path in Path(__file__).with_name("types").glob("[a-z]*.py")]


_types: dict[str, Callable[[dict[str, Any], Setting], Request]] = {}
