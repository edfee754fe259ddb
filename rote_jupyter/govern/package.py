"""Which files make up a flow, so that a change to any of them voids its blessing."""

from __future__ import annotations

import ast
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .. import home
from ..errors import FlowError, LimitExceeded
from ..flow.model import Flow

MAX_FILES = 20_000
_FOLDERS = ("resources", "lib", "vendor")
_SETTINGS = ("deps.toml", "deno.json")
_SCRIPTS = (".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs", ".cjs")
_CODE = (".py", ".pyc", ".pyd", ".so", ".sh", ".sql", ".wasm", *_SCRIPTS)
_RELATIVE_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["'`](\.\.?/[^"'`\n]+)["'`]""")


def digests(flow: Flow) -> dict[str, str]:
    """The flow's own file is taken as it was read, which is what will run."""
    folder = flow.path.parent
    found = {flow.path.name: hashlib.sha256(flow.source.encode()).hexdigest()}
    for path in sorted(_files(flow) - {flow.path}):
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise FlowError(f"Cannot read {path}, which is part of {flow.name}: {error.strerror}.") from None
        found[Path(os.path.relpath(path, folder)).as_posix()] = digest
    return found


def _files(flow: Flow) -> set[Path]:
    """An installed flow owns its folder. Elsewhere the folder may hold the flow's output, or unrelated work."""
    folder = flow.path.parent
    files = [path for name in _FOLDERS for path in _under(folder / name, hidden=True)]
    files += [folder / name for name in _SETTINGS if (folder / name).is_file()]
    if flow.path.stem == "main":
        installed = flow.path.resolve().is_relative_to((home.root() / "flows").resolve())
        files += [path for path in _under(folder) if installed or path.suffix in _CODE]
    reached = [flow.path]
    for path in reached:
        reached += [one for one in dict.fromkeys(_imported(path, folder)) if one not in reached]
    return {*files, *reached}


def _under(folder: Path, *, hidden: bool = False) -> Iterator[Path]:
    seen, count = set(), 0
    for place, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(place)) in seen or "pyvenv.cfg" in names:
            folders.clear()
            continue
        seen.add(real)
        for listed in (folders, names):
            listed[:] = sorted(n for n in listed if n != "__pycache__" and (hidden or not n.startswith(".")))
        if (count := count + len(names)) > MAX_FILES:
            raise LimitExceeded(
                f"{folder} holds over {MAX_FILES:,} files. Give the flow a folder of its own."
            )
        yield from (path for name in names if (path := Path(place, name)).is_file())


def _imported(path: Path, folder: Path) -> Iterator[Path]:
    """The local files that `path` imports. `folder` is first on a flow's `sys.path`."""
    with suppress(OSError, SyntaxError, ValueError):  # then it cannot run either
        if path.suffix in _SCRIPTS:
            for relative in _RELATIVE_IMPORT.findall(path.read_text("utf-8", "replace")):
                if (found := Path(os.path.normpath(path.parent / relative))).is_file():
                    yield found
        elif path.suffix == ".py":
            for name in _modules(ast.parse(path.read_bytes())):
                yield from (found for found in folder.glob(f"{name}.*") if found.suffix in _CODE)
                yield from (found for found in _under(folder / name) if found.suffix in _CODE)


def _modules(tree: ast.AST) -> set[str]:
    names = [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module]
    return {name.partition(".")[0] for name in names}
