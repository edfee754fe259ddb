"""The functions of the `rote_jupyter` package."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..errors import QueryError
from ..record.reference import Ref
from ..record.unit import Unit
from ..record.values import plain
from . import workspaces
from .caller import Host
from .session import Session

if TYPE_CHECKING:
    from ..executor import Context
    from ..reach.adapters import Adapter
    from ..runner.run import Run


def workspace(name: str | None = None) -> Session:
    """The workspace called `name`, made if need be; with no name, the notebook's or this directory's.

    Inside a flow's Python step it is always the run's own workspace, so that the guard and `--resume` hold.
    """
    ambient = sys.modules.get("rote_jupyter.runner.ambient")
    if ambient and (step := ambient.current()):
        return Session(step.executor.workspace, _StepHost(step.context))
    kernel = Session.kernel
    if kernel and (name is None or (kernel.opened and kernel.name == name)):
        return kernel
    return Session(workspaces.find(name, create=True) if name else None)


def add_adapter(
    id: str, spec: str | os.PathLike[str], base_url: str | None = None, token_env: str | None = None
) -> Adapter:
    """Install the API described by `spec`, a file or a URL, as the adapter `id`."""
    from ..reach import adapters

    return adapters.install(id, os.fspath(spec), base_url=base_url, token_env=token_env)


def run_flow(
    flow: str | os.PathLike[str],
    parameters: Mapping[str, Any] | None = None,
    *,
    resume: str | None = None,
    nonce: str | Sequence[str] = (),
    again: bool = False,
    executor: str | None = None,
) -> Run:
    """Run a flow, given by name or path. If a step fails, the error's `run` has the ledger."""
    from ..flow import library
    from ..runner.start import Options, run_flow

    options = Options(resume=resume, nonces=[nonce] if isinstance(nonce, str) else list(nonce), again=again)
    options.executor = executor
    return run_flow(library.find(os.fspath(flow)), parameters or {}, options).require_ok()


def search_flows(intent: str, limit: int = 10) -> Any:
    """The released flows that best match `intent`."""
    from importlib import import_module

    return import_module("rote_jupyter.share.recall").search(intent, limit)


def query(source: Any, expression: str) -> Any:
    """The one result of a jq expression on a unit, or on any value that has a JSON form."""
    from ..record.query import on_value

    if isinstance(source, Unit):
        return source.query(expression)
    results = on_value(expression, plain(source))
    if len(results) != 1:
        raise QueryError(
            f"{expression} gives {len(results)} results, not one. For a list, write [{expression}]."
        )
    return results[0]


def ref(text: str) -> Ref:
    """Mark `text` as holding references, such as `@pulls{.[0].number}` or `$owner`."""
    return Ref(text)


def secret(name: str) -> str:
    """The secret called `name`, from the vault or the environment. It is redacted from then on."""
    from ..govern import secrets

    return secrets.require(name)


class _StepHost(Host):
    def __init__(self, step: Context) -> None:
        self.step = step

    def place(self, context: Context, *, from_python: bool) -> None:
        for name in (
            "cell",
            "attempt",
            "nonces",
            "retry_unknown",
            "permit",
            "recording",
            "part",
            "directory",
        ):
            setattr(context, name, getattr(self.step, name))
