"""Running a flow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..api.names import Names
from ..api.session import Session
from ..errors import UsageError
from ..record.scope import UNSET, Resolver
from ..record.values import as_text, plain, pretty
from .grammar import command
from .results import Note

if TYPE_CHECKING:
    from ..flow.model import Flow
    from ..runner.run import Run

MODES = ("human", "summary", "json")


@command("flow run", inert=False)
def run(
    session: Session,
    flow: str,
    *parameters: str,
    output: str = "human",
    resume: str | None = None,
    dry_run: bool = False,
    nonce: list[str] | None = None,
    again: bool = False,
    max_concurrency: int | None = None,
    **_: str,
) -> Run | Note:
    """Run a flow, by name or path. Give parameters as `name=value`, as `--name value`, or in order.

    `--output` is human (the default), summary (one line) or json (the result alone).
    `--resume RUN` or `--resume latest` restores the finished steps and runs the rest; on a finished run it
    prints the same facts again, with no request. `--dry-run` checks everything and shows the plan.
    """
    from ..flow import library
    from ..flow.parameters import from_words
    from ..runner.start import Options, run_flow

    if output not in MODES:
        raise UsageError(f"--output is one of {', '.join(MODES)}, not {output!r}.")
    if max_concurrency is not None and max_concurrency < 1:
        raise UsageError("--max-concurrency must be at least 1.")
    found = library.find(flow)
    given: dict[str, Any] = from_words(found, parameters)
    if session.interactive:
        given = Resolver(Names(session.workspace, session.host)).resolve(given)
    if dry_run:
        return _plan(found, given)
    options = Options(resume=resume, nonces=nonce or (), again=again, max_concurrency=max_concurrency)
    options.progress = session.progress
    finished = run_flow(found, given, options).require_ok()
    if output == "human":
        return finished
    text = finished.output.summary_text if output == "summary" else pretty(finished.output.json)
    return Note(text, finished.to_json())


def _plan(flow: Flow, given: dict[str, Any]) -> Note:
    from contextlib import closing

    from ..govern.redaction import redactor
    from ..runner import inputs, preflight
    from ..runner.body import Body

    preflight.check(flow)
    with closing(Body(flow)) as body:
        bound = inputs.bind(flow, body, given)
    params = {name: redactor().variable(name, plain(v)) for name, v in bound.items() if v is not UNSET}
    dag = flow.dag()
    lines = [f"{name} = {as_text(value)}" for name, value in params.items()]
    layers = [[node.id for node in layer] for layer in dag.layers()]
    return Note(
        "\n".join([repr(dag), *lines, "Dry run: nothing was sent."]), {"params": params, "layers": layers}
    )
