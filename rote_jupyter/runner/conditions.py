"""A step's `execution.condition`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import msgspec

from ..errors import FlowError
from ..record.reference import Reference
from ..record.scope import UNSET, Resolver
from ..record.values import plain
from .scope import RunScope

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}


def holds(condition: Any, scope: RunScope) -> bool:
    match condition:
        case {"all": list(parts)}:
            return all(holds(part, scope) for part in parts)
        case {"any": list(parts)}:
            return any(holds(part, scope) for part in parts)
        case {"not": inner}:
            return not holds(inner, scope)
        case {"compare": {"left": left, "op": str(op), "right": right}} if op in _OPERATORS:
            value = _operand(left, scope)
            if "param" in left and isinstance(value, str) != isinstance(right, str):
                value, right = _unquoted(value), _unquoted(right)
            if op in ("eq", "ne") and isinstance(value, bool) != isinstance(right, bool):
                return op == "ne"  # Python's True equals 1; JSON's does not
            if value is None and op not in ("eq", "ne"):
                return False
            try:
                return _OPERATORS[op](value, right)
            except TypeError:
                raise FlowError(f"Its condition cannot compare {value!r} with {right!r} by `{op}`.") from None
    raise FlowError(
        f"Its condition must be `all`, `any`, `not`, or `compare` with left, right and op ({', '.join(_OPERATORS)})."
    )


def _unquoted(value: Any) -> Any:
    """Plays declare `'true'` and `'20'` as readily as `true` and `20`."""
    try:
        return msgspec.json.decode(value, type=bool | int | float) if isinstance(value, str) else value
    except msgspec.DecodeError:
        return value


def _operand(left: Any, scope: RunScope) -> Any:
    match left:
        case {"param": str(name)} if name in scope.params:
            return None if scope.params[name] is UNSET else plain(scope.params[name])
        case {"step": str(name)}:
            reference = Reference(name, str(left.get("path") or "."))
            found = Resolver(scope, lenient=scope.lenient).results(
                reference, scope.lookup(f"@{name}") or scope.step(name)
            )
            if len(found) != 1:
                raise FlowError(f"Its condition needs one value, but {reference} gives {len(found)}.")
            return plain(found[0])
    raise FlowError(
        f"The `left` of its condition must name a `param` of the flow, or a `step`; it is {left!r}."
    )
