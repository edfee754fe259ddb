"""A source file's symbols, and its calls with every local name already replaced by what it stands for."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from ..languages.base import CLASS, MAX_STEPS, PARENT, SELF, Language, text
from ..model import CALL, SUPER, UNKNOWN, Chain, Facts, Node
from . import notes

if TYPE_CHECKING:
    from tree_sitter import Node as Syntax

MAX_NESTING = 60
TYPES = frozenset(["class", "struct", "enum", "trait", "interface", "type", "impl"])
_OWN = {SELF: (CALL,), CLASS: (), PARENT: (SUPER,)}
_start = attrgetter("start_byte")


class Scope:
    __slots__ = ("depth", "end", "fields", "kind", "name", "names", "owner", "parent", "values")

    def __init__(self, kind: str, name: str, owner: int, end: int, parent: Scope | None) -> None:
        self.kind, self.name, self.owner, self.end, self.parent = kind, name, owner, end, parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.names: dict[str, list[Any]] = {}
        """Each binding is a chain, or the name's syntax, which is only read if the name is used."""
        self.fields: dict[str, list[tuple[Syntax, Scope]]] = {}
        self.values: dict[str, Chain] = {}

    def enclosing_type(self) -> Scope | None:
        scope: Scope | None = self
        while scope and scope.kind not in TYPES:
            scope = scope.parent
        return scope


class Reader:
    def __init__(self, facts: Facts, language: Language, source: bytes, outer: Callable[[int], int]) -> None:
        """`outer` gives, for a line, the node that owns code outside any definition."""
        self.facts, self.language, self.source, self.outer = facts, language, source, outer
        self.path = facts.nodes[0].path
        self.prefix = f"sym:{language.name}:{self.path}#"
        self.top = Scope("module", "", 0, len(source) + 1, None)
        self.bounds, self.scopes = [-1], [self.top]
        """The scope that holds from each byte on."""
        self.places: dict[str, int] = {}
        self.defined: list[tuple[Syntax, Scope]] = []

    def read(self) -> None:
        grammar, query = self.language.tools  # first, as it explains a missing extra
        from tree_sitter import Parser, QueryCursor

        root = Parser(grammar).parse(self.source).root_node
        found = QueryCursor(query).captures(root)
        self._definitions(found)
        self._bindings(found)
        self._calls(found.get("call", []))
        self._exports()
        file = self.facts.nodes[0]
        names = " ".join(name for name, chain in self.facts.scopes[""].items() if chain[0][0] not in "#@")
        file.text = f"{self.language.docstring(root)[:400].decode(errors='replace')}\n{names[:2000]}".strip()
        notes.in_code(self.facts, self.source, root)
        for _, scope in self.defined:
            scope.fields.clear()  # a cycle, which would keep the whole syntax tree alive

    def _at(self, position: int) -> Scope:
        return self.scopes[bisect_right(self.bounds, position) - 1]

    def _definitions(self, found: dict[str, list[Syntax]]) -> None:
        blocks = [
            (node.start_byte, name.removeprefix("def."), node)
            for name, nodes in found.items()
            if name.startswith("def.") or name in ("impl", "scope")
            for node in nodes
        ]
        scope = self.top
        for start, kind, node in sorted(blocks, key=lambda block: block[:2]):
            scope = self._leave(scope, start)
            if scope.depth < MAX_NESTING:
                scope = self._enter(scope, kind, node)
                self.bounds.append(start)
                self.scopes.append(scope)
        self._leave(scope, len(self.source))

    def _leave(self, scope: Scope, position: int) -> Scope:
        while scope.end <= position and scope.parent:
            self.bounds.append(scope.end)
            self.scopes.append(scope := scope.parent)
        return scope

    def _enter(self, around: Scope, kind: str, node: Syntax) -> Scope:
        if kind == "scope":
            return Scope(kind, around.name, around.owner, node.end_byte, around)
        receiver = self.language.receiver(node)
        own = receiver if kind == "impl" else text(node.child_by_field_name("name"))
        outer = receiver if receiver and kind != "impl" else around.name
        name = f"{outer}::{own}" if outer else own
        scope = Scope(kind, name, self.places.get(name, around.owner), node.end_byte, around)
        self.defined.append((node, scope))
        if kind == "impl":
            return scope
        method = kind == "function" and (receiver or around.kind in TYPES)
        preamble = self._add(
            node, scope, "method" if method else kind, own, self.places.get(outer, around.owner)
        )
        chain = (f"#{name}", CALL) if method and self.language.is_property(preamble) else (f"#{name}",)
        if receiver:
            self.facts.scopes.setdefault(receiver, {})[own] = chain
        else:
            around.names.setdefault(own, []).append(chain)
        return scope

    def _add(self, node: Syntax, scope: Scope, kind: str, name: str, parent: int) -> bytes:
        """Make the symbol's node, and give the comments and decorators above it."""
        source, start, line = self.source, node.start_byte, node.start_point[0] + 1
        first = begin = start - node.start_point[1]
        while first and start - begin < 200:
            above = source.rfind(b"\n", 0, first - 1) + 1
            if not source[above:first].lstrip().startswith(self.language.preamble):
                break
            first, line = above, line - 1
        preamble, body = source[first:begin], node.child_by_field_name("body")
        header = source[start : min(body.start_byte if body else scope.end, start + 200)]
        header = header.strip() if body else header.partition(b"\n")[0]
        words = (body and self.language.docstring(body)) or preamble.strip()
        about = (header + b"\n" + words[:300]).decode(errors="replace")
        symbol = Node(self.prefix + scope.name, kind, name, self.path, line, node.end_point[0] + 1, about)
        place = self.places.get(scope.name)
        if place is None:
            place = self.places[scope.name] = self.facts.add(symbol, parent or self.outer(line))
        elif place == len(self.facts.nodes) - 1:  # overloads, or a property and its setter
            self.facts.nodes[place].end = symbol.end
        scope.owner = place
        return preamble

    def _bindings(self, found: dict[str, list[Syntax]]) -> None:
        source, at = self.source, self._at
        for node in found.get("local", ()):
            start, end = node.byte_range
            at(start).names.setdefault(source[start:end].decode(errors="replace"), []).append(node)
        for node in found.get("field", ()):
            start, end = node.byte_range
            receiver, _, name = source[start:end].decode(errors="replace").rpartition(".")
            if receiver in ("self", "this", "") and (owner := (scope := at(start)).enclosing_type()):
                owner.fields.setdefault(name, []).append((node, scope))
        for node in sorted(found.get("import", ()), key=_start):
            scope, line = at(node.start_byte), node.start_point[0] + 1
            for name, chain in self.language.imports(node):
                if name == "*":
                    self.facts.bases.setdefault("", []).append(chain)
                elif name:
                    scope.names.setdefault(name, []).append(chain)
                if chain[0][0] == "@":
                    self.facts.imports.append((self.outer(line), chain, line))

    def _calls(self, nodes: list[Syntax]) -> None:
        source, at = self.source, self._at
        seen: set[tuple[Scope, bytes | int]] = set()
        for node in sorted(nodes, key=_start):
            start, end = node.byte_range
            scope = at(start)
            spelled = source[start:end] if end - start < 100 else b""
            if (once := (scope, spelled or node.id)) in seen and scope.owner:
                continue
            seen.add(once)
            chain = self._absolute(self.language.dotted(spelled) or self.language.chain(node), scope)
            if chain != UNKNOWN:
                line = node.end_point[0] + 1
                self.facts.calls.append((scope.owner or self.outer(line), chain, line))

    def _exports(self) -> None:
        facts, language = self.facts, self.language
        self._export(self.top)
        for node, scope in self.defined:
            around = scope.parent or self.top
            if scope.kind == "function":
                if (chain := language.returns(node)) != UNKNOWN:
                    facts.returns[scope.name] = self._absolute(chain, around)
            elif scope.kind in TYPES or scope.kind == "module":
                names = self._export(scope)
                for name, chain in language.attributes(node):
                    names.setdefault(name, self._absolute(chain, around))
                bases = (self._absolute(base, around) for base in language.bases(node))
                if scope.kind != "impl" or scope.name in self.places:
                    facts.bases.setdefault(scope.name, []).extend(base for base in bases if base[0] != "?")

    def _export(self, scope: Scope) -> dict[str, Chain]:
        names = self.facts.scopes.setdefault(scope.name, {})
        for name in sorted({*scope.names, *scope.fields}):
            names[name] = self._value(scope, name)
        return names

    def _absolute(self, chain: Chain, scope: Scope, depth: int = 0) -> Chain:
        """`chain` with a head that means the same anywhere in the file."""
        head = chain[0]
        if head in _OWN:
            owner = scope.enclosing_type()
            start = (f"#{owner.name}", *_OWN[head]) if owner else UNKNOWN
        else:
            here = scope
            # A class's names are not visible from the functions inside it.
            while here.parent and (head not in here.names or (here.kind in TYPES and here is not scope)):
                here = here.parent
            if here.parent is None:
                return chain if head != "?" or len(chain) == 1 else _unknown(chain)
            start = self._value(here, head, depth + 1)
        known = start[0] != "?" and len(start) + len(chain) <= MAX_STEPS
        return start + chain[1:] if known else _unknown(chain)

    def _value(self, scope: Scope, name: str, depth: int = 0) -> Chain:
        """What a name stands for: its declared type, or the one thing that it is ever bound to."""
        if (known := scope.values.get(name)) or depth > MAX_STEPS:
            return known or UNKNOWN
        scope.values[name] = UNKNOWN
        bindings = [(binding, scope) for binding in scope.names.get(name, ())]
        bindings += scope.fields.get(name, ())
        chains: set[Chain] = set()
        declared: set[Chain] = set()
        for binding, where in bindings:
            if isinstance(binding, tuple):
                chains.add(binding)
            elif value := self.language.value(binding):
                (declared if value.declared else chains).add(self._absolute(value.chain, where, depth))
        chains = declared or chains
        scope.values[name] = chain = chains.pop() if len(chains) == 1 else UNKNOWN
        return UNKNOWN if chain[0] == "?" else chain


def _unknown(chain: Chain) -> Chain:
    """Only the last name is kept, to guess by."""
    return ("?", chain[-1]) if len(chain) > 1 and chain[-1] != CALL else UNKNOWN
