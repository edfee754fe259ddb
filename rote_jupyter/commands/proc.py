"""Running a program."""

from __future__ import annotations

from typing import Any

from ..errors import UsageError
from ..record.entry import Call
from ..record.reference import escape
from .call import delivery
from .grammar import reach


@reach("proc run")
def run(
    *argv: str,
    stdin: str | None = None,
    stdin_file: str | None = None,
    stdout_file: str | None = None,
    capture: list[str] | None = None,
    accept: str | None = None,
    timeout: float | None = None,
    cell: str | None = None,
) -> Call:
    """Run a program, and record its whole stdout and stderr, and how it ended.

        proc run -- git log -n $count --format=%H
        proc run --stdin @pulls{.} --accept 0,1 -- grep -c draft

    Everything after `--` is the program and its arguments. No shell is used, so a reference is always one
    argument, whatever it holds; a value that is not text goes as JSON. Read the output with
    `@N .stdout.text`; where it is JSON, `to_pandas()` and `schema` see it.

    --stdin is text or a reference, and a `%%rote` cell goes to stdin exactly as typed. --stdout-file keeps
    the exact bytes in a file too. --capture PATH notes whether the program created or changed that file.
    --accept lists the exit statuses that are no failure (0). --timeout is in seconds (30); it, or an
    interrupt, ends the program and all that it started. A program is audited, never confirmed: it runs
    each time its cell does.
    """
    if not argv:
        raise UsageError("`proc run` needs a program: proc run -- PROGRAM [ARGUMENT …]")
    if cell is not None and not cell.strip():
        cell = None
    if sum(source is not None for source in (stdin, stdin_file, cell)) > 1:
        raise UsageError("Give stdin one way only: --stdin, --stdin-file, or the cell.")
    fields: dict[str, Any] = {"argv": list(argv)}
    if stdin_file is not None:
        fields["stdin"] = {"file": stdin_file}
    elif stdin is not None or cell:
        fields["stdin"] = {"text": escape(cell) if cell else stdin}
    if capture:
        fields["capture"] = {"files": [{"path": path} for path in capture]}
    if stdout_file:
        fields.setdefault("capture", {})["stdout"] = {"file": stdout_file}
    if accept is not None:
        codes = [code.strip() for code in accept.split(",")]
        if not all(code.isdecimal() for code in codes):
            raise UsageError(f"--accept takes exit statuses such as 0,1, not {accept!r}.")
        fields["exit"] = {"accepted_codes": sorted({0, *map(int, codes)})}
    return Call("process.exec", fields | delivery(False, False, None, timeout))
