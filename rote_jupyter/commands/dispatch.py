"""Running a command, for any interface."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ..api.caller import CALLER, Caller
from ..api.failures import explained
from ..api.names import Names
from ..api.session import Session
from ..errors import UsageError
from ..govern import consent
from ..record.entry import Call
from ..record.reference import map_text
from ..record.scope import Resolver
from ..record.values import as_text
from .grammar import Invocation, parse
from .results import Note, to_json


@explained()
def run(session: Session, words: Sequence[str], cell: str | None = None) -> Any:
    "".join(words).encode()  # a shell can pass bytes that are not text
    invocation = parse(words)
    command, options = invocation.command, invocation.options
    if options.get("help"):
        return Note(command.help, {"usage": command.usage})
    if "workspace" in options and "workspace" not in command.options:
        session = session.other(options["workspace"])
    token = CALLER.set(CALLER.get()._replace(yes=bool(options.get("yes"))))
    asking = consent.ASK.set(session.ask)
    try:
        if not command.reaches:
            invocation = _filled_in(session, invocation)
            value = command.function(session, *invocation.words, **invocation.keywords(cell))
            in_python = session.interactive or session.assigned
            return to_json(value) if options.get("json") and in_python and command.inert else value
        call, nonce = call_of(invocation, cell)
        if command.aside and "as" not in options and (value := command.aside(session, call)) is not None:
            return value
        unit = session.perform(call, name=options.get("as"), nonce=nonce, again=options.get("again", False))
        return session.value_of(unit)
    finally:
        consent.ASK.reset(asking)
        CALLER.reset(token)


def _filled_in(session: Session, invocation: Invocation) -> Invocation:
    """A command's named words and options may use variables: `adapter new shop $spec --base-url $url`.

    The words of its `*rest` are its own to read: they may be jq, SQL, or a call's arguments.
    """

    def filled(word: Any) -> Any:
        if not isinstance(word, str) or "$" not in word:
            return word
        return str(as_text(Resolver(Names(session.workspace, session.host)).resolve(word)))

    if not (session.interactive or CALLER.get().variables):
        return invocation
    named = len(invocation.command.positionals)
    words = [*map(filled, invocation.words[:named]), *invocation.words[named:]]
    return invocation._replace(words=words, options={k: filled(v) for k, v in invocation.options.items()})


def run_line(line: str, cell: str | None = None, /, **variables: Any) -> Any:
    """Run what would follow `%rote`, and give its value. `variables` are what `$name` and `@name` can see."""
    from ..api.functions import workspace
    from .words import split

    token = CALLER.set(Caller(variables, assigned="_"))
    try:
        return run(workspace(), split(line), cell)
    finally:
        CALLER.reset(token)


def call_of(invocation: Invocation, cell: str | None) -> tuple[Call, str | None]:
    """The call that a `@reach` command's words spell, and its nonce, which is no part of it."""
    call: Call = invocation.command.function(*invocation.words, **invocation.keywords(cell))
    call.fields = map_text(call.fields, str)
    nonce = invocation.options.get("nonce")
    for arguments in call.fields.values():
        if isinstance(arguments, dict) and "_nonce" in arguments:
            nonce = str(arguments.pop("_nonce"))
    if (each := invocation.options.get("each")) is not None:
        call.each = each_of(each)
    return call, nonce


def each_of(word: str) -> str:
    """What follows `--each`, as a reference: `@pulls` and a bare variable's name will do."""
    if re.fullmatch(r"@[\w-]+", word):
        return word + "{.}"
    if word.isidentifier():
        return "$" + word
    if word[:1] not in ("@", "$", "["):
        raise UsageError(f"--each takes a reference such as @pulls{{.[]}} or $rows, not {word!r}.")
    return str(word)
