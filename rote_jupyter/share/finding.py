"""Looking through the registries, by name or by meaning."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ..errors import NotFound, UsageError, suggest
from ..search import Index
from . import registries
from .git import GitError
from .recall import WEIGHTS
from .registries import Registry, Signed
from .release import Address, newest, precedence


def _sources(name: str | None) -> list[Registry]:
    return [registries.named(name)] if name else registries.known()


def resolve(wanted: Address, source: str | None) -> tuple[Registry, Address]:
    """A name must mean one publisher's work. Two registries' owners are one only if their keys are."""
    offers: dict[tuple[str, str | None], dict[str, Registry]] = defaultdict(dict)
    names = set()
    for registry in _sources(source):
        try:
            with registry.opened() as contents:
                same_kind = [one for one in contents.releases if one.kind == wanted.kind]
                names |= {one.name for one in same_kind}
                found = [
                    one for one in same_kind if one.name == wanted.name and wanted.owner in ("", one.owner)
                ]
                keys = {owner: contents.key_of(owner) for owner in {one.owner for one in found}}
        except GitError as error:
            raise GitError(
                f"{error}{'' if source else ' To look in another alone, give --from NAME.'}"
            ) from None
        for one in found:
            offers[one.owner, keys[one.owner]][one.version] = registry
    if not offers:
        hint = suggest(wanted.name, names - {wanted.name}) or " `registry search` lists what there is."
        raise NotFound(f"No registry has the {wanted.kind} {wanted}.{hint}")
    if len(offers) > 1:
        choices = {
            f"{owner}/{wanted.name} --from {r.name}" for (owner, _), at in offers.items() for r in at.values()
        }
        raise UsageError(
            f"Several publishers have a {wanted.name}. Give one of: {', '.join(sorted(choices))}",
            code="ambiguous",
        )
    (((owner, _), versions),) = offers.items()
    version = wanted.version or newest(versions)
    if version not in versions:
        listed = ", ".join(sorted(versions, key=precedence)[-20:])
        raise NotFound(f"{owner}/{wanted.name} has no version {version}. It has: {listed}.")
    return versions[version], wanted._replace(owner=owner, version=version)


def search(intent: str, source: str | None, limit: int) -> tuple[list[dict[str, Any]], list[str]]:
    """The newest version of each match, or of everything for no words; and what could not be looked at."""
    rows: dict[str, dict[str, Any]] = {}
    words: dict[str, dict[str, str]] = {}
    problems = []
    for registry in _sources(source):
        try:
            with registry.opened() as contents:
                versions = defaultdict(list)
                for address in contents.releases:
                    versions[address._replace(version="")].append(address.version)
                latest = [address._replace(version=newest(found)) for address, found in versions.items()]
                described = list(contents.described(latest))
        except GitError as error:
            if source:
                raise
            problems.append(str(error))
            continue
        problems += [str(one) for one in described if not isinstance(one, Signed)]
        for release in (one.release for one in described if isinstance(one, Signed)):
            pull = f"rote registry {release.kind} pull {release.address} --from {registry.name}"
            rows[pull] = {"kind": release.kind, "release": str(release.address), "name": release.name}
            rows[pull] |= {"owner": release.owner, "version": release.version, "registry": registry.name}
            rows[pull] |= {"description": release.description, "pull": pull}
            words[pull] = release.words | {"details": f"{release.owner} {release.words.get('details', '')}"}
    best = (
        [hit.key for hit in Index(WEIGHTS, source=lambda: words).search(intent, limit)]
        if intent
        else list(rows)
    )
    return [rows[key] for key in best[:limit]], problems
