"""What a `%rote` line would do, read from its text alone, for tracking and crystallizing."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ..errors import RoteError
from ..record.reference import Reference, references
from .arguments import parse_arguments
from .dispatch import call_of
from .grammar import Invocation, parse
from .words import Word, split

if TYPE_CHECKING:
    from ..cells.statement import Magic


def read_magic(line: str, cell: str | None) -> Magic:
    from ..cells.statement import Magic

    try:
        words = split(line)
        return _read(parse(words), words, cell)
    except RoteError:
        return Magic(kind="inert")  # it failed in the notebook too


def _read(invocation: Invocation, words: list[Word], cell: str | None) -> Magic:
    from ..cells.statement import Magic
    from .query import collected, expression_of

    command, given, options = invocation
    if command.inert or options.get("help"):
        return Magic(kind="inert")
    if command.name == "flow run":
        from .flow_run import call_for

        call, line = call_for(given, options), _without_notebook_words(words)
        return (
            Magic(kind="call", call=call, name=options.get("as"), line=line) if call else Magic(kind="inert")
        )
    if command.reaches:
        line, body = _without_notebook_words(words), cell and _NONCE.sub("", cell)
        return Magic(
            kind="call", call=call_of(invocation, cell)[0], name=options.get("as"), line=line, cell=body
        )
    if command.name == "query":
        path = expression_of(given[1:], cell)
        reference = Reference(given[0].removeprefix("@"), collected(path) if options.get("all") else path)
        return Magic(kind="query", reference=reference, name=options.get("save"))
    if command.name == "tag":
        return Magic(kind="tag", reference=Reference(given[0].removeprefix("@")), name=str(given[1]))
    if command.name == "set":
        values = parse_arguments(given, cell)
        return Magic(
            kind="set", values={name: value for name, value in values.items() if not references(value)}
        )
    if command.name == "params":
        return Magic(kind="params")
    return Magic(kind="cell" if command.name == "cell" else "other", name=options.get("as"))


_NONCE = re.compile(r',\s*"_nonce"\s*:\s*"\w*"|"_nonce"\s*:\s*"\w*"\s*,?|(?m:^_nonce:.*\n?)')


def _without_notebook_words(words: list[Word]) -> str:
    kept: list[str] = []
    stream = iter(words)
    for word in stream:
        if word.raw in ("--as", "--nonce", "--resume"):
            next(stream, None)
        elif word.raw != "--again" and not word.raw.startswith(("--as=", "--nonce=", "--resume=", "_nonce=")):
            kept.append(_NONCE.sub("", word.raw))
    return " ".join(kept)
