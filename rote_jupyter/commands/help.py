"""Finding one's way: the list of commands, and a check of the installation."""

from __future__ import annotations

import os
import sys

from .. import __version__, home
from ..api.session import Session
from ..errors import DriftError, FlowError, RoteError
from .grammar import all_commands, command, find
from .results import Listing, Note


@command("help")
def show_help(session: Session, *words: str) -> Note | Listing:
    """List the commands, or explain one."""
    if words and any(found.name.split()[: len(words)] == list(words) for found in all_commands()):
        group = [found for found in all_commands() if found.name.split()[: len(words)] == list(words)]
    else:
        group = [find(list(words))[0]] if words else all_commands()
    if len(group) == 1:
        return Note(group[0].help, {"usage": group[0].usage})
    footer = "`help COMMAND` explains one. Each takes --json, --yes and --workspace NAME."
    return Listing([{"command": found.name, "does": found.summary} for found in group], footer=footer)


@command("version")
def version(session: Session) -> Note:
    """Print the version."""
    return Note(f"rote-jupyter {__version__}", {"version": __version__})


@command("demo")
def demo(session: Session, *options: str, **_: str) -> Note:
    """Open JupyterLab on the tour, against a bundled API that needs no account or network.

    Other words, such as `--no-browser` or `--port 8899`, go to JupyterLab.
    """
    return Note("The tour opens its own JupyterLab: run `rote demo` in a terminal.")


@command("doctor")
def doctor(session: Session) -> Listing:
    """Check the installation, the home, and every adapter and flow; exit 1 if something is broken."""
    from importlib.util import find_spec

    from ..flow import file, library
    from ..govern import secrets
    from ..reach import adapters
    from ..runner import preflight

    rows = []

    def report(check: str, state: str, detail: str) -> None:
        rows.append({"check": check, "state": state, "detail": detail})

    report("python", "ok", f"{sys.version.split()[0]}, rote-jupyter {__version__}")
    root = home.folder()
    report("home", "ok" if os.access(root, os.W_OK) else "broken", str(root))
    if root.stat().st_mode & 0o077 and os.name == "posix":
        report("home", "note", f"Other users can read it. Run: chmod 700 {root}")
    for extra, module in {
        "browser": "playwright",
        "dask": "distributed",
        "graph": "tree_sitter",
        "typescript": "deno",
    }.items():
        found = find_spec(module)
        report(
            f"extra {extra}", "ok" if found else "note", "" if found else f"For it: pip install '.[{extra}]'"
        )
    for path in sorted(root.glob("adapters/*/manifest.json")):
        try:
            adapter = adapters.load(path.parent.name)
            token = adapter.settings.auth.token_env
            missing = token and not secrets.is_set(token)
            report(
                f"adapter {adapter.id}", "note" if missing else "ok", f"{token} is not set" if missing else ""
            )
        except RoteError as error:
            report(f"adapter {path.parent.name}", "broken", str(error))
    for path in library.paths():
        try:
            preflight.check(file.load(path))
        except (FlowError, DriftError) as error:
            report(f"flow {path.parent.name}", "broken", str(error))
        except RoteError as error:  # it waits for an adapter, or for consent
            if path.parent.parent.name != "bootstrap":
                report(f"flow {path.parent.name}", "note", str(error))
    return Listing(rows, exit_status=int(any(row["state"] == "broken" for row in rows)))
