"""A session: one caller's way into a workspace. `rote.workspace()` returns one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from ..errors import ConfirmationRequired, NotFound, suggest
from ..record.entry import Call, Entry, Name, Sketch, Use
from ..record.unit import Unit
from ..record.values import plain
from ..record.workspace import Workspace, checked_label
from . import workspaces
from .caller import CALLER, Host
from .names import Names

if TYPE_CHECKING:
    from ..executor import Context, Executor, Recording
    from ..record.dag import Dag
    from ..record.progress import Reporter
    from .calls import AdapterHandle


class Session:
    kernel: ClassVar[Session | None] = None
    """The session of this process's notebook, once the extension is loaded."""

    def __init__(
        self,
        workspace: Workspace | None = None,
        host: Host | None = None,
        *,
        ask: Callable[[str], bool] = lambda _: False,
        progress: Reporter | None = None,
    ) -> None:
        """With no `workspace`, the host opens one when it is first needed."""
        self.host = host or Host()
        self.progress = progress
        self.on_confirmation: Callable[[ConfirmationRequired], None] | None = None
        self.recording: Recording | None = None
        """Set by `replay`."""
        self._workspace = workspace
        self._executor: Executor | None = None
        self._model: tuple[str | None] | None = None
        self._ask = ask

    @property
    def workspace(self) -> Workspace:
        if self._workspace is None:
            self.switch(self.host.open())
        assert self._workspace is not None
        return self._workspace

    @property
    def opened(self) -> bool:
        return self._workspace is not None

    @property
    def name(self) -> str:
        return self.workspace.name

    @property
    def executor(self) -> Executor:
        if self._executor is None:
            from ..executor import Executor

            self._executor = Executor(self.workspace)
        return self._executor

    @property
    def interactive(self) -> bool:
        return self is Session.kernel

    @property
    def assigned(self) -> str | None:
        """What the running magic's value is assigned to."""
        return CALLER.get().assigned

    @property
    def model(self) -> str | None:
        """The model that initiates calls: `ROTE_MODEL`, or what `model set` stored."""
        if self._model is None:
            self._model = (os.environ.get("ROTE_MODEL") or self.workspace.fact("model"),)
        return self._model[0]

    @model.setter
    def model(self, name: str | None) -> None:
        self.workspace.set_fact("model", name)
        self._model = (name,)

    def switch(self, workspace: Workspace) -> None:
        self._workspace, self._executor, self._model = workspace, None, None
        self.host.moved(workspace)

    def other(self, name: str) -> Session:
        """A session on an existing workspace, for one command."""
        workspace = workspaces.find(name)
        if self.opened and workspace.name == self.name:
            return self
        return Session(workspace, ask=self._ask, progress=self.progress)

    def ask(self, question: str) -> bool:
        return CALLER.get().yes or self._ask(question)

    def context(self, call: Call, *, from_python: bool = False) -> Context:
        from ..executor import Context
        from ..runner import steps

        scope = Names(self.workspace, self.host)
        context = Context(scope=scope, model=self.model, recording=self.recording, progress=self.progress)
        context.compute = steps.computer(call.type, self.executor, context)
        self.host.place(context, from_python=from_python)
        return context

    def perform(
        self,
        call: Call,
        *,
        name: str | None = None,
        nonce: str | None = None,
        again: bool = False,
        from_python: bool = False,
    ) -> Unit:
        """Make a call and give its unit, under `name` if there is one. A failure is recorded, then raised."""
        from ..executor.door import require_ok

        context = self.context(call, from_python=from_python)
        assigned = self.assigned if (self.assigned or "_").isidentifier() and self.assigned != "_" else None
        context.name = checked_label(name) if name else assigned
        context.nonces = (*context.nonces, nonce) if nonce else context.nonces
        context.again |= again
        if name and not context.supersedes:
            context.supersedes = lambda entry: self._named_before(name, entry)
        try:
            unit = self.executor.perform(call, context)
        except ConfirmationRequired as error:
            if self.on_confirmation:
                self.on_confirmation(error)
            raise
        self.announce(unit)
        require_ok(unit)
        if name:
            self.host.assign(name, value := self.value_of(unit))
        if context.name and not context.part:
            self.workspace.bind(context.name, Name("tag" if name and value is unit else "assigned", unit.id))
        return unit

    def announce(self, unit: Unit) -> None:
        """Tell the notebook, if there is one, that its running cell made `unit`."""
        (Session.kernel or self).host.made(unit)

    def value_of(self, unit: Unit) -> Any:
        """What Python gets for a unit: the unit itself, but a DataFrame for SQL."""
        from ..runner import steps

        return steps.value_of(unit)

    def _named_before(self, name: str, entry: Entry) -> int | None:
        before = self.workspace.binding(name)
        if not entry.ok or before is None or before.kind == "variable" or before.unit is None:
            return None
        earlier = self.workspace[before.unit].entry
        return before.unit if earlier.name == name and not earlier.writes else None

    def bind(self, name: str, value: Any, use: Use | None = None) -> None:
        """Bind a workspace variable; one saved from a unit is bound in Python too."""
        from ..govern import secrets
        from ..govern.redaction import redactor

        kept = redactor().variable(name, plain(value))
        if isinstance(kept, str) and "~redacted." in kept:
            secrets.keep(kept)  # for the next command, where there is a vault
        self.workspace.bind(
            name, Name("variable", use.unit, use.path, kept) if use else Name("variable", value=kept)
        )
        if use:
            self.host.assign(name, value)

    def unit(self, word: int | str) -> Unit:
        """A unit by number, tag or Python variable."""
        name = str(word).removeprefix("@")
        python = None if name.isdecimal() else self.host.variable(name)
        if python and isinstance(python.value, Unit) and python.value.workspace.name != self.name:
            return python.value
        names = Names(self.workspace, self.host, sending=False)
        found = names.lookup(name)
        if found and isinstance(found.value, Unit):
            return found.value
        if (kept := self.workspace.binding(name)) and kept.kind == "assigned" and kept.unit:
            unit = self.workspace[kept.unit]
            if (
                unit.entry.origin == "cell" or self.value_of(unit) is not unit
            ):  # the variable holds the unit's value, as it should
                return unit
        if found:
            raise NotFound(
                f"{name} is a {type(found.value).__name__}, not a unit. `%%rote cell` records a value."
            )
        raise NotFound(
            f"No unit is named @{name} in workspace {self.name}.{suggest(name, names.names(), '@')}"
        )

    def states(self, units: list[Sketch]) -> dict[int, str]:
        """Each unit's state: ok, failed, superseded or stale."""
        from ..record import dag

        names = self.workspace.names()
        outdated = self.host.outdated()
        for unit in units:
            for name, value in (unit.variables or {}).items():
                if name in names and str(names[name].value).lower() != str(value).lower():
                    outdated.add(unit.id)
        return dag.states(units, self.workspace.superseded(), outdated)

    def dag(self) -> Dag:
        from ..record import dag

        units = self.workspace.sketches()
        return dag.of_units(self.workspace, units, self.states(units))

    def adapter(self, id: str) -> AdapterHandle:
        from .calls import AdapterHandle

        return AdapterHandle(self, id)

    def request(
        self,
        method: str,
        url: str,
        json: Any = None,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, Any] | None = None,
        body: str | bytes | None = None,
        **options: Any,
    ) -> Unit:
        """An ad-hoc HTTP call. `options` are those of `calls.make`."""
        from .calls import make

        given: dict[str, Any] = {"method": method.upper(), "url": url, "params": params, "headers": headers}
        given |= {"json": json, "body": body}
        return make(
            self, "http", {key: value for key, value in given.items() if value is not None}, **options
        )

    def set(self, **variables: Any) -> None:
        """Set workspace variables; those that calls use become a flow's parameters."""
        for name, value in variables.items():
            self.bind(name, value)

    def __getitem__(self, key: int | str) -> Unit:
        return self.unit(key)

    def __iter__(self) -> Iterator[Unit]:
        return iter(self.workspace)

    def __len__(self) -> int:
        return len(self.workspace)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<workspace {self.name}: {len(self)} units>"
