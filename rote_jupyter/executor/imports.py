"""Acting on a module when someone imports it, so that a library can be guarded without being loaded."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    """Call `action` now if `name` is loaded, or else before its first import returns."""
    if name in sys.modules:
        action(__import__(name))  # this waits for a thread that is still importing it
    else:
        sys.meta_path.insert(0, _Watcher(name, action))


class _Watcher:
    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self.name, self.action = name, action
        self.looking = threading.local()

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != self.name or getattr(self.looking, "now", False):
            return None
        self.looking.now = True
        try:
            spec = find_spec(name)
        finally:
            self.looking.now = False
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, watcher: _Watcher) -> None:
        self.loader, self.watcher = loader, watcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.watcher.action(module)
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self.watcher]
