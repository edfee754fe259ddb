"""The versions of every variable, statement by statement, in the order they ran."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import replace

from .follow.interpreter import Interpreter, TooIntricate
from .follow.roughly import assume_the_worst
from .heap import Thing, Value, containers, nested, of_kind
from .hidden import HiddenState
from .modules import LocalModules
from .statement import Statement, Version


class Dataflow:
    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.versions: dict[str, Version] = {}
        """Each variable as it stands now."""
        self.twin_of: Callable[[Statement], Statement | None] = lambda _: None
        """Finds an earlier statement that a new one merely repeats; the new one is then left out."""
        self.local = LocalModules()
        self._modules: dict[str, Value] = {}
        self._module_changers: dict[str, list[Statement]] = {}
        self._hidden = HiddenState()

    def module(self, origin: str) -> Value:
        """A module, or something in one. Each holds its top package, which carries the package's state."""
        if origin not in self._modules:
            package = origin.partition(".")[0]
            holds = self.module(package) if package != origin else ()
            self._modules[origin] = frozenset({Thing("module", holds, origin=origin)})
        return self._modules[origin]

    def add(self, statement: Statement, *, may_bind: Iterable[str] = ()) -> Statement:
        """`may_bind` names what code that cannot be read may have bound. Gives the statement, or its twin."""
        statement.index = len(self.statements)
        if deleted := _deleted_names(statement.node):
            for name in deleted:
                self.versions.pop(name, None)
            self.statements.append(statement)
            return statement
        state = self._follow(statement, may_bind)
        if twin := self.twin_of(statement):
            return twin
        self.statements.append(statement)
        self._apply_changes(statement, state.certain)
        for name, value in state.bound.items():
            changers = self._changers_of(value) if statement.is_import else ()
            before = None if name in state.certain else self.versions.get(name)
            self.versions[name] = Version(
                value | before.value if before else value, statement, before, changers
            )
        self._hidden.link(statement)
        return statement

    def _follow(self, statement: Statement, may_bind: Iterable[str]) -> Interpreter:
        state = Interpreter(self, statement)
        try:
            state.execute([statement.node])
        except TooIntricate:
            assume_the_worst(state)
        except RecursionError:
            statement.problem = "it is nested too deeply to follow"
        except Exception as error:  # the user's own call is waiting, and must not fail for this
            statement.problem = f"rote could not follow it ({error!r})"
        for name in may_bind:
            state.bound.setdefault(name, nested("foreign"))
        statement.binds = set(state.bound)
        if state.suspected and statement.sends_a_write and not statement.logs_in:
            # A guess must not pull a trial DELETE into a flow, only because it went through the same client.
            state.suspected -= _connections(state.suspected)
        statement.changed |= state.suspected
        return state

    def _changers_of(self, modules: Value) -> tuple[Statement, ...]:
        """A module keeps its state when it is imported again."""
        return tuple(one for thing in modules for one in self._module_changers.get(thing.package, ()))

    def _apply_changes(self, statement: Statement, rebound: set[str]) -> None:
        if not statement.changed:
            return
        for module in of_kind(statement.changed, "module"):
            self._module_changers.setdefault(module.package, []).append(statement)
        affected = containers(statement.changed)
        mentioned = {node.id for node in ast.walk(statement.node) if isinstance(node, ast.Name)}
        for name, version in self.versions.items():
            if affected.isdisjoint(version.value) or name in rebound:
                continue
            if name in statement.reads and name in mentioned and not of_kind(version.value, "module", "code"):
                self.versions[name] = Version(version.value, statement)
            else:
                self.versions[name] = replace(version, changers=(*version.changers, statement))


def _deleted_names(node: ast.stmt) -> list[str]:
    targets = node.targets if isinstance(node, ast.Delete) else []
    names = [target.id for target in targets if isinstance(target, ast.Name)]
    return names if len(names) == len(targets) else []


def _connections(things: set[Thing]) -> set[Thing]:
    """Those through which a request may have gone: all but the notebook's own lists, tables and iterators."""
    return {thing for thing in things if thing.kind in ("client", "foreign", "module")}
