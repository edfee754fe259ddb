"""A unit's body as TypeScript sees it."""

from __future__ import annotations

import base64

import msgspec

from ...reach import adapters
from ...record import query
from ...record.unit import Unit


def is_enveloped(unit: Unit) -> bool:
    """Whether the body is an MCP server's `content` envelope."""
    return unit.entry.origin == "adapter" and adapters.load(unit.entry.target).spec_type == "mcp"


def payload(unit: Unit) -> bytes:
    """JSON: what the API sent, without MCP's envelope. Other text is a string, and other bytes base64."""
    if unit.entry.view and is_enveloped(unit):
        match query.run(unit.entry.view, unit)[0]:
            case [{"type": "text", "text": value}] if unit.entry.view == ".content":
                return msgspec.json.encode(value)
            case value:
                return msgspec.json.encode(value)
    content = unit.content
    try:
        return bytes(msgspec.json.decode(content or b"null", type=msgspec.Raw))
    except (ValueError, RecursionError):
        if query.is_json(unit):
            return msgspec.json.encode(unit.json())
        return msgspec.json.encode(base64.b64encode(content).decode() if b"\0" in content else unit.text)
