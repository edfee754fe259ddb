"""The user's own modules: those that lie beside the notebook, and not in an installation."""

from __future__ import annotations

import ast
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path


class LocalModules:
    def __init__(self, directories: Sequence[Path] = ()) -> None:
        self.directories = list(directories)
        self._stateful: dict[str, bool] = {}

    def find(self, name: str) -> Path | None:
        """Its file or its folder."""
        if not self.directories or name in sys.stdlib_module_names or name == "rote_jupyter":
            return None
        for directory in self.directories:
            if (directory / name / "__init__.py").is_file():
                return directory / name
            if (directory / f"{name}.py").is_file():
                return directory / f"{name}.py"
        spec = getattr(sys.modules.get(name), "__spec__", None)
        if spec is not None and spec.origin:
            path = Path(next(iter(spec.submodule_search_locations or ()), spec.origin))
            return None if "-packages" in spec.origin or not path.exists() else path
        return next((one / name for one in self.directories if any((one / name).glob("*.py"))), None)

    def exists(self, name: str) -> bool:
        return self.find(name) is not None

    def files(self, name: str) -> list[Path]:
        top = self.find(name)
        return [] if top is None else sorted(top.rglob("*.py")) if top.is_dir() else [top]

    def keeps_state(self, name: str) -> bool:
        """Whether one call of it may matter to the next."""
        if name not in self._stateful:
            self._stateful[name] = any(map(_has_state, self.files(name)))
        return self._stateful[name]


def _has_state(path: Path) -> bool:
    with suppress(OSError, SyntaxError, ValueError):
        tree = ast.parse(path.read_bytes())
        assigned = [node.value for node in tree.body if isinstance(node, ast.Assign | ast.AnnAssign)]
        return any(isinstance(value, ast.List | ast.Dict | ast.Set | ast.Call) for value in assigned) or any(
            isinstance(node, ast.Global) for node in ast.walk(tree)
        )
    return True
