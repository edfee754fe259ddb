"""An MCP result as a response: the envelope is kept, and the view finds the payload in it."""

from __future__ import annotations

from typing import Any

import msgspec

from ..base import Response
from ..process.observation import is_document

_SHOWN = 2000


def response(result: dict[str, Any]) -> Response:
    if result.get("isError"):
        said = " ".join(block["text"] for block in result.get("content", ()) if "text" in block)
        error = said if 0 < len(said) <= _SHOWN else "the tool reported an error; see .content"
        return Response(body=msgspec.json.encode(result), error=error)
    return Response(body=msgspec.json.encode(result), view=_view(result))


def _view(result: dict[str, Any]) -> str | None:
    structured = result.get("structuredContent")
    # Servers wrap a tool's plain text as {"result": text}, which says no more than the text does.
    wraps_text = isinstance(structured, dict) and [type(value) for value in structured.values()] == [str]
    key = "contents" if "contents" in result else "content"
    blocks = result.get(key) or ()
    if structured is not None and not wraps_text:
        return ".structuredContent"
    if blocks and all(is_document(block.get("text", "")) for block in blocks):
        return f".{key}[0].text | fromjson" if len(blocks) == 1 else f"[.{key}[].text | fromjson]"
    return ".structuredContent" if wraps_text else f".{key}" if key in result else None
