"""The Python of a flow file, executed when a run first needs it."""

from __future__ import annotations

import linecache
import os
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..errors import FlowError, suggest
from ..flow.model import Flow


class Body:
    """Each run has a module of its own, so no value lingers from one run to the next."""

    def __init__(self, flow: Flow, name: str | None = None) -> None:
        self.flow = flow
        self.name = name or f"rote_flow_{os.urandom(6).hex()}"
        self._module: ModuleType | None = None
        self._lock = threading.Lock()
        self._folder = str(flow.path.parent)
        self._on_path = False

    def function(self, name: str) -> Callable[..., Any]:
        found = self.find(name)
        if found is None:
            functions = [key for key, value in vars(self.module).items() if callable(value)]
            raise FlowError(f"{self.flow.path} has no function {name}.{suggest(name, functions)}")
        return found

    def find(self, name: str) -> Callable[..., Any] | None:
        found = getattr(self.module, name, None)
        return found if callable(found) else None

    @property
    def module(self) -> ModuleType:
        if self._module is None:
            with self._lock:
                self._module = self._module or self._execute()
        return self._module

    def _execute(self) -> ModuleType:
        from ..executor import capture
        from . import ambient
        from .steps.python import failure

        flow, path = self.flow, str(self.flow.path)
        if flow.is_play:
            raise FlowError(f"{path} is TypeScript, so it can have no python step.")
        module = ModuleType(self.name)
        module.__file__ = path
        sys.modules[module.__name__] = module  # dataclasses look their module up
        sys.path.insert(0, self._folder)
        self._on_path = True
        linecache.checkcache(path)
        if "matplotlib" in flow.source or ".plot" in flow.source:
            os.environ.setdefault("MPLBACKEND", "agg")  # steps run on threads, where GUI backends crash
        capture.install(ambient.current)
        ambient.follow_threads()
        try:
            exec(compile(flow.source, path, "exec", dont_inherit=True), vars(module))
        except BaseException as error:
            del sys.modules[module.__name__]
            self.close()
            if not isinstance(error, Exception | SystemExit):
                raise
            hint = " The flow lists its packages at its top." if isinstance(error, ImportError) else ""
            raise FlowError(f"{path} cannot be loaded. {failure(error, path)}.{hint}") from None
        return module

    def close(self) -> None:
        """Forget the flow's local modules, for another flow may have its own of the same names."""
        if self._module:
            sys.modules.pop(self._module.__name__, None)
        if self._on_path:
            self._on_path = False
            sys.path.remove(self._folder)
            if self._folder not in map(os.path.abspath, sys.path):
                for name in {os.path.splitext(file)[0] for file in os.listdir(self._folder)} & set(
                    sys.modules
                ):
                    if str(getattr(sys.modules[name], "__file__", "")).startswith(self._folder + os.sep):
                        for loaded in [key for key in sys.modules if key.partition(".")[0] == name]:
                            del sys.modules[loaded]
