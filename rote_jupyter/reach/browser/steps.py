"""The request that every browser step makes."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ... import home
from ...errors import BadArgument, suggest
from ...record.values import as_text
from ..base import Request, Response, Secrets, Setting, check_fields
from ..web import seconds
from . import client, elements
from .messages import Answer, Ask, Op

ELEMENT = ("ref", "role", "name", "nth")
SLICES = (*elements.SLICES, "tables", "text")


def question(op: Op, fields: dict[str, Any], *own: str, required: tuple[str, ...] = ()) -> Ask:
    check_fields(f"browser.{op}", fields, frozenset({*own, "wait", "timeout_ms"}), required)
    ask = Ask(op=op, seconds=seconds(fields.get("timeout_ms")) or 30, wait=text(fields.get("wait") or ""))
    if "ref" in own:
        ask.element = _element(fields)
    return ask


def text(value: Any) -> str:
    return str(as_text(value))


def _element(fields: dict[str, Any]) -> elements.Wanted:
    if ("ref" in fields) == ("name" in fields):
        raise BadArgument("Say which element: by `role` and `name`, or by the `ref` that a snapshot gave.")
    wanted = (
        elements.from_ref(text(fields["ref"])) if "ref" in fields else elements.Wanted(text(fields["name"]))
    )
    role, nth = text(fields.get("role") or wanted.role), text(fields.get("nth", wanted.nth or 1))
    if role and role not in elements.ROLES:
        hint = suggest(role, elements.ROLES) or " Quote a name that has spaces."
        raise BadArgument(f"{role!r} is not a role such as button, link or textbox.{hint}")
    if not (nth.isdecimal() and int(nth)):
        raise BadArgument(f"`nth` counts from 1, so it cannot be {nth}.")
    return elements.Wanted(wanted.name, role, int(nth) if "nth" in fields else wanted.nth)


def request(ask: Ask, setting: Setting, part: str = "", **identity: Any) -> Request:
    given = {"element": ask.element and str(ask.element), "slice": part, **identity}
    given = {name: value for name, value in given.items() if value}
    return _BrowserRequest(
        origin="browser",
        target="browser",
        tool=ask.op,
        effect="write" if ask.element else "read",
        method=ask.op.upper(),
        url=ask.url,
        body=msgspec.json.encode(given) if given else b"",
        ask=ask,
        part=part,
        workspace=home.root() / "workspaces" / setting.workspace,
    )


class _Outline(Struct):
    url: str = ""
    tables: list[msgspec.Raw] = []


class _BrowserRequest(Request, kw_only=True):
    ask: Ask
    part: str
    """The slice to extract."""
    workspace: Path

    def situate(self, cell: str | None, run: str | None) -> str:
        answer = client.ask(self.workspace, replace(self.ask, move=None, cell=cell, run=run))
        if answer.move is None:
            raise BadArgument(f"{(answer.error or '').rstrip('.')}. Nothing was sent.")
        if answer.secret and self.ask.text and b'"password":' not in self.body:
            raise BadArgument(
                f"{self.ask.element} is a password field: add --secret, so that the text is not stored."
            )
        self.ask.move, self.url = answer.move, answer.url
        return answer.move.after

    def recalled(self) -> None:
        client.ask(self.workspace, Ask(op="recalled", move=self.ask.move))

    def send(self, secrets: Secrets) -> Response:
        assert self.ask.move or not self.ask.element, "an action is situated before it is sent"
        answer = client.ask(self.workspace, self.ask)
        body, view = self._body(answer)
        extra: dict[str, Any] = {"serial": True}
        if answer.screenshot and not self.part:
            extra["screenshot"] = self._store(answer.screenshot)
        return Response(
            body=body,
            status=answer.status,
            error=answer.error,
            unknown=answer.unknown,
            view=view,
            extra=extra,
        )

    def _body(self, answer: Answer) -> tuple[bytes, str | None]:
        outline = msgspec.json.decode(answer.page, type=_Outline)
        page = msgspec.json.decode(answer.page, type=dict[str, msgspec.Raw])
        body: dict[str, Any] = {"schema_version": 1, "kind": f"browser.{self.ask.op}", "op": self.ask.op}
        if not (self.part and outline.url):
            return msgspec.json.encode(body | page), None
        body |= {"slice": self.part, "url": outline.url, "title": page["title"]}
        if self.part not in elements.SLICES:
            one_table = self.part == "tables" and len(outline.tables) == 1
            return msgspec.json.encode(
                body | {self.part: page[self.part]}
            ), ".tables[0].rows" if one_table else None
        roles = elements.SLICES[self.part]
        body["elements"] = [
            one for one in msgspec.json.decode(page["elements"]) if one["element_type"] in roles
        ]
        if self.part == "errors":
            thrown = msgspec.json.decode(page["errors"])
            body["elements"] += [{"element_type": "exception", "text": message} for message in thrown]
        return msgspec.json.encode(body), ".elements"

    def _store(self, screenshot: bytes) -> str:
        """Beside the units rather than in one, where it would bloat every query, diff and token count."""
        path = self.workspace / "screenshots" / f"{hashlib.sha256(screenshot).hexdigest()}.jpg"
        path.parent.mkdir(exist_ok=True)
        home.write_atomic(path, screenshot)
        return path.relative_to(home.root()).as_posix()
