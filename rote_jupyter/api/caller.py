"""The Python around a call: its variables, and the notebook or flow step that it runs in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import UsageError

if TYPE_CHECKING:
    from ..cells.journal import CellRun
    from ..executor import Context
    from ..record.scope import Binding
    from ..record.unit import Unit
    from ..record.workspace import Workspace


class Caller(NamedTuple):
    """What holds for one command only."""

    variables: Mapping[str, Any] = {}
    """The locals of the function that holds the magic."""
    assigned: str | None = None
    yes: bool = False


CALLER: ContextVar[Caller] = ContextVar("rote_caller", default=Caller())  # noqa: B039


class Host:
    """A plain script, or the command line. A notebook's kernel overrides all of this."""

    def open(self) -> Workspace:
        from .workspaces import current

        return current()

    def moved(self, workspace: Workspace) -> None:
        """The session now records in `workspace`."""

    def variable(self, name: str) -> Binding | None:
        from ..record.scope import Binding

        variables = CALLER.get().variables
        return Binding(variables[name]) if name in variables else None

    def variables(self) -> Iterable[str]:
        return CALLER.get().variables

    def assign(self, name: str, value: Any) -> None:
        """Bind a Python variable, where there are any."""

    def place(self, context: Context, *, from_python: bool) -> None:
        """Say in `context` where the call is being made."""

    def made(self, unit: Unit) -> None:
        """A call returned `unit`."""

    def runs(self, workspace: Workspace) -> list[CellRun]:
        """The cells that have run."""
        from ..cells import journal

        return journal.read(workspace)

    def outdated(self) -> set[int]:
        """Units whose Python inputs have changed since."""
        return set()

    def results(self) -> list[str]:
        """The variables that hold a unit, or were computed from one, oldest first."""
        return []

    def stale_cells(self) -> set[str]:
        """The ids of the cells whose inputs have changed since they ran."""
        return set()

    def execute(self, code: str) -> Any:
        """Run a cell's body, and give the value of its last line."""
        raise UsageError("This command runs a cell of Python, so it works only as %%rote in a notebook.")

    def capture(self, on: bool) -> None:
        raise UsageError("`capture` records a notebook's own HTTP calls, so it works only as %rote in one.")
