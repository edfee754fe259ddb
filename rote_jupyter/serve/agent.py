"""What an agent can do besides asking the graph. Each is one command, with words that it cannot widen."""

from __future__ import annotations

import glob
import re
import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ..api import workspaces
from ..api.session import Session
from ..commands import dispatch, results
from ..errors import BadArgument, CallFailed, ConfirmationRequired, NotFound, RunFailed, UsageError
from ..executor.job import SHOWN_REQUEST_BYTES
from ..flow import library
from ..govern.approvals import NONCE_SECONDS
from ..govern.consent import visible
from ..govern.redaction import HANDLE
from ..graph.tools import Tool
from ..record import query
from ..record.reference import Ref, texts
from ..record.unit import Unit
from ..record.values import as_text, clip, plain

Json = dict[str, Any]
RESULT_CHARACTERS = 20_000
SCHEMA_CHARACTERS = 2_000
_REFERENCE = re.compile(r"""@[\w-]+\{(?:\.[\w-]*|\[-?\d+\]|\["[\w .-]*"\])+\}""")


class Held(Exception):
    """Writes wait for a person. Only `question` may be shown to anyone."""

    def __init__(self, errors: list[ConfirmationRequired], run: str | None = None) -> None:
        self.grant = Grant([error.details["nonce_token"] for error in errors], run)
        previews = [preview for error in errors for preview in error.previews]
        self.expires = time.monotonic() + NONCE_SECONDS
        count = f"these {len(previews)} writes" if len(previews) != 1 else "this write"
        lines = [visible(f"  {p['method']} {p['url']} {p['body']}".rstrip()) for p in previews]
        if any(len(preview["body"].encode()) >= SHOWN_REQUEST_BYTES - 3 for preview in previews):
            lines.append(
                f"Only the first {SHOWN_REQUEST_BYTES >> 10} KB of a body is shown; more may follow."
            )
        self.question = "\n".join([f"An agent asks to send {count}:", *lines])


class Grant(NamedTuple):
    """What the server adds to a call that a person has approved, or that resumes a run."""

    nonces: Sequence[str] = ()
    run: str | None = None


class Agent:
    def __init__(self, workspace: str | None) -> None:
        self._workspace = workspace
        self._crystallized: set[str] = set()
        self.tools = {tool.name: tool for tool in self._tools()}

    @cached_property
    def session(self) -> Session:
        named = self._workspace
        return Session(workspaces.find(named, create=True) if named else workspaces.for_kernel("agent"))

    def _tools(self) -> list[Tool]:
        return [
            Tool("flow_search", "Find a released flow that already does a job. Try this before calling an API.",
                 {"intent": str}, {}, self.flow_search),
            Tool("flow_run", "Run an installed flow by name. Its writes wait for a person unless it is blessed.",
                 {"flow": str}, {"parameters": dict}, self.flow_run),
            Tool("adapters", "List the installed API adapters.", {}, {}, self.adapters),
            Tool("probe", "Find an adapter's tools by intent, each with its input schema. Sends nothing.",
                 {"adapter": str, "intent": str}, {"limit": int}, self.probe),
            Tool("call", "Call an adapter's tool. Gives the recorded unit's address and its schema; read it with "
                 "query. `arguments` are sent as they are. `references` takes arguments from earlier units, as "
                 '{"id": "@1{.items[0].id}"}, which lets crystallize link the steps. `pages` is "all" or "first". '
                 "A write waits for a person.",
                 {"adapter": str, "tool": str},
                 {"arguments": dict, "references": dict, "name": str, "pages": str, "again": bool}, self.call),
            Tool("query", "Read a recorded unit, such as @1, with jq. Makes no request.",
                 {"address": str}, {"jq": str}, self.query),
            Tool("schema", "The shape of a recorded unit, or of the part at a jq path.",
                 {"address": str}, {"path": str}, self.schema),
            Tool("crystallize", "Turn the calls so far into a draft flow that returns `targets` (addresses or "
                 "names). `parameters` maps a new parameter's name to the literal that it replaces. `keep` or "
                 "`drop` each write that the targets do not need.",
                 {"name": str},
                 {"description": str, "targets": list[str], "parameters": dict, "keep": list[str],
                  "drop": list[str]}, self.crystallize),
        ]  # fmt: skip

    def run(self, name: str, arguments: Json, grant: Grant) -> Json:
        tool = self.tools[name]
        if any(HANDLE.search(text) for text in texts(arguments)):
            raise BadArgument("A secret cannot be named here. Pass a redacted field on with `references`.")
        given = tool.checked(arguments)
        found: Json = tool.run(grant, **given) if name in ("call", "flow_run") else tool.run(**given)
        return found

    def _command(self, name: str, *words: str, **options: Any) -> Any:
        """After `--`, and after `=`, nothing is read as an option."""
        lists = {key: value if isinstance(value, list) else [value] for key, value in options.items()}
        spelled = [f"--{key}={one}" for key, values in lists.items() for one in values if one is not None]
        return dispatch.run(self.session, [*name.split(), *spelled, "--", *words])

    def flow_search(self, intent: str) -> Json:
        shown = ("flow", "description", "parameters", "status")
        return {"flows": [{key: row[key] for key in shown} for row in self._command("flow search", intent)]}

    def flow_run(self, grant: Grant, flow: str, parameters: Json | None = None) -> Json:
        """A path would let an agent run any Python file."""
        if not re.fullmatch(r"(\w[\w.@+-]*/)?\w[\w.@+-]*", flow) or not (
            found := library.paths(glob.escape(flow))
        ):
            raise NotFound(f"No flow named {flow!r} is installed. flow_search finds them.")
        own = [path for path in found if path.parent.parent.name == library.vendor()] or found
        if len(own) > 1:
            raise UsageError(f"Several flows are named {flow}. Give vendor/name.")
        try:
            run = self._command(
                "flow run", str(own[0]), *_pairs(parameters), resume=grant.run, nonce=list(grant.nonces)
            )
        except RunFailed as error:
            errors = [step.error for step in error.run.steps.values()]
            if held := [one for one in errors if isinstance(one, ConfirmationRequired)]:
                raise Held(held, error.run.id) from None
            raise RunFailed(error.run.ledger(), code=error.code, run_id=error.run.id) from None
        about = run.to_json()
        return {key: about[key] for key in ("flow", "run_id", "status", "summary")} | _within(
            "result", about["result"]
        )

    def adapters(self) -> Json:
        from ..reach import adapters

        return {
            "adapters": [
                {"id": a.id, "title": a.settings.title, "tools": len(a.tools)} for a in adapters.installed()
            ]
        }

    def probe(self, adapter: str, intent: str, limit: int = 5) -> Json:
        return {"tools": results.to_json(self._command("probe", adapter, intent, limit=min(limit, 20)))}

    def call(
        self,
        grant: Grant,
        adapter: str,
        tool: str,
        arguments: Json | None = None,
        references: Json | None = None,
        name: str | None = None,
        pages: str | None = None,
        again: bool = False,
    ) -> Json:
        if pages not in (None, "all", "first"):
            raise BadArgument('pages is "all" or "first".')
        for key, text in (references or {}).items():
            # Any more of jq could spell out a secret's handle.
            if not (isinstance(text, str) and _REFERENCE.fullmatch(text)):
                raise BadArgument(
                    f"The reference for {key} must be a plain path, such as @1{{.items[0].id}}."
                )
        given = (arguments or {}) | {key: Ref(text) for key, text in (references or {}).items()}
        if "_nonce" in given:
            raise BadArgument("An agent cannot approve a write. Call without _nonce, and a person is asked.")
        paging = {"all_pages": pages == "all", "first_page": pages == "first"}
        nonce = next(iter(grant.nonces), None)
        try:
            unit = self.session.adapter(adapter).call(
                tool, given, name=name, nonce=nonce, again=again, **paging
            )
        except ConfirmationRequired as error:
            raise Held([error]) from None
        except CallFailed as error:
            raise CallFailed(str(error), code=error.code, address=error.unit and error.unit.address) from None
        return _described(unit)

    def query(self, address: str, jq: str = ".") -> Json:
        return _within("results", self._command("query", address, jq).values)

    def schema(self, address: str, path: str = ".") -> Json:
        return {"schema": clip(repr(self._command("schema", address, path)), RESULT_CHARACTERS)}

    def crystallize(
        self,
        name: str,
        description: str | None = None,
        targets: list[str] | None = None,
        parameters: Json | None = None,
        keep: list[str] | None = None,
        drop: list[str] | None = None,
    ) -> Json:
        """Always a draft, and never over a flow that someone may trust by its name."""
        if "/" in name:
            raise BadArgument("Give a name with no vendor.")
        if library.paths(glob.escape(name)) and name not in self._crystallized:
            raise UsageError(f"A flow named {name} exists. Choose another name.")
        options = {"target": targets, "param": _pairs(parameters), "keep": keep, "drop": drop}
        crystal = self._command("crystallize", name, description=description, **options)
        self._crystallized.add(name)
        return {"flow": crystal.flow.reference, "status": crystal.flow.status, "message": repr(crystal)}


def _pairs(parameters: Json | None) -> list[str]:
    for name in parameters or ():
        if not name.replace("-", "_").isidentifier() or name[0] == "-":
            raise BadArgument(f"{name!r} cannot name a parameter.")
    return [f"{name}={as_text(value)}" for name, value in (parameters or {}).items() if value is not None]


def _described(unit: Unit) -> Json:
    entry = unit.entry
    about = {"address": unit.address, "status": entry.status, "tokens": unit.tokens}
    shape = clip(repr(unit.schema()), SCHEMA_CHARACTERS) if query.is_json(unit) else entry.media_type
    notes = {"more_pages": entry.more_pages, "notice": unit.notice}
    return about | {"schema": shape} | {key: value for key, value in notes.items() if value}


def _within(name: str, value: Any) -> Json:
    text = as_text(value := plain(value))
    if len(text) <= RESULT_CHARACTERS:
        return {name: value}
    return {
        "cut": f"This is the start of {len(text):,} characters. Ask for less.",
        "start": text[:RESULT_CHARACTERS],
    }
