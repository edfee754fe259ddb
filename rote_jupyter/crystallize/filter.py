"""Stage 1. Keep what the targets need, and make the user decide about any other write."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ..cells.lineage import field_access, joined, replaced_runs
from ..cells.magics import variable_for
from ..cells.statement import Statement, Version
from ..errors import CrystallizeError, PartialResult, suggest
from ..record.values import clip
from .draft import Draft, Source


def run(draft: Draft) -> None:
    draft.sources.clear()
    current = _current(draft)
    _follow_the_page(draft)
    wanted = [_target(draft, word) for word in draft.wishes.targets] or _every_result(draft, current)
    draft.results = {name: origin(draft, source) for name, source in wanted}
    needed = _slice(draft, [], draft.results.values())
    kept = (
        _slice(draft, _decided(draft, [one for one in current if one not in needed and acts(draft, one)]), ())
        | needed
    )
    draft.kept, draft.for_effect = sorted(kept, key=lambda one: one.index), kept - needed
    if not any(one.magic or not one.parameter for one in kept):
        raise CrystallizeError(
            f"There is nothing to crystallize in {draft.exploration.title}. Make a call first, or name a "
            "variable with --target."
        )
    for statement in draft.kept:
        _check(draft, statement)


def acts(draft: Draft, statement: Statement) -> bool:
    """Whether it changes something outside the notebook."""
    effects = draft.effects[statement]
    if isinstance(statement.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return False
    return (
        statement.sink
        or any(one.writes and one.ok for one in effects)
        or (statement.http == "write" and not effects)
    )


def handle(statement: Statement) -> str:
    """How `--keep` and `--drop` name a statement."""
    if statement.unit is not None:
        return f"@{statement.unit}"
    return f"{statement.run.number or 0}:{statement.lines[0]}" if statement.run else statement.where


def gist(draft: Draft, statement: Statement) -> str:
    effects = draft.effects[statement]
    if statement.magic and effects:
        return f"{effects[0].target} {effects[0].tool}".strip()
    return clip(ast.unparse(statement.node).partition("\n")[0], 70)


def origin(draft: Draft, source: Source) -> Source:
    """`source` seen through plain field accesses, if they lead back to a call or a parameter."""
    found = source
    while not (found.version.changers or found.version.before):
        provider = found.version.provider
        if draft.is_declarative(provider) or provider.parameter:
            return found if found is source or provider.magic or found.path is None else source
        access = field_access(provider)
        if access is None or access[0] not in provider.reads or provider.problem or provider.entry:
            break
        found = Source(access[0], provider.reads[access[0]], joined(access[1], found.path))
    return source


def _current(draft: Draft) -> list[Statement]:
    workspace = draft.exploration.workspace
    gone = workspace.superseded() if workspace is not None else {}
    replaced = replaced_runs(draft.exploration.runs)
    name = draft.wishes.name.rpartition("/")[2]  # trying the flow out is no part of it
    return [
        one
        for one in draft.statements
        if not (one.run and one.run.id in replaced)
        and not any(
            call.type == "flow" and str(call.fields.get("flow")).rpartition("/")[2] == name
            for call in one.calls
        )
        and (one.unit not in gone or (one.run is not None and acts(draft, one)))  # a write may be recalled
        and not (one.problem or "").startswith("it failed")
    ]


def _follow_the_page(draft: Draft) -> None:
    """A browser step has no reference to its page, but needs whatever opened that page and acted on it.

    A step whose unit is superseded still counts: an action that was already sent gives its old unit.
    """
    replaced, last = replaced_runs(draft.exploration.runs), None
    for statement in draft.statements:
        call = statement.entry.call if statement.entry else statement.magic and statement.magic.call
        if not (call and call.type.startswith("browser.")) or (
            statement.run and statement.run.id in replaced
        ):
            continue
        if last and call.type != "browser.navigate" and last not in statement.after:
            statement.after.append(last)
        if call.type not in ("browser.snapshot", "browser.extract") and not (
            statement.problem or ""
        ).startswith("it failed"):
            last = statement


def _target(draft: Draft, word: str) -> tuple[str, Source]:
    name = word.lstrip("@$")
    variable = variable_for(name)
    workspace = draft.exploration.workspace
    kept = workspace.binding(name) if workspace is not None else None
    if variable in draft.versions:
        version = draft.versions[variable]
        return min(version.provider.binds, default=name) if name.isdecimal() else name, Source(
            variable, version
        )
    if kept and (unit := f"unit_{kept.unit}") in draft.versions:
        return name, Source(unit, draft.versions[unit], kept.path)
    number = int(name) if name.isdecimal() else kept and kept.unit
    for statement in reversed(draft.statements):
        if any(one.unit == number and one.ok for one in statement.made) and statement.binds:
            if len(statement.binds) == 1 and draft.versions[min(statement.binds)].provider is statement:
                return _target(draft, min(statement.binds))
            raise CrystallizeError(
                f"{word} was made by Python, at {statement.where}. Target the variable you want."
            )
    if number and workspace is not None and not workspace[number].ok:
        raise CrystallizeError(f"{word} failed, so it cannot be a target.")
    names = [one for one in draft.versions if not one.startswith("unit_")]
    raise CrystallizeError(
        f"{word} is no unit, tag or variable of {draft.exploration.title}.{suggest(name, names)}",
        code="unknown_target",
    )


def _every_result(draft: Draft, current: list[Statement]) -> list[tuple[str, Source]]:
    """Each current call, and each variable computed from calls that nothing else goes on to use."""
    fed, used = set[Statement](), set[Version]()
    for statement in draft.statements:
        if draft.effects[statement] or statement.http or any(one in fed for one in statement.needs):
            fed.add(statement)
    for statement in current:
        if statement.binds or statement.changed or statement.magic or statement.sink:
            used.update(
                version for name, version in statement.reads.items() if draft.versions.get(name) is version
            )
    assigned = {
        target.id
        for one in current
        for target in getattr(
            one.node, "targets", [getattr(one.node, "target", None)] * isinstance(one.node, ast.AnnAssign)
        )
        if isinstance(target, ast.Name)
    }
    results: dict[str, Source] = {}
    workspace = draft.exploration.workspace
    tags = {
        one.unit: name
        for name, one in (workspace.names() if workspace is not None else {}).items()
        if one.kind == "tag"
    }
    for statement in current:
        if statement.magic or statement.entry:
            name = (
                min(statement.binds, default=None) or tags.get(statement.unit) or name_for(draft, statement)
            )
            variable = min(statement.binds, default=f"unit_{statement.unit}")
            version = draft.versions.get(f"unit_{statement.unit}") or Version(frozenset(), statement)
            results[unique(name, results)] = Source(variable, version)
    live = set(current)
    for name, version in draft.versions.items():
        provider = version.provider
        plain = not any(
            thing.kind in ("module", "code", "client", "file", "iterator") for thing in version.value
        )
        is_leaf = (
            name in assigned and version not in used and plain and name[0] != "_" and name not in results
        )
        if (
            is_leaf
            and provider in fed
            and provider in live
            and not (provider.magic or provider.plots or provider.problem)
        ):
            results[name] = Source(name, version)
    return list(results.items())


def name_for(draft: Draft, statement: Statement) -> str:
    """A name for a call that the user left unnamed."""
    import re

    effects = draft.effects[statement]
    tool = effects[0].tool if effects else "step"
    words = re.findall(
        r"[a-z][a-z0-9]*", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"/[^/]*\d[^/]*", "", tool)).lower()
    )
    return "_".join([word for word in words if word != "api"][:5]) or "step"


def unique(name: str, taken: Iterable[str]) -> str:
    taken = taken if isinstance(taken, set | dict) else set(taken)
    found, number = name, 1
    while found in taken:
        number += 1
        found = f"{name}_{number}"
    return found


def _slice(draft: Draft, roots: list[Statement], wanted: Iterable[Source]) -> set[Statement]:
    found: set[Statement] = set()
    statements, sources, seen = list(roots), list(wanted), set()
    while statements or sources:
        while sources:
            source = sources.pop()
            version = source.version
            if (source.name, version) in seen:
                continue
            seen.add((source.name, version))
            statements += [version.provider, *version.changers]
            if version.before:  # its provider may leave it as it was, so must be given it
                sources.append(carried := Source(source.name, version.before))
                draft.sources.setdefault(version.provider, {}).setdefault(source.name, carried)
        if statements and (statement := statements.pop()) not in found:
            found.add(statement)
            taken = {
                name: Source(name, version)
                for name, version in statement.reads.items()
                if name != "rote" or not statement.magic
            }
            if draft.is_declarative(statement):
                taken = {name: origin(draft, source) for name, source in taken.items()}
            draft.sources.setdefault(statement, {}).update(taken)
            sources += taken.values()
            statements += statement.after
    return found


def _decided(draft: Draft, loose: list[Statement]) -> list[Statement]:
    wishes = draft.wishes

    def matches(word: str, statement: Statement) -> bool:
        names = {
            handle(statement),
            str(statement.unit),
            *statement.binds,
            *(f"@{one.unit}" for one in statement.made),
        }
        is_place = word[:1] == "@" or word[:1].isdecimal()
        return (
            word in names
            or word.lstrip("@") in statement.binds
            or (not is_place and word in gist(draft, statement))
        )

    def choice(statement: Statement) -> bool | None:
        for keep, words in ((False, wishes.drop), (True, wishes.keep)):
            if any(matches(word, statement) for word in words if word != "all"):
                return keep
        return False if "all" in wishes.drop else True if "all" in wishes.keep or not wishes.targets else None

    for word in wishes.drop:
        needed = [one for one in draft.sources if acts(draft, one) and word != "all" and matches(word, one)]
        if needed and wishes.targets:
            raise CrystallizeError(
                f"--drop {word}: the target needs {gist(draft, needed[0])} ({needed[0].where})."
            )
    if undecided := [one for one in loose if choice(one) is None]:
        listed = [{"id": handle(one), "what": gist(draft, one), "where": one.where} for one in undecided]
        lines = [f"  {one['id']}  {one['what']}" for one in listed]
        raise CrystallizeError(
            "\n".join(
                [
                    "These change something outside the notebook, and the target does not need them:",
                    *lines,
                    f"Say for each: --keep {listed[0]['id']} or --drop {listed[0]['id']}. Alone, either means all.",
                ]
            ),
            code="keep_or_drop",
            undecided=listed,
        )
    return [one for one in loose if choice(one)]


def _check(draft: Draft, statement: Statement) -> None:
    if statement.problem:
        raise CrystallizeError(
            f"The flow needs {statement.where}, but {statement.problem}. Rewrite it as plain Python, and run it again."
        )
    for made in draft.effects[statement]:
        if made.more_pages:
            raise PartialResult(
                f"@{made.unit} ({made.target} {made.tool}) is only the first page. Make the call again with "
                "--all-pages for everything, or with --first-page if one page is what you want."
            )
    if statement.missing and not draft.is_declarative(statement) and not star_imports(draft, statement):
        raise from_nowhere(min(statement.missing), statement)


def star_imports(draft: Draft, before: Statement) -> list[str]:
    """The one module, if there is just one, that `from … import *` may have taken a name from."""
    nodes = [one.node for one in draft.statements[: before.index] if isinstance(one.node, ast.ImportFrom)]
    modules = {str(node.module) for node in nodes if node.names[0].name == "*"}
    return list(modules) if len(modules) == 1 else []


def from_nowhere(name: str, statement: Statement) -> CrystallizeError:
    if name.startswith("unit_") and name[5:].isdecimal():
        return CrystallizeError(
            f"{statement.where} uses @{name[5:]}, and which call that was cannot be told: the notebook's outputs "
            "were cleared, or Python made it. Give the call a name (x = %rote call …), and use that.",
            code="unknown_name",
        )
    return CrystallizeError(
        f"{statement.where} uses `{name}`, which no cell that ran before it defines. Define it in a cell, and "
        "run both again.",
        code="unknown_name",
    )


def summary(draft: Draft) -> list[str]:
    """What was left out, and why."""
    workspace = draft.exploration.workspace
    kept = {made.unit for one in draft.kept for made in draft.effects[one]}
    gone = workspace.superseded() if workspace is not None else {}
    reasons: dict[str, list[str]] = {"failed": [], "superseded": [], "not needed": []}
    for unit in workspace.sketches() if workspace is not None else ():
        if unit.id not in kept:
            reasons["failed" if unit.error else "superseded" if unit.id in gone else "not needed"].append(
                f"@{unit.id}"
            )
    if workspace is None:
        reasons["not needed"] = [
            one.where for one in draft.statements if one.magic and one not in draft.sources
        ]
    return [f"Left out, {why}: {clip(', '.join(which), 200)}." for why, which in reasons.items() if which]
