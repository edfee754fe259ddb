"""Bringing the store up to date: extract what changed, then link it, and whatever looked at what changed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import astuple

from .extract import MANIFESTS
from .extract.pool import extract_all
from .link import Linker, MagicReader
from .model import Facts
from .repository import UNSETTLED
from .sources import Sources
from .store import Store, decode_facts

SPARE_FACTS = 5000
"""Facts of other versions of files, kept so that changing branch and back parses nothing."""


class Synced(NamedTuple):
    changed: int = 0
    parsed: int = 0
    linked: int = 0


class Sync:
    """One pass, inside one transaction."""

    def __init__(self, store: Store, sources: Sources, read_magic: MagicReader) -> None:
        self.store, self.sources, self.read_magic = store, sources, read_magic
        self.known = {
            path: rest for path, *rest in store.rows("SELECT path, id, signature, digest FROM sources")
        }
        self.ids: dict[str, int] = {path: row[0] for path, row in self.known.items()}
        self.fresh: dict[str, Facts] = {}
        self.moved: set[str] = set()
        """The names whose meaning may have changed."""
        self.parsed = 0

    def run(self, signatures: dict[str, str]) -> Synced:
        store, gone = self.store, self.known.keys() - signatures.keys()
        for path in gone:
            self._replace(path, None)
            store.rows("DELETE FROM sources WHERE path = ?", (path,))
            store.rows("DELETE FROM asked WHERE owner = ?", (self.ids.pop(path),))
        for path, digest, facts in self._changed(signatures):
            self.fresh[path] = facts
            self._replace(path, facts)
            sql = "INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?)"
            self.ids[path] = store.insert(sql, (self.ids.get(path), path, signatures[path], digest))
        store.index("nodes")
        stale = self._stale()
        self._link(stale)
        store.index("edges")
        if not self.known:
            store.set_mark("index", os.urandom(8).hex())
        if self.parsed and store.value("SELECT count(*) FROM facts") > len(self.ids) + 2 * SPARE_FACTS:
            spare = "SELECT rowid FROM facts WHERE digest NOT IN (SELECT digest FROM sources) ORDER BY 1 DESC"
            store.rows(f"DELETE FROM facts WHERE rowid IN ({spare} LIMIT -1 OFFSET {SPARE_FACTS})")
        return Synced(len(self.fresh) + len(gone), self.parsed, len(stale))

    def _changed(self, signatures: dict[str, str]) -> Iterator[tuple[str, str, Facts]]:
        unparsed, digests = [], {}
        for path, seen in signatures.items():
            _, before, was = self.known.get(path) or (0, None, None)
            if seen == before and seen != UNSETTLED:
                continue
            content = self.sources.read(path)
            data = content if isinstance(content, bytes) else msgspec.msgpack.encode(content)
            digest = digests[path] = hashlib.sha256(path.encode() + b"\0" + data).hexdigest()[:32]
            if digest == was:
                self.store.rows("UPDATE sources SET signature = ? WHERE path = ?", (seen, path))
            elif cached := self.store.value("SELECT facts FROM facts WHERE digest = ?", (digest,)):
                yield path, digest, decode_facts(cached)
            elif isinstance(content, bytes):
                unparsed.append((path, content))
            else:
                self.store.rows("INSERT INTO facts VALUES (?, ?)", (digest, data))
                yield path, digest, content
        self.parsed = len(unparsed)
        for path, encoded in extract_all(unparsed):
            self.store.rows("INSERT INTO facts VALUES (?, ?)", (digests[path], encoded))
            yield path, digests[path], decode_facts(encoded)

    def _replace(self, path: str, new: Facts | None) -> None:
        store = self.store
        old = store.facts(path) if path in self.known else None
        if old:
            self._unlink(path, old)
            store.many("DELETE FROM nodes WHERE key = ? AND path = ?", ((n.key, path) for n in old.nodes))
        if new:
            store.many("INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", map(astuple, new.nodes))
        if self.known:
            self.moved.update(name for name, *_ in _interface(path, old) ^ _interface(path, new))
            changed = _searchable(old) ^ _searchable(new)
            store.many("INSERT OR IGNORE INTO unindexed VALUES (?)", (one[:1] for one in changed))

    def _unlink(self, path: str, facts: Facts) -> None:
        rows = ((node.key, self.ids[path]) for node in facts.nodes)
        self.store.many("DELETE FROM edges WHERE source = ? AND owner = ?", rows)
        self.store.rows("DELETE FROM problems WHERE path = ?", (path,))

    def _stale(self) -> list[str]:
        asked = self.store.rows("SELECT owner, names FROM asked") if self.moved else []
        owners = {owner for owner, names in asked if not self.moved.isdisjoint(names.split("\n"))}
        return sorted(path for path, id in self.ids.items() if id in owners or path in self.fresh)

    def _link(self, paths: list[str]) -> None:
        linker = Linker(self.store, self.ids, dict(self.fresh), self.read_magic)
        for path in paths:
            owner = self.ids[path]
            if path not in self.fresh:
                self._unlink(path, linker.world.facts(path))
            edges, problems, asked = linker.link(path)
            self.store.many(f"INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?, {owner})", edges)
            self.store.many("INSERT INTO problems VALUES (?, ?, ?, ?)", map(astuple, problems))
            self.store.rows("INSERT OR REPLACE INTO asked VALUES (?, ?)", (owner, "\n".join(asked)))


def _interface(path: str, facts: Facts | None) -> set[tuple[Any, ...]]:
    """What other sources can see of one, each thing under the name that they would ask for it by."""
    if facts is None:
        return set()
    name = path.rpartition("/")[2]
    found: set[tuple[Any, ...]] = {
        (part, "path") for part in (path if "/" in path else f"/{path}").split("/")
    }
    for node in facts.nodes:
        if node.key.startswith("sym:") or node.kind == "flow":
            found.add((node.name, node.key, node.kind))
        elif node.kind != "marker":
            found.add(
                (node.key.partition("#")[0] if node.key.startswith("adr:") else name, node.key, node.status)
            )
    if name in MANIFESTS:
        found.add((name, facts.nodes[0].text))
    for scope, names in facts.scopes.items():
        found.update((own, scope, chain) for own, chain in names.items())
    found.update((own.rpartition("::")[2], own, "returns", chain) for own, chain in facts.returns.items())
    found.update((own.rpartition("::")[2] or name, own, *chains) for own, chains in facts.bases.items())
    return found


def _searchable(facts: Facts | None) -> set[tuple[str, str, str]]:
    return {(node.key, node.name, node.text) for node in facts.nodes} if facts else set()
