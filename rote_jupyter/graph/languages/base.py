"""What a language must say about itself.

Its query uses these captures:

    def.KIND   a definition; its name is the field `name`
    impl       a block that adds members to a type defined elsewhere
    scope      an unnamed function
    call       the expression that is called
    local      a name being bound in the scope around it
    field      a name being bound on the instance of the class around it
    import     a statement that binds names to modules or their members
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ...errors import MissingExtra
from ..model import CALL, UNKNOWN, Chain

if TYPE_CHECKING:
    from tree_sitter import Language as Grammar
    from tree_sitter import Node, Query

SELF, CLASS, PARENT = "%self", "%class", "%super"
"""Heads that stand for the class around the expression."""
MAX_STEPS = 12


class Value(NamedTuple):
    chain: Chain
    declared: bool = False
    """From a type, which holds whatever else is assigned."""


ANYTHING = Value(UNKNOWN)


class Tree(Protocol):
    """The repository's files, as a language needs them to follow an import."""

    def has(self, path: str) -> bool: ...
    def has_folder(self, path: str) -> bool: ...
    def within(self, folder: str) -> list[str]: ...
    def named(self, name: str) -> list[str]: ...
    def declared(self, manifest: str) -> dict[str, str]: ...


class Language:
    name: str
    grammar: tuple[str, str]
    """The module and the function that give the tree-sitter grammar."""
    patterns: str
    members: dict[str, tuple[str, str]]
    """By node type: the fields of the owner and of the member's name."""
    calls: dict[str, str]
    wrappers: dict[str, str | int] = {}
    """Node types that stand for one of their children, by field or position."""
    names: tuple[str, ...] = ("identifier",)
    heads: dict[str, str] = {}
    preamble: tuple[bytes, ...] = (b"//", b"/*", b"*", b"@", b"#[")
    """How the lines start that belong to the definition below them."""
    everyday: frozenset[str] = frozenset()
    """Methods of the built-in types, which are never guessed to be the repository's."""
    folder_is_module = False
    scattered_methods = False
    modules_are_names = False
    """A module is reached by its bare name, which a function may share: `mod sync; pub use sync::sync;`."""

    @cached_property
    def tools(self) -> tuple[Grammar, Query]:
        try:
            import tree_sitter

            grammar = tree_sitter.Language(getattr(import_module(self.grammar[0]), self.grammar[1])())
        except ImportError:
            raise MissingExtra("graph", "Reading code into the graph") from None
        return grammar, tree_sitter.Query(grammar, self.patterns)

    def chain(self, node: Node | None) -> Chain:
        steps: list[str] = []
        while node is not None and len(steps) < MAX_STEPS:
            kind = node.type
            if kind in self.names:
                name = text(node)
                return (self.heads.get(name, name or "?"), *reversed(steps))
            if fields := self.members.get(kind):
                steps.append(text(node.child_by_field_name(fields[1])))
                node = node.child_by_field_name(fields[0])
            elif field := self.calls.get(kind):
                steps.append(CALL)
                node = node.child_by_field_name(field)
            elif (inner := self.wrappers.get(kind)) is not None:
                node = node.child_by_field_name(inner) if isinstance(inner, str) else child(node, inner)
            else:
                break
        return ("?", *steps[:1])

    def dotted(self, spelled: bytes) -> Chain:
        """The chain of plain `a.b.c`, as most are, without walking its syntax; otherwise empty."""
        words = spelled.decode(errors="replace")
        if not words.replace(".", "_").isidentifier():
            return ()
        head, *steps = words.split(".")
        return (self.heads.get(head, head or "?"), *steps)

    def instance(self, annotation: Node | None) -> Chain:
        """A value of the type that `annotation` names."""
        found = self.chain(annotation)
        return UNKNOWN if found[0] == "?" else (*found, CALL)

    def value(self, name: Node) -> Value | None:
        """What a captured `local` or `field` is bound to; None for a binding that says nothing."""
        raise NotImplementedError

    def imports(self, statement: Node) -> Iterator[tuple[str, Chain]]:
        """Each name that is bound, `*` for all of a module's, or "" for none."""
        raise NotImplementedError

    def locate(self, spec: str, importer: str, tree: Tree) -> str | None:
        """The file or folder of a module, if it is in the repository."""
        raise NotImplementedError

    def files(self, module: str, tree: Tree) -> list[str]:
        """What importing a module brings in."""
        return [module] if tree.has(module) else []

    def submodule(self, module: str, name: str, tree: Tree) -> str | None:
        return None

    def returns(self, definition: Node) -> Chain:
        return self.instance(definition.child_by_field_name("return_type"))

    def bases(self, definition: Node) -> Iterable[Chain]:
        return ()

    def attributes(self, definition: Node) -> Iterable[tuple[str, Chain]]:
        """A type's fields, where the language keeps their names apart from its methods'."""
        return ()

    def receiver(self, definition: Node) -> str:
        """The type that a definition adds to, from outside that type's body."""
        return ""

    def is_property(self, preamble: bytes) -> bool:
        return False

    def docstring(self, body: Node) -> bytes:
        return b""


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node is not None else ""


def child(node: Node, index: int) -> Node | None:
    children = node.named_children
    return children[index] if children else None


def up(node: Node) -> Any:
    """The parent of a node that a query has shown to have one."""
    return node.parent


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
