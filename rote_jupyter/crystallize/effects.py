"""What a call would do, judged from its text, where no recording says."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ..cells.journal import Made
from ..errors import RoteError
from ..flow import library
from ..reach import adapters, base
from ..record.entry import Call
from ..record.reference import map_text, scan
from ..runner import steps

UNKNOWN = "*"


def foreseen(call: Call) -> Made:
    """When unsure, it is a write to anywhere."""
    fields = call.fields
    if call.type == "adapter":
        with suppress(RoteError):
            adapter = adapters.load(str(fields["endpoint"]).removeprefix("adapter/"))
            tool = adapter.tool(str(fields["method"]))
            return Made(
                0, "", 0, adapter.id, tool.name, tool.effect, urlsplit(adapter.base_url or "").netloc, True
            )
        return Made(
            0, "", 0, str(fields["endpoint"]).removeprefix("adapter/"), str(fields["method"]), adapter=True
        )
    if call.type.replace(".", "_") in steps.names():
        return Made(0, "", 0, tool=call.type, effect="write" if _may_write(call) else "read")
    blank = map_text(fields, lambda text: "".join(p if isinstance(p, str) else UNKNOWN for p in scan(text)))
    anywhere = str(blank.get("url", "")).startswith(UNKNOWN)
    if anywhere:
        blank["url"] = "http://host.invalid" + (blank["url"].lstrip(UNKNOWN) or "/*")
    blank.pop("pages", None)
    try:
        request = base.prepare(call.type, blank, base.Setting("", Path()))
    except RoteError:
        effect = "read" if fields.get("method") in ("GET", "HEAD") else "write"
        return Made(0, "", 0, UNKNOWN, f"{fields.get('method', call.type)} *", effect)  # type: ignore[arg-type]
    target = UNKNOWN if anywhere else request.target
    return Made(0, "", 0, target, request.tool.replace("%2A", UNKNOWN), request.effect, target)


def _may_write(call: Call) -> bool:
    if call.type != "flow":
        return False
    try:
        flow = library.find(str(call.fields.get("flow")))
    except RoteError:
        return True
    calls = [step.call for step in flow.steps.values()]
    return bool(flow.write_permissions) or any(one.type == "flow" or one.fields.get("sink") for one in calls)
