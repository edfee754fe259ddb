"""Turning an exploration into a flow."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..api.session import Session
from ..errors import CrystallizeError, RoteError, UsageError
from ..record.scope import UNSET
from .grammar import command

if TYPE_CHECKING:
    from ..crystallize.draft import Wishes
    from ..crystallize.stages import Crystal


@command("crystallize", short={"o": "output"}, bare={"keep": "all", "drop": "all", "accept": "all"})
def crystallize(
    session: Session,
    name: str,
    *,
    from_: str | None = None,
    target: list[str] | None = None,
    param: list[str] | None = None,
    keep: list[str] | None = None,
    drop: list[str] | None = None,
    accept: list[str] | None = None,
    description: str | None = None,
    release: bool = False,
    lang: str = "py",
    output: str | None = None,
    preview: bool = False,
) -> Crystal:
    """Turn this notebook, a workspace (`--workspace`) or a saved notebook (`--from X.ipynb`) into a flow.

    --target names a unit, tag or variable: the flow keeps what that needs, and returns it. It may be repeated.
    With none, the flow returns every current result.
    --keep and --drop decide about each write or saved file that the target does not need; alone, they mean all.
    --param NAME=VALUE makes a parameter of a literal, and --param NAME of a variable.
    --accept VALUE links a pasted id to the response that it came from.
    The flow is a draft until --release. -o writes it to a file or folder, and --preview only shows it.
    """
    from ..crystallize import stages
    from ..crystallize.draft import Exploration, Wishes
    from ..flow import file, library
    from .magic_reader import read_magic

    destination = library.folder_for(name)
    destination = Path(output).expanduser() if output else destination
    pending = {} if from_ else session.workspace.fact("pending") or {}
    description = description or pending.get("description")
    if not description and (main := destination if destination.is_file() else library.main_in(destination)):
        with suppress(RoteError):
            description = file.load(main).description
    wishes = Wishes(name=str(name), targets=target or pending.get("targets") or [], lifted=_lifted(param or []),
                    keep=keep or [], drop=drop or [], accept=accept or [], description=str(description or ""),
                    release=release, language=lang)  # fmt: skip
    if from_:
        crystal = _from_notebook(Path(from_).expanduser(), wishes, destination)
    else:
        workspace = session.workspace
        if workspace.fact("run"):
            raise UsageError(
                f"{workspace.name} is a run of the flow {workspace.fact('run')['flow']}, not an exploration."
            )
        runs = session.host.runs(workspace)
        exploration = Exploration(
            title=f"workspace {workspace.name}", runs=runs, workspace=workspace, directory=Path.cwd()
        )
        exploration.notebook = workspace.fact("notebook")
        crystal = stages.crystallize(exploration, wishes, read_magic, destination)
    if not preview:
        crystal.save(session.ask, UNSET if from_ else _result_now(session, crystal))
        if pending:
            session.workspace.set_fact("pending", None)
    return crystal


@command("workspace export", short={"o": "output"}, bare={"keep": "all", "drop": "all"})
def export(
    session: Session,
    workspace_name: str,
    name: str | None = None,
    *,
    target: list[str] | None = None,
    param: list[str] | None = None,
    keep: list[str] | None = None,
    drop: list[str] | None = None,
    description: str | None = None,
    release: bool = False,
    output: str | None = None,
) -> Crystal:
    """Crystallize a workspace, as a flow of the same name unless you give another. See `crystallize`."""
    owner = session.other(workspace_name)
    name = name or (owner.workspace.fact("pending") or {}).get("name") or workspace_name
    return crystallize(owner, name, target=target, param=param, keep=keep, drop=drop, description=description,
                       release=release, output=output)  # fmt: skip


def _lifted(words: list[str]) -> dict[str, str | None]:
    lifted = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not name.isidentifier():
            raise UsageError(f"--param takes NAME=VALUE or a variable's name, not {word!r}.")
        lifted[name] = value if equals else None
    return lifted


def _from_notebook(path: Path, wishes: Wishes, destination: Path) -> Crystal:
    """A notebook keeps only each cell's last run, so the order of those may not stand by itself."""
    from ..crystallize import saved, stages
    from ..crystallize.draft import Exploration
    from .magic_reader import read_magic

    def in_order(runs: list[Any]) -> Crystal:
        exploration = Exploration(
            title=path.name, runs=runs, workspace=None, directory=path.absolute().parent
        )
        exploration.notebook = path.name
        return stages.crystallize(exploration, wishes, read_magic, destination)

    first, *other = saved.read_notebook(path)
    try:
        return in_order(first)
    except CrystallizeError as error:
        if not other or error.code not in ("unknown_name", "unknown_target"):
            raise
        crystal = in_order(other[0])
        crystal.draft.notes.append(
            "The cells were taken from top to bottom: the order they last ran in does not stand alone."
        )
        return crystal


def _result_now(session: Session, crystal: Crystal) -> Any:
    """What the flow should return on its recording, where the kernel or the workspace still holds it."""
    from ..record import query
    from ..runner.output import FlowOutput

    draft, values = crystal.draft, {}
    for name, source in draft.results.items():
        provider = source.version.provider
        if provider.unit is not None and not source.version.changers:
            unit = session.workspace[provider.unit]
            values[name] = query.run(source.path, unit)[0] if source.path else session.value_of(unit)
        elif draft.versions.get(source.name) is source.version and (
            found := session.host.variable(source.name)
        ):
            values[name] = found.value
        else:
            return UNSET
    output = FlowOutput()
    output.result(next(iter(values.values())) if len(draft.wishes.targets) == 1 else values)
    return output.json
