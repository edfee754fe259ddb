"""Which statements go to the top of the file: imports, constants, and the notebook's own functions.

A function that reads notebook variables goes there too if it can take them as keywords instead.
"""

from __future__ import annotations

import ast
from collections import defaultdict

from ..cells.frames import bound_by, free_names
from ..cells.heap import reach
from ..cells.statement import Statement
from . import keywords
from .draft import Draft
from .naming import RESERVED
from .reify import assigned_name

_IMPORTS = (ast.Import, ast.ImportFrom)
_CONSTANT_MAKERS = {
    "compile",
    "frozenset",
    "Path",
    "timedelta",
    "namedtuple",
    "TypeVar",
    "getLogger",
    "secret",
}

Binders = dict[str, list[Statement]]
"""The kept statements that bind each name."""


def run(draft: Draft) -> None:
    python = [one for one in draft.kept if not draft.is_declarative(one) and one not in draft.parameters]
    binders: Binders = defaultdict(list)
    for statement in draft.kept:
        for name in statement.binds:
            binders[name].append(statement)
    top = _candidates(draft, python, binders)
    free = {one: (free_names(one.node) - one.binds) & binders.keys() for one in top}
    while True:
        extra = _variables_read(free, top, binders)
        stuck = {one for one in top if _is_stuck(one, extra[one], top, python, binders)}
        if not stuck:
            break
        top -= stuck
    draft.hoisted = [one for one in python if one in top]
    lifted = {min(one.binds): sorted(names) for one, names in extra.items() if names}
    draft.code = {one: one.text for one in draft.kept}
    if lifted:
        draft.code |= {one: keywords.rewritten(one, lifted) for one in python}


def _candidates(draft: Draft, python: list[Statement], binders: Binders) -> set[Statement]:
    in_bodies = {name for one in python if one.is_definition for name in free_names(one.node)}
    changed = _changed_values(draft)
    for_imports = {setting for one in python if one.is_import for setting in one.after}
    in_use = {name for one in python for name in one.builtins}

    def is_fixed(one: Statement) -> bool:
        constant = one not in changed and _is_constant(one, in_bodies)
        return one.is_import or one.is_definition or constant or one in for_imports

    def is_unambiguous(one: Statement, name: str) -> bool:
        if name in in_use or (name in RESERVED and not one.is_import):
            return False
        return all(_means_the_same(one, other, name) for other in binders[name])

    return {one for one in python if is_fixed(one) and all(is_unambiguous(one, name) for name in one.binds)}


def _is_stuck(
    one: Statement, names: set[str], top: set[Statement], python: list[Statement], binders: Binders
) -> bool:
    """Whether it needs something that is not at the top, and that it cannot be given."""
    if one.is_import and not top.issuperset(one.after):
        return True
    rebound = any(len(binders[name]) > 1 for name in names)
    return bool(names) and not keywords.can_take(one, names, python, rebound=rebound)


def _changed_values(draft: Draft) -> set[Statement]:
    changed = {thing for one in draft.kept for thing in one.changed}
    versions = {source.version for sources in draft.sources.values() for source in sources.values()}
    return {version.provider for version in versions if changed & reach(version.value)}


def _means_the_same(one: Statement, other: Statement, name: str) -> bool:
    if isinstance(one.node, _IMPORTS) and isinstance(other.node, _IMPORTS):
        return _imported(one.node, name) == _imported(other.node, name)
    return one is other or ast.dump(one.node) == ast.dump(other.node)


def _imported(node: ast.Import | ast.ImportFrom, name: str) -> tuple[str | None, str]:
    alias = next(alias for alias in node.names if name in bound_by(alias))
    return getattr(node, "module", None), alias.name if alias.asname else name


def _is_constant(statement: Statement, in_bodies: set[str]) -> bool:
    name = assigned_name(statement)
    if name is None or statement.entry or not (name.isupper() or name in in_bodies):
        return False
    if any(version.changers for version in statement.reads.values()):  # as `os.environ[…]` may be
        return False
    calls = (node for node in ast.walk(statement.node) if isinstance(node, ast.Call))
    return all(ast.unparse(call.func).rpartition(".")[2] in _CONSTANT_MAKERS for call in calls)


def _variables_read(
    free: dict[Statement, set[str]], top: set[Statement], binders: Binders
) -> dict[Statement, set[str]]:
    """For each candidate, the variables that it reads, itself or through others, and that are not at the top."""
    extra = {one: {name for name in free[one] if binders[name][0] not in top} for one in top}
    growing = True
    while growing:
        growing = False
        for one, names in extra.items():
            through = {more for name in free[one] for more in extra.get(binders[name][0], ())}
            growing |= not through <= names
            names |= through
    return extra
