"""Hooks rote's values into IPython's display. `%load_ext` runs this, so all else is imported on first use."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .live import Link

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ..api.session import Session
    from ..errors import ConfirmationRequired

VIEWS = {
    "record.unit.Unit": "run.unit_or_run",
    "record.schema.Shape": "shape.ShapeView",
    "record.dag.Dag": "dag.DagView",
    "reach.probe.Matches": "probe.ProbeView",
    "crystallize.stages.Crystal": "crystal.CrystalView",
    "archive.stats.Stats": "stats.StatsView",
    "graph.report.Report": "report.ReportView",
    "runner.run.Run": "run.RunView",
    "commands.results.Note": "results.NoteView",
    "commands.results.Listing": "results.ListingView",
    "commands.results.Answers": "results.AnswersView",
}
"""Each type's view, both by name: a type in `rote_jupyter`, its maker in `views`."""


def install(shell: InteractiveShell, session: Session) -> None:
    link = Link(shell, session)

    def bundle(view: str, value: Any) -> dict[str, Any]:
        module, _, name = view.partition(".")
        return link.bundle(getattr(import_module(f"{__package__}.views.{module}"), name)(session, value))

    formatter = shell.display_formatter.mimebundle_formatter  # type: ignore[union-attr]
    for kind, view in VIEWS.items():
        formatter.for_type_by_name(*f"rote_jupyter.{kind}".rsplit(".", 1), partial(bundle, view))

    def complete(context: Any) -> Any:
        from .completion import matches

        return matches(session, shell.user_ns, context)

    complete.__dict__.update(matcher_api_version=2, matcher_identifier="rote", matcher_priority=100)
    matchers = shell.Completer.custom_matchers
    matchers[:] = [m for m in matchers if getattr(m, "matcher_identifier", "") != "rote"] + [complete]

    if not hasattr(shell, "kernel"):
        return  # in a terminal, an error's own text says how to confirm
    from .progress import Meter

    def hold(error: ConfirmationRequired) -> None:
        shell.display_pub.publish(bundle("confirmation.ConfirmationView", error))
        if link.watched:  # the card lists the requests, so the error need not
            lines = [line for line in error._render_traceback_()[0].split("\n") if line[:1] != " "]
            error._render_traceback_ = lambda: lines  # type: ignore[method-assign]

    session.progress, session.on_confirmation = Meter(shell, link).report, hold
    link.announce()
