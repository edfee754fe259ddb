"""Reading a flow file into the model, with every mistake in it named."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any

import msgspec

from .. import home
from ..errors import BadReference, FlowError, LimitExceeded, suggest
from ..record.entry import Call
from ..record.reference import Reference, join, map_text, references, scan
from . import frontmatter
from .model import FORMAT, SCRIPT, Flow, Parameter, Step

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
_TYPES |= dict.fromkeys(("text", "path", "file", "url", "enum"), "string")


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
    source = source.removeprefix("\ufeff").replace("\r\n", "\n")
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
    name, parameters = str(front.get("name") or path.parent.name), [_parameter(one) for one in declared]
    flow = Flow(name=name, path=path, source=source, frontmatter=front, parameters=parameters, steps={})
    if not flow.lenient:
        _shaped(front, "selections", dict[str, Any], {})
    definitions = _shaped(front, "steps", dict[str, dict[str, Any]], {})
    presents = "loadPresentationContext" in source or "__ROTE_PRESENTATION_SDK__" in source
    if flow.is_play and not (definitions or presents) and metadata.get("execution_model") in (None, "legacy"):
        definitions = {SCRIPT: {"type": SCRIPT}}
    names, lenient = {parameter.name for parameter in parameters}, flow.lenient
    flow.steps = {name: _step(name, definitions, names, path.parent, lenient) for name in definitions}
    try:
        TopologicalSorter({name: step.after for name, step in flow.steps.items()}).prepare()
    except CycleError as error:
        raise FlowError(f"these steps wait for each other: {' → '.join(error.args[1])}.") from None
    return flow


def _shaped(mapping: dict[str, Any], key: str, shape: Any, default: Any, owner: str = "") -> Any:
    value = mapping.get(key)
    try:
        return default if value in (None, [], {}) else msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise FlowError(f"`{key}`{owner} has the wrong shape: {error}.") from None


def _parameter(declared: dict[str, Any]) -> Parameter:
    given = {key: value for key, value in declared.items() if value is not None}
    kind = str(given.get("param_type") or given.get("type") or "string").lower()
    given["type"] = _TYPES.get(kind, kind)
    if "description" in given:
        given["description"] = str(given["description"])
    if given.get("default") == "" and given["type"] in ("integer", "number", "boolean"):
        del given["default"]
    if given.get("masked") is True:
        given["secret"] = True
    parameter: Parameter = _shaped({"parameters": given}, "parameters", Parameter, None)
    return parameter


def _step(name: str, steps: dict[str, Any], parameters: set[str], folder: Path, lenient: bool) -> Step:
    owner, definition = f" of step {name}", steps[name]
    kind = _shaped(definition, "type", str, "adapter" if "endpoint" in definition else None, owner)
    if kind is None:
        raise FlowError(f"step {name} needs a `type`, or an `endpoint` and a `method`.")
    depends_on = definition.get("depends_on")
    after = (
        [depends_on]
        if isinstance(depends_on, str)
        else _shaped(definition, "depends_on", list[str], [], owner)
    )
    for source in after:
        if source not in steps:
            raise FlowError(
                f"step {name} depends on {source}, but no step has that name.{suggest(source, steps)}"
            )
    call = Call(kind, {key: value for key, value in definition.items() if key not in _SCHEDULING})
    call.each = _each(name, definition, after)
    condition = _shaped(definition, "execution", dict[str, Any], {}, owner).get("condition")
    reads = references([call.fields, call.each], lenient=lenient) + _condition_reads(condition)
    resources: list[Path] = []
    if "resource" not in steps and any(read.name == "resource" and read.path for read in reads):
        call.fields = map_text(call.fields, lambda text: _with_resources(text, folder, resources, lenient))
    for read in reads:
        if read.path is None or call.each or read.name in steps or read.name in ("resource", *parameters):
            continue
        if not lenient or read.path.startswith(("$.", ".stdout")):  # a play's `@media{…}` is only text
            raise FlowError(
                f"step {name} refers to {read}, but no step has that name.{suggest(read.name, steps)}"
            )
    reads = [
        r for r in reads if r.name in steps and not (r.path is None and (lenient or r.name in parameters))
    ]
    after = list(dict.fromkeys([*after, *(read.name for read in reads)]))
    limit = definition.get("max_concurrency")
    if not (isinstance(limit, str) and limit[1:] in parameters and limit[0] == "$"):
        limit = _shaped(definition, "max_concurrency", Annotated[int, msgspec.Meta(ge=1)], None, owner)
    return Step(name=name, call=call, after=after, reads=reads, condition=condition, max_concurrency=limit,
                definition=definition, resources=resources)  # fmt: skip


def _with_resources(text: str, folder: Path, found: list[Path], lenient: bool) -> str:
    """`text` with each `@resource{…}` as the path of that file, which is added to `found`."""
    if "@resource{" not in text:
        return text
    pieces = scan(text, escapes=not lenient)
    for index, piece in enumerate(pieces):
        if isinstance(piece, Reference) and piece.name == "resource" and piece.path:
            relative = Path(piece.path.strip())
            if relative.is_absolute() or ".." in relative.parts:
                raise FlowError(f"{piece} must name a file under resources/.")
            found.append(folder / "resources" / relative)
            pieces[index] = str(found[-1])
    return "".join(map(str, pieces)) if lenient else join(pieces)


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
