"""What the stages pass along: the user's wishes, and the flow as far as it has taken shape."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..cells.journal import CellRun, Made
from ..cells.modules import LocalModules
from ..cells.statement import Place, Statement, Version
from ..flow.model import Parameter
from ..record.workspace import Workspace


@dataclass(kw_only=True)
class Wishes:
    name: str
    targets: list[str] = field(default_factory=list)
    lifted: dict[str, str | None] = field(default_factory=dict)
    """`--param`: each name, and the literal that it replaces."""
    keep: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    accept: list[str] = field(default_factory=list)
    description: str = ""
    release: bool = False
    language: str = "py"
    left_out: set[Place] = field(default_factory=set)
    """Dropped writes, without which the cells are followed anew."""


@dataclass(kw_only=True)
class Exploration:
    """What happened: the cells that ran, and the workspace that they recorded in, where it is at hand."""

    title: str
    runs: list[CellRun]
    workspace: Workspace | None
    directory: Path
    """Where local modules are looked for."""
    notebook: str | None = None

    def superseded(self) -> Mapping[int, int]:
        return self.workspace.superseded() if self.workspace is not None else {}


@dataclass(frozen=True)
class Source:
    """Where a value comes from: a variable as it once stood, and the field of it that is meant."""

    name: str
    version: Version
    path: str | None = None


@dataclass(eq=False)
class Group:
    """One step: a single call, or statements that become one function."""

    statements: list[Statement]
    declarative: bool = False
    name: str = ""
    function: str = ""
    inputs: dict[str, Version] = field(default_factory=dict)
    outputs: dict[str, Version] = field(default_factory=dict)


@dataclass(kw_only=True)
class Draft:
    wishes: Wishes
    exploration: Exploration
    statements: list[Statement]
    versions: dict[str, Version]
    effects: dict[Statement, list[Made]]
    """The calls that each statement made, or by its text may make."""
    local: LocalModules
    notes: list[str] = field(default_factory=list)

    results: dict[str, Source] = field(default_factory=dict)
    kept: list[Statement] = field(default_factory=list)
    for_effect: set[Statement] = field(default_factory=set)
    """Kept, though no result needs it."""
    sources: dict[Statement, dict[str, Source]] = field(default_factory=dict)
    """For each kept statement, what it takes. A call takes a plain field straight from the unit."""
    in_python: set[Statement] = field(default_factory=set)
    """Calls that must stay inside a function."""

    parameters: dict[Statement, Parameter] = field(default_factory=dict)
    hoisted: list[Statement] = field(default_factory=list)
    code: dict[Statement, str] = field(default_factory=dict)
    """Each kept statement's text, as the flow's file will have it."""
    groups: list[Group] = field(default_factory=list)
    steps: dict[str, dict[str, Any]] = field(default_factory=dict)
    frontmatter: dict[str, Any] = field(default_factory=dict)

    def is_declarative(self, statement: Statement) -> bool:
        return statement.magic is not None and statement not in self.in_python

    def acts(self, statement: Statement) -> bool:
        """Whether it changes something outside the notebook."""
        if statement.is_definition or statement.makes_files:
            return False
        effects = self.effects[statement]
        unseen_write = statement.http == "write" and not statement.made
        return statement.sink or unseen_write or any(one.writes and one.ok for one in effects)


def homes_of(draft: Draft) -> dict[Statement, Group]:
    return {statement: group for group in draft.groups for statement in group.statements}
