"""The notebook's face: the magics, and the views of what they return."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def load_ipython_extension(shell: InteractiveShell) -> None:
    from ..api.session import Session
    from . import display
    from .kernel import Kernel
    from .magics import RoteMagics

    if Session.kernel is not None:
        unload_ipython_extension(shell)
    kernel = Kernel(shell)
    Session.kernel = kernel.session
    shell.register_magics(RoteMagics(shell, kernel))
    display.install(shell, kernel.session)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from ..api.session import Session
    from .kernel import Kernel

    if Session.kernel is not None and isinstance(Session.kernel.host, Kernel):
        Session.kernel.host.close()
    Session.kernel = None
