"""A flow, as its frontmatter declares it."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from msgspec import Struct

from .. import home
from ..record.dag import Dag, Edge, Node
from ..record.entry import Call
from ..record.reference import Reference

FORMAT = 1
SCRIPT = "script"
"""The name and the type of a script's one step."""


class Parameter(Struct, kw_only=True):
    name: str
    type: str = "string"
    """string, integer, number, boolean, array, object, date, datetime, or any."""
    required: bool = False
    default: Any = None
    default_function: str | None = None
    """A function of the file, which computes the default once a run from the parameters that it names."""
    description: str | None = None
    valid_values: list[Any] | None = None
    secret: bool = False
    """When not given, it is read from the vault or the environment, under its name in capitals."""


class Step(Struct, kw_only=True):
    name: str
    call: Call
    after: list[str] = []
    """Every step that must finish first: those in `depends_on`, and those that it refers to."""
    reads: list[Reference] = []
    condition: dict[str, Any] | None = None
    max_concurrency: int | str | None = None
    """A number, or `$name` for a parameter's."""
    definition: dict[str, Any] = {}
    """The step as the file spells it."""
    resources: list[Path] = []
    """The files that its `@resource{…}` name."""

    @property
    def label(self) -> str:
        fields = self.call.fields
        if "endpoint" in fields:
            return f"{str(fields['endpoint']).removeprefix('adapter/')} {fields.get('method', '')}".strip()
        what = [fields[key] for key in ("function", "flow", "method", "url") if key in fields]
        return " ".join(map(str, what or fields.get("argv", [self.call.type])[:3]))


class Flow(Struct, kw_only=True):
    name: str
    path: Path
    source: str
    frontmatter: dict[str, Any]
    parameters: list[Parameter]
    steps: dict[str, Step]

    @property
    def is_play(self) -> bool:
        """A `main.ts`, whose body belongs to Deno."""
        return self.path.suffix == ".ts"

    @property
    def is_script(self) -> bool:
        """A `main.ts` that declares no steps, and makes its own calls."""
        return self.is_play and SCRIPT in self.steps and not self.frontmatter.get("steps")

    @property
    def lenient(self) -> bool:
        """A play in the public format: it has its own run directory, and unknown `$tokens` stay as typed."""
        return self.is_play and "flow_format" not in self.metadata

    @property
    def selections(self) -> dict[str, Any]:
        """References, by name, that are resolved for a play's presentation."""
        return {} if self.lenient else dict(self.frontmatter.get("selections") or {})

    @property
    def reference(self) -> str:
        """How to name the flow in a command: `vendor/name` if it is installed, or else its path."""
        root = home.root() / "flows"
        installed = self.path.is_relative_to(root)
        return shlex.quote(self.path.parent.relative_to(root).as_posix() if installed else str(self.path))

    @property
    def metadata(self) -> dict[str, Any]:
        found = self.frontmatter.get("metadata")
        return found if isinstance(found, dict) else {}

    @property
    def description(self) -> str:
        return str(self.frontmatter.get("description") or "").strip()

    @property
    def status(self) -> str:
        return str(self.metadata.get("status") or "draft")

    @property
    def adapters(self) -> list[str]:
        """The id of each adapter that the flow requires, pins or calls."""
        named = [*(self.metadata.get("requires_endpoints") or []), *self.pins]
        named += [
            step.call.fields["endpoint"] for step in self.steps.values() if "endpoint" in step.call.fields
        ]
        return list(dict.fromkeys(str(name).removeprefix("adapter/") for name in named))

    @property
    def pins(self) -> dict[str, dict[str, Any]]:
        """By adapter id: its `fingerprint`, and under `operations` that of each tool used."""
        servers = self.metadata.get("mcp_servers") or {}
        return {str(name).removeprefix("adapter/"): pin or {} for name, pin in servers.items()}

    @property
    def fingerprints(self) -> dict[str, str]:
        return {id: str(pin["fingerprint"]) for id, pin in self.pins.items() if pin.get("fingerprint")}

    @property
    def write_permissions(self) -> list[dict[str, Any]]:
        """Each has `tool`, `mode`, and `adapter` or `host`."""
        return list(self.frontmatter.get("write_permissions") or self.metadata.get("write_permissions") or [])

    def dag(self) -> Dag:
        written = {permission.get("tool") for permission in self.write_permissions}
        nodes, edges = [], []
        for name, step in self.steps.items():
            method = step.call.fields.get("method")
            write = method in written or (step.call.type == "http" and method not in ("GET", "HEAD"))
            origin = step.call.type.partition(".")[0]
            nodes.append(Node(name, step.label, origin, write=write, fan_out=0 if step.call.each else None))
            for source in step.after:
                paths = dict.fromkeys(read.path or "." for read in step.reads if read.name == source)
                edges.append(Edge(source, name, ", ".join(paths)))
        return Dag(self.name, nodes, edges)
