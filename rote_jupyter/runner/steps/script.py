"""`type: script`: the one step of a `main.ts` that declares none. Its body makes its own calls, by the SDK.

Whatever workspace the script names, its calls go to the run's, so that the guard and `--resume` hold.
"""

from __future__ import annotations

import sys
from typing import Any

from msgspec.structs import replace

from ...errors import FlowError
from ...executor import Computed, Context, Executor
from ...executor.door import require_ok
from ...govern.redaction import redactor
from ...reach import deno
from ...record.entry import Call
from ...record.scope import UNSET, Binding, Resolver
from ...record.unit import Unit
from ...record.values import as_text, plain
from ..play import script
from ..play.launch import Printed, new_marker
from ..play.operations import Operations
from ..scope import RunScope
from . import computer


def compute(call: Call, resolver: Resolver, executor: Executor, context: Context) -> Computed:
    scope = context.scope
    if not isinstance(scope, RunScope) or not scope.flow.is_script:
        raise FlowError("A script is a main.ts with no `steps`. Run it with `flow run` or `deno run`.")
    flow, marker, recorder = scope.flow, new_marker(), _InRun(executor, context)
    values = list(scope.params.values())
    while values and values[-1] is UNSET:
        values.pop()
    done = script.run(
        flow.path,
        ["" if value is UNSET else as_text(plain(value)) for value in values],
        Operations(lambda _: recorder, offline=bool(context.recording and context.recording.strict)),
        flags=["--allow-all"],
        settings={"mode": "human", "marker": marker, "pins": flow.fingerprints},
        capture=True,
    )
    if context.attempt and context.attempt.held:  # a call was held back, whatever the script made of that
        raise context.attempt.held
    if done.stderr and not done.returncode:
        sys.stderr.write(redactor().text(done.stderr.decode(errors="replace")))
    printed = Printed.read(done.stdout, marker)
    return Computed(
        body=printed.result or b"null",
        tool=flow.path.name,
        error=deno.complaint(done, flow.path) if done.returncode else None,
        extra={"human": printed.human, "summary": printed.summary},
    )


class _InRun:
    """The run's workspace, as a script uses it. It is also the scope of the script's references."""

    def __init__(self, executor: Executor, context: Context) -> None:
        self.executor, self.workspace = executor, executor.workspace
        self.context = replace(context, scope=self, part=True, compute=None, lenient=False, directory=None)
        self.values: dict[str, Any] = {}

    def perform(self, call: Call, *, name: str | None, nonce: str | None, again: bool) -> Unit:
        context = replace(self.context, nonces=[*self.context.nonces, *filter(None, [nonce])])
        context.compute = computer(call.type, self.executor, context)
        unit = require_ok(self.executor.perform(call, context))
        self.values.update(dict.fromkeys(filter(None, [name, f"part{unit.id}"]), unit))
        return unit

    def bind(self, name: str, value: Any) -> None:
        self.values[name] = value

    def lookup(self, name: str) -> Binding | None:
        return Binding(self.values[name]) if name in self.values else None

    def names(self) -> list[str]:
        return list(self.values)
