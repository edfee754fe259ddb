"""Explore an API in a notebook; leave with a program.

Names load on first use, so that importing the package, or `%load_ext rote_jupyter`, costs next to nothing.
"""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "FlowOutput": "runner.output",
    "RoteError": "errors",
    "Run": "runner.run",
    "Session": "api.session",
    "Unit": "record.unit",
    "add_adapter": "api.functions",
    "load_ipython_extension": "notebook",
    "main": "cli",
    "query": "api.functions",
    "ref": "api.functions",
    "run": "commands.dispatch",
    "run_flow": "api.functions",
    "search_flows": "api.functions",
    "secret": "api.functions",
    "unload_ipython_extension": "notebook",
    "workspace": "api.functions",
}
_RENAMED = {"main": "run_script", "run": "run_line"}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), _RENAMED.get(name, name))


def __dir__() -> list[str]:
    return __all__
