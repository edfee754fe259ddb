"""Reading a flow file into the model, with every mistake in it named."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import msgspec

from .. import home
from ..errors import BadReference, FlowError, LimitExceeded, suggest
from ..record.entry import Call
from ..record.reference import Reference, references
from . import frontmatter
from .model import FORMAT, Flow, Parameter, Step

MAX_BYTES = 32 * 1024 * 1024
_SCHEDULING = (
    "type",
    "depends_on",
    "for_each",
    "for_each_source",
    "max_concurrency",
    "execution",
    "description",
)
_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "list": "array"}


def load(path: Path) -> Flow:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LimitExceeded(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a flow file.")
        return parse(path.read_text("utf-8-sig"), path.absolute())
    except (OSError, UnicodeError) as error:
        raise FlowError(f"Cannot read {path} as UTF-8 text: {error}") from None


def save_frontmatter(flow: Flow, changed: dict[str, Any]) -> Flow:
    """Write `changed` into the flow's file, leaving its body as it is."""
    updated = parse(frontmatter.rewritten(flow.source, changed, play=flow.is_play), flow.path)
    home.write_atomic(flow.path, updated.source.encode(), mode=flow.path.stat().st_mode)
    return updated


def parse(source: str, path: Path) -> Flow:
    front = frontmatter.read(source, str(path), play=path.suffix == ".ts")
    try:
        return _flow(front, source, path)
    except (FlowError, BadReference) as error:
        raise FlowError(f"{path}: {error}") from None


def _flow(front: dict[str, Any], source: str, path: Path) -> Flow:
    metadata = _shaped(front, "metadata", dict[str, Any], {})
    if _shaped(metadata, "flow_format", int, FORMAT) > FORMAT:
        raise FlowError(
            f"its format is {metadata['flow_format']}; this rote-jupyter reads {FORMAT}. Upgrade it."
        )
    _shaped(metadata, "mcp_servers", dict[str, dict[str, Any] | None], {})
    _shaped(metadata, "requires_endpoints", list[str], [])
    _shaped(front, "write_permissions", list[dict[str, Any]], [])
    declared = _shaped(front if front.get("parameters") else metadata, "parameters", list[dict[str, Any]], [])
    parameters = [_parameter(one) for one in declared]
    definitions = _shaped(front, "steps", dict[str, dict[str, Any]], {})
    names = {parameter.name for parameter in parameters}
    steps = {
        name: _step(name, one, definitions, names, path.suffix == ".ts") for name, one in definitions.items()
    }
    try:
        TopologicalSorter({name: step.after for name, step in steps.items()}).prepare()
    except CycleError as error:
        raise FlowError(f"these steps wait for each other: {' → '.join(error.args[1])}.") from None
    name = str(front.get("name") or path.parent.name)
    return Flow(name=name, path=path, source=source, frontmatter=front, parameters=parameters, steps=steps)


def _shaped(mapping: dict[str, Any], key: str, shape: Any, default: Any, owner: str = "") -> Any:
    try:
        return default if mapping.get(key) is None else msgspec.convert(mapping[key], shape, strict=False)
    except msgspec.ValidationError as error:
        raise FlowError(f"`{key}`{owner} has the wrong shape: {error}.") from None


def _parameter(declared: dict[str, Any]) -> Parameter:
    given = {key: value for key, value in declared.items() if value is not None}
    kind = str(given.get("param_type") or given.get("type") or "string")
    given["type"] = _TYPES.get(kind, kind)
    if "description" in given:
        given["description"] = str(given["description"])
    parameter: Parameter = _shaped({"parameters": given}, "parameters", Parameter, None)
    return parameter


def _step(
    name: str, definition: dict[str, Any], steps: dict[str, Any], parameters: set[str], play: bool
) -> Step:
    owner = f" of step {name}"
    kind = _shaped(definition, "type", str, "adapter" if "endpoint" in definition else None, owner)
    if kind is None:
        raise FlowError(f"step {name} needs a `type`, or an `endpoint` and a `method`.")
    depends_on = definition.get("depends_on")
    after = (
        [depends_on]
        if isinstance(depends_on, str)
        else _shaped(definition, "depends_on", list[str], [], owner)
    )
    call = Call(kind, {key: value for key, value in definition.items() if key not in _SCHEDULING})
    call.each = _each(name, definition, after)
    condition = _shaped(definition, "execution", dict[str, Any], {}, owner).get("condition")
    reads = references([call.fields, call.each], lenient=play) + _condition_reads(condition)
    for read in reads:
        if read.path is not None and read.name not in steps and not play:
            known = {"resource", *parameters, *(("item",) if call.each else ())}
            if read.name not in known and not call.each:
                raise FlowError(
                    f"step {name} refers to {read}, but no step has that name.{suggest(read.name, steps)}"
                )
    for source in after:
        if source not in steps:
            raise FlowError(
                f"step {name} depends on {source}, but no step has that name.{suggest(source, steps)}"
            )
    reads = [r for r in reads if r.name in steps and not (r.path is None and (play or r.name in parameters))]
    after = list(dict.fromkeys([*after, *(read.name for read in reads)]))
    limit = _shaped(definition, "max_concurrency", int, None, owner)
    return Step(name=name, call=call, after=after, reads=reads, condition=condition, max_concurrency=limit,
                definition=definition)  # fmt: skip


def _each(name: str, definition: dict[str, Any], after: list[str]) -> str | None:
    """`for_each` is a bare query on one step, or else a reference such as `$ids`, or a list."""
    each = definition.get("for_each")
    if each is None or isinstance(each, list):
        return None if each is None else msgspec.json.encode(each).decode()
    each = str(each).strip()
    source = definition.get("for_each_source") or (after[0] if len(after) == 1 else None)
    if not definition.get("for_each_source") and (
        each[:1] == "@" or (each[:1] == "$" and each[1:].isidentifier())
    ):
        return each
    if source is None:
        raise FlowError(f"step {name} needs `for_each_source`, to say which step `for_each` reads.")
    return str(Reference(source, each))


def _condition_reads(condition: Any) -> list[Reference]:
    if isinstance(condition, dict) and "step" in condition:
        return [Reference(str(condition["step"]), str(condition.get("path") or "."))]
    inner = (
        condition.values()
        if isinstance(condition, dict)
        else condition
        if isinstance(condition, list)
        else ()
    )
    return [read for part in inner for read in _condition_reads(part)]
