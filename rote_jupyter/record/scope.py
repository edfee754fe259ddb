"""Replacing references with values, and noting where each value came from."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import msgspec

from ..errors import BadArgument, BadReference, QueryError, suggest
from .entry import Use
from .reference import Filled, Reference, map_text, scan
from .unit import Unit
from .values import as_text, plain

_ITERATES = re.compile(r'[\w.\])"?]\[\]\??\s*$')
_FIRST_KEY = re.compile(r"\.(\w+)(?: \| (.*))?", re.DOTALL)


class Binding(NamedTuple):
    value: Any
    """A unit, or any Python value."""
    uses: tuple[Use, ...] = ()
    """The units that a Python value was computed from."""
    source: Use | None = None
    """For a name kept in the workspace: the unit, and the field, that it stands for."""
    variable: bool = False
    """It is a workspace variable that `set` made."""


class Scope(Protocol):
    def lookup(self, name: str) -> Binding | None:
        """`name` may be a unit's number."""

    def names(self) -> Iterable[str]: ...


class _Unset:
    def __repr__(self) -> str:
        return "UNSET"


UNSET = _Unset()
"""The value of an optional parameter that was not given: an argument that is just this is left out."""


class Resolver:
    """Resolves one call's references. `lenient` is a `main.ts` play's way: unknown `$tokens` stay as typed."""

    __slots__ = ("bound", "lenient", "scope", "seen", "uses", "variables")

    def __init__(self, scope: Scope, *, lenient: bool = False) -> None:
        self.scope = scope
        self.lenient = lenient
        self.uses: list[Use] = []
        self.variables: dict[str, Any] = {}
        self.bound: dict[str, Use] = {}
        self.seen: dict[str, str] = {}
        """The text that each `$name` stood for, so that a `$token` can be kept secret."""

    def resolve(self, template: Any) -> Any:
        """`template` as plain data. Its own `url`, if references fill that in, is a `Filled`."""
        if not isinstance(template, dict) or not isinstance(template.get("url"), str):
            return self._resolve(template)
        resolved = {
            key: self._text(v, marked=True) if key == "url" else self._resolve(v)
            for key, v in template.items()
        }
        return {key: value for key, value in resolved.items() if value is not UNSET}

    def _resolve(self, template: Any) -> Any:
        if isinstance(template, str):
            return self._text(template)
        if isinstance(template, dict):
            return {key: v for key, item in template.items() if (v := self._resolve(item)) is not UNSET}
        if isinstance(template, list):
            return [v for item in template if (v := self._resolve(item)) is not UNSET]
        return template

    def objects(self, template: Any) -> Any:
        """Like `resolve`, but a whole reference gives what Python would see: the unit, the DataFrame."""

        def one(text: str) -> Any:
            pieces = scan(text)
            if len(pieces) == 1 and isinstance(pieces[0], Reference):
                value = self.object(pieces[0])
                return None if value is UNSET else value
            return str(self._text(text))

        return map_text(template, one)

    def object(self, reference: Reference) -> Any:
        results = self.results(reference)
        if len(results) != 1:
            fix = f" For a list, write @{reference.name}{{[{reference.path}]}}." if results else ""
            raise BadReference(
                f"{reference} gives {len(results)} results; an argument needs exactly one.{fix}"
            )
        return results[0]

    def items(self, template: str) -> list[Any]:
        """What a batch goes over: one list, a DataFrame's rows, or every result of a query."""
        pieces = scan(template)
        if len(pieces) == 1 and isinstance(reference := pieces[0], Reference):
            results = self.results(reference)
            if len(results) != 1 or _ITERATES.search(reference.path or ""):
                return list(plain(results))
            if isinstance(results[0], Unit):
                results[0].require_whole()
            value = results[0]
            if hasattr(value, "tolist"):
                value = list(value)  # a Series gives its values, whatever its index
            value = plain(value)
            if reference.path not in (None, ".") and not isinstance(value, list) and value is not None:
                return [value]  # a stream that happens to have one result
        else:
            value = self._text(template)
        if isinstance(value, str) and value.lstrip().startswith("["):
            try:
                value = msgspec.json.decode(str(value))
            except msgspec.DecodeError as error:
                raise BadArgument(f"--each {template} is not a JSON list: {error}") from None
        if not isinstance(value, list):
            raise BadArgument(f"--each needs a list or a DataFrame, but {template} is {_kind(value)}.")
        return value

    def results(self, reference: Reference, binding: Binding | None = None) -> list[Any]:
        from . import query

        name, path = reference
        binding = binding or self._binding(reference)
        if binding is None:
            sign = "$" if path is None else "@"
            raise BadReference(
                f"{sign}{name} is not defined.{suggest(name, self.scope.names(), sign)} "
                f"For a literal {sign}, write {sign}{sign}."
            )
        value = binding.value
        self._note(reference, binding)
        if path is None or value is UNSET:
            return [value]
        if self.lenient and "$" in path:
            path = self._in_query(path)
        try:
            if isinstance(value, Unit):
                return query.run(path, value)
            if isinstance(value, dict) and (first := _FIRST_KEY.fullmatch(path)) and first[1] in value:
                value, path = value[first[1]], first[2] or "."  # its other fields need not be JSON
            return [value] if path == "." else query.on_value(path, plain(value))
        except QueryError as error:
            raise BadReference(f"{reference}: {error}") from None

    def _binding(self, reference: Reference) -> Binding | None:
        """In a play, `@name{…}` is a step even where a parameter has that name; its scope knows it as `@name`."""
        step = (
            self.scope.lookup("@" + reference.name) if self.lenient and reference.path is not None else None
        )
        return step or self.scope.lookup(reference.name)

    def _note(self, reference: Reference, binding: Binding) -> None:
        name, value = reference.name, binding.value
        uses = binding.uses
        if isinstance(value, Unit) and not uses:
            uses = (Use(value.id, reference.path or "."),)
        self.uses += [use for use in uses if use not in self.uses]
        if binding.source:
            self.bound[name] = binding.source
        if binding.variable:
            self.variables[name] = value
        if isinstance(value, str):
            self.seen[name] = value

    def _text(self, text: str, *, marked: bool = False) -> Any:
        if "$" not in text and "@" not in text:
            return text
        pieces = scan(text, escapes=not self.lenient)
        whole = len(pieces) == 1
        parts: list[tuple[str, bool]] = []
        for piece in pieces:
            if isinstance(piece, str):
                parts.append((piece, False))
            elif self._stays_literal(piece, whole):
                parts.append((str(piece), False))
            elif whole:
                return self._value(piece)
            else:
                value = self._value(piece)
                if value is None or value is UNSET:
                    raise BadReference(f"{piece} has no value, so it cannot be part of {text!r}.")
                parts.append((as_text(value), True))
        filled = Filled("".join(part for part, _ in parts))
        filled.parts = parts
        return filled if marked and any(replaced for _, replaced in parts) else str(filled)

    def _stays_literal(self, reference: Reference, whole: bool) -> bool:
        if not self.lenient and (whole or reference.path is not None):
            return False
        binding = self._binding(reference)
        return binding is None or (self.lenient and binding.value is UNSET)

    def _value(self, reference: Reference) -> Any:
        value = self.object(reference)
        if value is None and reference.path is not None and not self._is_present(reference):
            raise BadReference(
                f"{reference} finds nothing: no such field. `schema` shows the fields there are."
            )
        try:
            return value if value is UNSET else plain(value)
        except BadArgument as error:
            raise BadArgument(f"{reference}: {error}") from None

    def _is_present(self, reference: Reference) -> bool:
        """jq gives null for a field that is absent too. A null that is really there may be sent."""
        from . import query

        head, bar, tail = (reference.path or ".").rpartition("|")
        keys = query.plain_path(tail.strip()) if not re.search(r"//|\bif\b|\btry\b", head) else None
        if not keys:
            return True
        parent, last = (
            self.object(Reference(reference.name, head + bar + query.path_text(keys[:-1]))),
            keys[-1],
        )
        if isinstance(parent, list) and isinstance(last, int):
            return -len(parent) <= last < len(parent)
        return isinstance(parent, dict) and last in parent

    def _in_query(self, path: str) -> str:
        """A play may name a parameter inside jq. It goes in as a JSON value, never as code."""
        text, quoted = "", False
        for piece in scan(path, escapes=False):
            binding = self.scope.lookup(piece.name) if isinstance(piece, Reference) else None
            if binding is None or binding.value is UNSET or isinstance(binding.value, Unit):
                text += str(piece)
                quoted ^= str(piece).replace("\\\\", "").replace('\\"', "").count('"') % 2 == 1
            elif quoted:
                text += msgspec.json.encode(as_text(binding.value)).decode()[1:-1]
            else:
                text += msgspec.json.encode(binding.value).decode()
        return text


def _kind(value: Any) -> str:
    if isinstance(value, dict):
        lists = [f".{key}" for key, item in value.items() if isinstance(item, list)]
        return "an object" + (f"; its lists are {', '.join(lists)}" if lists else "")
    return "null" if value is None else f"a {type(value).__name__}"
