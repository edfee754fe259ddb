"""Reports over history, as bar charts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...commands.results import cell_text
from .base import View

if TYPE_CHECKING:
    from ...archive.stats import Stats


class StatsView(View):
    template = "stats.html"
    interactive = False
    value: Stats

    def cell(self, value: object) -> str:
        return f"{value:,}" if type(value) in (int, float) else cell_text(value)
