"""Blessing a flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..api.session import Session
from ..errors import RoteError
from ..record.values import as_text, clip
from .grammar import command
from .results import Note

if TYPE_CHECKING:
    from ..flow.model import Flow, Step
    from ..govern.blessing import Terms


@command("flow bless")
def bless(session: Session, flow: str, *, revoke: bool = False) -> Note:
    """Show what a flow may write and run; once you agree, let it make the writes that it lists, unasked.

    The blessing is `.permissions.json`, beside the flow. A change to the flow's source, modules, resources or
    sub-flows, or to an adapter's fingerprint or base URL, voids it. Where there is no prompt, add `--yes`.
    With ROTE_BLESSING_KEY set it is signed with that key, and holds wherever the same key is set, as in CI.
    `--revoke` withdraws it.
    """
    import msgspec

    from ..flow import library
    from ..govern import blessing
    from ..runner import preflight, terms

    found = library.find(flow)
    if revoke:
        blessing.path_for(found.path).unlink(missing_ok=True)
        return Note(f"{found.name} is not blessed now.", {"blessed": False})
    family = [one for _, one in terms.family(found)]
    for one in family:
        preflight.check(one)
    offered = terms.of(found)
    card = _card(family, offered)
    facts = {"flow": found.name, "permissions": msgspec.to_builtins(offered.permissions)}
    if not session.ask(f"{card}\nBless it?"):
        raise RoteError(f"{card}\nIt was not blessed. To agree, add --yes.", code="not_confirmed", **facts)
    path = blessing.write(found.path, offered)
    return Note(f"{card}\nBlessed: {path}", facts | {"blessed": True, "path": str(path)})


def _card(family: list[Flow], terms: Terms) -> str:
    from ..govern.consent import visible

    def place(adapter: str) -> str:
        facts = terms.adapters[adapter]
        return facts["servers"] or facts["base URL"] or facts["command"] or "local"

    steps = [(flow, step) for flow in family for step in flow.steps.values()]
    listed = [
        (one.unasked, f"{one.adapter} {one.tool} at {place(one.adapter)}" if one.adapter else
         f"{one.tool} at {'ANY HOST' if one.host == '*' else one.host}")
        for one in terms.permissions
    ]  # fmt: skip
    sections = {
        "Writes unasked": [line for unasked, line in listed if unasked] or ["nothing"],
        "Still asks": [line for unasked, line in listed if not unasked]
        + [f"{step.label} (not in write_permissions)" for _, step in steps if _unlisted(step, terms)],
        "Runs, with no sandbox": [line for flow, step in steps if (line := _code(flow, step))],
        "Calls the flows": [flow.name for flow in family[1:]],
        "Void on a change to": [
            clip(", ".join([*terms.files, *(f"adapter {id}" for id in terms.adapters)]), 400)
        ],
    }
    lines = [f"{family[0].name} ({family[0].path})"]
    for title, items in sections.items():
        lines += [f"  {'' if index else title:<22} {item}" for index, item in enumerate(dict.fromkeys(items))]
    return "\n".join(map(visible, lines))


def _code(flow: Flow, step: Step) -> str | None:
    import shlex

    fields = step.call.fields
    if step.call.type == "python":
        return f"Python: {fields.get('function') or step.name}() in {flow.name}"
    if step.call.type == "script":
        return f"TypeScript: all of {flow.name}"
    if step.call.type == "process.exec":
        argv = fields.get("argv")
        return shlex.join(map(as_text, argv)) if isinstance(argv, list) else as_text(argv)
    return None


def _unlisted(step: Step, terms: Terms) -> bool:
    """A declared write that no entry names. Its arguments are not known yet, so this is only a guide."""
    from ..govern.patterns import matches
    from ..reach import adapters

    fields = step.call.fields
    if step.call.type == "http":
        method = str(fields.get("method", "GET")).upper()
        named = any(one.host and one.tool.partition(" ")[0] in (method, "*") for one in terms.permissions)
        return method not in ("GET", "HEAD", "OPTIONS") and not named
    if step.call.type != "adapter":
        return False
    adapter = adapters.load(str(fields["endpoint"]))
    tool = adapter.find(str(fields.get("method")))
    if tool is None or tool.effect in ("read", "query"):
        return False
    return not any(
        one.adapter == adapter.id and matches(one.tool, tool.name, tool.method) for one in terms.permissions
    )
