"""A run's parameters: given, defaulted, computed, or read from the vault."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from ..errors import BadArgument, FlowError, RoteError
from ..flow import parameters
from ..flow.model import Flow, Parameter
from ..govern import secrets
from ..govern.redaction import HANDLE, redactor
from ..record.scope import UNSET
from ..record.values import as_text, plain
from .body import Body


def bind(
    flow: Flow, body: Body, given: Mapping[str, Any], earlier: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """`earlier` is what `saved` gave for the run being resumed, whose parameters cannot change."""
    parameters.require_known(flow, given)
    values: dict[str, Any] = {}
    for parameter in flow.parameters:
        name = parameter.name
        kind, before = (earlier or {}).get(name) or (None, None)
        kept = kind is not None and not HANDLE.search(as_text(before))
        if name in given:
            values[name] = _given(parameter, given[name], body, values)
            if kept and plain(values[name]) != before:
                raise BadArgument(f"That run had {name}={as_text(before)}. To change it, start a new run.")
        elif kept:
            values[name] = parameters.converted(parameter, before, kind) if kind != "any" else before
        elif kind is not None and name in (earlier or {}).get("", ()):
            raise BadArgument(f"{name} is a secret, so it was not stored. Give it again to resume.")
        else:
            values[name] = _default(flow, parameter, body, values)
        if isinstance(values[name], str) and values[name]:
            (
                redactor().protect(values[name], name)
                if parameter.secret
                else redactor().variable(name, values[name])
            )
    return values


def saved(values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Each value that JSON and its type's name bring back exactly; under "", the names that were given."""
    kept: dict[str, Any] = {"": list(given)}
    for name, value in values.items():
        kind = parameters.type_of(value)
        if value is not UNSET and (name in given or type(value) is parameters.TYPES.get(kind)):
            kept[name] = [kind, redactor().variable(name, plain(value))]
    return kept


def _given(parameter: Parameter, value: Any, body: Body, values: dict[str, Any]) -> Any:
    if parameter.type == "any" and parameter.default_function and isinstance(value, str):
        like = _computed(parameter, body, values)
        value = parameters.converted(parameter, value, parameters.type_of(like))
        return value if isinstance(value, type(like)) or like is None else _as_type_of(like, value, parameter)
    return parameters.converted(parameter, value)


def _as_type_of(like: Any, value: Any, parameter: Parameter) -> Any:
    """A default such as a Path, a tuple or a Timestamp says what the function that takes it expects."""
    try:
        return type(like)(value)
    except (TypeError, ValueError):
        raise BadArgument(f"{parameter.name} takes a {type(like).__name__}, not {value!r}.") from None


def _default(flow: Flow, parameter: Parameter, body: Body, values: dict[str, Any]) -> Any:
    if parameter.default_function:
        return _computed(parameter, body, values)
    if parameter.default is not None:
        if parameter.type == "any":
            return copy.deepcopy(parameter.default)
        return parameters.converted(parameter, parameter.default)
    if parameter.secret and (found := secrets.lookup(parameter.name.upper())):
        return found
    if parameter.required:
        where = f", or run `rote vault set {parameter.name.upper()}`" if parameter.secret else ""
        about = f" ({parameter.description})" if parameter.description else ""
        raise BadArgument(
            f"{flow.name} needs {parameter.name}{about}. Give it as {parameter.name}=VALUE{where}."
        )
    return UNSET


def _computed(parameter: Parameter, body: Body, values: dict[str, Any]) -> Any:
    from .steps.python import failure

    function = body.function(str(parameter.default_function))
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    try:
        return function(**{name: None if values[name] is UNSET else values[name] for name in names})
    except RoteError:
        raise
    except Exception as error:
        raise FlowError(
            f"The default of {parameter.name} failed: {failure(error, str(body.flow.path))}"
        ) from None
