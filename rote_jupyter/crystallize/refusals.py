"""What no flow can hold. Each is an error that names the cell."""

from __future__ import annotations

import ast

from ..cells.heap import of_kind
from ..cells.statement import Statement
from ..errors import CrystallizeError, PartialResult
from .draft import Draft


def check(draft: Draft, statement: Statement) -> None:
    if statement.problem:
        raise CrystallizeError(
            f"The flow needs {statement.where}, but {statement.problem}. Rewrite it as plain Python, and run it again."
        )
    for made in draft.effects[statement]:
        if made.more_pages:
            raise PartialResult(
                f"@{made.unit} ({made.target} {made.tool}) is only the first page. Make the call again with "
                "--all-pages for everything, or with --first-page if one page is what you want."
            )
    if draft.is_declarative(statement):
        return
    if statement.missing and not star_import(draft, statement):
        raise from_nowhere(min(statement.missing), statement)
    if _has_its_own_rote(statement):
        raise CrystallizeError(
            f"{statement.where} has a variable named `rote`, which a flow needs for itself. Rename it."
        )


def _has_its_own_rote(statement: Statement) -> bool:
    if "rote" in statement.binds:
        return not statement.is_import
    return "rote" in statement.reads and not of_kind(statement.reads["rote"].value, "module")


def star_import(draft: Draft, before: Statement) -> str | None:
    """The module that `from … import *` may have taken a name from, if there is just one."""
    nodes = [one.node for one in draft.statements[: before.index] if isinstance(one.node, ast.ImportFrom)]
    modules = {node.module for node in nodes if node.names[0].name == "*"}
    return modules.pop() if len(modules) == 1 else None


def from_nowhere(name: str, statement: Statement) -> CrystallizeError:
    if name.startswith("unit_") and name[5:].isdecimal():
        problem = (
            f"uses @{name[5:]}, and which call that was cannot be told: the notebook's outputs were cleared, or "
            "Python made it. Give the call a name (x = %rote call …), and use that."
        )
    elif name == "Out" or name.lstrip("_").isdecimal() or not name.strip("_"):
        problem = f"uses `{name}`, an earlier cell's output. Assign that value to a variable, and use that."
    else:
        problem = f"uses `{name}`, which no cell that ran before it defines. Define it in a cell, and run both again."
    return CrystallizeError(f"{statement.where} {problem}", code="unknown_name")
