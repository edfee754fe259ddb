"""Finding Deno, and running TypeScript in it with no network, subprocess or write access."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import home
from ..errors import BadArgument, LimitExceeded, MissingExtra
from ..record.values import clip

SDK = Path(__file__).parent.parent / "typescript"
SANDBOX_SECONDS = 120
QUIET = {"DENO_NO_UPDATE_CHECK": "1"}
_SEALED = ("--quiet", "--no-prompt", "--no-remote", "--no-npm", "--no-config", "--no-lock", "--allow-env")
_INHERITED = ("TZ", "LANG", "LC_ALL", "SYSTEMROOT")


def binary() -> str:
    try:
        from deno import find_deno_bin  # type: ignore[import-untyped]

        return str(find_deno_bin())
    except (ImportError, FileNotFoundError):
        raise MissingExtra("typescript", "TypeScript") from None


def sandboxed(
    arguments: Sequence[str], *, readable: Sequence[Path], env: Mapping[str, str], stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """`deno run` with these arguments. Its environment holds `env` and the locale, and so no secret."""
    paths = ",".join(str(path).replace(",", ",,") for path in (SDK, *readable))
    own = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    own |= {"NO_COLOR": "1", "DENO_DIR": str(home.folder("cache", "deno")), **QUIET, **env}
    command = [binary(), "run", *_SEALED, f"--allow-read={paths}", *arguments]
    try:
        return subprocess.run(command, input=stdin, env=own, capture_output=True, timeout=SANDBOX_SECONDS)
    except subprocess.TimeoutExpired:
        raise LimitExceeded(f"The TypeScript was still running after {SANDBOX_SECONDS} s.") from None


def complaint(done: subprocess.CompletedProcess[bytes], file: Path) -> str:
    """What Deno said of an uncaught error, with the innermost line of `file` in place of the stack."""
    said = done.stderr.decode(errors="replace").strip()
    start = max(said.rfind("error: Uncaught"), 0)
    message = re.split(r"\n(?:.*\n\s*\^+\n)?\s+at ", said[start:], maxsplit=1)[0]
    message = re.sub(r"^error: (Uncaught )?(\(in promise\) )?", "", message)
    message = re.sub(r", run again with the --allow-\w+ flag", ", which this code is never given", message)
    place = re.search(rf"{re.escape(file.as_uri())}:(\d+)", said)
    where = f" (line {place[1]})" if place and place[0] not in message else ""
    return clip(message, 2000) + where if message else f"exit status {done.returncode}"


def evaluate(code: str, data: bytes) -> bytes:
    """The JSON that `code` makes of the JSON `data`.

    `code` is an expression in `data`, a function of it, or a module whose default export is either.
    """
    is_module = re.search(r"(?m)^\s*export\s+default\b", code)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder).resolve() / "query.ts"
        file.write_text(code if is_module else f"export default ({code.strip().rstrip(';')}\n);", "utf-8")
        done = sandboxed([str(SDK / "evaluate.ts"), file.as_uri()], readable=[file], env={}, stdin=data)
    if done.returncode:
        raise BadArgument(f"The TypeScript failed: {complaint(done, file).replace(file.as_uri(), 'code')}")
    return done.stdout
