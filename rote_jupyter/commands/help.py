"""Finding one's way: the list of commands, and a check of the installation."""

from __future__ import annotations

import os
import sys

from .. import __version__, home
from ..api.session import Session
from ..errors import DriftError, FlowError, RoteError
from .grammar import all_commands, command, find, starting_with
from .results import Listing, Note

AREAS = {
    "Start": "demo how help grammar guidance doctor version",
    "Adapters": "adapter probe",
    "Call": "call GET POST PUT PATCH DELETE HEAD proc browse step cell capture replay",
    "Read": "query schema diff sql",
    "Workspace": "init ls show ps dag set unset params tag model workspace",
    "Flows": "crystallize flow deno",
    "Govern": "guard vault approve",
    "Share": "registry archive stats",
    "Graph": "graph ask serve mcp",
}
"""The first words of commands, in the order of the overview. Any other is listed last."""


@command("help")
def show_help(session: Session, *words: str) -> Note | Listing:
    """List the commands, or explain one."""
    if not words:
        return overview()
    words = ("flow", *words[1:]) if words[0] == "play" else words
    group = starting_with(words) or [find(list(words))[0]]
    if len(group) == 1:
        return Note(group[0].help, {"usage": group[0].usage})
    rows = [{"command": found.name, "does": found.summary} for found in group]
    if group[0].name == " ".join(words):  # such as `archive`, which also opens `archive ls`
        return Note(f"{group[0].help}\n\n{Listing(rows[1:])}", {"usage": group[0].usage, "commands": rows})
    return Listing(rows, footer="`help COMMAND` explains one.")


def overview() -> Note:
    from textwrap import fill

    known = all_commands()
    seconds: dict[str, dict[str, None]] = {}
    for first, *rest in (found.name.split() for found in known):
        seconds.setdefault(first, {}).update(dict.fromkeys(rest[:1]))
    areas = {area: words.split() for area, words in AREAS.items()}
    areas["Other"] = [first for first in seconds if not any(first in words for words in areas.values())]
    whole = {found.name for found in known}

    def spelled(first: str) -> str:
        choices = "|".join(seconds[first])
        return first if not choices else f"{first}\xa0" + (f"[{choices}]" if first in whole else choices)

    lines = [
        fill(", ".join(map(spelled, words)), 100, initial_indent=f"{area:<11}", subsequent_indent=" " * 11)
        for area, words in areas.items()
        if words
    ]
    text = "\n".join(
        [
            "Explore an API, and leave with a program. `how` shows the way, and `demo` opens a tour.\n",
            *(line.replace("\xa0", " ") for line in lines),
            "\n`@N JQ` reads a unit. `help COMMAND` explains a command; each takes --json, --yes and --workspace NAME.",
        ]
    )
    return Note(text, {"commands": [{"command": found.name, "does": found.summary} for found in known]})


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
