"""The `browser.click` step: click an element of the page."""

from __future__ import annotations

from typing import Any

from ..base import Request, Setting
from ..browser import steps


def prepare(fields: dict[str, Any], setting: Setting) -> Request:
    return steps.request(steps.question("click", fields, *steps.ELEMENT), setting)
