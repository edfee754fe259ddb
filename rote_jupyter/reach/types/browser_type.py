"""The `browser.type` step: fill a field, or choose an option. Text under `password` is redacted."""

from __future__ import annotations

from typing import Any

from ...errors import BadArgument
from ..base import Request, Setting
from ..browser import steps


def prepare(fields: dict[str, Any], setting: Setting) -> Request:
    ask = steps.question("type", fields, *steps.ELEMENT, "text", "password", "submit")
    if ("text" in fields) == ("password" in fields):
        raise BadArgument("Give what to type as `text`, or as `password` if it is secret.")
    key = "text" if "text" in fields else "password"
    if fields[key] is None:
        raise BadArgument(f"What to type into {ask.element} is null. To clear the field, type empty text.")
    ask.text, ask.submit = steps.text(fields[key]), fields.get("submit") in (True, "true")
    return steps.request(ask, setting, "", submit=ask.submit, **{key: ask.text})
