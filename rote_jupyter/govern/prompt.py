"""Asking a person for a secret, without showing it, and without waiting where nobody can answer."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable

from ..errors import CredentialError

Asker = Callable[[str], str | None]
"""Gives the answer, or None if there is nobody to ask."""


def in_kernel() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and getattr(ipython.get_ipython(), "kernel", None))


def at_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def masked(question: str, *, piped: bool = False) -> str | None:
    """`piped` says that stdin held data, so that a terminal shows only on stderr."""
    import getpass  # a kernel replaces its function while a cell runs

    if in_kernel():
        if threading.current_thread() is not threading.main_thread():  # no interrupt could end its wait
            return None
    elif not (at_terminal() or (piped and sys.stderr.isatty())):
        return None
    try:
        return getpass.getpass(f"{question}: ")
    except NotImplementedError:  # nbclient and papermill take no input
        return None
    except (EOFError, KeyboardInterrupt):
        raise CredentialError("The prompt was cancelled. Nothing was sent or changed.") from None


def new_passphrase(purpose: str, ask: Asker) -> str | None:
    first = ask(f"New passphrase for {purpose}")
    if first == "":
        raise CredentialError("The passphrase was empty. Nothing was changed.")
    if first is not None and ask("The same again") != first:
        raise CredentialError("The two passphrases differ. Nothing was changed.")
    return first
