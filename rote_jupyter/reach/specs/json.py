"""A local JSON or JSON Lines file as an adapter. Each call reads the file as it then is."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ...errors import BadArgument, RoteError, SpecError
from ..base import Request, Response, Secrets, Setting
from ..binding import bind
from ..tool import Operation, Parameter, Tool
from . import Source, Spec

if TYPE_CHECKING:
    from ..adapters import Adapter

LAST = True
ADVICE = "It holds data, not an API spec. Query it with: call {id} query path='$.*'"

_LINES = (".jsonl", ".ndjson")
_TOOLS = {
    "read": (None, "Read the whole file", ""),
    "query": (
        "path",
        "Select values by JSONPath",
        "An RFC 9535 JSONPath, such as $.items[?@.price < 10].name",
    ),
    "jq": ("expression", "Filter or transform the data with jq", "A jq filter, such as .items[] | {name}"),
    "typescript": (
        "code",
        "Filter or transform the data with TypeScript",
        "An expression in `data`, or a function of it, such as (data) => data.items.length",
    ),
}


def recognises(source: Source) -> bool:
    if source.remote or not source.location.lower().endswith((".json", ".geojson", *_LINES)):
        return False
    if source.location.lower().endswith(_LINES):
        return True
    keys = source.document.keys() if isinstance(source.document, dict) else set()
    return not keys >= {"paths", "info"}  # a spec that has lost its version is not data


def read(source: Source) -> Spec:
    if source.remote:
        raise SpecError(f"An adapter for data needs a local file. To fetch it, run: GET {source.location}")
    _data(source.data, source.location)
    operations = [
        Operation(
            name=name,
            summary=about,
            description="The result is the list of every match." if name in ("query", "jq") else "",
            tags=["search", "find", "get", "list", "records", "rows"],
            effect="read",
            parameters=[Parameter(argument, "argument", True, {"type": "string"}, hint)] if argument else [],
        )
        for name, (argument, about, hint) in _TOOLS.items()
    ]
    return Spec(
        operations=operations,
        title=Path(source.location).name,
        original=msgspec.json.encode({"file": source.location}),
    )


def request(adapter: Adapter, tool: Tool, params: dict[str, Any], setting: Setting) -> Request:
    bound = bind(tool, params)
    expression = bound.values[0][1] if bound.values else ""
    if not isinstance(expression, str):
        raise BadArgument(f"{tool.name} takes text, not bytes.")
    if tool.name == "query":
        _compiled(expression)
    return _FileRequest(
        origin="adapter",
        target=adapter.id,
        tool=tool.name,
        adapter=adapter.path,
        method=tool.name.upper(),
        url=Path(adapter.settings.source).as_uri(),
        body=expression.encode(),
        arguments=bound.arguments,
        file=Path(adapter.settings.source),
    )


class _FileRequest(Request, kw_only=True):
    file: Path

    def send(self, secrets: Secrets) -> Response:
        from ..sources import read_file

        try:
            return Response(body=self._results(_data(read_file(self.file), str(self.file))))
        except RoteError as error:
            return Response(error=str(error))
        except ValueError as error:  # a number that no float holds
            return Response(error=f"{self.file} cannot be read: {error}.")

    def _results(self, data: bytes) -> bytes:
        expression = self.body.decode()
        if self.tool == "jq":
            from ...record.query import on_json

            return msgspec.json.encode(on_json(expression, data))
        if self.tool == "typescript":
            from ..deno import evaluate

            return evaluate(expression, data)
        if self.tool == "read":
            return data
        from jsonpath import JSONPathError

        from ...record.document import decode

        try:  # the library would parse a string, as the JSON text of the data
            found = _compiled(expression).findall(data.decode() if data[:1] == b'"' else decode(data))
            return msgspec.json.encode(found)
        except (JSONPathError, RecursionError) as error:
            raise BadArgument(f"The JSONPath failed: {_reason(error)}") from None


@lru_cache(maxsize=128)
def _compiled(path: str) -> Any:
    from jsonpath import JSONPathEnvironment, JSONPathError

    try:
        return JSONPathEnvironment(strict=True).compile(path)
    except (JSONPathError, RecursionError) as error:
        hint = "" if path.startswith("$") else " A JSONPath starts with $; for jq, call the tool `jq`."
        raise BadArgument(f"{path[:200]!r} is not a JSONPath: {_reason(error)}.{hint}") from None


def _reason(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _data(content: bytes, location: str) -> bytes:
    """The file as JSON text. JSON Lines are the list of their records, however many there are."""
    from ..documents import checked_json, text_of

    text = text_of(content, location)
    if not location.lower().endswith(_LINES):
        return checked_json(text, location)
    if text.lstrip().partition("\n")[0].strip() == "[":
        raise SpecError(f"{location} holds one JSON list, not a record a line. Name it .json.")
    lines = enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
    records = [checked_json(line, f"Line {number} of {location}") for number, line in lines if line.strip()]
    return b"[" + b",".join(records) + b"]"
