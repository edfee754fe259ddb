"""The plain results of commands."""

from __future__ import annotations

import json
from typing import Any

from ...commands.results import cell_text
from .base import TEXT_LIMIT, View

ROWS, COLUMNS = 100, 12


class NoteView(View):
    template = "note.html"
    interactive = False


class ListingView(View):
    template = "listing.html"
    interactive = False

    @property
    def columns(self) -> list[str]:
        return list(self.value.shown[:COLUMNS])

    @property
    def rows(self) -> list[list[str]]:
        """The first rows, as many as keep the output small."""
        rows, budget = [], 2 * TEXT_LIMIT
        for row in self.value.rows[:ROWS]:
            rows.append([cell_text(row.get(key)) for key in self.columns])
            budget -= sum(len(text) + 10 for text in rows[-1])
            if budget < 0:
                break
        return rows


class AnswersView(View):
    """Text, as jq prints it: there is nothing for markup to add."""

    interactive = False

    def static(self) -> dict[str, Any]:
        return {"text/plain": answers_text(self.value.values, raw=self.value.raw)}


def answers_text(values: list[Any], *, raw: bool = False) -> str:
    """Stops at the limit, without formatting the rest."""
    encoder = json.JSONEncoder(indent=2, ensure_ascii=False, default=repr)
    text = ""
    for value in values:
        for piece in [value] if raw and isinstance(value, str) else encoder.iterencode(value):
            text += piece[: TEXT_LIMIT + 1]
            if len(text) > TEXT_LIMIT:
                return (
                    text[:TEXT_LIMIT] + "\n… Cut here. Assign the result, or narrow the query, for the rest."
                )
        text += "\n"
    return text.removesuffix("\n")
