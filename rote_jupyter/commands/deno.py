"""Running TypeScript."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..api import workspaces
from ..api.caller import Host
from ..api.session import Session
from ..errors import ConfirmationRequired, NotFound, RunFailed, UsageError
from .grammar import command
from .results import Note

if TYPE_CHECKING:
    from ..executor import Context
    from ..flow.model import Flow
    from ..govern.permit import Permit

_TAKE_A_VALUE = ("-c", "--config", "--cert", "--location", "--seed", "--ext", "-L", "--log-level")


@command("deno run", inert=False)
def run(session: Session, *words: str, json: bool = False, yes: bool = False, **_: str) -> Any:
    """Run a TypeScript flow: `deno run [DENO'S FLAGS] FILE [ARGUMENTS …]`.

    A script gets the SDK, and the permissions that Deno's flags give it, such as --allow-all. If it has
    frontmatter, its fingerprints are checked first and its blessing holds. A play, which has `steps`, runs as
    under `flow run`, whatever the flags. `--output` is human, summary or json.
    To give the script a --json, --yes, --workspace or --help of its own, put `--` before it.
    """
    from ..flow import file, frontmatter
    from . import dispatch

    flags, path, arguments = _split([str(word) for word in words])
    flow = file.load(path) if frontmatter.is_announced(path.read_text("utf-8", "replace")) else None
    if flow and not flow.is_script:
        return dispatch.run(session, ["flow", "run", *["--yes"] * yes, str(path), *words[len(flags) + 1 :]])
    return _script(session, path, flow, flags, arguments, json)


@command("deno")
def other(session: Session, *words: str, **_: str) -> Note:
    """Run another of Deno's commands, such as `deno fmt main.ts`. Only `deno run` provides the SDK."""
    import subprocess

    from ..govern import consent
    from ..reach import deno

    for word in filter(os.path.exists, [*words, "."]):
        consent.require([Path(word).resolve(), *Path(word).resolve().parents])
    done = subprocess.run(
        [deno.binary(), *(words or ["--version"])],
        env=os.environ | deno.QUIET,
        capture_output=session.interactive,
    )
    said = (done.stdout + done.stderr).decode(errors="replace").rstrip() if session.interactive else ""
    return Note(said, exit_status=done.returncode)


def _split(words: list[str]) -> tuple[list[str], Path, list[str]]:
    """Deno's flags, the file, and the script's own arguments."""
    from ..flow import library

    for index, word in enumerate(words):
        if not word.startswith("-") and (index == 0 or words[index - 1] not in _TAKE_A_VALUE):
            path = Path(word).expanduser()
            if not path.is_file():
                try:
                    path = library.locate(word)
                except NotFound:
                    raise NotFound(f"There is no file {word}, nor a flow of that name.") from None
            if path.suffix == ".py":
                raise UsageError(f"{path} is Python. Run it with: rote flow run {word}")
            return words[:index], path.absolute(), words[index + 1 :]
    raise UsageError("`deno run` needs a file. Usage: deno run [--allow-all] FILE [ARGUMENTS …]")


def _script(
    session: Session, path: Path, flow: Flow | None, flags: list[str], arguments: list[str], json: bool
) -> Any:
    from ..executor.environment import protect_environment
    from ..govern import consent
    from ..govern.redaction import redactor
    from ..reach import deno
    from ..runner import preflight
    from ..runner.output import FlowOutput
    from ..runner.play import launch, package, script
    from ..runner.play.operations import Operations

    consent.require_flow(path)
    host = _ScriptHost(preflight.check(flow) if flow else None)
    if flow:
        preflight.unlock(flow)
        package.check(flow)

    def opened(name: str | None) -> Session:
        own = Session(workspaces.find(name, create=True) if name else session.workspace, host)
        own.on_confirmation = lambda error: _explain(error, own.name, flow)
        return own

    mode, arguments = _without_mode(arguments)
    marker = launch.new_marker() if json or session.interactive else None
    settings = {"mode": "json" if json else mode, "marker": marker, "pins": flow.fingerprints if flow else {}}
    launch.install_sdk()
    protect_environment()
    done = script.run(
        path, arguments, Operations(opened), flags=flags, settings=settings, capture=bool(marker)
    )
    if marker is None:
        return Note("", exit_status=done.returncode if done.returncode >= 0 else 128 - done.returncode)
    done.stdout, done.stderr = redactor().known(done.stdout), redactor().known(done.stderr)
    output = FlowOutput()
    launch.Printed.read(done.stdout, marker).give(output)
    if done.returncode:
        raise RunFailed(f"{output.human_text}\n{path.name} failed: {deno.complaint(done, path)}".lstrip())
    sys.stderr.write(done.stderr.decode(errors="replace"))
    return Note(output.text(mode), {"result": output.json, "summary": output.summary_text})


def _without_mode(arguments: list[str]) -> tuple[str, list[str]]:
    """`--output` with any other value, such as a file's name, is the script's own."""
    from .flow_run import MODES

    for index in range(len(arguments)):
        for length in (1, 2):
            name, _, mode = "=".join(arguments[index : index + length]).partition("=")
            if name == "--output" and mode in MODES:
                return mode, arguments[:index] + arguments[index + length :]
    return "human", arguments


class _ScriptHost(Host):
    """Each run of a blessed script sends its writes anew. An unblessed one is a person trying things out."""

    def __init__(self, permit: Permit | None) -> None:
        from ..executor import Attempt

        self.permit = permit
        self.attempt = Attempt(os.urandom(8).hex())

    def place(self, context: Context, *, from_python: bool) -> None:
        context.permit = self.permit
        if self.permit and self.permit.permissions:
            context.attempt = self.attempt


def _explain(error: ConfirmationRequired, workspace: str, flow: Flow | None) -> None:
    """A nonce belongs to a workspace, and a script usually opens a new one each time."""
    nonce = error.details["nonce_token"]
    bless = f"rote flow bless {flow.reference}" if flow else "give it frontmatter, then `rote flow bless` it"
    advice = (
        f'Repeat the call in workspace {workspace} with "_nonce": "{nonce}". '
        f"To let the script write unasked: {bless}"
    )
    what = str(error).partition("\nRun it again")[0]
    error.args = (f"{what}\n{advice}",)
