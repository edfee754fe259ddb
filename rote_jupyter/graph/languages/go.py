"""Go."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..model import Chain
from .base import ANYTHING, Language, Tree, Value, child, join, text, up

if TYPE_CHECKING:
    from tree_sitter import Node


class Go(Language):
    name = "go"
    grammar = ("tree_sitter_go", "language")
    patterns = """
        [(function_declaration) (method_declaration) (method_elem)] @def.function
        (type_spec) @def.type
        (func_literal) @scope
        (call_expression function: (_) @call)
        (import_spec) @import
        (parameter_declaration (identifier) @local)
        (variadic_parameter_declaration (identifier) @local)
        (var_spec (identifier) @local)
        (const_spec (identifier) @local)
        (short_var_declaration left: (expression_list (identifier) @local))
        (range_clause left: (expression_list (identifier) @local))
        (field_declaration (field_identifier) @local)
    """
    members = {"selector_expression": ("operand", "field"), "qualified_type": ("package", "name")}
    calls = {"call_expression": "function", "composite_literal": "type"}
    wrappers = {
        "parenthesized_expression": 0,
        "unary_expression": "operand",
        "pointer_type": 0,
        "generic_type": "type",
        "parameter_list": 0,
        "parameter_declaration": "type",
    }
    names = ("identifier", "type_identifier", "package_identifier")
    everyday = frozenset("String Error Close Read Write Lock Unlock Len Get Set Add Done Wait Run".split())
    folder_is_module = scattered_methods = True

    def value(self, name: Node) -> Value | None:
        parent = up(name)
        if parent.type == "variadic_parameter_declaration":
            return ANYTHING
        if (annotation := parent.child_by_field_name("type")) is not None:
            return Value(self.instance(annotation))
        holder = up(parent) if parent.type == "expression_list" else parent
        given = holder.child_by_field_name("right") or holder.child_by_field_name("value")
        if given is None or holder.type == "range_clause" or child(parent, 0) != name:
            return ANYTHING
        return Value(self.chain(child(given, 0)))

    def imports(self, statement: Node) -> Iterator[tuple[str, Chain]]:
        spec = text(statement.child_by_field_name("path")).strip('"`')
        name = text(statement.child_by_field_name("name")) or re.sub(r"/v\d+$", "", spec).rpartition("/")[2]
        yield {".": "*", "_": ""}.get(name, name), (f"@{spec}",)

    def locate(self, spec: str, importer: str, tree: Tree) -> str | None:
        for module, folder in sorted(tree.declared("go.mod").items(), reverse=True):
            if f"{spec}/".startswith(f"{module}/"):
                package = join(folder, spec[len(module) + 1 :]).rstrip("/")
                return package if tree.has_folder(package) else None
        return None

    def files(self, module: str, tree: Tree) -> list[str]:
        return [
            path for path in tree.within(module) if path.endswith(".go") and not path.endswith("_test.go")
        ]

    def returns(self, definition: Node) -> Chain:
        return self.instance(definition.child_by_field_name("result"))

    def receiver(self, definition: Node) -> str:
        found = definition.child_by_field_name("receiver")
        return self.chain(found)[-1] if found else ""

    def bases(self, definition: Node) -> Iterator[Chain]:
        kind = definition.child_by_field_name("type")
        fields = child(kind, 0) if kind is not None and kind.type == "struct_type" else None
        for field in fields.named_children if fields else ():
            if field.type == "field_declaration" and field.child_by_field_name("name") is None:
                yield self.chain(field.child_by_field_name("type"))
