"""What every spec reader yields, and the tool that the rest of the program sees."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from ..record.entry import Effect

if TYPE_CHECKING:
    from .catalog import Catalog

Location = Literal["path", "query", "header", "cookie", "body", "argument"]
"""`argument` is for a spec type whose calls have no such places."""

SELECTION = "__selection__"


class Parameter(Struct, omit_defaults=True):
    name: str
    location: Location
    required: bool = False
    schema: Any = {}
    description: str = ""
    style: str = ""
    """An OpenAPI style, `tabDelimited`, or `json`; empty for the location's default."""
    explode: bool | None = None
    verbatim: bool = False
    """Slashes stay as they are, and in a query so do the other reserved characters."""


class Body(Struct, omit_defaults=True):
    media_type: str
    schema: Any = {}
    required: bool = False
    encoding: dict[str, Any] = {}


class Operation(Struct, omit_defaults=True, kw_only=True):
    """Schemas are JSON Schema; a `$ref` in one is a key that the spec's `resolve` knows."""

    name: str = ""
    """The spec's own id, which may be missing or repeated until the catalog is built."""
    method: str = ""
    path: str = ""
    aliases: list[str] = []
    """Other routes that name it."""
    summary: str = ""
    description: str = ""
    tags: list[str] = []
    deprecated: bool = False
    effect: Effect = "write"
    parameters: list[Parameter] = []
    bodies: list[Body] = []
    """One for each media type that it accepts."""
    returns: Any = None
    accept: str = ""
    server: str = ""
    """Where it differs from the adapter's."""
    security: list[list[str]] | None = None
    """Alternative sets of schemes; None if the spec is silent, and empty if it needs none."""
    extra: dict[str, Any] = {}
    """Facts that only its spec type reads. They count towards the fingerprint."""
    problem: str = ""
    """Why it cannot be called."""

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}".strip()


class Tool:
    """One operation of an adapter, the same whatever kind of spec it came from."""

    def __init__(self, operation: Operation, catalog: Catalog) -> None:
        self.operation = operation
        self.catalog = catalog
        self.name = operation.name
        self.method = operation.method
        self.path = operation.path
        self.summary = operation.summary
        self.description = operation.description
        self.effect = operation.effect

    @cached_property
    def fingerprint(self) -> str:
        """Changes with what the operation takes or returns, and not with its prose."""
        return self.catalog.fingerprint_of(self.name)

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Every argument, body fields included, spelled as a call must spell it; required ones first."""
        from .binding import signature

        return signature(self).listing()

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        """The arguments as one self-contained JSON Schema, cut where it recurses or grows too large."""
        from .binding import signature

        properties = {
            found.name: found.schema | ({"description": found.description} if found.description else {})
            for found in self.parameters
        }
        required = [found.name for found in self.parameters if found.required]
        schema: dict[str, Any] = {"type": "object", "properties": properties, "required": required}
        own = signature(self)
        choices = [[own.spelling(own.fields[n]) for n in names if n in own.fields] for names in own.needs]
        if all(set(names) - set(required) for names in choices or [[]]):
            schema["anyOf"] = [{"required": names} for names in choices]
        return schema

    @property
    def usage(self) -> str:
        from .schemas import type_name

        return " ".join(
            f"{p.name}=<{type_name(p.schema)}>" if p.required else f"[{p.name}=<{type_name(p.schema)}>]"
            for p in self.parameters
        )

    def to_json(self) -> dict[str, Any]:
        about = {"name": self.name, "method": self.method, "path": self.path, "summary": self.summary}
        return about | {"effect": self.effect, "input_schema": self.input_schema}

    def __repr__(self) -> str:
        from ..record.values import clip
        from .schemas import type_name

        lines = [
            f"{self.name} · {self.operation.route} · {self.effect}",
            self.summary,
            self.operation.problem,
        ]
        for found in self.parameters:
            kind = type_name(found.schema) + (", required" if found.required else "")
            lines.append(
                clip(f"  {found.name} ({kind})  {' '.join(found.description.split())}".rstrip(), 160)
            )
        return "\n".join(filter(None, lines))
