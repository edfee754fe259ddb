"""A unit's card, and the explorer that it becomes when live."""

from __future__ import annotations

import time
from functools import cached_property
from typing import Any

from markupsafe import Markup

from ...errors import LimitExceeded, RoteError
from ...record import query
from ...record.paths import Key
from ...record.unit import Unit
from . import body, table
from .base import Fields, Reply, View, quoted
from .results import answers_text
from .shape import outline
from .tree import Tree, tree

MARKUP_BYTES = 20_000
"""The most that either form of a card may take; a preview that would pass it is left out."""
INLINE_IMAGE_BYTES = 24_000
LIVE_IMAGE_BYTES = 30_000_000
FIRST_BRANCHES, MORE_BRANCHES = 8, 50
QUERY_SECONDS = 10


class UnitView(View):
    template = "unit.html"
    value: Unit
    _sorted: tuple[Any, list[int]] = (None, [])

    @property
    def reference(self) -> str:
        """By name where that means this unit, since names survive a re-run and numbers do not."""
        unit, name = self.value, self.value.entry.name
        return f"@{name}" if name and not unit.superseded_by else unit.address

    @property
    def sources(self) -> list[str]:
        """The fields that flowed in, spelled as references."""
        uses, workspace = self.value.entry.uses[:6], self.value.workspace
        names = {use.unit: workspace[use.unit].entry.name or use.unit for use in uses}
        return list(dict.fromkeys(f"@{names[u.unit]}" + f"{{{u.path}}}" * (u.path != ".") for u in uses))

    @property
    def started(self) -> str:
        return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(self.value.entry.started_at))

    def html(self, *, live: bool) -> Markup:
        unit = self.value
        pane: dict[str, Any] = {"table": None, "tree": None, "image": None, "pictured": False, "output": ""}
        try:
            look = body.first_look(unit)
            pane["pictured"] = body.has_picture(unit)
            pane["image"] = None if live or not pane["pictured"] else body.picture(unit, INLINE_IMAGE_BYTES)
            pane["output"] = "" if look.cut else body.output_of(unit)
            if look.kind == "json" and (found := table.find_records(look.level)):
                pane["table"] = table.table(*found, cut=look.cut)
            elif look.kind == "json":
                pane["tree"] = tree(look.level, [], 0, FIRST_BRANCHES, cut=look.cut)
        except (RoteError, OSError, ValueError, RecursionError) as error:
            look = body.Body("text", text=f"The body cannot be previewed: {error}")
        html = self.render(self.template, live=live, look=look, preview=True, **pane)
        if len(html.encode()) > MARKUP_BYTES and not pane["image"]:
            return self.render(self.template, live=live, look=look, preview=False, **pane)
        return html

    def ask_tree(self, keys: list[Key], start: int = 0) -> Reply:
        return self.reply("tree.html", tree=self._tree(keys, start))

    def _tree(self, keys: list[Key], start: int) -> Tree:
        count = MORE_BRANCHES if keys or start else FIRST_BRANCHES * 2
        return tree(query.children(self.value, keys), keys, start, count)

    def ask_table(
        self,
        keys: list[Key],
        start: int = 0,
        sort: list[str] | None = None,
        descending: bool = False,
        large: bool = False,
    ) -> Reply:
        records = list(query.children(self.value, keys) or ())
        column = None if sort is None else tuple(sort)
        if column is not None and self._sorted[0] != (column, descending):
            self._sorted = (column, descending), table.sorted_order(records, column, descending)  # type: ignore[arg-type]
        order = None if column is None else self._sorted[1]
        page = table.table(keys, records, order, start=start, sort=column, descending=descending, large=large)  # type: ignore[arg-type]
        return self.reply("table.html", table=page)

    def ask_query(self, fields: Fields) -> Reply:
        """Nothing is recorded: half-typed expressions are not reads."""
        expression = dict(fields)["jq"].strip()
        if not expression:
            return {"html": ""}
        try:
            results = query.run(expression, self.value, timeout=QUERY_SECONDS)
        except RoteError as error:
            return self.reply("query.html", error=str(error))
        line = f"%rote {self.reference} {quoted(expression)}"
        return self.reply("query.html", error=None, text=answers_text(results), count=len(results), line=line)

    def ask_schema(self) -> Reply:
        return self.reply("outline.html", outline=outline(self.value.schema(), 2000), picks=True)

    def ask_request(self) -> Reply:
        return self.reply("request.html")

    def ask_text(self) -> Reply:
        text = body.output_of(self.value) or body.text_of(self.value)
        return self.reply("text.html", text=text, cut=self.value.entry.size > body.START_BYTES)

    def ask_image(self, fields: Fields | None = None) -> Reply:
        if (image := body.picture(self.value, LIVE_IMAGE_BYTES)) is None:
            raise LimitExceeded(f"{self.value.address} is too large to show. Its bytes are in .content.")
        return self.reply("image.html", image=image)

    @cached_property
    def parts(self) -> list[Unit]:
        return [self.value.workspace[part] for part in self.value.entry.parts[:200]]
