"""The `rote` command: parse, run a command, print."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any, NoReturn

from .api.session import Session
from .commands import dispatch, results
from .commands.grammar import parse
from .commands.terminal import ask, report_progress, safe_for_terminal
from .errors import RoteError
from .reach.browser import lifetime
from .record.values import pretty

LAUNCHERS = {"demo": "demo", "serve": "serve.chat", "mcp": "serve.mcp"}
"""Commands that become a server. Each module has `launch(words) -> int`."""


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    own = words[: words.index("--")] if "--" in words else words
    as_json = "--json" in own
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON is UTF-8 in any locale; other text must not crash
        sys.stdout.reconfigure(encoding="utf-8" if as_json else None, errors="backslashreplace")
    try:
        invocation = parse(words)
        if (name := invocation.command.name) in LAUNCHERS and not invocation.options.get("help"):
            words.remove(name)
            return int(import_module(f"{__package__}.{LAUNCHERS[name]}").launch(words))
        lifetime.outlive = True
        with redirect_stdout(sys.stderr):  # what a flow's own code prints must not spoil the result
            value = dispatch.run(Session(ask=ask, progress=report_progress), words)
        _print(pretty(results.to_json(value)) if as_json else results.to_text(value))
        return int(getattr(type(value), "exit_status", 0) and value.exit_status)
    except RoteError as error:
        if error.shown and not as_json:
            _print(error.shown)
        elif as_json or "--output=json" in own:
            _print(pretty(error.to_json()))
        if not as_json:
            _print(f"error: {error}", sys.stderr)
        return 2 if error.code == "usage" else 1
    except KeyboardInterrupt:
        _print("Interrupted. What was recorded is kept.", sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again at exit
        return 141


def run_script(path: str) -> NoReturn:
    """The last line of a flow file, so that `python main.py k=v` runs it."""
    sys.exit(main(["flow", "run", path, *sys.argv[1:]]))


def _print(text: str, stream: Any = None) -> None:
    stream = stream or sys.stdout
    if text:
        print(safe_for_terminal(text) if stream.isatty() else text, file=stream, flush=True)
