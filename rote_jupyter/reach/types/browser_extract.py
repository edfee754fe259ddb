"""The `browser.extract` step: record one part of the page."""

from __future__ import annotations

from typing import Any

from ...errors import BadArgument
from ..base import Request, Setting
from ..browser import steps


def prepare(fields: dict[str, Any], setting: Setting) -> Request:
    ask = steps.question("extract", fields, "slice", required=("slice",))
    if fields["slice"] not in steps.SLICES:
        raise BadArgument(f"A page has no part {fields['slice']!r}. Use one of: {', '.join(steps.SLICES)}.")
    return steps.request(ask, setting, fields["slice"])
