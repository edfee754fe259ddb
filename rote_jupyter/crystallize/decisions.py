"""`--keep` and `--drop`: which writes and saved files go into the flow, though no target needs them."""

from __future__ import annotations

import ast

from ..cells.heap import of_kind
from ..cells.knowledge import MUTATORS
from ..cells.statement import Statement
from ..errors import CrystallizeError
from ..record.values import clip
from .draft import Draft


def unopposed(draft: Draft, statements: list[Statement]) -> list[Statement]:
    """`statements`, less each write that is dropped or undecided, and less what was made from one."""
    out: set[Statement] = set()
    current = set(statements)
    for one in draft.statements:
        opposed = one in current and draft.acts(one) and not _choice(draft, one)
        if opposed or (out and any(version.provider in out for version in one.reads.values())):
            out.add(one)
    return [one for one in statements if one not in out]


def is_incidental(draft: Draft, statement: Statement) -> bool:
    """A write such as `api.delete(7)`, which a result can need only for what it did to `api`."""
    call = getattr(statement.node, "value", None)
    call = call.value if isinstance(call, ast.Await) else call
    if not isinstance(call, ast.Call) or statement.magic or statement.sink or not statement.changed:
        return False
    collects = getattr(call.func, "attr", "") in MUTATORS and not of_kind(statement.changed, "instance")
    return draft.acts(statement) and not collects and not statement.logs_in


def refuse_dropping(draft: Draft, needed: set[Statement]) -> None:
    for word in set(draft.wishes.drop) - {"all"}:
        for statement in needed:
            if draft.acts(statement) and _matches(draft, word, statement):
                raise CrystallizeError(
                    f"--drop {word}: the result needs {_gist(draft, statement)} ({statement.where})."
                )


def chosen(draft: Draft, loose: list[Statement]) -> list[Statement]:
    if not draft.wishes.left_out:
        _refuse_unmatched(draft)
    if undecided := [one for one in loose if _choice(draft, one) is None]:
        listed = [{"id": _handle(one), "what": _gist(draft, one), "where": one.where} for one in undecided]
        why = "the target does not need them" if draft.wishes.targets else "an earlier kernel ran them"
        first = listed[0]["id"]
        lines = [
            f"These change something outside the notebook, and {why}:",
            *(f"  {one['id']}  {one['what']}" for one in listed),
            f"Say for each: --keep {first} or --drop {first}. Alone, either means all.",
        ]
        raise CrystallizeError("\n".join(lines), code="keep_or_drop", undecided=listed)
    return [one for one in loose if _choice(draft, one)]


def _refuse_unmatched(draft: Draft) -> None:
    """A mistyped `--drop` must not let the write through."""
    for option, words in (("--keep", draft.wishes.keep), ("--drop", draft.wishes.drop)):
        for word in set(words) - {"all"}:
            if not any(draft.acts(one) and _matches(draft, word, one) for one in draft.statements):
                raise CrystallizeError(f"{option} {word}: no write or saved file goes by that name.")


def _choice(draft: Draft, statement: Statement) -> bool | None:
    """Whether to keep it; None if the user has yet to say."""
    wishes, runs = draft.wishes, draft.exploration.runs
    for keep, words in ((False, wishes.drop), (True, wishes.keep)):
        if any(_matches(draft, word, statement) for word in words if word != "all"):
            return keep
    if "all" in wishes.drop or "all" in wishes.keep:
        return "all" not in wishes.drop
    may_be_deleted = statement.run is not None and statement.run.kernel != runs[-1].kernel
    return None if wishes.targets or may_be_deleted else True


def _matches(draft: Draft, word: str, statement: Statement) -> bool:
    units = {statement.unit, *(one.unit for one in statement.made)} - {None}
    if word == _handle(statement) or word.lstrip("@") in {*statement.binds, *map(str, units)}:
        return True
    is_place = word[:1] == "@" or word[:1].isdecimal()
    return not is_place and word in _gist(draft, statement)


def _handle(statement: Statement) -> str:
    if statement.unit is not None:
        return f"@{statement.unit}"
    if statement.run is None:
        return statement.where
    lines = (str(first) for first, _ in (statement.lines, *statement.inner))
    return f"{statement.run.number or 0}:{'.'.join(lines)}"


def _gist(draft: Draft, statement: Statement) -> str:
    effects = draft.effects[statement]
    if statement.magic and effects:
        return f"{effects[0].target} {effects[0].tool}".strip()
    code = clip(ast.unparse(statement.node).partition("\n")[0], 70)
    writes = dict.fromkeys(f"{one.target} {one.tool}".strip() for one in effects if one.writes)
    return f"{clip(', '.join(writes), 70)}, in `{code}`" if writes else code
