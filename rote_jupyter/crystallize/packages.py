"""What a flow's code needs beside it: packages, declared as PEP 723 asks, and the user's local modules."""

from __future__ import annotations

import ast
import json
import sys
from contextlib import suppress
from importlib import metadata
from typing import NamedTuple

from ..cells.modules import LocalModules
from ..errors import CrystallizeError
from ..govern.source import hide_in_source
from .draft import Draft

MAX_LOCAL_BYTES = 20 * 1024 * 1024


class Needs(NamedTuple):
    header: str
    local_files: dict[str, bytes]


def needed_by(code: str, draft: Draft) -> Needs:
    requirements, files = set(_ourselves()), dict[str, bytes]()
    names = _imported(code)
    for name in names:
        if name in sys.stdlib_module_names or name == "rote_jupyter":
            continue
        if local := _local_files(name, draft.local):
            files |= local
            for path, data in local.items():
                names += [more for more in _checked_imports(path, data) if more not in names]
        elif requirement := _requirement(name):
            requirements.add(requirement)
        else:
            draft.notes.append(
                f"`{name}` is not installed here, so add its package to the flow's `dependencies`."
            )
    listed = "".join(f"#     {json.dumps(one)},\n" for one in sorted(requirements, key=str.lower))
    dependencies = f"[\n{listed}# ]" if listed else "[]"
    return Needs(
        f'# /// script\n# requires-python = ">=3.11"\n# dependencies = {dependencies}\n# ///\n', files
    )


def _ourselves() -> list[str]:
    """rote-jupyter is in no package index, where its name could be a stranger's: it is listed only by its git URL."""
    with suppress(metadata.PackageNotFoundError):
        origin = json.loads(metadata.distribution("rote-jupyter").read_text("direct_url.json") or "{}")
        if "vcs_info" in origin and not origin["url"].startswith("file:"):
            return [f"rote-jupyter @ git+{origin['url']}"]
    return []


def _imported(code: str | bytes) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return list(dict.fromkeys(name.partition(".")[0] for name in names))


def _checked_imports(path: str, data: bytes) -> list[str]:
    if not path.endswith(".py"):
        return []
    source = data.decode(errors="replace")
    if hide_in_source(source) != source:
        raise CrystallizeError(
            f"{path} holds a secret, and would be copied into the flow. Use rote.secret('NAME') there."
        )
    try:
        return _imported(data)
    except SyntaxError as error:
        raise CrystallizeError(f"The flow imports {path}, which is not valid Python: {error}") from None


def _local_files(name: str, local: LocalModules) -> dict[str, bytes]:
    top = local.find(name)
    if top is None:
        return {}
    beside = top.parent in local.directories and (top.is_file() or (top / "__init__.py").exists())
    if not beside and _requirement(name):  # an editable installation
        return {}
    paths = local.files(name)
    if name == "main" or sum(path.stat().st_size for path in paths) > MAX_LOCAL_BYTES:
        raise CrystallizeError(
            f"The local module {name} cannot be copied into the flow. Make it a package, and install it."
        )
    return {path.relative_to(top.parent).as_posix(): path.read_bytes() for path in paths}


def _requirement(module: str) -> str | None:
    """Most packages are named for their module; the search through all of them is slow."""
    return _pinned(module) or next(
        filter(None, map(_pinned, metadata.packages_distributions().get(module, []))), None
    )


def _pinned(package: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        found = metadata.distribution(package)
        return f"{found.name}>={'.'.join(found.version.split('.')[:2])}"
    return None
