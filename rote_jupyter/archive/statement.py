"""Finding units, variables and tables in SQL, and giving back plain SQL with names in their place."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..errors import BadReference, UsageError
from ..record.reference import Reference, closing_brace, scan

VIEWS = ("workspaces", "commands", "responses", "dependencies", "variables", "queries")

_TOKEN = re.compile(
    r"""(?P<blank>\s+|--[^\n]*|/\*.*?\*/)
      | (?P<text>[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$)
      | (?P<name>[^\W\d][\w$]*|"(?:[^"]|"")*")
      | (?P<unit>@(?:\d+|[^\W\d]\w*(?:-[^\W\d]\w*)*))
      | (?P<variable>\$[^\W\d]\w*)
      | (?P<other>\d[\w.]*|<@|::|:=|.)""",
    re.VERBOSE | re.DOTALL,
)
_BEFORE_SUBJECT = {"describe", "summarize", "pivot", "unpivot", "table"}
_QUERY_STARTS = {"select", "with", "from", "values", "lateral", *_BEFORE_SUBJECT}
_AFTER_FROM = {"select", "where", "group", "having", "order", "limit", "offset", "qualify", "window", "union"}
_AFTER_FROM |= {"intersect", "except", "values", ";"}
_TAKE_FROM = {"extract", "substring", "trim", "overlay"}


class Token(NamedTuple):
    kind: str
    text: str

    @property
    def word(self) -> str:
        return self.text.lower()

    @property
    def name(self) -> str:
        return self.text[1:-1].replace('""', '"') if self.text.startswith('"') else self.text


class Statement(NamedTuple):
    sql: str
    tables: dict[str, Reference]
    """What each name in `sql` that is no view stands for."""
    params: dict[str, Reference]


def tokens(sql: str) -> list[Token]:
    found, position = [], 0
    while match := _TOKEN.match(sql, position):
        end = match.end()
        if match["unit"] and sql[end : end + 1] == "{":
            if (closed := closing_brace(sql, end)) is None:
                raise BadReference(f"{match[0]}{{… has no closing brace.")
            end = closed
        found.append(Token(match.lastgroup or "other", sql[position:end]))
        position = end
    return found


def parse(sql: str) -> Statement:
    """A reference is a table where SQL expects one, as is a bare name; elsewhere it is a bound value."""
    every = tokens(sql)
    code = {index: token for index, token in enumerate(every) if token.kind != "blank"}
    if not code:
        raise UsageError('Give a query, as in: sql "select tool, count(*) from commands group by all"')
    places = _table_places(code)
    own = {*VIEWS, *_common_tables(list(code.values()))}
    bare = [code[index].name for index in sorted(places) if code[index].kind == "name"]
    tables = {name: Reference(name) for name in bare if name.lower() not in own and name.isidentifier()}
    params: dict[str, Reference] = {}
    pieces = [token.text for token in every]
    for index, token in code.items():
        if token.kind in ("unit", "variable"):
            reference = _reference(token)
            if index in places:
                pieces[index] = _spelled(_named(reference, tables, own))
            else:
                pieces[index] = "$" + _named(reference, params, set())
    return Statement("".join(pieces).strip(), tables, params)


def unescaped(template: str) -> str:
    """A step's `query` as SQL. Values are bound, never pasted in: `$name` there is SQL's own parameter."""
    return "".join(map(str, scan(template)))


def views_in(sql: str, *, qualified: bool = True) -> list[str]:
    """The views that `sql` reads; with `qualified`, those written as `main.commands` too."""
    code = {index: token for index, token in enumerate(tokens(sql)) if token.kind != "blank"}
    named = {code[index].name.lower() for index in _table_places(code)}
    if qualified:
        names = [token.name.lower() for token in code.values()]
        named |= {c for a, b, c in zip(names, names[1:], names[2:], strict=False) if (a, b) == ("main", ".")}
    return [view for view in VIEWS if view in named]


def _reference(token: Token) -> Reference:
    if token.kind == "variable":
        return Reference(token.text[1:])
    name, _, path = token.text[1:].partition("{")
    return Reference(name, path[:-1].strip() or ".")


def _named(reference: Reference, taken: dict[str, Reference], reserved: set[str]) -> str:
    """The reference's own name if that is free, so that `pulls.id` works after `from @pulls`."""
    stem = f"unit_{reference.name}" if reference.name.isdecimal() else reference.name.replace("-", "_")
    name, number = stem, 1
    while taken.get(name) != reference and name.lower() in reserved | {other.lower() for other in taken}:
        number += 1
        name = f"{stem}_{number}"
    taken[name] = reference
    return name


def _spelled(name: str) -> str:
    return name if "_" in name else f'"{name}"'  # it could be a keyword


def _table_places(code: dict[int, Token]) -> set[int]:
    """The indexes of the tokens that stand where a table does."""
    places = set()
    words = ["", "", *(token.word for token in code.values()), ""]
    opened = [("", False)]  # for each open bracket: the word before it, and whether it is in a FROM clause
    expected = False
    for position, (index, token) in enumerate(code.items()):
        earlier, previous, word, following = words[position : position + 4]
        caller, in_from = opened[-1]
        bare = token.kind == "name" and word not in _QUERY_STARTS and following not in ("(", ".", ":")
        if expected and (bare or token.kind in ("unit", "variable")):
            places.add(index)
        if word in ("(", "[", "{"):
            opened.append((previous, False))
            expected = expected and word == "("
            continue
        if word in (")", "]", "}") and len(opened) > 1:
            opened.pop()
        keyword = word if previous != "." else ""
        comparing = previous == "distinct" and earlier in ("is", "not")
        starts = keyword == "from" and caller not in _TAKE_FROM and not comparing
        if starts or keyword in _AFTER_FROM:
            opened[-1] = (caller, starts)
        subject = word in _BEFORE_SUBJECT and previous in ("", "(", ")", ";") and not in_from
        expected = starts or subject or keyword == "join" or (in_from and word in (",", ":"))
    return places


def _common_tables(code: list[Token]) -> set[str]:
    """The names that WITH defines."""
    names = set()
    words = [token.word for token in code]
    for index, token in enumerate(code[1:], 1):
        if token.kind == "name" and words[index - 1] in ("with", "recursive", ","):
            after = index + 1
            if words[after : after + 1] == ["("] and ")" in words[after:]:
                after = words.index(")", after) + 1
            if words[after : after + 2] in (
                ["as", "("],
                ["as", "materialized"],
                ["as", "not"],
                ["using", "key"],
            ):
                names.add(token.name.lower())
    return names
