"""Running a flow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..api.names import Names
from ..api.session import Session
from ..errors import NotFound, RunFailed, UsageError
from ..record.entry import Call
from ..record.scope import UNSET, Resolver
from ..record.values import as_text, plain, pretty
from .grammar import command
from .results import Note

if TYPE_CHECKING:
    from ..flow.model import Flow
    from ..record.unit import Unit
    from ..runner.run import Run
    from ..runner.start import Options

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
    executor: str | None = None,
    as_: str | None = None,
    each: str | None = None,
    **_: str,
) -> Run | Unit | Note:
    """Run a flow, by name or path. Give parameters as `name=value`, as `--name value`, or in order.

    `--output` is human (the default), summary (one line) or json (the result alone).
    `--resume RUN` or `--resume latest` restores the finished steps and runs the rest; on a finished run it
    prints the same facts again, with no request. `--dry-run` checks everything and shows the plan.
    `--executor tcp://HOST:PORT` puts the Python and process steps on a Dask cluster.
    In a notebook, or with `--as` or `--each`, the result is a unit, which crystallizes into a `flow` step.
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
    options = Options(resume=resume, nonces=nonce or (), again=again, max_concurrency=max_concurrency)
    options.executor, options.progress = executor, session.progress
    as_unit = session.interactive or session.assigned or as_ or each
    if dry_run:
        return _plan(
            found, Resolver(Names(session.workspace, session.host)).resolve(given) if as_unit else given
        )
    if as_unit:
        return _recorded(session, _call(flow, given, each), options, as_, output)
    finished = run_flow(found, given, options)
    try:
        finished.require_ok()
    except RunFailed as error:
        error.shown = _despite_failure(finished, output, held=error.code != RunFailed.code)
        raise
    return finished if output == "human" else Note(finished.output.text(output), finished.to_json())


def _despite_failure(run: Run, output: str, *, held: bool) -> str | None:
    """A presentation reports on a failed run too. A public play's result is printed in place of the error."""
    if not run.output.presented:
        return None
    if output == "json" and (held or not run.flow.lenient or run.output.value is None):
        return None
    return run.output.text(output)


def call_for(words: Sequence[str], options: Mapping[str, Any]) -> Call | None:
    """The call that a `flow run` line spells; None if it only plans."""
    from ..flow import library
    from ..flow.parameters import from_words

    if options.get("dry-run"):
        return None
    try:
        given = from_words(library.find(words[0]), words[1:])
    except NotFound:  # named by a variable, or not on this machine
        given = {name: value for name, _, value in (str(word).partition("=") for word in words[1:])}
    return _call(words[0], given, options.get("each"))


def _call(flow: str, given: dict[str, Any], each: str | None) -> Call:
    call = Call("flow", {"flow": str(flow), "params": given})
    if each is not None:
        from .dispatch import each_of

        call.each = each_of(each)
    return call


def _recorded(session: Session, call: Call, options: Options, name: str | None, output: str) -> Unit | Note:
    from ..runner.steps import flow as step

    if call.each and options.resume:
        raise UsageError("--resume names one run, so it cannot go with --each. Repeating the line goes on.")
    token = step.TYPED.set(options)
    try:
        unit = session.perform(call, name=name, again=options.again)
    finally:
        step.TYPED.reset(token)
    steps = unit.entry.extra.get("steps", {}).values()
    if unit.entry.writes and steps and all(one["status"] in ("restored", "skipped") for one in steps):
        unit.notice = "it has already run here, so no write was sent again (--again runs it anew)"
    if output == "human" or session.assigned:
        return unit
    text = pretty(unit.json()) if output == "json" or call.each else step.run_of(unit).output.summary_text
    return Note(text, {"id": unit.id, "result": unit.json()})


def _plan(flow: Flow, given: dict[str, Any]) -> Note:
    from contextlib import closing

    from ..govern.redaction import redactor
    from ..runner import inputs
    from ..runner.body import Body
    from ..runner.start import check

    check(flow, planning=True)
    with closing(Body(flow)) as body:
        bound = inputs.bind(flow, body, given)
    params = {name: redactor().variable(name, plain(v)) for name, v in bound.items() if v is not UNSET}
    dag = flow.dag()
    lines = [f"{name} = {as_text(value)}" for name, value in params.items()]
    layers = [[node.id for node in layer] for layer in dag.layers()]
    return Note(
        "\n".join([repr(dag), *lines, "Dry run: nothing was sent."]), {"params": params, "layers": layers}
    )
