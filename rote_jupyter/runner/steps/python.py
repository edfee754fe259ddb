"""`type: python`: a function of the flow's file, called with `inputs` as keywords.

With `outputs`, it returns one value for each name, in order. Values pass between steps in memory; what can be
stored exactly is also checkpointed, and the rest is computed again on resume.
"""

from __future__ import annotations

import traceback
from collections.abc import Callable
from types import CoroutineType
from typing import Any

import msgspec

from ...errors import FlowError, GuardError, StorageError
from ...executor import Computed, Context, Executor
from ...record.entry import Call
from ...record.scope import Resolver
from ...record.unit import Unit
from ...record.values import plain
from .. import ambient, checkpoint
from ..scope import RunScope


def compute(call: Call, resolver: Resolver, executor: Executor, context: Context) -> Computed:
    scope, fields = context.scope, call.fields
    if not isinstance(scope, RunScope) or context.cell is None:
        raise FlowError("A python step runs only inside its flow.")
    name = str(fields.get("function") or context.cell)
    function = scope.body.function(name)
    inputs = resolver.objects(fields.get("inputs") or {})
    step = scope.flow.steps[context.cell]
    try:
        if scope.cluster and (reply := scope.cluster.python(step, name, inputs)):
            if reply.kind == "error":
                return Computed(body=b"null", tool=name, error=reply.content)
            value = reply.content
        else:
            with ambient.inside(executor, context):
                value = called(function, inputs)
        if step.call.each is not None:
            result = Computed(body=msgspec.json.encode(plain(value)), tool=name)
        else:
            scope.live[context.cell] = value = _named(value, fields.get("outputs"))
            result = checkpoint.store(value, name, executor, context, wanted=fields.get("checkpoint", True))
    except (GuardError, StorageError):
        raise
    except (Exception, SystemExit) as error:
        result = Computed(body=b"null", tool=name, error=failure(error, str(scope.flow.path)))
    if context.attempt and context.attempt.held:  # a call was held back, whatever the function made of that
        raise context.attempt.held
    return result


def called(function: Callable[..., Any], inputs: dict[str, Any]) -> Any:
    value = function(**inputs)
    if type(value) is CoroutineType:
        import asyncio

        return asyncio.run(value)
    return value


def value(unit: Unit) -> Any:
    return checkpoint.load(unit)


def failure(error: BaseException, path: str) -> str:
    """The error, and the innermost line of the flow's file that led to it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    where = f" (line {frames[-1].lineno}: {frames[-1].line})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


def _named(value: Any, outputs: list[str] | None) -> Any:
    if not outputs:
        return value
    values = value if len(outputs) > 1 else (value,)
    if not isinstance(values, tuple) or len(values) != len(outputs):
        raise TypeError(f"it must return {len(outputs)} values: {', '.join(outputs)}")
    return dict(zip(outputs, values, strict=True))
