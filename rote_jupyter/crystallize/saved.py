"""A saved notebook as an exploration, and the small record in its outputs that makes that exact."""

from __future__ import annotations

import ast
import re
import warnings
import zlib
from pathlib import Path
from typing import Any

import msgspec

from ..cells.journal import CellRun, Made
from ..errors import CrystallizeError, LimitExceeded

FORMAT = 1
MAX_BYTES = 512 * 1024 * 1024
MAX_MADE = 200


class Provenance(msgspec.Struct, omit_defaults=True):
    format: int
    text: str
    """Stands for the cell's text when it ran, so that an edit since then shows."""
    made: list[Made] = []
    values: dict[str, Any] = {}


def provenance(run: CellRun) -> Any:
    """It holds no response and no argument. Of a loop's many calls, one of each kind is enough."""
    made = run.made
    if len(made) > MAX_MADE:
        made = list(
            {
                (one.line, one.inner, one.target, one.effect, one.writes and one.tool): one for one in made
            }.values()
        )
    return msgspec.to_builtins(Provenance(FORMAT, _mark(run.source), made[:MAX_MADE], run.values))


def _mark(source: str) -> str:
    """Only the `%rote` lines and their places: all that the record speaks of, and no secret's hash."""
    lines = [
        (n, re.findall(r"'rote', .(\S+ \S*)", line)) for n, line in enumerate(source.rstrip().split("\n"))
    ]
    return f"{zlib.crc32(repr([one for one in lines if one[1]]).encode()):08x}"


def read_notebook(path: Path) -> list[list[CellRun]]:
    """The notebook's cells in the order they ran, if it says; then in the order they stand."""
    from ..cells.syntax import as_python
    from .secrets import hidden

    cells = [cell for cell in _load(path).cells if cell.get("cell_type") == "code"]
    runs, counts = [], {}
    for place, cell in enumerate(cells, 1):
        try:
            source = hidden(as_python(cell.source.replace("\r\n", "\n")))
        except (SyntaxError, RuntimeError):
            source = cell.source
        tags = cell.get("metadata", {}).get("tags", ())
        run = CellRun(
            id=str(place), kernel="saved", source=source, cell=cell.get("id") or str(place), number=place
        )
        run.parameters = "parameters" in tags or "injected-parameters" in tags
        if run.parameters:
            _require_python(run, path)
        for output in cell.get("outputs", ()):
            if record := output.get("metadata", {}).get("rote"):
                _apply(record, run, path)
            if output.get("output_type") == "error":
                run.failed_line = _failed_line(output, cell.source)
        counts[run.id] = count if type(count := cell.get("execution_count")) is int else 0
        runs.append(run)
    executed = sorted((run for run in runs if counts[run.id]), key=lambda run: counts[run.id])
    one_kernel = len({counts[run.id] for run in executed}) == len(executed)
    return [executed, runs] if executed and one_kernel and executed != runs else [runs]


def _require_python(run: CellRun, path: Path) -> None:
    """Any other broken cell is a dead end; without this one, its parameters would pass for text."""
    try:
        ast.parse(run.source)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise CrystallizeError(
            f"Cell {run.number} of {path} holds the parameters, but is not valid Python: {error}. Correct it."
        ) from None


def _load(path: Path) -> Any:
    import nbformat

    try:
        if path.stat().st_size > MAX_BYTES:
            raise LimitExceeded(f"{path} is over {MAX_BYTES >> 20} MB. Clear its large outputs first.")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return nbformat.convert(nbformat.reader.reads(path.read_text("utf-8-sig")), 4)
    except (
        OSError,
        ValueError,
        AttributeError,
        TypeError,
        RecursionError,
        nbformat.ValidationError,
    ) as error:
        raise CrystallizeError(f"Cannot read {path} as a notebook: {str(error)[:200]}") from None


def _apply(record: Any, run: CellRun, path: Path) -> None:
    try:
        found = msgspec.convert(record, Provenance)
    except msgspec.ValidationError:
        return
    if found.format > FORMAT:
        raise CrystallizeError(f"{path} was saved by a newer rote-jupyter. Upgrade, or clear its outputs.")
    if found.text == _mark(run.source):
        run.made, run.values = found.made, found.values


def _failed_line(output: Any, source: str) -> int:
    """IPython's traceback names the line. Our own short errors do not, so nothing of the cell is trusted."""
    text = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(output.get("traceback", ())))
    match = re.search(r"Cell In\[\d+\], line (\d+)", text)
    blank = len(source) - len(source.lstrip("\n"))
    return max(int(match[1]) - blank, 0) if match and output.get("ename") != "SyntaxError" else 0
