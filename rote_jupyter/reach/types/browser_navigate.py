"""The `browser.navigate` step: open a URL in the workspace's page."""

from __future__ import annotations

from typing import Any

from ...errors import BadArgument
from .. import urls
from ..base import Request, Setting
from ..browser import steps


def prepare(fields: dict[str, Any], setting: Setting) -> Request:
    ask = steps.question("navigate", fields, "url", required=("url",))
    parts = getattr(fields["url"], "parts", None)
    ask.url = steps.text(urls.fill(parts) if parts else fields["url"]).strip()
    if not ask.url.lower().startswith(("http://", "https://")):
        raise BadArgument(
            f"{ask.url[:80]!r} is not an http:// or https:// URL, nor click, type, snapshot, extract or close."
        )
    urls.parsed(ask.url)
    return steps.request(ask, setting)
