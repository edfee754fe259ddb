"""Local scopes: of a function being followed, a class body, or a comprehension."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from .heap import NOTHING, Value

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Frame:
    def __init__(self, node: ast.AST, parent: Frame | None) -> None:
        self.node, self.parent = node, parent
        self.globals = {name for n in own_nodes(node) if isinstance(n, ast.Global) for name in n.names}
        outer = {name for n in own_nodes(node) if isinstance(n, ast.Nonlocal) for name in n.names}
        self.values: dict[str, Value] = dict.fromkeys(local_names(node) - self.globals - outer, NOTHING)
        self.returned = NOTHING

    def owner(self, name: str) -> Frame | None:
        """The scope that `name` belongs to, seen from this one; None for a global."""
        frame: Frame | None = self
        while frame is not None and name not in frame.globals:
            if name in frame.values and (frame is self or not isinstance(frame.node, ast.ClassDef)):
                return frame
            frame = frame.parent
        return None


def free_names(node: ast.AST, frame: Frame | None = None) -> set[str]:
    """The globals that `node` mentions, at any depth."""
    if isinstance(node, ast.Name):
        return set() if frame and frame.owner(node.id) else {node.id}
    outside: list[ast.AST] = []
    inner = frame
    if isinstance(node, (*FUNCTIONS, ast.ClassDef, *COMPREHENSIONS)):
        inner = Frame(node, frame)
        outside = [*getattr(node, "decorator_list", ()), *getattr(node, "bases", ())]
        outside += [node.args] if isinstance(node, FUNCTIONS) else []
        outside += [node.generators[0].iter] if isinstance(node, COMPREHENSIONS) else []
    found = {name for one in outside for name in free_names(one, frame)}
    for child in ast.iter_child_nodes(node):
        if child not in outside:
            found |= free_names(child, inner)
    return found | (inner.globals if inner and inner is not frame else set())


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes inside `scope`, but not those inside the scopes that it holds."""
    stack = list(ast.iter_child_nodes(scope))
    while stack:
        node = stack.pop()
        yield node
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef, *COMPREHENSIONS)):
            stack.extend(ast.iter_child_nodes(node))


def local_names(scope: ast.AST) -> set[str]:
    if isinstance(scope, COMPREHENSIONS):
        return {
            name for loop in scope.generators for node in ast.walk(loop.target) for name in bound_by(node)
        }
    return {name for node in own_nodes(scope) for name in bound_by(node)}


def bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name):
            return [name]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.alias(name=name, asname=alias) if name != "*":
            return [alias or name.partition(".")[0]]
        case (
            ast.ExceptHandler(name=str(name))
            | ast.MatchAs(name=str(name))
            | ast.MatchStar(name=str(name))
            | ast.MatchMapping(rest=str(name))
        ):
            return [name]
    return []
