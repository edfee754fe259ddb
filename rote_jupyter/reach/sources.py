"""Fetching a spec from a file or a URL."""

from __future__ import annotations

import re
import stat
from pathlib import Path

from msgspec.structs import replace

from ..errors import CredentialError, LimitExceeded, SpecError, UsageError, suggest
from . import security, urls
from .base import Response
from .paging import CREDENTIAL
from .specs import Options, Source
from .web import HttpRequest

MAX_BYTES = 512 << 20


def fetch(location: str, options: Options) -> Source:
    if not location.startswith(("http://", "https://")):
        path = Path(location).expanduser().absolute()
        return Source(str(path), read_file(path), options)
    address = urls.parsed(location)
    if address.userinfo:
        raise UsageError(
            "A spec's URL is stored, so it cannot hold a password. Use --token-env and --auth basic."
        )
    if re.search(r"(^|/)(graphql|gql)/?$", address.path):
        return introspect(location, options)
    # The credential is for the API, which the spec's host may not be.
    trusted = bool(options.base_url and urls.trusted(options.base_url, location))
    response = send("GET", location, b"", options, trusted)
    if response.status in (400, 405) and re.search(rb"(?i)graphql|query", response.body[:2000]):
        return introspect(location, options)
    if response.error:
        hint = "If it is a GraphQL endpoint, add --type graphql."
        if response.status in (401, 403) and not trusted:
            hint = "To send the credential with this request too, give a --base-url on the same host."
        raise SpecError(f"Cannot fetch {_keyless(location)}: {response.error.rstrip('.')}. {hint}")
    return Source(_keyless(location), response.body, options)


def introspect(location: str, options: Options) -> Source:
    import msgspec
    from graphql import get_introspection_query

    query = msgspec.json.encode({"query": get_introspection_query()})
    response = send("POST", location, query, options, urls.trusted(options.base_url or location, location))
    if response.error:
        raise SpecError(
            f"Cannot introspect {_keyless(location)}: {response.error.rstrip('.')}. "
            "If introspection is off, give the schema's SDL file and --base-url."
        )
    return Source(_keyless(location), response.body, options)


def _keyless(url: str) -> str:
    """The location is stored, and shared with the adapter."""
    return urls.without(url, [name for name in urls.query_of(url) if CREDENTIAL.search(name)])


def read_file(path: Path) -> bytes:
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise SpecError(f"{path} is not a file.")
        if found.st_size > MAX_BYTES:
            raise LimitExceeded(f"{path} is over the limit of {MAX_BYTES >> 20} MiB.")
        return path.read_bytes()
    except FileNotFoundError:
        beside = [other.name for other in path.parent.glob("*.*")]
        raise SpecError(f"There is no file {path}.{suggest(path.name, beside)}") from None
    except (OSError, ValueError) as error:
        raise SpecError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None


def send(method: str, url: str, body: bytes, options: Options, with_credential: bool) -> Response:
    auth = replace(options.auth, tokens={})
    found = security.credentials(auth, None) if with_credential else ()
    request = HttpRequest(
        origin="adapter",
        method=method,
        url=url,
        headers=[("Content-Type", "application/json")] if body else [],
        body=body,
        graphql=bool(body),
        credentials=tuple(replace(one, origin=urls.origin(url)) for one in found),
    )
    secrets = options.secrets or _Environment()
    try:
        response = request.send(secrets)
    except CredentialError:
        if body:
            raise
        return replace(request, credentials=()).send(secrets)  # most specs are public
    if response.error and found and response.status:
        response.error = response.error.partition(":")[0]  # the server's words may quote the credential
    return response


class _Environment:
    def credential(self, name: str, origin: str) -> str:
        import os

        if not os.environ.get(name):
            raise CredentialError(f"{name} is not set. Set it in the environment, then try again.")
        return os.environ[name]

    def protect(self, value: str, name: str) -> None:
        """Nothing that is fetched here is recorded."""

    def redact(self, text: str) -> str:
        return text
