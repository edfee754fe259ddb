"""What lies beside a flow's file: its resources, and the programs that `deps.toml` asks for."""

from __future__ import annotations

import operator
import re
import shutil
import subprocess
from pathlib import Path

import msgspec
from msgspec import Struct

from ...errors import FlowError, MissingExtra, StorageError
from ...flow.model import Flow
from ...reach import deno
from ...record.workspace import Workspace

ENTRIES = ("deps.toml", "resources", "lib", "vendor")
_BOUND = re.compile(r"(>=|<=|>|<|==?|\^|~)?\s*v?(\d+(?:\.\d+)*)")
_ORDER = {">": operator.gt, "<": operator.lt, "<=": operator.le, "=": operator.eq, "==": operator.eq}


class _Install(Struct):
    manager: str = ""
    package: str = ""
    command: str | list[str] = ""

    def __str__(self) -> str:
        own = self.command if isinstance(self.command, str) else " ".join(self.command)
        return own or f"{self.manager} install {self.package}"


class _Tool(Struct):
    id: str = ""
    command: str = ""
    required: bool = True
    version_requirement: str = ""
    install: list[_Install] = []


class _Deps(Struct):
    tools: list[_Tool] = []


def run_directory(flow: Flow, workspace: Workspace) -> Path:
    """Where a public play's steps run and pass files: a copy of its package, kept for `--resume`."""
    folder = workspace.path / "directory"
    folder.mkdir(exist_ok=True)
    try:
        for name in (flow.path.name, *ENTRIES):
            source = flow.path.parent / name
            if source.is_dir():
                shutil.copytree(source, folder / name, dirs_exist_ok=True, copy_function=_copy_if_newer)
            elif source.is_file():
                _copy_if_newer(str(source), str(folder / name))
    except OSError as error:
        raise StorageError(f"Cannot copy {flow.path.parent} to {folder}: {error}") from None
    return folder


def _copy_if_newer(source: str, copy: str) -> None:
    if not Path(copy).exists() or Path(copy).stat().st_mtime_ns < Path(source).stat().st_mtime_ns:
        Path(copy).unlink(missing_ok=True)
        shutil.copy2(source, copy)


def presents(flow: Flow) -> bool:
    """Whether the play's body is to run on its finished steps. Raises if it is, and Deno is missing."""
    model = flow.metadata.get("execution_model")
    if not flow.is_play or flow.is_script or (flow.steps and model != "steps_with_presentation"):
        return False
    try:
        return bool(deno.binary())
    except MissingExtra:
        if flow.metadata.get("presentation") == "optional":
            return False
        raise


def check(flow: Flow, *, versions: bool = True) -> None:
    """Raise unless every resource and required program is there. Asking for `versions` runs the programs."""
    if flow.is_script or presents(flow):
        deno.binary()
    for step in flow.steps.values():
        for resource in step.resources:
            if not resource.resolve().is_relative_to((flow.path.parent / "resources").resolve()):
                raise FlowError(f"Step {step.name} uses {resource}, a link that leads out of resources/.")
            if not resource.exists():
                raise FlowError(f"Step {step.name} uses {resource}, which does not exist. Nothing ran.")
    for tool in _tools(flow.path.with_name("deps.toml")):
        if tool.required and (problem := _problem(tool, versions)):
            ways = [str(one) for one in tool.install if shutil.which(one.manager)] or map(str, tool.install)
            hint = f" To install it: {', or '.join(ways)}" if tool.install else ""
            raise FlowError(f"{flow.name} needs {problem}. Nothing ran.{hint}", code="missing_program")


def _tools(path: Path) -> list[_Tool]:
    if not path.is_file():
        return []
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=_Deps).tools
    except ValueError as error:
        raise FlowError(f"{path} cannot be read: {error}") from None


def _problem(tool: _Tool, versions: bool) -> str | None:
    name = tool.command or tool.id
    program = shutil.which(name) or shutil.which(name.partition(" ")[0])
    if program is None:
        return f"{name}, which is not on PATH"
    bounds = _BOUND.findall(tool.version_requirement)
    version = _version(program) if bounds and versions else None
    if version and not all(_within(_numbers(version), sign, _numbers(bound)) for sign, bound in bounds):
        return f"{name} {tool.version_requirement}, but {program} is {version}"
    return None


def _version(program: str) -> str | None:
    """None where the program will not say: it then passes unverified."""
    try:
        done = subprocess.run([program, "--version"], input=b"", capture_output=True, timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = None if done.returncode else re.search(rb"\d+(\.\d+)+", done.stdout + done.stderr)
    return found[0].decode() if found else None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _within(version: list[int], sign: str, bound: list[int]) -> bool:
    """`^`, `~` and a bare version are read as a floor, so that a newer program never stops a flow."""
    return bool(_ORDER.get(sign, operator.ge)((version + [0] * len(bound))[: len(bound)], bound))
