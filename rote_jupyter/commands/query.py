"""Reading a unit with jq."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..record.entry import Use
from .grammar import command
from .results import Answers

if TYPE_CHECKING:
    from ..api.session import Session


@command("query", short={"r": "raw", "s": "save"}, inert=False)
def query(
    session: Session,
    address: str,
    *expression: str,
    raw: bool = False,
    save: str | None = None,
    all: bool = False,
    cell: str | None = None,
) -> Any:
    """Read a unit with jq, making no request.

    `@N 'JQ'` is short for this, and a `%%rote` body can hold the expression. Every result is shown.
    Assigned to a variable, or saved, the expression must give exactly one result; --all gives a list.

    -r shows text without its quotes. -s NAME saves the result as $NAME, which keeps its link to the unit.

        %rote @pulls '.[] | select(.draft) | .title' -r
        number = %rote @pulls .[0].number
    """
    unit = session.unit(address)
    text = expression_of(expression, cell)
    if not (save or session.assigned):
        results = unit.query_all(text)
        return Answers(results, raw)
    value = unit.query_all(text) if all else unit.query(text)
    if save:
        session.bind(save, value, Use(unit.id, collected(text) if all else text))
    return value if session.assigned else Answers(value if all else [value], raw)


def expression_of(words: Sequence[str], cell: str | None) -> str:
    """The jq in a command's words or its cell body. Unquoted jq arrives as several words."""
    body = (cell or "").strip()
    if body and words:
        raise UsageError("The expression is given twice. Keep the one on the line, or the cell body.")
    if len(words) == 1:
        return str(words[0])
    return " ".join(getattr(word, "raw", word) for word in words) or body or "."


def collected(expression: str) -> str:
    """jq whose one result is the list of `expression`'s."""
    from ..record.paths import normalized

    return f"[{normalized(expression)}" + ("\n]" if "#" in expression else "]")
