"""What an expression refers to, following imports, classes and declared types across files."""

from __future__ import annotations

from posixpath import dirname

from . import languages
from .languages.base import Language
from .model import CALL, SAME, SUPER, Chain
from .world import World

Thing = tuple[str, str, str]
"""Its kind, its file (or a package's folder) and its full name there."""
MODULE, SYMBOL, INSTANCE, ABOVE = "module", "symbol", "instance", "above"
"""ABOVE is an instance seen through `super`."""
OUTSIDE: Thing = ("outside", "", "")
"""Known not to be the repository's."""
UNSURE: Thing = ("unsure", "", "")
MAX_DEPTH = 40


# @rto:0003
class Resolver:
    """For one source: what it remembers was asked for on that source's behalf."""

    def __init__(self, world: World, language: Language) -> None:
        self.world, self.language = world, language
        self._known: dict[tuple[str, Chain], Thing] = {}
        self._orders: dict[tuple[str, str], list[tuple[str, str]]] = {}
        self._depth = 0

    def thing(self, path: str, chain: Chain) -> Thing:
        found = self._known.get((path, chain))
        if found is None:
            self._known[path, chain] = found = UNSURE  # what a definition in terms of itself gets
            if self._depth < MAX_DEPTH:
                self._depth += 1
                self._known[path, chain] = found = self._evaluate(path, chain)
                self._depth -= 1
        return found

    def _evaluate(self, path: str, chain: Chain) -> Thing:
        if len(chain) == 1:
            return self._head(path, chain[0])
        owner, step = self.thing(path, chain[:-1]), chain[-1]
        if owner is OUTSIDE or owner is UNSURE:
            return owner
        if step == CALL:
            return self._result(owner, path, chain)
        if step == SUPER:
            return (ABOVE, owner[1], owner[2])
        if self.language.modules_are_names and owner[0] == SYMBOL:
            above = self.thing(path, chain[:-2])[1] if len(chain) > 2 else path
            is_type = owner[2] in self.world.facts(owner[1]).bases
            owner = (not is_type and self._submodule(above, chain[-2])) or owner
        return self._member(owner, step)

    def _head(self, path: str, head: str) -> Thing:
        if head[0] == "?":
            return UNSURE
        if head[0] == "#":
            # A Rust `impl` names a type that the file may only have imported.
            facts = self.world.facts(path)
            foreign = head[1:] in facts.scopes and head[1:] not in facts.bases
            return (foreign and self._top(path, head[1:])) or (SYMBOL, path, head[1:])
        if head[0] == "@":
            module = self.language.locate(head[1:], path, self.world) if head[1:] else None
            if module is not None:
                return (MODULE, module, "")
            return (self.language.modules_are_names and self._top(path, head[1:])) or OUTSIDE
        found = self._top(path, head)
        return found or (self.thing(path, (f"@{head}",)) if self.language.modules_are_names else OUTSIDE)

    def _top(self, path: str, name: str, seen: tuple[str, ...] = ()) -> Thing | None:
        """A name of a module's top level."""
        world = self.world
        world.asked.add(name)
        facts = world.facts(path)
        if chain := facts.scopes.get("", {}).get(name):
            found = self.thing(path, chain)
            if found is UNSURE and chain[0][0] == "@":  # `from . import name`, in the package itself
                return self._submodule(path, name) or found
            return found
        if self.language.folder_is_module:
            folder = dirname(path) if facts.nodes else path
            for other, full in world.symbols(name):
                if full == name and dirname(other) == folder and languages.of(other) is self.language:
                    return (SYMBOL, other, name)
        world.asked.add(path.rpartition("/")[2])
        for star in reversed(facts.bases.get("", ())):
            kind, module, _ = self.thing(path, star)
            further = kind == MODULE and module not in seen and len(seen) < 4
            if further and (starred := self._top(module, name, (*seen, path))):
                return starred
        return None

    def _submodule(self, path: str, name: str) -> Thing | None:
        module = self.language.submodule(path, name, self.world)
        return None if module is None else (MODULE, module, "")

    def _member(self, owner: Thing, name: str) -> Thing:
        kind, path, own = owner
        if kind == MODULE:
            return self._top(path, name) or self._submodule(path, name) or UNSURE
        self.world.asked.add(name)
        for place, holder in self._order(path, own)[kind == ABOVE :]:
            if chain := self.world.facts(place).scopes.get(holder, {}).get(name):
                return self.thing(place, chain)
            if self.language.scattered_methods:
                short = holder.rpartition("::")[2]
                for other, full in self.world.symbols(name):
                    if full == f"{short}::{name}" and self._top(other, short) == (SYMBOL, place, holder):
                        return (SYMBOL, other, full)
        return OUTSIDE if kind == ABOVE else UNSURE

    def _order(self, path: str, name: str) -> list[tuple[str, str]]:
        """A class, then its ancestors; one that is reached twice comes after all its descendants."""
        if (path, name) not in self._orders:
            order = self._orders[path, name] = [(path, name)]
            self.world.asked.add(name.rpartition("::")[2])
            if self._depth < MAX_DEPTH:
                self._depth += 1
                bases = [self.thing(path, base) for base in self.world.facts(path).bases.get(name, ())]
                above = [one for kind, *base in bases if kind == SYMBOL for one in self._order(*base)]
                order += reversed(dict.fromkeys(reversed(above)))
                self._depth -= 1
        return self._orders[path, name]

    def _result(self, called: Thing, caller: str, chain: Chain) -> Thing:
        kind, path, name = called
        if kind != SYMBOL:
            return UNSURE
        self.world.asked.add(name.rpartition("::")[2])
        facts = self.world.facts(path)
        if name in facts.bases:
            return (INSTANCE, path, name)
        returned = facts.returns.get(name)
        if returned == SAME and len(chain) > 2:
            kind, path, name = receiver = self.thing(caller, chain[:-2])
            return (INSTANCE, path, name) if kind in (SYMBOL, ABOVE) else receiver
        return self.thing(path, returned) if returned else UNSURE
