"""One source's facts as edges, and as the problems that its links have."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from posixpath import dirname, join, normpath

from . import languages
from .extract.markdown import INACTIVE, adr_id, slug
from .languages.base import Language
from .model import DERIVED, HOME, INFERRED, Edge, Facts, Link, Problem
from .resolve import MODULE, SYMBOL, UNSURE, Resolver
from .store import Store
from .world import World

MagicReader = Callable[[str], tuple[str, str] | None]
"""What a `%rote` line calls: `("tool", "ID/TOOL")` or `("flow", NAME)`. The grammar lies above this package."""
Row = tuple[str, str, str, str, float, int]


class Broken(Exception):
    """A code and a message."""


class Linker:
    def __init__(
        self, store: Store, paths: Collection[str], loaded: dict[str, Facts], read: MagicReader
    ) -> None:
        self.world, self.read_magic = World(store, paths, loaded), read

    def link(self, path: str) -> tuple[list[Row], list[Problem], set[str]]:
        facts = self.world.facts(path)
        self.world.asked = set()
        self.path, self.problems = path, list(facts.problems)
        self.intent = facts.intent
        nodes = facts.nodes
        found: list[Row] = [
            (nodes[parent].key, "defines" if not parent and nodes[place].key[:4] == "sym:" else "contains",
             nodes[place].key, DERIVED, 1.0, nodes[place].line)
            for place, parent in facts.parents.items()
        ]  # fmt: skip
        if language := languages.of(path):
            found += self._code(facts, language)
        found += filter(None, map(self._edge, facts.links))
        best: dict[tuple[str, str, str], Row] = {}
        for row in found:
            if best.setdefault(row[:3], row)[4] < row[4]:
                best[row[:3]] = row
        return list(best.values()), self.problems, self.world.asked

    def _code(self, facts: Facts, language: Language) -> Iterator[Row]:
        path, nodes = self.path, facts.nodes
        resolver = Resolver(self.world, language)
        for place, chain, line in facts.imports:
            steps = (resolver.thing(path, chain[:length]) for length in range(len(chain), 0, -1))
            module = next((found for kind, found, _ in steps if kind == MODULE), path)
            for file in language.files(module, self.world):
                if file != path:
                    yield nodes[place].key, "imports", f"file:{file}", DERIVED, 1.0, line
            if (found := resolver.thing(path, chain))[0] == SYMBOL and found[1] != path:
                yield nodes[place].key, "imports", _key(*found[1:]), DERIVED, 1.0, line
        for place, chain, line in facts.calls:
            found = resolver.thing(path, chain)
            if found[0] == SYMBOL:
                yield nodes[place].key, "calls", _key(*found[1:]), DERIVED, 1.0, line
            elif found is UNSURE and (guess := self._guess(chain[-1], len(chain) > 1, language)):
                yield (
                    nodes[place].key,
                    "calls",
                    _key(*guess),
                    INFERRED,
                    0.7 if guess[0] == path else 0.5,
                    line,
                )
        for name, bases in facts.bases.items():
            for found in (resolver.thing(path, base) for base in bases if name):
                if found[0] == SYMBOL:
                    yield _key(path, name), "extends", _key(*found[1:]), DERIVED, 1.0, 0

    def _guess(self, name: str, member: bool, language: Language) -> tuple[str, str] | None:
        """The only method of that name; or, for a name that the file binds more than once, its definition."""
        if name in language.everyday:
            return None
        found = self.world.symbols(name)
        if not member:
            return (self.path, name) if (self.path, name) in found else None
        only = len(found) == 1 and "::" in found[0][1] and languages.of(found[0][0]) is language
        return found[0] if only else None

    def _edge(self, link: Link) -> Edge | None:
        how, target = link.how, link.target
        if how == "magic":
            how, target = self.read_magic(target) or ("key", "")
        try:
            key = target if how == "key" else getattr(self, f"_{how}")(target)
        except Broken as error:
            # A decision that no longer holds is history, and may name code that has gone.
            if (
                how != "mention"
                and (how != "href" or self.intent)
                and not (self.intent and self.intent.status in INACTIVE)
            ):
                self.problems.append(Problem(error.args[0], self.path, link.line, error.args[1]))
            return None
        if not key or key == link.source.partition("#")[0]:
            return None
        if how == "mention":
            return Edge(link.source, link.kind, key, INFERRED, 0.9, link.line)
        if how == "adr" and (status := self.world.nodes(key, "key = ?", key)[0].status) in INACTIVE:
            message = f"@rto:{target} names a decision that is {status}. Name the one that now holds."
            self.problems.append(Problem("inactive_adr", self.path, link.line, message))
        return Edge(link.source, link.kind, key, link.provenance, 1.0, link.line)

    def _adr(self, spelled: str) -> str:
        id, _, section = spelled.partition("#")
        whole = f"adr:{adr_id(id)}"
        key = f"{whole}#{slug(section)}" if section else whole
        if not self.world.nodes(whole, "key = ?", key):
            raise Broken("unknown_adr", f"There is no {key}.")
        return key

    _mention = _adr

    def _wiki(self, target: str) -> str:
        """`[[path#Symbol]]`, from the root or from the document; or `[[adr:0006]]`."""
        path, _, symbol = target.partition("#")
        if adr_id(path).isdecimal() or path.startswith("adr:"):
            return self._adr(target)
        for place in (normpath(path), normpath(join(dirname(self.path), path))) if path else (self.path,):
            if self.world.has(place):
                return self._inside(place, symbol, f"[[{target}]]")
            if not symbol and self.world.has_folder(place):
                return ""
        raise Broken("broken_link", f"[[{target}]] names a file that does not exist.")

    def _href(self, target: str) -> str:
        path = target.partition("#")[0].partition("?")[0]
        place = normpath(path[1:] if path[:1] == "/" else join(dirname(self.path), path))
        if self.world.has(place):
            return self._inside(place, "", target)
        if place.startswith("..") or place == "." or self.world.has_folder(place):
            return ""
        raise Broken("broken_link", f"The link to {target} names a file that does not exist.")

    def _inside(self, path: str, symbol: str, spelled: str) -> str:
        facts = self.world.facts(path)
        self.world.asked.add((facts.intent or facts.nodes[0]).key)
        if not symbol:
            return (facts.intent or facts.nodes[0]).key
        name = symbol.removesuffix("()").replace(".", "::")
        owner, _, last = name.rpartition("::")
        self.world.asked.add(last)
        keys = [node.key for node in facts.nodes if node.kind != "marker"]
        for ending in (f"#{name}", f"::{name}", f"#{symbol}", f"#{slug(symbol)}"):
            if found := [key for key in keys if key.endswith(ending)]:
                return found[0]
        if facts.scopes.get(owner, {}).get(last, "@")[0][0] != "@":  # a variable or a field has no node
            return _key(path, owner) if owner else keys[0]
        if not (facts.scopes or facts.nodes[0].kind == "doc"):  # nothing is known of what it holds
            return keys[0]
        raise Broken("broken_link", f"{spelled} names {symbol}, which {path} does not define.")

    def _tool(self, target: str) -> str:
        adapter, _, name = target.partition("/")
        method, space, route = name.partition(" ")
        self.world.asked.update((adapter, route := method.upper() + space + route))
        routes = self.world.facts(f"{HOME}adapters/{adapter}").scopes.get("", {})
        return f"tool:{adapter}/{routes[route][0] if space and route in routes else name}"

    def _flow(self, word: str) -> str:
        for place in (normpath(word), normpath(join(dirname(self.path), word))):
            for path in (place, f"{place}/main.py", f"{place}/main.ts"):
                if self.world.has(path) and any(n.kind == "flow" for n in self.world.facts(path).nodes):
                    return f"flow:{path}"
        name = word.rpartition("/")[2]
        keys = [node.key for node in self.world.nodes(name, "name = ? AND +kind = 'flow'", name)]
        own = [key for key in keys if key in (f"flow:{word}", f"flow:local/{word}")]
        return (own or keys)[0] if len(own or keys) == 1 else ""

    def _notebook(self, target: str) -> str:
        """A flow or a workspace knows its notebook only by name."""
        name, _, cell = target.partition("#")
        found = self.world.named(name)
        if len(found) != 1:
            return ""
        key = f"cell:{found[0]}#{cell}"
        return key if cell and self.world.nodes(name, "key = ?", key) else f"file:{found[0]}"


def _key(path: str, name: str) -> str:
    language = languages.of(path)
    return f"sym:{language and language.name}:{path}#{name}"
