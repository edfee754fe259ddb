"""The question loop: a model calls the graph's tools until it can answer, and the answer cites what it read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from ..errors import BadArgument, RoteError
from .model import Edge
from .models import Json, ModelError, ModelServer
from .report import Report
from .tools import Toolbox, mentioned

MAX_ROUNDS = 10
MAX_CALLS = 8
"""In one round."""
RESULT_BYTES = 4000
MAX_SOURCES = 8
INSTRUCTIONS = (
    "You answer questions about a code repository. Call the tools first, starting with search, and answer "
    "only from what they return. Cite the node keys that you used. If they show nothing, say so."
)


class _Function(Struct):
    name: str | None = None
    arguments: Any = None


class _Call(Struct):
    function: _Function = field(default_factory=_Function)
    id: str | None = None
    index: int | None = None


class _Message(Struct):
    content: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice]
    usage: dict[str, Any] | None = None


class Question:
    """`pieces` gives the answer's text as it comes; the other attributes are whole once it has ended."""

    def __init__(self, server: ModelServer, toolbox: Toolbox, request: Json) -> None:
        self.server, self.toolbox, self.request = server, toolbox, request
        self.model = server.model(request.get("model"))
        self.finish_reason = "stop"
        self.usage = Counter[str](prompt_tokens=0, completion_tokens=0, total_tokens=0)
        self.calls: list[Json] = []
        self.sources: list[str] = []
        self._reports: list[Report] = []

    def pieces(self) -> Iterator[str]:
        messages, answer, streaming = self._opening(), "", bool(self.request.get("stream"))
        for turn in range(MAX_ROUNDS + 1):
            body = self._body(messages, turn)
            must_look = body["tool_choice"] == "required"
            said, calls = "", list[Json]()
            for piece in self._round(body, calls):
                if streaming and not must_look:
                    yield "\n\n" * bool(answer and not said) + piece
                said += piece
            if must_look and not calls:  # not every server enforces it, and what was said is from memory
                said, calls = "", [self._first_search()]
            answer = "" if must_look else said or answer * streaming
            if not calls or turn == MAX_ROUNDS:
                self.finish_reason = "length" if calls else self.finish_reason
                break
            messages = [*messages, {"role": "assistant", "content": said, "tool_calls": calls}]
            for number, call in enumerate(calls):
                result = self._result(call["function"]) if number < MAX_CALLS else "Too many calls at once."
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        yield ("" if streaming else answer) + self._citation(answer)

    def _body(self, messages: list[Json], turn: int) -> Json:
        tools = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.schema},
            }
            for t in self.toolbox.tools.values()
        ]
        first = self.request.get("tool_choice") or "required"
        choice = "none" if turn == MAX_ROUNDS else "auto" if turn else first
        body = self.request | {
            "model": self.model,
            "messages": messages,
            "tools": tools,
            "tool_choice": choice,
        }
        return body | ({"stream_options": {"include_usage": True}} if body.get("stream") else {})

    def _first_search(self) -> Json:
        asked = [
            one.get("content") or "" for one in self.request["messages"] if one.get("role") == "user"
        ] or [""]
        parts = asked[-1] if isinstance(asked[-1], list) else [{"text": asked[-1]}]
        words = " ".join(str(part.get("text", "")) for part in parts if isinstance(part, dict))
        arguments = msgspec.json.encode({"query": words[:500], "limit": 5}).decode()
        return {"id": "searchall", "type": "function", "function": {"name": "search", "arguments": arguments}}

    def report(self) -> Report:
        text = "".join(self.pieces())
        data = {"answer": text, "sources": self.sources, "tool_calls": self.calls, "model": self.model}
        edges: list[Edge] = [edge for report in self._reports for edge in report.edges]
        cited = [edge for edge in edges if edge.source in self.sources or edge.target in self.sources]
        return Report(text, data, self.sources, cited)

    def _opening(self) -> list[Json]:
        """Many chat templates take one system message only, and only first."""
        first, *rest = messages = self.request["messages"]
        ours = INSTRUCTIONS
        if self.toolbox.projects.roots:
            ours += f" Give `project`, one of: {', '.join(list(self.toolbox.projects.names())[:50])}."
        if first.get("role") not in ("system", "developer"):
            return [{"role": "system", "content": ours}, *messages]
        theirs = first.get("content") or ""
        joined = (
            [{"type": "text", "text": ours}, *theirs] if isinstance(theirs, list) else f"{ours}\n\n{theirs}"
        )
        return [{"role": "system", "content": joined}, *rest]

    def _round(self, body: Json, calls: list[Json]) -> Iterator[str]:
        """One completion's text; its tool calls, which a stream sends in fragments, are put into `calls`."""
        by_index: dict[int, Json] = {}
        usage: Json = {}
        for found in self.server.complete(body):
            try:
                completion = msgspec.convert(found, _Completion)
            except msgspec.ValidationError as error:
                raise ModelError(
                    f"{self.server.shown} sent something that is no completion: {error}"
                ) from None
            usage = completion.usage or usage
            for choice in completion.choices[:1]:
                message = choice.delta or choice.message or _Message()
                self.finish_reason = choice.finish_reason or self.finish_reason
                for place, part in enumerate(message.tool_calls or ()):
                    index = place if part.index is None else part.index
                    if index not in by_index or (part.id and part.id != by_index[index]["id"]):
                        id = part.id or f"call_{len(self.calls) + len(calls)}"
                        calls.append(
                            {"id": id, "type": "function", "function": {"name": "", "arguments": ""}}
                        )
                        by_index[index] = calls[-1]
                    function, given = by_index[index]["function"], part.function.arguments or ""
                    function["name"] = function["name"] or part.function.name or ""
                    function["arguments"] += (
                        given if isinstance(given, str) else msgspec.json.encode(given).decode()
                    )
                if message.content:
                    yield message.content
        self.usage.update({name: usage[name] for name in self.usage if isinstance(usage.get(name), int)})

    def _result(self, function: Json) -> str:
        """A mistake goes back to the model as text, so that it can try again."""
        self.calls.append(dict(function))
        try:
            try:
                arguments = msgspec.json.decode(function["arguments"] or "{}", type=Json)
            except ValueError as error:
                function["arguments"] = "{}"  # some servers refuse a history that holds bad JSON
                raise BadArgument(f"The arguments must be a JSON object: {error}") from None
            report = self.toolbox.run(function["name"], arguments)
        except RoteError as error:
            return f"Error: {error}"
        text = report.text
        if len(text.encode()) > RESULT_BYTES:
            text = text.encode()[:RESULT_BYTES].decode(errors="ignore").rpartition("\n")[0]
            text += f"\n… {report.text.count(chr(10)) - text.count(chr(10)):,} more lines were cut."
        seen = [key for key in report.keys[:500] if mentioned(key, text)]
        self._reports.append(Report(text, None, seen, report.edges))
        return text

    def _citation(self, answer: str) -> str:
        """Only what a tool really returned is cited: the keys that the answer names, or else the first it saw."""
        seen = [key for report in self._reports for key in report.keys]
        leading = [key for report in reversed(self._reports) for key in report.keys[:3]]
        self.sources = list(
            dict.fromkeys([key for key in seen if mentioned(key, answer)] or leading[:MAX_SOURCES])
        )
        if (self.request.get("response_format") or {}).get("type", "text") != "text":
            return ""
        if not self.sources:
            return "\n\nSources: none. This answer does not come from the graph."
        return f"\n\nSources: {', '.join(self.sources)}"
