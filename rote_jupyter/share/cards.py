"""What a pulled flow or adapter can do, worked out from its files. What it says of itself only adds to that."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from ..flow.model import Flow, Step
from ..govern.consent import Card
from ..reach.adapters import Adapter
from ..reach.mcp.server import Command, parse
from ..record.values import as_text
from .release import File

_HOST = re.compile(r"\b(?:https?|wss?)://(?:[^/\s\"'`<>]{0,200}@)?([\w.${}:\[\]-]*[\w}\]])")
_READ_BY_NAME = re.compile(r"""(?:\bsecret\(|getenv\(|environ(?:\.get\(|\[)|env\.get\()\s*["'`](\w+)""")


def adapter_secrets(adapter: Adapter) -> list[str]:
    auth = adapter.settings.auth
    return _distinct([auth.token_env or "", *auth.tokens.values()])


def adapter_card(adapter: Adapter, origin: str) -> Card:
    writes = sum(tool.effect in ("write", "destructive") for tool in adapter.tools)
    return Card(
        kind="adapter",
        name=adapter.id,
        origin=origin,
        hosts=_hosts(adapter),
        writes=[f"{writes:,} of its {len(adapter.tools):,} tools, each under the write guard"]
        if writes
        else [],
        commands=server_command(adapter),
        secrets=adapter_secrets(adapter),
    )


def flow_card(
    flow: Flow, files: Mapping[str, File], adapters: Mapping[str, Adapter], name: str, origin: str
) -> Card:
    steps = list(flow.steps.values())
    texts = [file.data.decode(errors="replace") for file in files.values()]
    hosts = [host for adapter in adapters.values() for host in _hosts(adapter)]
    hosts += [
        f"those of the adapter {id}, which is not installed" for id in flow.adapters if id not in adapters
    ]
    hosts += [_host(as_text(step.call.fields["url"])) for step in steps if "url" in step.call.fields]
    named = {host for text in texts for host in _HOST.findall(text)}.difference(hosts)
    hosts += [f"{host} (named in its files)" for host in sorted(named)]
    writes = [_write(step, adapters) for step in steps]
    writes += [f"{one.get('adapter') or one.get('host')} {one.get('tool')}" for one in flow.write_permissions]
    commands = [_argv(step.call.fields["argv"]) for step in steps if "argv" in step.call.fields]
    commands += [command for adapter in adapters.values() for command in server_command(adapter)]
    return Card(
        kind="flow",
        name=name,
        origin=origin,
        hosts=_distinct(hosts),
        writes=_distinct(writes),
        commands=_distinct(commands),
        code=_code(flow, files),
        secrets=_distinct(
            [*flow_secrets(flow, files), *(s for one in adapters.values() for s in adapter_secrets(one))]
        ),
    )


def flow_secrets(flow: Flow, files: Mapping[str, File]) -> list[str]:
    """Its secret parameters, and each name that its code reads from the vault or the environment."""
    read = (_READ_BY_NAME.findall(file.data.decode(errors="replace")) for file in files.values())
    return _distinct(
        [*(one.name.upper() for one in flow.parameters if one.secret), *(n for ns in read for n in ns)]
    )


def _hosts(adapter: Adapter) -> list[str]:
    if server_command(adapter):
        return []
    urls = [adapter.base_url or (adapter.settings.source if adapter.spec_type == "mcp" else "")]
    if not adapter.settings.base_url_override:
        urls += [tool.operation.server for tool in adapter.tools]
    return _distinct(map(_host, _distinct(urls)))


def _host(url: str) -> str:
    """As the HTTP client reads it. What a run decides is shown as it is written."""
    import httpx

    try:
        found = httpx.URL(url).netloc.decode()
    except (httpx.InvalidURL, ValueError):
        return url
    return found if found and not re.search(r"[$@%]", found) else url


def server_command(adapter: Adapter) -> list[str]:
    server = parse(adapter.settings.source) if adapter.spec_type == "mcp" else None
    return [str(server)] if isinstance(server, Command) else []


def _write(step: Step, adapters: Mapping[str, Adapter]) -> str:
    fields = step.call.fields
    method = as_text(fields.get("method", "GET"))
    if step.call.type == "http":
        return "" if method.upper() in ("GET", "HEAD") else f"{method} {as_text(fields.get('url'))}"
    if step.call.type == "adapter":
        adapter = adapters.get(as_text(fields.get("endpoint")).removeprefix("adapter/"))
        tool = adapter.find(method) if adapter else None
        return "" if tool and tool.effect in ("read", "query") else step.label
    if step.call.type in ("browser.click", "browser.type") or fields.get("sink"):
        return f"step {step.name}: {step.label}"
    return ""


def _argv(argv: Any) -> str:
    return shlex.join(map(as_text, argv)) if isinstance(argv, list) else as_text(argv)


def _code(flow: Flow, files: Mapping[str, File]) -> list[str]:
    confined = (
        flow.is_play and not any(step.call.type == "script" for step in flow.steps.values()) and flow.steps
    )
    rights = (
        "which cannot use the network, run commands or write" if confined else "which can do all that you can"
    )
    main = f"main{flow.path.suffix}"
    lines = [
        f"{main}: {len(flow.source.splitlines()):,} lines of {'TypeScript' if flow.is_play else 'Python'}, {rights}"
    ]
    lines += [
        f"{path}: {len(file.data):,} bytes"
        for path, file in sorted(files.items())
        if path not in (main, "README.md", "LICENSE", "deps.toml")
    ]
    others = [step for step in flow.steps.values() if step.call.type in ("flow", "sql")]
    return lines + _distinct(
        f"runs the flow {step.label}" if step.call.type == "flow" else f"step {step.name}: SQL"
        for step in others
    )


def _distinct(items: Iterable[str]) -> list[str]:
    return [item for item in dict.fromkeys(items) if item]
