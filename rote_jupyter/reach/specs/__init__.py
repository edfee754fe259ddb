"""Spec types. Each is one module here, named after the type, holding:

- `recognises(source) -> bool`, unless the type is only ever asked for by name; a module with `LAST = True`
  is asked after the others;
- `read(source) -> Spec`;
- `request(adapter, tool, params, setting) -> Request`, for which `binding.bind` types and checks `params`;
- optionally `fetch(location, options) -> Source`, if its spec is not a file or a URL to download;
- optionally `ADVICE`, a line that `adapter new` shows, with `{id}` for the adapter's;
- optionally `BUILT_IN`, operations by name that every adapter of the type has beside its own.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any

import msgspec
from msgspec import Struct, field

from ...errors import SpecError, suggest
from ..auth import Credential
from ..base import Secrets
from ..manifest import Auth
from ..tool import Operation


class Options(Struct):
    """What the user gave beside the spec."""

    base_url: str | None = None
    auth: Auth = field(default_factory=Auth)
    variables: dict[str, str] = {}
    secrets: Secrets | None = None
    known_url: str | None = None
    """The server so far, for an update whose spec names none."""


class Source:
    """A spec as it was fetched. `location` finds it again, from any directory."""

    def __init__(self, location: str, data: bytes, options: Options) -> None:
        self.location, self.data, self.options = location, data, options

    @property
    def remote(self) -> bool:
        return self.location.startswith(("http://", "https://"))

    @cached_property
    def _parsed(self) -> tuple[Any, SpecError | None]:
        from ..documents import parse

        try:
            return parse(self.data, self.location), None
        except SpecError as error:
            return None, error

    @property
    def document(self) -> Any:
        """Its JSON or YAML."""
        document, error = self._parsed
        if error:
            raise error
        return document

    def has(self, key: str) -> bool:
        return isinstance(self._parsed[0], dict) and key in self._parsed[0]

    def as_json(self) -> bytes:
        already = self.data[:1] == b"{" and self.location.endswith(".json")
        return self.data if already else msgspec.json.encode(self.document)


def _no_refs(ref: str) -> Any:
    raise SpecError(f"The $ref {ref} leads nowhere.")


class Spec(Struct, kw_only=True):
    operations: list[Operation]
    title: str = ""
    version: str = ""
    base_url: str = ""
    exact_url: bool = False
    """`base_url` is the endpoint itself, so a slash at its end matters."""
    schemes: dict[str, Credential] = {}
    resolve: Callable[[str], Any] = _no_refs
    """The schema for a `$ref`; a `SpecError` if it is broken."""
    roots: list[str] = []
    """Refs to keep, beside those that the operations lead to."""
    problems: list[str] = []
    extra: dict[str, Any] = {}
    """Kept in the manifest."""
    original: bytes = b""
    """What `spec.json` holds, if not the source as JSON."""
    other_files: list[str] = []
    """Filled as `resolve` reads them."""


def types() -> list[str]:
    files = sorted(os.listdir(os.path.dirname(__file__)), reverse=True)
    return [file[:-3] for file in files if file.endswith(".py") and not file.startswith("_")]


def reader(spec_type: str) -> Any:
    if spec_type not in (known := types()):
        raise SpecError(f"There is no spec type {spec_type!r}.{suggest(spec_type, known)}")
    return import_module(f"{__package__}.{spec_type}")


def fetch(location: str, spec_type: str | None, options: Options) -> Source:
    from .. import sources

    own = getattr(reader(spec_type), "fetch", None) if spec_type else None
    found: Source = (own or sources.fetch)(location, options)
    return found


def recognise(source: Source) -> str:
    last = []
    for name in types():
        module = reader(name)
        if getattr(module, "LAST", False):
            last.append(name)
        elif hasattr(module, "recognises") and module.recognises(source):
            return name
    for name in last:
        if reader(name).recognises(source):
            return name
    if source.data.lstrip()[:1] == b"<":
        raise SpecError(f"{source.location} is HTML or XML, not a spec. Give the raw JSON or YAML file.")
    lacks = "it has no `openapi` or `swagger` key" if source.document else "it is empty"
    raise SpecError(
        f"{source.location} is not a spec: {lacks}. "
        "Give OpenAPI, Swagger, Google Discovery, a GraphQL schema, or a .json or .jsonl file of data."
    )
