"""The write guard."""

from __future__ import annotations

import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import home
from ..api.session import Session
from ..errors import GuardError, NotFound, UsageError, suggest
from .grammar import command
from .results import Listing, Note

if TYPE_CHECKING:
    from ..govern.policy import Rules
    from ..reach.adapters import Adapter

_LOCAL = ("process", "browser")
_DEFAULTS = "Reads pass; searches and processes are audited; other writes need confirmation."


class _Target(NamedTuple):
    """An adapter, or else a host."""

    name: str
    adapter: Adapter | None

    @property
    def path(self) -> Path | None:
        return self.adapter.path if self.adapter else None

    @property
    def rules(self) -> Rules:
        from ..govern.policy import Rules, folder_of

        return Rules(folder_of(self.path, self.name))

    def tool(self, typed: str) -> str:
        """The name that the guard knows a tool by. A name that can match nothing is refused."""
        from ..govern.patterns import matches

        if self.adapter is None:
            method, _, path = typed.partition(" ")
            if typed == "*" or self.name in _LOCAL:
                return typed
            if not path.startswith(("/", "*")) or "?" in path:
                raise UsageError(
                    f"A host's tool is a method and a path, such as 'POST /items/*', not {typed!r}."
                )
            return f"{method.upper()} {path}"
        if "*" not in typed:
            return self.adapter.tool(typed).name
        if not any(matches(typed, tool.name, tool.method) for tool in self.adapter.tools):
            raise NotFound(
                f"No tool of {self.name} matches {typed!r}. `*` stops at a slash, and `**` does not."
            )
        return typed


def _target(word: str) -> _Target:
    from ..reach import adapters, urls

    ids = adapters.ids()
    if word.removeprefix("adapter/") in ids:
        return _Target(word.removeprefix("adapter/"), adapters.load(word))
    if word in _LOCAL:
        return _Target(word, None)
    if not re.search(r"[.:]|^localhost$", word):
        raise NotFound(f"{word} is neither an adapter nor a host.{suggest(word, [*ids, *_LOCAL])}")
    return _Target(urls.parsed(word if "://" in word else f"https://{word}").netloc, None)


def _targets(word: str | None) -> list[_Target]:
    from urllib.parse import unquote

    from ..reach import adapters

    if word:
        return [_target(word)]
    hosts = [_Target(unquote(path.name), None) for path in sorted(home.root().glob("hosts/*/"))]
    return [*(_Target(adapter.id, adapter) for adapter in adapters.installed()), *hosts]


@command("guard show")
def show(session: Session, target: str | None = None, tool: str | None = None) -> Listing:
    """List tiers and policies, and this workspace's grants and writes of unknown outcome.

    TARGET is an adapter, a host, `process` or `browser`. With TOOL, show the mode that a call to it gets.
    """
    targets = _targets(target)
    if tool:
        return Listing([_mode_of(targets[0], tool)])
    rows: list[tuple[str, str, str, str]] = []
    for one in targets:
        rules = one.rules
        rows += [(one.name, "tier", "*", rules.tier)] if one.adapter else []
        rows += [(one.name, "policy", name, mode) for name, mode in rules.policies.items()]
        rows += [(one.name, "read-only", name, "") for name in rules.read_only]
    guard = session.executor.guard
    for (endpoint, name), times in guard.grants.remaining().items():
        rows.append((endpoint.removeprefix("adapter/"), "grant", name, f"{times} left"))
    unknown = guard.intents.unknown().values()
    for about in unknown:
        sent = " ".join(about[part] for part in ("write", "method", "url", "body"))
        rows.append((about["endpoint"].removeprefix("adapter/"), "unknown", about["tool"], sent))
    keys = ("target", "kind", "tool", "setting")
    listed = [dict(zip(keys, row, strict=True)) for row in rows if not target or row[0] == targets[0].name]
    advice = " Settle an unknown write with `guard resolve WRITE arrived` or `lost`." * bool(unknown)
    return Listing(listed, f"No rules are set. {_DEFAULTS}", footer=f"By default: {_DEFAULTS}{advice}")


def _mode_of(target: _Target, typed: str) -> dict[str, Any]:
    from ..reach.effects import effect_of

    if target.adapter:
        tool = target.adapter.tool(typed)
        name, method, effect = tool.name, tool.method, tool.effect
    elif target.name in _LOCAL:
        raise UsageError(f"A call to {target.name} is judged as it is made. See `guard show {target.name}`.")
    else:
        name = target.tool(typed)
        method, _, path = name.partition(" ")
        effect = effect_of(method, path)
    effect = target.rules.effect(name, effect)
    return {
        "target": target.name,
        "tool": name,
        "effect": effect,
        "mode": target.rules.mode(name, effect, method),
    }


@command("guard set")
def set_(
    session: Session,
    target: str,
    tool: str | None = None,
    mode: str | None = None,
    *,
    tier: str | None = None,
) -> Note:
    """Set a tool's policy, or an adapter's sensitivity tier. It holds in every workspace and flow.

    MODE is allow, audit, confirm or deny; `read-only` says that a tool which looks like a write only reads;
    `default` undoes either. TOOL may be a pattern: `issues/*`, `'DELETE *'`, `'*'`. For a host it is a method
    and a path: `guard set api.example.com 'POST /events/*' audit`.
    With `--tier low`, an adapter's writes are only audited, unless they are destructive; `--tier high` undoes it.
    """
    from ..govern import trail
    from ..govern.policy import MODES

    found = _target(target)
    if tier and not tool:
        return _set_tier(found, tier)
    words = [*MODES, "read-only", "default"]
    if tier or not tool or mode not in words:
        raise UsageError(
            f"Give TOOL and then one of {', '.join(words)}; or else --tier low|medium|high alone."
        )
    rules = found.rules
    name = tool if mode == "default" and tool in (*rules.policies, *rules.read_only) else found.tool(tool)
    if mode in ("read-only", "default"):
        rules.set_read_only(name, mode == "read-only")
    if mode != "read-only":
        rules.set_mode(name, next((one for one in MODES if one == mode), None))
    trail.append(rules.folder, target=found.name, tool=name, decision=f"set {mode}")
    return Note(f"{found.name} {name}: {mode}.", {"target": found.name, "tool": name, "mode": mode})


def _set_tier(target: _Target, tier: str) -> Note:
    from msgspec.structs import replace

    from ..govern import trail
    from ..reach import installer

    if target.adapter is None:
        raise UsageError(f"Only an adapter has a tier. Use: guard set {target.name} 'POST *' audit")
    if tier not in ("low", "medium", "high"):
        raise UsageError(f"--tier is low, medium or high, not {tier!r}.")
    installer.change(target.adapter.path, lambda manifest: replace(manifest, sensitivity_tier=tier))
    trail.append(target.adapter.path, target=target.name, tool="*", decision=f"set tier {tier}")
    rule = "only destructive writes need" if tier == "low" else "every write needs"
    return Note(
        f"{target.name} has the {tier} tier: {rule} confirmation.", {"target": target.name, "tier": tier}
    )


@command("guard grant")
def grant(session: Session, target: str, tool: str, *, times: int = 1) -> Note:
    """Approve up to `--times` calls of a tool in this workspace, for a Python loop.

    It replaces an earlier grant for that tool, so `--times 0` withdraws it. It never overrides `deny`.
    """
    from ..govern import trail
    from ..govern.policy import endpoint

    if not 0 <= times <= 10**9:
        raise UsageError("--times takes a number from 0 to 1,000,000,000.")
    found = _target(target)
    facts = {"workspace": session.name, "target": found.name, "tool": (name := found.tool(tool))}
    trail.append(found.rules.folder, **facts, decision="grant", count=times)
    session.executor.guard.grants.give(endpoint(found.path, found.name), name, times)
    calls = f"{times:,} call{'s' * (times != 1)}"
    return Note(f"Approved {calls} of {found.name} {name} in {session.name}.", facts | {"times": times})


@command("guard confirm")
def confirm(session: Session, nonce: str) -> Note:
    """Approve the write, or the batch, that a nonce was issued for. Making the call again then sends it."""
    from ..govern.approvals import Nonces, issuer

    nonces, then = session.executor.guard.nonces, "Run the call again to send."
    if not nonces.issued(nonce) and (run := issuer(nonce)) is not None:
        nonces, then = Nonces(run), f"Resume the flow ({run.name}) to send."
    count = nonces.confirm(nonce)
    return Note(f"Approved {count} write{'s' * (count != 1)}. {then}", {"approved": count})


@command("guard resolve")
def resolve(session: Session, write: str, outcome: str) -> Note:
    """Say what became of a write whose outcome is unknown: it `arrived`, or was `lost`.

    One that arrived counts as sent, with a body of null. One that was lost may be sent again, once approved.
    `guard show` lists such writes; for a flow's, add `--workspace RUN`.
    """
    if outcome not in ("arrived", "lost"):
        raise UsageError(f"OUTCOME is `arrived` or `lost`, not {outcome!r}.")
    about = session.executor.guard.resolve(write, arrived=outcome == "arrived")
    then = "will not be sent again" if outcome == "arrived" else "can be sent again"
    return Note(
        f"{about['method']} {about['url']} {then}. Repeat the call, or resume the run, to go on.",
        {"write": write, "outcome": outcome},
    )


@command("guard log")
def log(session: Session, target: str | None = None, *, limit: int = 50) -> Listing:
    """Show the guard's latest decisions, oldest first. It fails if any line was changed, moved or removed.

    `--limit 0` shows them all.
    """
    from ..govern import trail

    trails = [trail.read(one.rules.folder) for one in _targets(target)]
    lines = sorted((line for one in trails for line in one.lines), key=lambda line: line["at"])
    if problems := [problem for one in trails for problem in one.problems]:
        raise GuardError(
            "\n".join(
                ["The trail is not as the guard wrote it.", *problems[:20], "Read those files themselves."]
            ),
            code="trail_tampered",
            problems=problems,
        )
    rows = [
        line | {"time": time.strftime("%Y-%m-%d %H:%M:%SZ", time.gmtime(line["at"]))}
        for line in lines[-max(limit, 0) :]
    ]
    columns = ["time", "target", "tool", "decision", "count", "workspace"]
    footer = f"{len(rows):,} of {len(lines):,} lines. The chain is intact."
    return Listing(rows, "The guard has made no decision yet.", columns, footer)
