"""The five stages in order, and what they give."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .. import home
from ..cells.magics import Reader
from ..errors import CrystallizeError, RoteError, UsageError
from ..flow import file
from ..flow.model import Flow
from ..govern.redaction import HANDLE, redactor
from ..record.dag import Dag
from ..record.scope import UNSET
from ..record.values import as_text, plain
from . import filter, fingerprint, grouping, hoisting, proof, recording, reify, resolve, trace
from .draft import Draft, Exploration, Wishes
from .literals import Literals, Offer


@dataclass(repr=False)
class Crystal:
    """A flow that has been generated and proved; `save` writes it."""

    flow: Flow
    draft: Draft
    files: dict[str, bytes]
    proved: list[str]
    offers: list[Offer]
    saved: bool = False

    @property
    def path(self) -> Path:
        return self.flow.path

    @property
    def dag(self) -> Dag:
        return self.flow.dag()

    @property
    def unverified(self) -> list[str]:
        return [name for name in self.flow.steps if name not in self.proved]

    @property
    def inferred(self) -> list[dict[str, Any]]:
        """Literals that an earlier response also holds; `--accept VALUE` makes one an edge."""
        return [
            {"value": as_text(one.value), "reference": str(one.edge), "where": one.statement.where}
            for one in self.offers
            if one.edge
        ]

    @property
    def literals(self) -> list[dict[str, Any]]:
        """Literal arguments; `--param NAME=VALUE` makes one a parameter."""
        found = {
            (one.name, as_text(one.value)) for one in self.offers if not HANDLE.search(as_text(one.value))
        }
        return [{"name": name, "value": value} for name, value in sorted(found)]

    @cached_property
    def notes(self) -> list[str]:
        notes = [*filter.summary(self.draft), *dict.fromkeys(self.draft.notes)]
        for one in self.inferred:
            notes.append(
                "{value} ({where}) looks pasted from {reference}. To link them: --accept {value}".format(
                    **one
                )
            )
        for parameter in self.flow.parameters:
            if parameter.secret:
                notes.append(
                    f"{parameter.name} is a secret, so it is left out: `rote vault set {parameter.name.upper()}`."
                )
        if self.flow.write_permissions:
            notes.append(
                f"It writes. Each run stops for a nonce until: rote flow bless {self.flow.reference}"
            )
        return notes

    def save(self, ask: Callable[[str], bool], result: Any = UNSET) -> None:
        """`result` is what the notebook holds for the target, for `flow test` to compare with."""
        self._check_overwrite(ask)
        for name, data in sorted(self.files.items(), key=lambda item: item[0] == self.path.name):
            (self.path.parent / name).parent.mkdir(parents=True, exist_ok=True)
            home.write_atomic(self.path.parent / name, data, mode=0o644)
        workspace = self.draft.exploration.workspace
        made = {
            one.unit
            for statement in self.draft.kept
            for one in self.draft.effects[statement]
            if workspace is not None and one.workspace == workspace.name
        }
        params = proof.recorded_parameters(self.flow, self.draft)
        facts: dict[str, Any] = {
            "params": {name: plain(value) for name, value in params.items() if value is not UNSET}
        }
        facts |= {} if result is UNSET else {"result": {"value": result}}
        if unrecorded := [
            one.where for one in self.draft.kept if one.http and not (one.made or one.is_definition)
        ]:
            facts["unrecorded"] = unrecorded[0]
        recording.save(
            self.flow, [workspace[id] for id in sorted(made)] if workspace is not None else [], facts
        )
        self.saved = True

    def _check_overwrite(self, ask: Callable[[str], bool]) -> None:
        if not self.path.exists():
            return
        earlier = recording.find(self.path)
        try:
            untouched = recording.essence(file.load(self.path)) in (
                recording.essence(self.flow),
                earlier.fact("generated") if earlier is not None else None,
            )
        except RoteError:
            untouched = False
        if not untouched and not ask(f"{self.path} has been edited by hand. Replace it?"):
            raise UsageError(
                f"{self.path} was written or edited by hand. Choose another name, or add --yes to replace it.",
                code="not_confirmed",
            )

    def to_json(self) -> dict[str, Any]:
        flow = self.flow
        about = {"name": flow.name, "path": str(flow.path), "status": flow.status, "saved": self.saved}
        facts = {"steps": list(flow.steps), "parameters": flow.frontmatter.get("parameters", [])}
        checks = {"verified": self.proved, "unverified": self.unverified, "notes": self.notes}
        offers = {"inferred": self.inferred, "literals": self.literals}
        return about | facts | checks | offers | ({} if self.saved else {"source": flow.source})

    def __repr__(self) -> str:
        flow = self.flow
        if not self.saved:
            return "\n".join([flow.source, *(f"# {note}" for note in self.notes)]).rstrip()
        example = "".join(
            f" {one.name}={as_text(one.default)}"
            for one in flow.parameters
            if one.type in ("string", "integer") and one.default is not None and " " not in str(one.default)
        )
        unverified = (
            f" Unverified until `flow test`: {', '.join(self.unverified)}." if self.unverified else ""
        )
        lines = [
            f"Wrote {flow.path} ({flow.status}).",
            f"{len(self.proved)} of {len(flow.steps)} steps repeat the recorded requests.{unverified}",
        ]
        return "\n".join([*lines, *self.notes, f"Run it: rote flow run {flow.reference}{example}"])


def crystallize(exploration: Exploration, wishes: Wishes, read: Reader, destination: Path) -> Crystal:
    """`destination` is the flow's folder, or its file."""
    if not (wishes.language.isalpha() and find_spec(f"{__package__}.generate_{wishes.language}")):
        raise UsageError(f"--lang is py or ts, not {wishes.language!r}.")
    generator = import_module(f"{__package__}.generate_{wishes.language}")
    draft, literals = _grouped(exploration, wishes, read)
    resolve.run(draft)
    fingerprint.run(draft)
    for word in set(wishes.accept) - {"all", *literals.accepted}:
        raise CrystallizeError(f"--accept {word}: no call uses that value after a response that holds it.")
    path = destination if destination.suffix == Path(generator.MAIN).suffix else destination / generator.MAIN
    files = generator.files(draft)
    files[path.name] = source = files.pop(generator.MAIN)
    if leak := HANDLE.search(redactor().known(source).decode()):
        raise CrystallizeError(
            f"The flow would hold the secret {leak[1]}. Read it with rote.secret({leak[1].upper()!r}) instead."
        )
    flow = file.parse(source.decode(), path.absolute())
    offers = [offer for statement in draft.kept for offer in literals.offers(statement)]
    return Crystal(flow, draft, files, proof.prove(flow, draft), offers)


def _grouped(exploration: Exploration, wishes: Wishes, read: Reader) -> tuple[Draft, Literals]:
    """Filtering and grouping may each learn something that sends the work back a step."""
    draft, literals = trace.begin(exploration, wishes, read)
    while filter.run(draft):
        reify.run(draft)
        hoisting.run(draft)
        if grouping.run(draft):
            return draft, literals
    return _grouped(exploration, wishes, read)
