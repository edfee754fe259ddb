"""The `browser.snapshot` step: record the page as it is now."""

from __future__ import annotations

from typing import Any

from ..base import Request, Setting
from ..browser import steps


def prepare(fields: dict[str, Any], setting: Setting) -> Request:
    return steps.request(steps.question("snapshot", fields), setting)
