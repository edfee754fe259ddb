"""Python."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from posixpath import dirname
from typing import TYPE_CHECKING

from ..model import CALL, SAME, UNKNOWN, Chain
from .base import ANYTHING, CLASS, PARENT, SELF, Language, Tree, Value, child, join, text, up

if TYPE_CHECKING:
    from tree_sitter import Node

_NOISE = re.compile(r"""["'\s]|\bNone\s*\||\|\s*None\b""")
_TYPE = re.compile(r"([\w.]+)(?:\[([^|]*)\])?")
_PROPERTY = re.compile(rb"@[\w.]*(?:property|\.setter|\.deleter)\b")


class Python(Language):
    name = "python"
    grammar = ("tree_sitter_python", "language")
    patterns = """
        (function_definition) @def.function
        (class_definition) @def.class
        (lambda) @scope
        (call function: (_) @call)
        [(import_statement) (import_from_statement)] @import
        (assignment left: [(identifier) @local (attribute) @field])
        (parameters (identifier) @local)
        (lambda_parameters (identifier) @local)
        (typed_parameter (identifier) @local)
        (default_parameter name: (identifier) @local)
        (typed_default_parameter name: (identifier) @local)
        (list_splat_pattern (identifier) @local)
        (dictionary_splat_pattern (identifier) @local)
        (for_statement left: (identifier) @local)
        (for_in_clause left: (identifier) @local)
        (pattern_list (identifier) @local)
        (tuple_pattern (identifier) @local)
        (list_pattern (identifier) @local)
        (as_pattern_target (identifier) @local)
        (named_expression name: (identifier) @local)
    """
    members = {"attribute": ("object", "attribute")}
    calls = {"call": "function"}
    wrappers = {"await": 0, "parenthesized_expression": 0}
    preamble = (b"#", b"@")
    everyday = frozenset(
        [name for kind in (str, bytes, list, dict, set, int) for name in dir(kind)]
        + "read write close open flush seek match search group groups sub send run start exists".split()
    )

    def chain(self, node: Node | None) -> Chain:
        found = super().chain(node)
        return (PARENT, *found[2:]) if found[:2] == ("super", CALL) else found

    def instance(self, annotation: Node | None) -> Chain:
        return UNKNOWN if annotation is None else _instance(_NOISE.sub("", text(annotation)[:200]))

    def value(self, name: Node) -> Value | None:
        parent = up(name)
        kind = parent.type
        if kind == "parameters" or kind == "typed_parameter":
            word = name.text
            if word == b"self" or word == b"cls":
                return Value((SELF if word == b"self" else CLASS,), True)
        if kind == "as_pattern_target":
            found = self.chain(child(up(parent), 0))
            if up(up(parent)).type == "with_item":
                return Value((*found, "__enter__", CALL))
            return Value((*found, CALL)) if up(up(parent)).type == "except_clause" else ANYTHING
        if kind != "parameters" and (annotation := parent.child_by_field_name("type")) is not None:
            return Value(self.instance(annotation), True)
        if kind == "assignment" or kind == "named_expression":
            given = parent.child_by_field_name("right" if kind == "assignment" else "value")
            return None if given is None or given.type == "none" else Value(self.chain(given))
        return ANYTHING

    def imports(self, statement: Node) -> Iterator[tuple[str, Chain]]:
        origin = statement.child_by_field_name("module_name")
        module = _module(text(origin)) if origin else ()
        if origin and statement.named_children[-1].type == "wildcard_import":
            yield "*", module
        for named in statement.children_by_field_name("name"):
            alias = text(named.child_by_field_name("alias"))
            name = text(named.child_by_field_name("name") if alias else named)
            if origin:
                yield alias or name, (*module, name)
            elif alias or "." not in name:
                yield alias or name, _module(name)
            else:
                yield name.partition(".")[0], _module(name.partition(".")[0])
                yield "", _module(name)

    def locate(self, spec: str, importer: str, tree: Tree) -> str | None:
        folder = dirname(importer)
        if spec[0] == ".":
            name = spec.lstrip(".")
            for _ in range(len(spec) - len(name) - 1):
                folder = dirname(folder)
            return _within(folder, name, tree) if name else _package(folder, tree)
        while folder and tree.has(join(folder, "__init__.py")):
            folder = dirname(folder)
        first = spec.partition(".")[0]
        for root in (folder, "", "src"):
            if tree.has(join(root, f"{first}.py")) or tree.has(join(root, f"{first}/__init__.py")):
                return _within(root, spec, tree)
        tops = [dirname(dirname(path)) for path in tree.named(f"{first}/__init__.py")]
        tops = [top for top in tops if not tree.has(join(top, "__init__.py"))]
        return _within(tops[0] if len(tops) == 1 else "", spec, tree)

    def submodule(self, module: str, name: str, tree: Tree) -> str | None:
        if module.endswith(".py"):
            return _within(dirname(module), name, tree) if module.endswith("__init__.py") else None
        return _within(module, name, tree)

    def returns(self, definition: Node) -> Chain:
        annotation = definition.child_by_field_name("return_type")
        if annotation is None:
            return SAME if text(definition.child_by_field_name("name")) == "__enter__" else UNKNOWN
        found = self.instance(annotation)
        signature = text(definition.child_by_field_name("parameters"))
        return SAME if found[-2:-1] == ("Self",) or signature.startswith(f"(self: {found[0]}") else found

    def bases(self, definition: Node) -> Iterable[Chain]:
        listed = definition.child_by_field_name("superclasses")
        for base in listed.named_children if listed else ():
            yield self.chain(base.child_by_field_name("value") if base.type == "subscript" else base)

    def is_property(self, preamble: bytes) -> bool:
        return _PROPERTY.search(preamble) is not None

    def docstring(self, body: Node) -> bytes:
        first = body.named_child(0) if body.named_child_count else None
        while first is not None and first.type == "comment":
            first = first.next_named_sibling
        if first is None or first.type != "expression_statement":
            return b""
        words = (first.text or b"").removeprefix(b"r")
        return words.strip(b"\"'") if words[:1] in b"\"'" else b""


def _instance(annotation: str) -> Chain:
    match = _TYPE.fullmatch(annotation)
    if match is None or not match[1].strip("."):
        return UNKNOWN
    names = tuple(filter(None, match[1].split(".")))
    if match[2] and names[-1] in ("Optional", "Final", "ClassVar"):
        return _instance(match[2])
    if match[2] and names[-1] in ("type", "Type"):
        return _instance(match[2])[:-1] or UNKNOWN
    return UNKNOWN if names[-1] in ("Any", "Union", "object") else (*names, CALL)


def _module(spec: str) -> Chain:
    return ("@" + "".join(spec.split()),) if spec else UNKNOWN


def _within(folder: str, dotted: str, tree: Tree) -> str | None:
    base = join(folder, dotted.replace(".", "/"))
    if not tree.has(f"{base}/__init__.py") and tree.has(f"{base}.py"):
        return f"{base}.py"
    return _package(base, tree)


def _package(folder: str, tree: Tree) -> str | None:
    if tree.has(main := join(folder, "__init__.py")):
        return main
    return folder if tree.has_folder(folder) else None
