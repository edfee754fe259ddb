"""Following an exploration from its first statement to its last, to begin a draft."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from ..cells.frames import bound_by
from ..cells.history import History
from ..cells.journal import CellRun, Made
from ..cells.magics import Reader, escape_in
from ..cells.modules import LocalModules
from ..cells.statement import Statement
from ..cells.syntax import as_python
from ..record.unit import Unit
from .draft import Draft, Exploration, Wishes
from .effects import foreseen
from .literals import Literals
from .pasted import MAX_UNITS

_ON_THE_PATH = re.compile(r"""sys\.path\.(?:append|insert)\([^"'\n]*["']([^"'\n]+)["']""")


def begin(exploration: Exploration, wishes: Wishes, read: Reader) -> tuple[Draft, Literals]:
    return _Tracer(exploration, wishes, read).follow()


class _Tracer:
    def __init__(self, exploration: Exploration, wishes: Wishes, read: Reader) -> None:
        self.exploration, self.wishes = exploration, wishes
        workspace = self.workspace = exploration.workspace
        self.units = _relevant(exploration, wishes)
        self._bound = cache(partial(_bound_in, read=read))
        variables = {name for name in wishes.lifted if self._is_variable(name)}
        self.literals = Literals(wishes, workspace, self.units, variables)
        kept = {*(workspace.names() if workspace is not None else ()), *wishes.lifted}
        self.history = History(read, lambda name: name in kept or self._is_variable(name), self._prepare)
        self.history.dataflow.twin_of = self._twin_of
        self.history.dataflow.local = LocalModules(_module_directories(exploration))
        self.history.left_out = wishes.left_out
        self.latest: dict[tuple[str, str], Statement] = {}
        self.last_effect = -1

    def follow(self) -> tuple[Draft, Literals]:
        runs = self.exploration.runs
        in_cells = {one.unit for run in runs for one in run.made if self._is_ours(one)}
        loose = [
            u
            for u in self.units.values()
            if u.id not in in_cells and u.entry.origin not in ("capture", "cell")
        ]
        events: list[CellRun | Unit] = [*runs, *loose]
        for event in sorted(
            events, key=lambda one: one.at if isinstance(one, CellRun) else one.entry.started_at
        ):
            if isinstance(event, CellRun):
                self.history.add_run(event)
            elif event.ok:
                self.history.add_entry(event.id, event.entry)
        dataflow = self.history.dataflow
        effects = {statement: self._effects(statement) for statement in dataflow.statements}
        draft = Draft(wishes=self.wishes, exploration=self.exploration, statements=dataflow.statements,
                      versions=dataflow.versions, effects=effects, local=dataflow.local)  # fmt: skip
        return draft, self.literals

    def _is_variable(self, name: str) -> bool:
        return any(name in self._bound(run.source) for run in self.exploration.runs if name in run.source)

    def _is_ours(self, made: Made) -> bool:
        return self.workspace is None or made.workspace == self.workspace.name

    def _prepare(self, statement: Statement, is_unit: bool) -> None:
        made = [one for one in statement.made if self._is_ours(one) and one.ok] if is_unit else []
        if made:
            statement.unit = made[-1].unit
            statement.entry = self.units[statement.unit].entry if statement.unit in self.units else None
        if statement.magic and statement.entry:
            statement.magic.call = statement.entry.call
        self.literals.apply(statement, self.history)

    def _effects(self, statement: Statement) -> list[Made]:
        if statement.run is None:
            return [Made.of(self.units[statement.unit])] if statement.unit else []
        if statement.magic and statement.made:
            return statement.made
        code = () if statement.is_definition else (statement, *statement.definitions)
        calls = [call for one in dict.fromkeys(code) for call in one.calls]
        made = {one.tool for one in statement.made}
        return statement.made + [one for call in calls if (one := foreseen(call)).tool not in made]

    def _twin_of(self, statement: Statement) -> Statement | None:
        """A cell run again on the same inputs, to the same effect, is still the same statement."""
        if statement.run is None:
            return None
        key = (statement.run.identity, statement.text)
        earlier = self.latest.get(key)
        if earlier and earlier.run is not statement.run and self._repeats(statement, earlier):
            earlier.run, earlier.lines, earlier.where = statement.run, statement.lines, statement.where
            return earlier
        self.latest[key] = statement
        if statement.sink or statement.http == "write" or any(one.writes for one in statement.made):
            self.last_effect = statement.index
        return None

    def _repeats(self, statement: Statement, earlier: Statement) -> bool:
        versions = self.history.dataflow.versions
        bound = [versions.get(name) for name in statement.binds]
        if not all(one and one.provider is earlier and not one.changers for one in bound):
            return False
        if statement.unit is not None and statement.unit == earlier.unit:
            return True  # a write that was not sent again
        if statement.changed or statement.problem or statement.reads != earlier.reads:
            return False
        if statement.made or statement.http or statement.files:
            old, new = self.units.get(earlier.unit or 0), self.units.get(statement.unit or 0)
            return earlier.index > self.last_effect and (not statement.magic or _same_body(old, new))
        return True


def _relevant(exploration: Exploration, wishes: Wishes) -> dict[int, Unit]:
    """A script may have recorded far more than a target could need; such units are never even read."""
    workspace = exploration.workspace
    if workspace is None or not wishes.targets or wishes.accept or len(workspace) < MAX_UNITS:
        return {unit.id: unit for unit in workspace or ()}
    text = " ".join([*wishes.targets, *(run.source for run in exploration.runs)])
    wanted = {int(number) for number in re.findall(r"(?:@|^| )(\d{1,18})\b", text)}
    wanted |= {one.unit for run in exploration.runs for one in run.made}
    wanted |= {name.unit for name in workspace.names().values() if name.unit}
    found = []
    for sketch in reversed(workspace.sketches()):
        if sketch.id in wanted or sketch.writes or sketch.origin == "browser":
            wanted.update(use.unit for use in sketch.uses)
            found.append(sketch.id)
    return {id: workspace[id] for id in reversed(found)}


def _module_directories(exploration: Exploration) -> list[Path]:
    """The notebook's folder, and those that its cells put on `sys.path` by name."""
    added = (name for run in exploration.runs for name in _ON_THE_PATH.findall(run.source))
    return [exploration.directory, *(exploration.directory / name for name in added)]


def _same_body(old: Unit | None, new: Unit | None) -> bool:
    return (
        old is not None
        and new is not None
        and old.entry.size == new.entry.size
        and old.content == new.content
    )


def _bound_in(source: str, read: Reader) -> set[str]:
    """Every name that a cell binds at any depth, so that `$name` can be told from literal text."""
    names: set[str] = set()
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(source)):
            names.update(bound_by(node))
            if escape := escape_in(node):
                magic = read(escape.line, escape.cell) if escape.name == "rote" else None
                names.update([*magic.values, magic.name or ""] if magic else ())
                if escape.cell and (magic is None or magic.kind in ("params", "cell")):
                    names |= _bound_in(as_python(escape.cell), read)
    return names
