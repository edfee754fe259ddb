"""What a call does outside the notebook's variables: to files, servers, plots and the environment."""

from __future__ import annotations

import ast
import re

from .. import knowledge as known
from ..heap import Thing, Value, nested, new, of_kind
from .site import Site

WRITING = "w"
"""The `origin` of a file that is open for writing."""


def note_files(site: Site, name: str) -> None:
    """Judged by the method's or function's name alone, whatever it belongs to."""
    statement = site.statement
    has_destination = site.node.args or site.keywords(*known.DESTINATIONS)
    if name in known.ALWAYS_SINK_METHODS or (name in known.SINK_METHODS and has_destination):
        statement.sink = True
        site.state.change(of_kind(site.data, "file", "foreign"))
    if name.startswith(("execute", "sql")) and site.text.lstrip().lower().startswith(known.WRITING_SQL):
        statement.sink = True
    statement.reads_files |= name in known.FILE_READERS


def note_library(site: Site, origin: str) -> None:
    statement, state = site.statement, site.state
    package, name = origin.partition(".")[0], origin.rpartition(".")[2]
    statement.sink |= origin.startswith(known.SINK_FUNCTIONS) or (name == "dump" and len(site.positional) > 1)
    statement.reads_files |= name.startswith(("read_", "scan_")) or origin.startswith(known.FILE_FUNCTIONS)
    statement.reads_environment |= package not in known.CAREFUL_MODULES | known.PLOT_MODULES
    if name == "load_dotenv":
        state.change(state.dataflow.module("os"))


def opened(site: Site, mode_argument: list[ast.expr]) -> Value:
    modes = [*mode_argument, *site.keywords("mode")]
    writing = any(map(_may_write, modes))
    site.statement.sink |= writing
    site.statement.reads_files |= not (
        modes and all(str(getattr(one, "value", ""))[:1] == "w" for one in modes)
    )
    return frozenset({Thing("file", origin=WRITING if writing else "r")})


def _may_write(mode: ast.expr) -> bool:
    return not isinstance(mode, ast.Constant) or bool(
        re.fullmatch(r"[rbt]*[wax+][bt+]*(:\w+)?", str(mode.value))
    )


def plotted(site: Site) -> Value:
    site.statement.plots = True
    site.state.change(of_kind(site.data, "foreign"))
    return nested("foreign")


def http_function(site: Site, origin: str) -> Value:
    name = origin.rpartition(".")[2]
    if name.endswith(("Session", "Client", "session")):
        client = Thing("client", origin=origin.partition(".")[0])
        client.pinned = origin.startswith(known.PINNED)
        return frozenset({client})
    if name not in known.HTTP_METHODS:  # an auth object, a retry policy, a timeout
        return nested("foreign", site.arguments)
    _note_request(site, name)
    return new("record")


def client_method(site: Site, client: Thing, name: str) -> Value:
    if client.origin == "rote":
        return frozenset({client}) if name == "adapter" else new("record")
    if name not in known.HTTP_METHODS:  # `headers.update`, `cookies.set`, `mount`
        if name not in known.READERS:
            site.state.change([client])
        return nested("data")
    _note_request(site, name)
    if name in known.HTTP_WRITES or known.LOGIN.search(
        ast.unparse(site.node.args[0]) if site.node.args else ""
    ):
        site.state.suspect([client])  # a login leaves its cookie there
    return new("record")


def _note_request(site: Site, method: str) -> None:
    verb = site.text.lower() if method in ("request", "stream") else method
    writes = verb in known.HTTP_WRITES or (method == "request" and verb not in ("get", "head"))
    site.statement.http = "write" if writes else site.statement.http or "read"
