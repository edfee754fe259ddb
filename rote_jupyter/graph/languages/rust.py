"""Rust."""

from __future__ import annotations

from collections.abc import Iterator
from posixpath import basename, dirname
from typing import TYPE_CHECKING

from ..model import CALL, UNKNOWN, Chain
from .base import ANYTHING, CLASS, SELF, Language, Tree, Value, child, join, text, up

if TYPE_CHECKING:
    from tree_sitter import Node

_HOLDERS = ("Result", "Option", "Box", "Rc", "Arc")
_ROOTS = ("lib.rs", "main.rs")


class Rust(Language):
    name = "rust"
    grammar = ("tree_sitter_rust", "language")
    patterns = """
        [(function_item) (function_signature_item)] @def.function
        [(struct_item) (union_item)] @def.struct
        (enum_item) @def.enum
        (trait_item) @def.trait
        (type_item) @def.type
        [(const_item) (static_item)] @def.constant
        (macro_definition) @def.macro
        (mod_item body: (_)) @def.module
        (impl_item) @impl
        (closure_expression) @scope
        (call_expression function: (_) @call)
        [(use_declaration) (mod_item !body)] @import
        (let_declaration pattern: (identifier) @local)
        (parameter pattern: (identifier) @local)
        (closure_parameters (identifier) @local)
        (for_expression pattern: (identifier) @local)
        (tuple_pattern (identifier) @local)
        (tuple_struct_pattern type: (_) (identifier) @local)
        (shorthand_field_identifier) @local
    """
    members = {
        "field_expression": ("value", "field"),
        "scoped_identifier": ("path", "name"),
        "scoped_type_identifier": ("path", "name"),
    }
    calls = {"call_expression": "function", "struct_expression": "name"}
    wrappers = {
        "try_expression": 0,
        "await_expression": 0,
        "parenthesized_expression": 0,
        "reference_expression": "value",
        "reference_type": "type",
        "generic_function": "function",
        "generic_type": "type",
        "dynamic_type": "trait",
        "abstract_type": "trait",
    }
    names = ("identifier", "type_identifier", "self", "crate", "super")
    heads = {"self": SELF, "Self": CLASS, "crate": "@crate", "super": "@super"}
    everyday = frozenset(
        "new clone into from iter map len push get insert unwrap expect collect next is_empty to_string "
        "as_str as_ref contains remove join fmt default read write lock send filter find parse".split()
    )
    scattered_methods = modules_are_names = True

    def chain(self, node: Node | None) -> Chain:
        found = super().chain(node)
        if found[0] == SELF and text(node).startswith("self::"):
            found = found[1:]
        elif found[0] == "@super" and node is not None and _in_inline_module(node):
            found = found[1:] or UNKNOWN
        # `instance` looks through Result and Option, so opening one changes nothing.
        for opener in ("unwrap", "expect"):
            if opener in found[1:-1] and found[(at := found.index(opener, 1)) + 1] == CALL:
                found = found[:at] + found[at + 2 :]
        return found

    def instance(self, annotation: Node | None) -> Chain:
        while annotation is not None and annotation.type == "generic_type":
            arguments = annotation.child_by_field_name("type_arguments")
            if arguments is None or super().chain(annotation)[-1] not in _HOLDERS:
                break
            annotation = child(arguments, 0)
        return super().instance(annotation)

    def value(self, name: Node) -> Value | None:
        parent = up(name)
        if parent.type not in ("let_declaration", "parameter"):
            return ANYTHING
        if (annotation := parent.child_by_field_name("type")) is not None:
            return Value(self.instance(annotation))
        return Value(self.chain(parent.child_by_field_name("value")))

    def attributes(self, definition: Node) -> Iterator[tuple[str, Chain]]:
        body = definition.child_by_field_name("body")
        for field in body.named_children if body else ():
            if field.type == "field_declaration":
                yield (
                    text(field.child_by_field_name("name")),
                    self.instance(field.child_by_field_name("type")),
                )

    def imports(self, statement: Node) -> Iterator[tuple[str, Chain]]:
        if statement.type == "mod_item":
            name = text(statement.child_by_field_name("name"))
            yield "", (f"@{name}",)
            return
        inline = _in_inline_module(statement)
        pending: list[tuple[Chain, Node | None]] = [((), statement.child_by_field_name("argument"))]
        while pending:
            prefix, node = pending.pop()
            if node is None or node.type.endswith("comment"):
                continue
            if node.type == "use_list":
                pending += [(prefix, one) for one in node.named_children]
            elif node.type == "scoped_use_list":
                pending.append(
                    (prefix + _parts(node.child_by_field_name("path")), node.child_by_field_name("list"))
                )
            elif parts := prefix + _parts(
                node.child_by_field_name("path") if node.type == "use_as_clause" else node
            ):
                name = text(node.child_by_field_name("alias")) or parts[-1]
                parts = parts[:-1] if name == "*" else parts
                if inline and parts[:1] == ("super",):
                    if len(parts) > 1 and parts[1:] != (name,):
                        yield name, parts[1:]
                elif parts:
                    yield name, (f"@{parts[0]}", *parts[1:])

    def locate(self, spec: str, importer: str, tree: Tree) -> str | None:
        if spec == "super":
            return self.submodule(importer, spec, tree)
        if spec == "crate":
            folder = importer
            while folder:
                if root := _first(tree, folder := dirname(folder), _ROOTS):
                    return importer if basename(importer) in _ROOTS else root
            return None
        own = self.submodule(importer, spec, tree)
        crate = tree.declared("Cargo.toml").get(spec)
        return own or (None if crate is None else _first(tree, join(crate, "src"), _ROOTS))

    def submodule(self, module: str, name: str, tree: Tree) -> str | None:
        folder = dirname(module) if basename(module) in (*_ROOTS, "mod.rs") else module.removesuffix(".rs")
        if name != "super":
            return _first(tree, folder, (f"{name}.rs", f"{name}/mod.rs"))
        above = dirname(folder)
        return _first(tree, above, ("mod.rs", *_ROOTS)) or _first(tree, "", (f"{above}.rs",))

    def receiver(self, definition: Node) -> str:
        return (
            self.chain(definition.child_by_field_name("type"))[-1] if definition.type == "impl_item" else ""
        )

    def bases(self, definition: Node) -> list[Chain]:
        trait = definition.child_by_field_name("trait")
        return [self.chain(trait)] if trait else []


def _parts(path: Node | None) -> Chain:
    return tuple(part for part in "".join(text(path).split()).split("::") if part not in ("", "self"))


def _first(tree: Tree, folder: str, names: tuple[str, ...]) -> str | None:
    return next((join(folder, name) for name in names if tree.has(join(folder, name))), None)


def _in_inline_module(node: Node) -> bool:
    above = node.parent
    while above is not None and above.type != "mod_item":
        above = above.parent
    return above is not None
