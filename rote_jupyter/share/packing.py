"""Which files of a flow or an adapter travel. All others stay, so a folder's data never leaves by accident."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from .. import home
from ..errors import StorageError, UsageError
from ..flow.library import MAINS
from ..flow.model import Flow
from ..reach.adapters import Adapter
from .recall import searchable
from .release import NAME, File, Package, Refused, check_paths, check_size, is_local_only
from .stored import encoded

CODE = (".py", ".ts", ".js", ".mjs")
ADAPTER_FILES = ("manifest.json", "tools.json", "spec.json", "capabilities.json")
LOCAL_DATA = "json"
"""The spec type of an adapter that reads a file on this machine."""
_PACKAGE = ("deps.toml", "resources", "lib", "vendor")
_IMPORT = re.compile(rb"(?m)^[^\n]{0,200}?\b(?:import|from|import_module)\b([^\n]*)")


def is_installed(flow: Flow) -> bool:
    return flow.path.is_relative_to(home.root() / "flows")


def flow_package(flow: Flow) -> Package:
    folder, main = flow.path.parent, f"main{flow.path.suffix}"
    name = folder.name if is_installed(flow) else home.slug(flow.name)
    own = (
        (*_PACKAGE, "README.md", "LICENSE")
        if is_installed(flow)
        else _PACKAGE
        if flow.path.name == main
        else ()
    )
    paths = {main: flow.path.resolve()}
    paths |= {path.relative_to(folder).as_posix(): path for one in own for path in _under(folder / one)}
    paths |= {path.relative_to(folder).as_posix(): path for path in _imported(flow.path)}
    check_paths(paths, flow.name)
    return Package("flow", _checked(name), _read(paths, name), flow.description[:1000], searchable(flow))


def left_out(flow: Flow, package: Package) -> list[str]:
    taken = {path.partition("/")[0] for path in package.files}
    found = os.listdir(flow.path.parent) if is_installed(flow) else []
    return sorted(name for name in found if name not in taken and not is_local_only(name))


def adapter_package(adapter: Adapter) -> Package:
    """Without this machine's paths and guard settings."""
    settings = adapter.settings
    if settings.spec_type == LOCAL_DATA:
        raise UsageError(
            f"The adapter {adapter.id} reads a data file on this machine, so it cannot be shared."
        )
    source = settings.source if settings.spec_type == "mcp" or is_url(settings.source) else ""
    files = _read({name: adapter.path / name for name in ADAPTER_FILES[1:]}, adapter.id)
    files["manifest.json"] = File(
        encoded(replace(settings, source=source, source_digest="", sensitivity_tier="high"))
    )
    about = f"{settings.title} {settings.version}".strip()[:1000]
    words = {"title": adapter.id, "about": about, "details": " ".join(adapter.tools.names)[:100_000]}
    return Package("adapter", _checked(adapter.id), files, about, words)


def is_url(source: str) -> bool:
    return source.startswith(("http://", "https://"))


def _checked(name: str) -> str:
    if not NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot be a name in a registry. Rename it with letters, digits and '-'.")
    return name


def _under(path: Path) -> Iterator[Path]:
    if is_local_only(path.name):
        return
    if path.is_symlink():
        raise Refused(
            f"{path} is a link, which may lead out of the flow. Put a copy there.", code="unsafe_path"
        )
    if path.is_file():
        yield path
    elif path.is_dir():
        for inner in sorted(path.iterdir()):
            yield from _under(inner)


def _imported(main: Path) -> list[Path]:
    """The code beside `main` that its imports name, and theirs. Nothing is run to find out."""
    beside = [path for path in sorted(main.parent.iterdir()) if path != main and path.name not in MAINS]
    beside = [path for path in beside if path.suffix in CODE or path.is_dir()]
    found = [main]
    for path in found:
        lines = b" ".join(_IMPORT.findall(path.read_bytes())).decode(errors="replace")
        words = set(re.findall(r"[\w-]+", lines))
        for module in [one for one in beside if one.name.partition(".")[0] in words]:
            beside.remove(module)
            found += [file for file in _under(module) if file.suffix in CODE]
    return found[1:]


def _read(paths: dict[str, Path], what: str) -> dict[str, File]:
    try:
        check_size([path.stat().st_size for path in paths.values()], what)
        return {
            name: File(path.read_bytes(), bool(path.stat().st_mode & 0o100)) for name, path in paths.items()
        }
    except OSError as error:
        raise StorageError(f"Cannot read {error.filename}: {error.strerror}.") from None
