"""What the script SDK can ask for. Each request is a struct, named by its `operation`."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable
from typing import Any, Literal, Protocol

import msgspec

from ... import home
from ...errors import CallFailed, DriftError, QueryError
from ...reach import adapters
from ...record import query
from ...record.entry import Call
from ...record.reference import escape
from ...record.unit import Unit
from ...record.workspace import Workspace
from ..steps.adapter_auth_ensure import ensure
from .payload import is_enveloped, payload

_MCP_TEXT = re.compile(r"\s*\.content\[0\]\.text\s*(?:\|\s*fromjson\s*)?(?:\|(.*))?", re.DOTALL)


class Recorder(Protocol):
    """One workspace, as a script uses it."""

    @property
    def workspace(self) -> Workspace: ...
    def perform(self, call: Call, *, name: str | None, nonce: str | None, again: bool) -> Unit: ...
    def bind(self, name: str, value: Any) -> None: ...


class Operations:
    def __init__(self, open: Callable[[str | None], Recorder], *, offline: bool = False) -> None:
        """`offline` is for a replay, which needs no credential."""
        self.offline = offline
        self._open, self._lock = open, threading.Lock()
        self._recorders: dict[str | None, Recorder] = {}

    def __call__(self, request: dict[str, Any]) -> Any:
        operation = msgspec.convert(request, _ANY)
        return operation.answer(self)

    def recorder(self, name: str | None) -> Recorder:
        with self._lock:
            if name not in self._recorders:
                found = self._open(name)
                self._recorders[name] = self._recorders.setdefault(found.workspace.name, found)
            return self._recorders[name]


class _Operation(msgspec.Struct, tag_field="operation", kw_only=True):
    workspace: str | None = None


class _Open(_Operation, tag="open"):
    def answer(self, to: Operations) -> str:
        return to.recorder(self.workspace).workspace.name


class _Check(_Operation, tag="check"):
    adapter: str
    expected: str | None

    def answer(self, to: Operations) -> dict[str, str]:
        adapter = adapters.load(self.adapter)
        if self.expected and self.expected != adapter.fingerprint:
            raise DriftError(
                f"{adapter.id.capitalize()} adapter fingerprint mismatch: the script expects {self.expected}, "
                f"but {adapter.fingerprint} is installed."
            )
        return {"endpoint": f"adapter/{adapter.id}", "fingerprint": adapter.fingerprint}


class _InitSession(_Operation, tag="init_session"):
    adapter: str

    def answer(self, to: Operations) -> dict[str, str]:
        adapter, name = adapters.load(self.adapter), to.recorder(self.workspace).workspace.name
        if not to.offline:
            ensure(adapter)
        facts = {"endpoint": f"adapter/{adapter.id}", "fingerprint": adapter.fingerprint}
        session = {"format": 1, **facts, "workspace": name, "opened_at": time.time()}
        folder = home.folder("adapters", adapter.id, "runtime", "sessions")
        home.write_atomic(folder / f"workspace_{name}.json", msgspec.json.encode(session))
        return facts


class _Probe(_Operation, tag="probe"):
    adapter: str
    intent: str
    limit: int

    def answer(self, to: Operations) -> list[dict[str, Any]]:
        return adapters.load(self.adapter).probe(self.intent, self.limit).to_json()


class _Set(_Operation, tag="set"):
    variables: dict[str, Any]

    def answer(self, to: Operations) -> None:
        for name, value in self.variables.items():
            to.recorder(self.workspace).bind(name, value)


class _Call(_Operation, tag="call"):
    type: str
    fields: dict[str, Any]
    name: str | None = None
    nonce: str | None = None
    again: bool = False
    pages: Literal["all", "first"] | None = None

    def answer(self, to: Operations) -> dict[str, Any]:
        fields, nonce = _template(self.fields), self.nonce
        if isinstance(fields.get("params"), dict) and "_nonce" in fields["params"]:
            nonce = str(fields["params"].pop("_nonce"))
        call = Call(self.type, fields | ({"pages": self.pages} if self.pages else {}))
        return _facts(
            to.recorder(self.workspace).perform(call, name=self.name, nonce=nonce, again=self.again)
        )


class _Exec(_Operation, tag="exec"):
    fields: dict[str, Any]

    def answer(self, to: Operations) -> dict[str, Any]:
        try:
            return _Call("process.exec", self.fields, workspace=self.workspace).answer(to)
        except CallFailed as error:
            status = error.unit.json()["status"]
            if status["timed_out"] or not status["spawned"]:
                raise
            return _facts(error.unit)


class _Query(_Operation, tag="query"):
    unit: int | str
    filters: list[str]
    every: bool = False

    def answer(self, to: Operations) -> dict[str, Any]:
        """Any response can be read as an MCP server's is: `.content[0].text` is then its whole body."""
        unit = to.recorder(self.workspace).workspace[self.unit]
        expression = " | ".join(self.filters) or "."
        spelled = _MCP_TEXT.fullmatch(expression)
        if spelled and not is_enveloped(unit) and not _has_own_text(unit):
            if not query.is_json(unit):
                return {"value": [unit.text] if self.every else unit.text}
            expression = spelled[1] or "."
        results = unit.query_all(expression)
        if not self.every and len(results) != 1:
            raise QueryError(
                f"{expression} gives {len(results)} results on {unit.address}, not one. "
                f"For a list, use all() in place of execute(), or [{expression}]."
            )
        return {"value": results if self.every else results[0], "text": bool(spelled)}


_ANY: Any = _Open | _Check | _InitSession | _Probe | _Set | _Call | _Exec | _Query


def _has_own_text(unit: Unit) -> bool:
    try:
        return query.run(".content[0].text", unit) != [None]
    except QueryError:
        return False


def _template(value: Any) -> Any:
    """A script's values are data: only what `ref()` marks is read as references."""
    if isinstance(value, dict) and "\0bytes" in value:
        return msgspec.convert(value["\0bytes"], bytes)
    if isinstance(value, dict):
        return str(value["\0ref"]) if "\0ref" in value else {k: _template(v) for k, v in value.items()}
    if isinstance(value, list):
        return [_template(item) for item in value]
    return escape(value) if isinstance(value, str) else value


def _facts(unit: Unit) -> dict[str, Any]:
    facts = {"id": unit.id, "workspace": unit.workspace.name, "status": unit.status}
    facts |= {"more_pages": unit.entry.more_pages, "notice": unit.notice if unit.entry.writes else None}
    return facts | {"payload": payload(unit).decode(errors="replace")}
