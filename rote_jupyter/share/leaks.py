"""Secrets in what is about to be pushed. A finding says where one is, and never what."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from .. import home
from ..errors import RoteError
from ..govern.names import is_credential_name, is_secret_variable
from ..govern.redaction import HANDLE, Redactor, redactor
from ..govern.source import hide_in_source
from ..govern.vault import Locked, vault
from ..reach import adapters
from .cards import adapter_secrets
from .release import Package, Refused

_SHAPES = {
    "a private key": rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----[\s\\n*#]{1,40}[\w+/:,-]{9}",
    "a GitHub token": rb"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}",
    "a GitLab token": rb"glpat-[\w-]{20,}",
    "an AWS access key": rb"A[KS]IA[A-Z0-9]{16}\b(?<!EXAMPLE)",
    "a Google key or token": rb"AIza[\w-]{35}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{20,}",
    "a Slack token or webhook": rb"xox[abeprs]-\d[\w-]{20,}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Stripe key": rb"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9]{24,}",
    "an API key": rb"\b(?:sk-(?=[\w-]{0,60}\d)[\w-]{32,}|(?:hf|npm|lin_api)_[A-Za-z0-9]{32,}|pypi-AgE[\w-]{50,})",
    "a JSON Web Token": rb"eyJ(?<![\w-]eyJ)[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{20,}",
}
_IN_OWN_TEXT = {
    "a password in a URL": rb"://[^/:@\s\"']{0,200}:(?![$<{%~])[^/@\s\"'{}]{3,200}@",
    "an Authorization value": rb"(?i)\b(?:bearer|basic) (?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{12,}",
}
_ASSIGNED = re.compile(
    rb"""(?<![\w-])(?=([\w-]{3,64})(?:["']?[ \t]*[:=][ \t]*|["']?,?[ ])"""
    rb"""(?:["'`]([^"'`\s]{1,4096})["'`]|([\w.~+/=-]{12,4096})(?![\w(\[])))"""
)
_PLACEHOLDER = re.compile(
    r"^[$@<{%~]|\$\{|^[x*.]+$|^(?i:your|example|changeme|string$|required$|true$|false$)"
)
_OPAQUE = re.compile(r"\d[A-Za-z]|[A-Za-z]\d\d")
"""Without quotes, a value may be a variable, such as `reply_2.token`."""
_FROM_A_SPEC = ("spec.json", "tools.json")
_SHOWN = 20
_suspected: set[str] = set()
"""What a scan itself taught the redactor. It stays a guess, which the user can dismiss."""


class Finding(NamedTuple):
    place: str
    what: str
    id: str = ""
    """Lets the user say that it is no secret. A value that is known to be one has none."""

    def __str__(self) -> str:
        return f"  {self.place}: {self.what}" + (f" (--not-secret {self.id})" if self.id else "")


def refuse_secrets(packages: list[Package], names: Collection[str], harmless: Collection[str]) -> None:
    """`names` are secrets that the flow reads; `harmless` are the ids of findings that the user dismissed."""
    known, findings = _known(names), []
    for package in packages:
        for path, file in package.files.items():
            place, data = f"{package.name}/{path}", file.data
            if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
                data = data.decode("utf-16", errors="replace").encode()
            certain = list(_known_in(place, data, known))
            spec = package.kind == "adapter" and path in _FROM_A_SPEC
            likely = certain or list(_in_spec(place, data) if spec else _in_text(place, data))
            findings += [finding for finding in likely if not finding.id or finding.id not in harmless]
    if findings := list(dict.fromkeys(findings)):
        lines = [*map(str, findings[:_SHOWN]), *["  …"] * (len(findings) > _SHOWN)]
        raise Refused(
            "\n".join(["Nothing was pushed, because it holds a secret:", *lines])
            + '\nKeep it in the vault, and read it with rote.secret("NAME") or a parameter with `secret: true`.',
            code="secret_found",
            findings=[finding._asdict() for finding in findings],
        )


def _known(names: Collection[str]) -> Redactor:
    """The vault, this process's own secrets, and each variable that is, or is named like, a credential."""
    wanted = set(names)
    for id in adapters.ids():
        with suppress(RoteError):
            wanted.update(adapter_secrets(adapters.load(id)))
    values = [(name, value.strip()) for name, value in os.environ.items() if is_secret_variable(name, value)]
    values += [(name, os.environ[name].strip()) for name in sorted(wanted) if name in os.environ]
    values += _in_vault()
    held = [one for handle, one in list(redactor().secrets.items()) if one.own and handle not in _suspected]
    values += [(secret.name, secret.value) for secret in held]
    known = Redactor()
    for name, value in values:
        known.protect(value, name)
        known.protect(re.split("[: ]", value)[-1], name)  # of `user:password`, or `token abc`
    return known


def _in_vault() -> Iterator[tuple[str, str]]:
    try:
        items = vault().items()
    except Locked as error:
        raise Locked(
            f"Nothing was pushed, because it cannot be checked for the vault's secrets. {error}"
        ) from None
    for name, item in items.items():
        login = [item.login.client_secret, item.login.refresh_token] if item.login else []
        yield from ((name, value) for value in [item.value, *login] if value)


def _known_in(place: str, data: bytes, known: Redactor) -> Iterator[Finding]:
    if known.known(data) != data:
        for number, line in enumerate(data.split(b"\n"), 1):
            if (hidden := known.known(line)) != line:
                name = HANDLE.findall(hidden.decode(errors="replace"))[0][0]
                yield Finding(f"{place} line {number}", f"the value of {name}")
                return
        yield Finding(place, "the value of one of your secrets")


def _likely(place: str, what: str, value: bytes) -> Finding:
    return Finding(place, what, hashlib.blake2b(value, key=home.key("redaction"), digest_size=4).hexdigest())


def _shaped(data: bytes, shapes: dict[str, bytes]) -> Iterator[tuple[int, str, bytes]]:
    for what, pattern in shapes.items():
        yield from ((match.start(), what, match[0]) for match in re.finditer(pattern, data))


def _in_text(place: str, data: bytes) -> Iterator[Finding]:
    lines = set()
    number, before = 1, 0
    found = {one[0]: one for one in [*_assigned(data), *_shaped(data, _IN_OWN_TEXT | _SHAPES)]}
    for position, what, value in sorted(found.values()):
        number, before = number + data.count(b"\n", before, position), position
        lines.add(number)
        yield _likely(f"{place} line {number}", what, value)
    if place.endswith(".py"):  # only a parser sees `auth=("user", "password")` or a default given to getenv
        source = data.decode(errors="replace").removeprefix("\ufeff")
        for number, (line, hidden) in enumerate(
            zip(source.split("\n"), _hidden(source).split("\n"), strict=False), 1
        ):
            if line != hidden and number not in lines:
                yield _likely(
                    f"{place} line {number}", "a credential typed into the code", line.strip().encode()
                )


def _hidden(source: str) -> str:
    before = set(redactor().secrets)
    hidden = hide_in_source(source)
    _suspected.update(set(redactor().secrets) - before)
    return hidden


def _assigned(data: bytes) -> Iterator[tuple[int, str, bytes]]:
    """`token = "…"`, `api_key: …` and `--password …`, in any language."""
    for match in _ASSIGNED.finditer(data):
        name = match[1].decode()
        if not is_credential_name(name):
            continue
        group = 2 if match[2] else 3
        value = match[group].decode(errors="replace")
        prose = not re.search(rb"[:=]", data[match.end(1) : match.start(group)]) and not name.startswith("--")
        opaque = match[2] or _OPAQUE.search(value)
        if opaque and not prose and is_secret_variable(name, value) and not _PLACEHOLDER.search(value):
            yield match.start(group), f"a value for {name}", match[group]


def _in_spec(place: str, data: bytes) -> Iterator[Finding]:
    """A spec's examples are full of invented tokens. Anywhere else, one counts."""
    if found := list(_shaped(data, _SHAPES)):
        with suppress(ValueError, RecursionError):
            found = list(_shaped(msgspec.json.encode(_without_examples(msgspec.json.decode(data))), _SHAPES))
    return (_likely(place, what, value) for _, what, value in found)


def _without_examples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_examples(item) for key, item in value.items() if "ample" not in key}
    return [_without_examples(item) for item in value] if isinstance(value, list) else value
