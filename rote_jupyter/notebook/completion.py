"""Tab completion for `%rote`: commands, adapters, tools, arguments, names, and paths in real responses."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from IPython.core.completer import CompletionContext, SimpleCompletion, SimpleMatcherResult

from ..commands import grammar
from ..commands.words import split
from ..errors import RoteError
from ..record import query
from ..record.unit import Unit

if TYPE_CHECKING:
    from ..api.session import Session

MOST = 500
_MAGIC = re.compile(r"\s*(?:[^%#=]+=\s*)?%%?rote\s+(.*)")
_PATH = r"""((?:\.[\w-]+|\.?\[-?\d*\]|\.?\["(?:[^"\\]|\\.)*"\])*)\.([\w-]*)$"""
_IN_REFERENCE = re.compile(r"@([\w-]+)\{\[?" + _PATH)
_IN_QUERY = re.compile(r"""(?:(?:query|schema)\s+)?@([\w-]+)\s+(?:-r\s+)?['"]?\[?""" + _PATH)


class Offer(NamedTuple):
    typed: str
    """The end of the line, which a choice replaces."""
    choices: Iterable[str]
    kind: str


def matches(
    session: Session, variables: Mapping[str, Any], context: CompletionContext
) -> SimpleMatcherResult:
    offer = None
    if magic := _MAGIC.fullmatch(context.text_until_cursor):
        with suppress(RoteError):  # a half-typed line is often wrong
            offer = _offer(session, variables, magic[1])
    if offer is None:
        return {"completions": []}
    fitting = (choice for choice in dict.fromkeys(offer.choices) if choice.startswith(offer.typed))
    completions = [SimpleCompletion(choice, type=offer.kind) for choice in islice(fitting, MOST)]
    return {"completions": completions, "matched_fragment": offer.typed, "suppress": True, "ordered": True}


def _offer(session: Session, variables: Mapping[str, Any], line: str) -> Offer | None:
    if found := _IN_REFERENCE.search(line) or _IN_QUERY.match(line):
        name, parent, typed = found.groups()
        return Offer("." + typed, _fields(session.unit(name), parent), "field") if session.opened else None
    if found := re.search(r"(?:^|[\s='\"])([@$])([\w-]*)$", line):
        return Offer(
            found[1] + found[2], [found[1] + n for n in _names(session, variables, found[1])], "name"
        )
    typed = re.split(r"\s", line)[-1]
    words = [str(word) for word in split(line.removesuffix(typed))]
    names = [name.split() for command in grammar.all_commands() for name in command.names[:1]]
    following = [name[len(words)] for name in names if name[: len(words)] == words and name[len(words) :]]
    if following and not typed.startswith("-"):
        return Offer(typed, following, "command")
    if not words:
        return None
    command, given, _ = grammar.parse([*words, "--help"])
    if typed.startswith("-"):
        return Offer(typed, [f"--{name}" for name in [*command.options, "yes", "help"]], "option")
    return _argument(command, given, typed)


def _argument(command: grammar.Command, given: list[str], typed: str) -> Offer | None:
    from ..flow import file, library
    from ..reach import adapters
    from .views.probe import choices

    wanted = [*command.positionals[len(given) :], command.rest][0]
    if wanted == "id" and command.name != "adapter new":
        return Offer(typed, adapters.ids(), "adapter")
    if wanted in ("tool", "tools") and command.positionals[0] == "id":
        return Offer(typed, adapters.load(given[0]).tools.names, "tool")
    if wanted == "flow":
        return Offer(typed, [path.parent.name for path in library.paths()], "flow")
    used = {word.partition("=")[0] for word in given}
    if command.name == "flow run":
        parameters = file.load(library.locate(given[0])).parameters
        return Offer(typed, [f"{one.name}=" for one in parameters if one.name not in used], "parameter")
    if command.name != "call":
        return None  # IPython's own file names serve here
    route = given[1].isupper() and given[2:3] and given[2].startswith("/")
    tool = adapters.load(given[0]).tool(" ".join(given[1 : 3 if route else 2]))
    key, equals, value = typed.partition("=")
    if equals:
        return Offer(value, [c for one in tool.parameters if one.name == key for c in choices(one)], "value")
    return Offer(typed, [f"{one.name}=" for one in tool.parameters if one.name not in used], "parameter")


def _names(session: Session, variables: Mapping[str, Any], sign: str) -> list[str]:
    kept = session.workspace.names() if session.opened else {}
    if sign == "@":
        own = [name for name, value in variables.items() if isinstance(value, Unit)]
        names = [*own, *(name for name, binding in kept.items() if binding.kind != "variable")]
    else:
        own = [n for n, v in variables.items() if not callable(v) and type(v).__name__ != "module"]
        names = [*kept, *(name for name in own if name not in ("In", "Out"))]
    return [name for name in names if not name.startswith("_")]


def _fields(unit: Unit, parent: str) -> list[str]:
    """What may follow the path `parent`. Under `[]`, the fields of the first few items."""
    fields: list[str] = []
    for index in range(5 if "[]" in parent else 1):
        keys = query.plain_path(parent.replace("[]", f"[{index}]") or ".")
        level = None if keys is None else query.children(unit, keys)
        fields += (
            [query.path_text([key]) for key in level]
            if isinstance(level, dict)
            else [".[0]", ".[]"] * bool(level)
        )
    return fields
