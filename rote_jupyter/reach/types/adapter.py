"""The `adapter` step: a call to one of an installed adapter's tools."""

from __future__ import annotations

from typing import Any

from ...errors import BadArgument
from ...record.values import as_text
from .. import adapters
from ..base import Request, Setting, check_fields

FIELDS = frozenset({"endpoint", "method", "params", "timeout_ms", "paging"})


def prepare(fields: dict[str, Any], setting: Setting) -> Request:
    check_fields("adapter", fields, FIELDS, ("endpoint", "method"))
    adapter = adapters.load(as_text(fields["endpoint"]))
    tool = adapter.usable(as_text(fields["method"]))
    params = fields.get("params") or {}
    if not isinstance(params, dict):
        raise BadArgument(f"The arguments of {tool.name} must be an object of names and values.")
    request: Request = adapter.reader.request(adapter, tool, params, setting)
    if "timeout_ms" in fields or "paging" in fields:
        _tune(request, fields)
    return request


def _tune(request: Any, fields: dict[str, Any]) -> None:
    """A spec type's request takes these settings by having a `timeout`, in seconds, or a `pager`."""
    from ..paging import configured
    from ..web import seconds

    if fields.get("timeout_ms") is not None and hasattr(request, "timeout"):
        request.timeout = seconds(fields["timeout_ms"])
    if fields.get("paging"):
        if not hasattr(request, "pager"):
            raise BadArgument(f"{request.tool} has no pages, so --paging does not apply.")
        request.pager = configured(request.pager, fields["paging"])
