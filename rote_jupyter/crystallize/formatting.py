"""The generated code, put through ruff."""

from __future__ import annotations

import re
import subprocess
import sys

import msgspec

from ..cells.frames import free_names
from ..errors import CrystallizeError
from .draft import Draft
from .refusals import from_nowhere

LINE_LENGTH = 88


class _Finding(msgspec.Struct):
    code: str
    message: str
    noqa_row: int


def tidied(code: str, draft: Draft) -> str:
    """Formatted, with its imports sorted and pruned. What the user's own code trips over is marked, not changed."""
    finds_names_in_text = re.search(r"\.(query|eval|sql|execute)\(", code)  # as pandas and DuckDB do
    rules = "I,F401,F541,E401,E703,E731" + ("" if finds_names_in_text else ",F841")
    fixed = _ruff(code, "check", f"--select={rules}", "--fix-only", "--unsafe-fixes")
    code = _ruff(fixed, "format", f"--line-length={LINE_LENGTH}")
    report = _ruff(
        code, "check", "--extend-select=F821", "--ignore=I,INP", "--output-format=json", "--exit-zero"
    )
    marks: dict[int, list[str]] = {}
    for finding in msgspec.json.decode(report, type=list[_Finding]):
        if finding.code == "F821":
            _refuse_undefined(finding.message.split("`")[1], draft)
        marks.setdefault(finding.noqa_row, []).append(finding.code)
    lines = code.split("\n")
    for row, codes in marks.items():
        lines[row - 1] += f"  # noqa: {', '.join(dict.fromkeys(codes))}"
    return "\n".join(lines)


def _refuse_undefined(name: str, draft: Draft) -> None:
    """A quoted type may stay undefined, and so may a name that the code tests for."""
    for statement in draft.kept:
        if name in free_names(statement.node) and "NameError" not in statement.text:
            raise from_nowhere(name, statement)


def _ruff(code: str, *arguments: str) -> str:
    from ruff import find_ruff_bin

    command = [
        find_ruff_bin(),
        *arguments,
        "--isolated",
        "--no-cache",
        "--quiet",
        f"--target-version=py3{min(sys.version_info.minor, 14)}",
        "-",
    ]
    done = subprocess.run(command, input=code, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise CrystallizeError(
            f"The notebook's Python does not fit inside functions: {done.stderr.strip()[:300]}"
        )
    return done.stdout
