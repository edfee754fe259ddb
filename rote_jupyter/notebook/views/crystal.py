"""A crystallized flow, and the dialog that makes one."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup

from ...commands.crystallize import crystallize
from ...errors import CrystallizeError, RoteError
from ...record.values import as_text, clip
from .. import live
from .base import Fields, Reply, View, quoted
from .dag import GraphView

if TYPE_CHECKING:
    from ...api.session import Session
    from ...crystallize.stages import Crystal


class CrystalView(GraphView):
    template = "crystal.html"
    value: Crystal

    def source(self, limit: int) -> Markup:
        from pygments import highlight
        from pygments.formatters import HtmlFormatter
        from pygments.lexers import get_lexer_by_name

        def lit(text: str, language: str) -> str:
            lexer = get_lexer_by_name(language, stripnl=False, ensurenl=False)
            return str(highlight(text, lexer, HtmlFormatter(nowrap=True)))

        source = clip(self.value.flow.source, limit)
        if parts := re.fullmatch(r'(.*?\n---\n)(.*?\n)(---\n"""\n)(.*)', source, re.DOTALL):
            quiet = Markup('<span class="c1">{}</span>').format
            return Markup(
                f"{quiet(parts[1])!s}{lit(parts[2], 'yaml')}{quiet(parts[3])!s}{lit(parts[4], 'python')}"
            )
        return Markup(lit(source, "python" if self.value.path.suffix == ".py" else "typescript"))

    @property
    def run_line(self) -> str:
        flow = self.value.flow
        simple = [one for one in flow.parameters if isinstance(one.default, str | int | float)]
        words = [
            quoted(as_text(one.default), f"{one.name}=") for one in simple if "\n" not in str(one.default)
        ]
        return " ".join(["%rote flow run", quoted(flow.reference), *words])

    def ask_source(self) -> Reply:
        return self.reply("source.html", source=self.source(1_000_000))

    def ask_dialog(self) -> Reply:
        wishes = self.value.draft.wishes
        return open_dialog(
            self.session, Start(wishes.name, wishes.description, next(iter(wishes.targets), ""))
        )


class Start(NamedTuple):
    """What the dialog opens with. No `target` means the newest result."""

    name: str
    description: str = ""
    target: str | None = None


class DialogView(View):
    template = "dialog.html"
    value: Start

    @property
    def targets(self) -> list[str]:
        """Tags, then the variables that come from calls, the newest last."""
        tags = [name for name, one in self.session.workspace.names().items() if one.kind == "tag"]
        return list(dict.fromkeys(filter(None, [*tags, *self.session.host.results(), self.value.target])))

    def ask_preview(self, fields: Fields) -> Reply:
        return self._attempt(fields, preview=True)

    def ask_save(self, fields: Fields) -> Reply:
        return self._attempt(fields, preview=False)

    def _attempt(self, fields: Fields, *, preview: bool) -> Reply:
        """What is ticked stays on offer, though a lifted literal is no longer a literal."""
        one = dict(fields)
        ticked = {
            key: [v for k, v in fields if k == key and v] for key in ("target", "param", "accept", "keep")
        }
        options: dict[str, Any] = {key: ticked[key] for key in ("target", "param", "accept")}
        options |= {"description": one["description"].strip() or None, "release": "release" in one}
        name = one["name"].strip()
        loose, shown, error = [], None, None
        try:
            try:
                crystal = crystallize(self.session, name, **options, preview=preview)
            except CrystallizeError as asked:
                if asked.code != "keep_or_drop":
                    raise
                loose = asked.details["undecided"]
                options["keep"] = [act["id"] for act in loose if act["id"] in ticked["keep"]]
                options["drop"] = [act["id"] for act in loose if act["id"] not in ticked["keep"]]
                crystal = crystallize(self.session, name, **options, preview=preview)
            shown = CrystalView(self.session, crystal)
        except RoteError as refused:
            error = str(refused)
        literals = {f"{x['name']}={x['value']}" for x in shown.value.literals} if shown else set()
        pasted = {x["value"]: x["reference"] for x in shown.value.inferred} if shown else {}
        return self.reply(
            "dialog_result.html",
            shown=shown,
            error=error,
            ticked=ticked,
            lifted=[word.partition("=")[0] for word in ticked["param"]],
            loose=loose,
            literals=sorted(literals | {*ticked["param"]}),
            pasted=sorted((dict.fromkeys(ticked["accept"], "its response") | pasted).items()),
            line=_line(name, options),
        )


def open_dialog(session: Session, start: Start) -> Reply:
    dialog = DialogView(session, start)
    live.keep(dialog)
    return {"html": dialog.html(live=True)}


def _line(name: str, options: dict[str, Any]) -> str:
    words = ["%rote crystallize", quoted(name)]
    for option, given in options.items():
        for value in given if isinstance(given, list) else filter(None, [given]):
            words.append(f"--{option}" if value is True else f"--{option} {quoted(value)}")
    return " ".join(words).replace("$", "$$")  # as typed, a `$` would start a variable
