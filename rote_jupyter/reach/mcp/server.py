"""Which server an adapter means, and how to reach it with its credentials."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

from msgspec import Struct

from ...errors import SpecError
from .. import auth, security, urls
from ..base import Secrets
from ..manifest import Auth

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SECRET = re.compile(r"(?i)(.*[_-])?(token|secret|password|(api|access|secret)[_-]?key|pat)|key")
_PASSED_ON = re.compile(
    r"(?i)(https?|all|no)_proxy|lang|lc_\w+|tz|tmpdir|ssl_cert_\w+|node_extra_ca_certs|npm_config_registry"
)
"""Beside PATH, HOME and the like: what a launcher such as npx needs. Other variables may be secrets."""


class Command(Struct, frozen=True):
    argv: tuple[str, ...]
    directory: str
    environment: tuple[tuple[str, str], ...] = ()

    @property
    def origin(self) -> str:
        return f"stdio://{urls.segment(os.path.basename(self.argv[0]))}"

    def __str__(self) -> str:
        """What `parse` reads back, from any directory."""
        words = [f"{name}={shlex.quote(value)}" for name, value in self.environment]
        return " ".join(["cd", shlex.quote(self.directory), "&&", *words, shlex.join(self.argv)])


class Endpoint(Struct, frozen=True):
    url: str
    sse: bool = False
    headers: tuple[tuple[str, str], ...] = ()

    @property
    def origin(self) -> str:
        return urls.origin(self.url)

    def __str__(self) -> str:
        return self.url


Server = Command | Endpoint


def parse(location: str) -> Server:
    """A URL, or `[cd FOLDER &&] [NAME=value …] PROGRAM [ARGUMENT …]`, quoted as in a shell."""
    location = location.strip()
    if re.match(r"(?i)https?://", location):
        if urls.parsed(location).userinfo:
            raise SpecError("Keep the password out of the URL: use --auth basic --token-env NAME.")
        for name in filter(_SECRET.fullmatch, urls.query_of(location)):
            raise SpecError(f"Keep {name} out of the URL: use --auth query:{name} --token-env NAME.")
        return Endpoint(location)
    lexer = shlex.shlex(location, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if os.name == "nt" else lexer.escape
    try:
        words = [os.path.expanduser(word) for word in lexer]
    except ValueError as error:
        raise SpecError(f"The server's command cannot be read: {error}.") from None
    directory = Path.cwd()
    if words[:1] == ["cd"] and words[2:3] == ["&&"]:
        directory, words = Path(words[1]).absolute(), words[3:]
    environment = []
    while words and (match := _ASSIGNMENT.fullmatch(words[0])):
        if _SECRET.fullmatch(match[1]):
            raise SpecError(
                f"Keep {match[1]} out of the command, which is stored: use --token-env {match[1]}."
            )
        environment.append((match[1], match[2]))
        words.pop(0)
    if not words:
        raise SpecError("--mcp takes the command that starts the server, or its URL.")
    return Command(tuple(words), str(directory), tuple(environment))


def authorized(server: Server, settings: Auth, secrets: Secrets | None) -> Server:
    """`server` with its secrets in place. It stays in memory."""
    if isinstance(server, Command):
        environment = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
        environment |= dict(server.environment)
        names = settings.tokens | ({settings.token_env: settings.token_env} if settings.token_env else {})
        if secrets:
            environment |= {key: secrets.credential(name, server.origin) for key, name in names.items()}
        return Command(server.argv, server.directory, tuple(environment.items()))
    url, headers = server.url, list(server.headers)
    if secrets:
        for found in security.credentials(settings, None):
            bound = auth.Credential(found.kind, found.name, found.prefix, found.token_env, server.origin)
            url, headers = auth.apply(bound, secrets, url, headers)
    return Endpoint(url, server.sse, tuple(headers))
