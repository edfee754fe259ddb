"""A spec's operations become a catalog: each named for good, with its schemas and a fingerprint."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, NamedTuple

import msgspec

from ..errors import SpecError
from .catalog import SchemaRecord, ToolRecord, digest, serialize
from .specs import Spec
from .tool import Operation

_FACTS = frozenset(
    "type format enum const nullable x-nullable readOnly writeOnly pattern minLength maxLength minItems "
    "maxItems uniqueItems minProperties maxProperties contentEncoding contentMediaType xml".split()
)
_NUMBERS = frozenset("default minimum maximum exclusiveMinimum exclusiveMaximum multipleOf".split())
_SCHEMAS = frozenset("items additionalProperties not allOf anyOf oneOf prefixItems if then else".split())


class Compiled(NamedTuple):
    data: bytes
    fingerprint: str
    names: list[str]
    problems: list[str]


def compile_spec(spec: Spec) -> Compiled:
    _name(spec.operations)
    tools = {operation.name: _record(operation) for operation in spec.operations}
    pending = [*spec.roots, *(ref for record in tools.values() for ref in record.takes + record.gives)]
    schemas: dict[str, SchemaRecord] = {}
    broken: dict[str, str] = {}
    while pending:
        if (ref := pending.pop()) in schemas or ref in broken:
            continue
        try:
            schema = spec.resolve(ref)
        except SpecError as error:
            broken[ref] = str(error)
            continue
        refs: set[str] = set()
        own = digest(essence(schema, refs))
        schemas[ref] = SchemaRecord(own, sorted(refs), msgspec.Raw(msgspec.json.encode(schema)))
        pending += refs
    problems = [*spec.problems, *_blame(tools, schemas, broken)]
    fingerprint = "mcp_" + digest([{key: r.digest for key, r in found.items()} for found in (tools, schemas)])
    routes: dict[str, list[str]] = {}
    for operation in spec.operations:
        for route in {operation.route, *operation.aliases} if operation.path else ():
            routes.setdefault(route, []).append(operation.name)
    return Compiled(serialize(fingerprint, tools, routes, schemas), fingerprint, list(tools), problems)


def essence(schema: Any, refs: set[str]) -> Any:
    """A schema without its prose and examples. The refs in it are added to `refs`."""
    if type(schema) is not dict:
        return [essence(item, refs) for item in schema] if type(schema) is list else schema
    kept = {}
    for key, value in schema.items():
        if key in _FACTS:
            kept[key] = value
        elif key == "$ref" and type(value) is str:
            kept[key] = value
            refs.add(value)
        elif key in ("properties", "patternProperties") and type(value) is dict:
            kept[key] = {name: essence(item, refs) for name, item in value.items()}
        elif key in _SCHEMAS:
            kept[key] = essence(value, refs)
        elif key == "required" and type(value) is list:
            kept[key] = sorted(value, key=str)
        elif key in _NUMBERS:
            kept[key] = int(value) if type(value) is float and value.is_integer() else value
    return kept


def _record(operation: Operation) -> ToolRecord:
    takes: set[str] = set()
    gives: set[str] = set()
    parameters = {
        f"{p.location} {p.name}": [p.required, p.style, p.explode, p.verbatim, essence(p.schema, takes)]
        for p in operation.parameters
    }
    bodies = {b.media_type: [b.required, b.encoding, essence(b.schema, takes)] for b in operation.bodies}
    result = digest(essence(operation.returns, gives))
    operation.returns = None  # results are recorded as they arrive, so only its digest is needed
    security = operation.security and sorted(map(sorted, operation.security))
    own = digest([operation.route, parameters, bodies, result, security, operation.extra])
    return ToolRecord(own, sorted(takes), sorted(gives), result, operation)


def _name(operations: list[Operation]) -> None:
    """An id that is unique stands. Otherwise the route decides, so that no name depends on order."""
    uses = Counter(operation.name for operation in operations)
    derived = [operation for operation in operations if not operation.name or uses[operation.name] > 1]
    for operation in derived:
        words = re.findall(r"\w+", f"{operation.method.lower()} {operation.path}")
        operation.name = "_".join(filter(None, [operation.name, *words]))
    uses = Counter(operation.name for operation in operations)
    for operation in derived:
        if uses[operation.name] > 1:
            operation.name += "_" + digest(operation.route)[:6]


def _blame(
    tools: dict[str, ToolRecord], schemas: dict[str, SchemaRecord], broken: dict[str, str]
) -> list[str]:
    """Mark each tool whose inputs lead to a broken ref, and say what each fault costs."""
    users: dict[str, list[str]] = {}
    for ref, record in schemas.items() if broken else ():
        for used in record.refs:
            users.setdefault(used, []).append(ref)
    pending = sorted(broken)
    while pending:
        ref = pending.pop()
        for user in users.get(ref, ()):
            if user not in broken:
                broken[user] = broken[ref]
                pending.append(user)
    problems = []
    for name, tool in tools.items():
        operation = tool.operation
        operation.problem = operation.problem or next((broken[r] for r in tool.takes if r in broken), "")
        if operation.problem:
            problems.append(f"{name} cannot be called: {operation.problem}")
        elif fault := next((broken[ref] for ref in tool.gives if ref in broken), None):
            problems.append(f"{name} works, but its response is not described: {fault}")
    return problems
