"""JavaScript and TypeScript."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import dirname, normpath
from typing import TYPE_CHECKING

from ..model import UNKNOWN, Chain
from .base import ANYTHING, PARENT, SELF, Language, Tree, Value, child, join, text, up

if TYPE_CHECKING:
    from tree_sitter import Node

_COMMON = """
    [(function_declaration) (generator_function_declaration)] @def.function
    (class_body (method_definition) @def.function)
    (variable_declarator name: (identifier) value: [(arrow_function) (function_expression)]) @def.function
    (class_declaration) @def.class
    [(arrow_function) (function_expression) (generator_function)] @scope
    (object (method_definition) @scope)
    (call_expression function: (_) @call)
    (new_expression constructor: (_) @call)
    [(import_statement) (export_statement)] @import
    (variable_declarator name: (identifier) @local)
    (shorthand_property_identifier_pattern) @local
    (pair_pattern value: (identifier) @local)
    (array_pattern (identifier) @local)
    (rest_pattern (identifier) @local)
    (assignment_pattern left: (identifier) @local)
    (arrow_function parameter: (identifier) @local)
    (for_in_statement left: (identifier) @local)
    (catch_clause parameter: (identifier) @local)
    (assignment_expression left: (identifier) @local)
    (assignment_expression left: (member_expression object: (this)) @field)
"""
_JSX = """
    ([(jsx_opening_element name: (_) @call) (jsx_self_closing_element name: (_) @call)]
     (#match? @call "^[A-Z]"))
"""
_TYPED = """
    (abstract_class_declaration) @def.class
    (interface_declaration) @def.interface
    (type_alias_declaration) @def.type
    (enum_declaration) @def.enum
    (interface_body (method_signature) @def.function)
    (abstract_method_signature) @def.function
    (public_field_definition value: (arrow_function)) @def.function
    (public_field_definition name: (_) @local)
    (required_parameter pattern: (identifier) @local)
    (optional_parameter pattern: (identifier) @local)
    (required_parameter (accessibility_modifier) pattern: (identifier) @field)
"""
_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs")


class JavaScript(Language):
    name = "javascript"
    grammar = ("tree_sitter_javascript", "language")
    patterns = (
        _COMMON + _JSX + "(formal_parameters (identifier) @local) (field_definition property: (_) @local)"
    )
    members = {"member_expression": ("object", "property"), "nested_type_identifier": ("module", "name")}
    calls = {"call_expression": "function", "new_expression": "constructor"}
    wrappers = {
        "await_expression": 0,
        "parenthesized_expression": 0,
        "non_null_expression": 0,
        "type_annotation": 0,
        "generic_type": "name",
    }
    names = ("identifier", "type_identifier", "this", "super")
    heads = {"this": SELF, "super": PARENT}
    everyday = frozenset(
        "map filter push pop get set has add delete then catch find join split slice forEach toString "
        "includes replace test match keys values entries on emit send close json text call apply bind".split()
    )

    def instance(self, annotation: Node | None) -> Chain:
        kind = child(annotation, 0) if annotation else None
        if kind is not None and kind.type == "generic_type" and self.chain(kind) == ("Promise",):
            kind = child(kind.named_children[-1], 0)
        return super().instance(kind)

    def value(self, name: Node) -> Value | None:
        parent, member = up(name), ()
        if parent.type in ("pair_pattern", "object_pattern"):
            member = (text(parent.child_by_field_name("key") or name),)  # type: ignore[assignment]
            parent = up(up(parent)) if parent.type == "pair_pattern" else up(parent)
        if (annotation := parent.child_by_field_name("type")) is not None:
            return Value(self.instance(annotation) + member, True)
        if parent.type == "assignment_expression":
            given = parent.child_by_field_name("right")
        elif parent.type in ("variable_declarator", "public_field_definition", "field_definition"):
            given = parent.child_by_field_name("value")
        else:
            return ANYTHING
        if given is None or given.type in ("null", "undefined", "arrow_function", "function_expression"):
            return None
        required = re.fullmatch(r"""require\(\s*["'](.+?)["']\s*\)""", text(given)[:300])
        return Value(((f"@{required[1]}",) if required else self.chain(given)) + member)

    def imports(self, statement: Node) -> Iterator[tuple[str, Chain]]:
        source = statement.child_by_field_name("source")
        module = ("@" + text(source)[1:-1],) if source else ()
        parts = statement.named_children
        if source:
            star = statement.type == "export_statement" and parts[0] == source
            yield "*" if star else "", module
        if any(word.type == "default" for word in statement.children):
            given = statement.child_by_field_name("declaration")
            yield "default", self.chain(given.child_by_field_name("name") if given else parts[-1])
        while parts:
            part = parts.pop()
            if part.type in ("import_clause", "named_imports", "export_clause"):
                parts += part.named_children
            elif part.type in ("import_specifier", "export_specifier"):
                name = text(part.child_by_field_name("name")) or UNKNOWN[0]
                alias = text(part.child_by_field_name("alias")) or name
                if source or alias != name:
                    yield alias, (*module, name)
            elif part.type in ("namespace_import", "namespace_export") and source:
                yield text(child(part, 0)), module
            elif part.type == "identifier" and source:
                yield text(part), (*module, "default")

    def locate(self, spec: str, importer: str, tree: Tree) -> str | None:
        if not spec.startswith("."):
            return None
        base = normpath(join(dirname(importer), spec))
        base = "" if base == "." else base
        stem = re.sub(r"\.[mc]?jsx?$", "", base)  # TypeScript names a file by what it compiles to
        paths = [base, *(stem + end for end in _ENDINGS), *(join(base, f"index{end}") for end in _ENDINGS)]
        return next(filter(tree.has, paths), None)

    def returns(self, definition: Node) -> Chain:
        return super().returns(definition.child_by_field_name("value") or definition)

    def bases(self, definition: Node) -> Iterator[Chain]:
        for part in definition.named_children:
            if part.type in ("class_heritage", "extends_type_clause"):
                for base in part.named_children:
                    yield self.chain(base.child_by_field_name("value") or base)


class TypeScript(JavaScript):
    name = "typescript"
    grammar = ("tree_sitter_typescript", "language_typescript")
    patterns = _COMMON + _TYPED


class Tsx(TypeScript):
    grammar = ("tree_sitter_typescript", "language_tsx")
    patterns = _COMMON + _TYPED + _JSX
