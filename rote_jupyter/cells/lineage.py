"""Questions about a dataflow: which field a variable is, which units it came from, and what is out of date."""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Iterable, Mapping, Sequence

from ..record.entry import Use
from .journal import CellRun
from .statement import Statement, Version

MAX_USES = 100
"""A loop may make thousands of calls; an edge is drawn from the last of them."""


def field_access(statement: Statement) -> tuple[str, str | None] | None:
    """For `x = unit["a"][0]`, `x = unit.query(…)` or `x = unit`: the variable read, and the jq for the field."""
    from ..record.query import path_text

    node = statement.node
    if not isinstance(node, ast.Assign) or not all(isinstance(one, ast.Name) for one in node.targets):
        return None
    value, keys = node.value, list[str | int]()
    while isinstance(value, ast.Subscript):
        try:
            key = ast.literal_eval(value.slice)
        except ValueError:
            return None
        if type(key) not in (str, int):
            return None
        keys.insert(0, key)
        value = value.value
    path = path_text(keys) if keys else None
    match value:
        case ast.Name(id=name):
            return name, path
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="json"), args=[], keywords=[]):
            return name, path or "."
        case ast.Call(
            func=ast.Attribute(value=ast.Name(id="rote"), attr="query"),
            args=[ast.Name(id=name), ast.Constant(value=str(jq))],
        ):
            return name, joined(jq, path)
        case ast.Call(
            func=ast.Attribute(value=ast.Name(id=name), attr="query"), args=[ast.Constant(value=str(jq))]
        ):
            version = statement.reads.get(name)
            if version is None or all(thing.kind == "record" for thing in version.value):
                return name, joined(jq, path)
    return None


def joined(first: str | None, second: str | None) -> str | None:
    """jq that applies `first`, then `second`."""
    from ..record.query import path_text, plain_path

    if first is None or second is None or "." in (first, second):
        return second if first is None or (first == "." and second) else first
    keys = [plain_path(first), plain_path(second)]
    if keys[0] is not None and keys[1] is not None:
        return path_text(keys[0] + keys[1])
    return f"({first}) | {second}"


class Lineage:
    """The units behind each variable of one workspace's kernel."""

    def __init__(self, statements: list[Statement], workspace: str) -> None:
        self.statements, self.workspace = statements, workspace
        self._of: dict[Statement, tuple[Use, ...]] = {}

    def of_inputs(self, statement: Statement, name: str | None = None) -> list[Use]:
        """Behind one name that `statement` uses, or behind all that it reads."""
        self._follow(statement.index)
        if name in statement.reads and (name not in statement.binds or statement.magic):
            return [Use(use.unit, use.path, name) for use in self._of_version(statement.reads[name])]
        return [
            Use(use.unit, use.path, name or read)
            for read, version in statement.reads.items()
            for use in self._of_version(version)
        ]

    def results(self, versions: Mapping[str, Version]) -> list[str]:
        """The variables that are assigned or changed by a statement of their own, and that a unit lies behind."""
        self._follow(len(self.statements))
        return [
            name
            for name, version in sorted(versions.items(), key=lambda item: item[1].provider.index)
            if name[0] != "_"
            and not any(thing.kind in ("module", "code", "client", "file") for thing in version.value)
            and (
                isinstance(version.provider.node, ast.Assign | ast.AnnAssign)
                or name in version.provider.reads
            )
            and self._of_version(version)
        ]

    def _follow(self, until: int) -> None:
        for earlier in self.statements[len(self._of) : until]:  # in order, so nothing recurses
            self._of[earlier] = self._made_by(earlier) or self._passed_on_by(earlier)

    def _made_by(self, statement: Statement) -> tuple[Use, ...]:
        made = [one for one in statement.made if one.workspace == self.workspace and one.unit > 0]
        return tuple(Use(one.unit, ".") for one in made[-MAX_USES:])

    def _passed_on_by(self, statement: Statement) -> tuple[Use, ...]:
        uses = [use for source in statement.needs for use in self._of[source]]
        uses += [Use(int(name[5:]), ".") for name in statement.missing if re.fullmatch(r"unit_\d+", name)]
        uses = list(dict.fromkeys(uses))[-MAX_USES:]
        if len(uses) == 1 and (access := field_access(statement)):
            source = statement.reads.get(access[0])
            if source is None or source.provider.made or field_access(source.provider):
                return (Use(uses[0].unit, joined(uses[0].path, access[1]) or "."),)
        return tuple(uses)

    def _of_version(self, version: Version) -> list[Use]:
        return list(dict.fromkeys(use for writer in version.writers for use in self._of[writer]))


def replaced_runs(runs: Sequence[CellRun]) -> dict[str, CellRun | None]:
    """By run id: the newest run of the same cell, or None if the cell was deleted. Current runs are absent."""
    newest: dict[str, CellRun | None] = {}
    replaced = {}
    for run in reversed(runs):
        identity = run.identity if run.cell or run.injected or not run.parameters else "(parameters)"
        if identity in newest:
            replaced[run.id] = newest[identity]
        else:
            newest[identity] = run
        for cell in run.deleted:
            newest.setdefault(cell, None)
    return replaced


def outdated(
    statements: Iterable[Statement], runs: Sequence[CellRun], superseded: Container[int]
) -> set[Statement]:
    """Statements that drew, at any distance, on one that was since edited away, or on a superseded unit."""
    replaced = replaced_runs(runs)
    statements = list(statements)
    newest = {run.id for run in replaced.values() if run}
    current = {(one.run.id, ast.dump(one.node)) for one in statements if one.run and one.run.id in newest}
    gone, stale = set(), set()
    for statement in statements:
        if any(source in gone or source in stale for source in statement.needs):
            stale.add(statement)
        newer = replaced.get(statement.run.id) if statement.run else None
        edited = newer and (newer.id, ast.dump(statement.node)) not in current
        if edited or any(one.unit in superseded for one in statement.made):
            gone.add(statement)
    return stale
