"""What a call gives and what it changes, by what is being called."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from . import knowledge as known
from .frames import FUNCTIONS
from .heap import NOTHING, Thing, Value, contents, nested, new, reach

if TYPE_CHECKING:
    from .interpreter import Interpreter


def evaluate(interpreter: Interpreter, node: ast.Call, *, used: bool) -> Value:
    """`used` is false for a call that stands as a statement: it is there for its effect, or for show."""
    return _Call(interpreter, node, used).result()


class _Call:
    def __init__(self, interpreter: Interpreter, node: ast.Call, used: bool) -> None:
        self.interpreter, self.statement, self.node, self.used = (
            interpreter,
            interpreter.statement,
            node,
            used,
        )
        self.positional = [interpreter.value(one) for one in node.args]
        self.named = {one.arg or "*": interpreter.value(one.value) for one in node.keywords}
        if "*" in self.named or any(isinstance(one, ast.Starred) for one in node.args):
            self.named["*"] = contents(self.named.get("*", NOTHING)).union(*self.positional)
        self.arguments = NOTHING.union(*self.positional, *self.named.values())
        self.data = frozenset(thing for thing in self.arguments if thing.kind not in ("code", "module"))
        first = node.args[0] if node.args else None
        literal = first.values[0] if isinstance(first, ast.JoinedStr) and first.values else first
        self.text = (
            literal.value if isinstance(literal, ast.Constant) and isinstance(literal.value, str) else ""
        )

    def result(self) -> Value:
        interpreter, callee = self.interpreter, self.node.func
        if isinstance(callee, ast.Name) and interpreter.is_builtin(callee.id):
            interpreter.load(callee.id, optional=callee.id in ("display", "get_ipython"))
            return self._builtin(callee.id)
        if not isinstance(callee, ast.Attribute):
            return NOTHING.union(*map(self._called, interpreter.value(callee)))
        self._note_effects(callee.attr)
        mutating = callee.attr in known.MUTATORS or self._in_place()
        receiver = interpreter.place(callee.value) if mutating else interpreter.value(callee.value)
        if not receiver:
            return self._method(Thing("data"), callee.attr)
        return NOTHING.union(*(self._method(thing, callee.attr) for thing in receiver))

    def _called(self, thing: Thing) -> Value:
        if thing.kind == "module":
            self._note_effects(thing.origin.rpartition(".")[2])
            return self._library(thing.origin)
        if thing.code and isinstance(thing.code[0], FUNCTIONS):
            return self.interpreter.follow(thing, self.positional, self.named)
        if thing.code:
            instance = Thing("instance", [thing, *self.data])
            for method in _methods(thing, ("__init__", "__post_init__")):
                self.interpreter.follow(method, [frozenset({instance}), *self.positional], self.named)
            return frozenset({instance})
        return self._unknown(frozenset({thing}))

    def _method(self, thing: Thing, name: str) -> Value:
        interpreter, receiver = self.interpreter, frozenset({thing})
        if thing.kind == "module":
            if name in known.MUTATORS and not self.used:
                interpreter.change(receiver)
            return self._library(f"{thing.origin}.{name}")
        if thing.kind in ("instance", "code") and (methods := _methods(thing, (name,))):
            given = [receiver, *self.positional]
            return NOTHING.union(
                *(interpreter.follow(one, given, self.named | _if_static(one, self.data)) for one in methods)
            )
        if thing.kind == "record":
            return new("table") if name == "to_pandas" else nested("data")
        if thing.kind == "client":
            return self._client(thing, name)
        if thing.kind == "table":
            return self._table(thing, name)
        if name == "to_pandas":
            return new("table")
        if thing.kind == "file":
            self.statement.sink |= thing.origin == "w"
        if name in known.MUTATORS and thing.kind == "data":
            interpreter.change(receiver, self.arguments | self._taken())
            return contents(receiver) | self.data
        if thing.kind == "data" or (name in known.READERS and thing.kind not in ("iterator", "file")):
            held = contents(receiver) | self._taken(contents(receiver))
            if name in known.FRESH:
                return nested("data")
            return (
                held | self.data
                if name == "get"
                else new("data", held | new("data", held) if name == "items" else held)
            )
        return self._unknown(receiver)

    def _table(self, table: Thing, name: str) -> Value:
        receiver = frozenset({table})
        if self._in_place() or name in known.TABLE_MUTATORS:
            self.interpreter.change(receiver)
        self.statement.plots |= name in known.PLOT_METHODS
        self._taken(receiver if name == "pipe" else NOTHING)
        if name in ("query", "eval"):
            for word in re.findall(r"@(\w+)", self.text):
                self.interpreter.load(word)
        if name in known.PLOT_METHODS:
            self.interpreter.change(thing for thing in self.data if thing.kind == "foreign")
            return nested("foreign")
        if name.startswith("iter"):
            return nested("iterator")
        return nested("data") if name.startswith("to") and name != "to_frame" else new("table")

    def _client(self, client: Thing, name: str) -> Value:
        if name in known.MUTATORS or (name in known.HTTP_WRITES and client.origin != "rote"):
            self.interpreter.change([client])  # a login leaves its cookie there
        if client.origin == "rote":
            return frozenset({client}) if name == "adapter" else new("record")
        if name not in known.MUTATORS:
            self._note_http(name)
        return new("record")

    def _library(self, origin: str) -> Value:
        root, name = origin.partition(".")[0], origin.rpartition(".")[2]
        interpreter = self.interpreter
        if root == "rote_jupyter" or (
            root in known.HTTP_MODULES and name.endswith(("Session", "Client", "session"))
        ):
            if name in ("workspace", "add_adapter") or root != "rote_jupyter":
                client = Thing("client", origin="rote" if root == "rote_jupyter" else root)
                client.pinned = origin.startswith(known.PINNED)
                return frozenset({client})
            if name == "query":
                return nested("data")
            return new("table") if self.text.startswith("sql") else new("record")
        if root in known.HTTP_MODULES:
            self._note_http(name)
            return new("record")
        self.statement.sink |= origin.startswith(known.SINK_FUNCTIONS) or (
            name == "dump" and len(self.positional) > 1
        )
        self.statement.files |= name.startswith(("read_", "scan_")) or origin == "os.chdir"
        if root in known.PLOT_MODULES:
            self.statement.plots = True
            interpreter.change(thing for thing in self.data if thing.kind == "foreign")
            return nested("foreign")
        if root == "duckdb":
            self._tables_in_sql()
        if root in known.TABLE_MODULES and self.used:
            self._taken()
            return new("table")
        if (
            root in known.VALUE_MODULES
            or origin in ("copy.deepcopy", "os.getenv")
            or origin.startswith("os.path.")
        ):
            self._taken()
            interpreter.change(
                thing for thing in self.data if thing.kind in ("file", "foreign") and name == "dump"
            )
            return nested(
                "data" if root in known.VALUE_MODULES or root == "os" else "foreign", _code_in(self.data)
            )
        careful = self.used and root in known.CAREFUL_MODULES
        if origin.startswith(known.STATEFUL) or not (careful or self.used):
            interpreter.change(interpreter.dataflow.module(root))
        if not careful and not (self.used and origin.startswith(known.STATEFUL)):
            interpreter.change(_changeable(self.data), self.data)
        held = self.arguments | self._taken()
        if root == "collections" or origin == "copy.copy":
            result = nested("data", held - self.data)
            for thing in result:
                thing.origin = name
            return result
        result = nested("iterator" if root in ("itertools", "csv", "tqdm") else "foreign", held)
        for thing in result:
            thing.pinned = origin.startswith(known.PINNED) and name not in ("gather", "sleep", "run")
        return result

    def _builtin(self, name: str) -> Value:
        interpreter = self.interpreter
        if name in known.UNREADABLE_BUILTINS or (name == "vars" and not self.node.args):
            self.statement.problem = self.statement.problem or f"it calls {name}(), which cannot be followed"
            return nested("foreign")
        if name == "open":
            return self._open()
        if name in ("setattr", "delattr"):
            interpreter.change(self.positional[0] if self.positional else NOTHING, self.data)
        if name == "print" and (file := self.named.get("file")):
            self.statement.sink |= any(thing.origin == "w" for thing in file)
            interpreter.change(thing for thing in file if thing.kind != "module")
        if name in known.SCALAR_BUILTINS and name not in ("any", "all"):
            return NOTHING
        held = self._taken()
        if name in known.ITERATOR_BUILTINS:
            pairs = new("data", held) if name in ("zip", "enumerate") else NOTHING
            return new(
                "iterator", held | pairs | {t for t in self.arguments if t.kind in ("iterator", "code")}
            )
        if name in known.CONTAINER_BUILTINS:
            named = NOTHING.union(*self.named.values()) - _code_in(self.arguments)
            return new("data", held | named | (contents(held) if name in ("dict", "sum") else NOTHING))
        return (
            held | self.data
            if name in known.ELEMENT_BUILTINS
            else NOTHING
            if name in ("any", "all")
            else nested("foreign", self.arguments)
        )

    def _open(self) -> Value:
        modes = [*self.node.args[1:2], *(one.value for one in self.node.keywords if one.arg == "mode")]
        writing = any(not isinstance(m, ast.Constant) or set(str(m.value)) & set("wax+") for m in modes)
        self.statement.files, self.statement.sink = True, self.statement.sink or writing
        return frozenset({Thing("file", origin="w" if writing else "r")})

    def _unknown(self, receiver: Value) -> Value:
        """Anything may happen to the receiver; if no result is wanted, to the arguments too."""
        held = self.arguments | self._taken(contents(receiver))
        for thing in reach(receiver):
            self.statement.sink |= thing.kind == "file" and thing.origin == "w"
            if thing.code and isinstance(thing.code[0], FUNCTIONS):
                held |= self.interpreter.follow(thing, None, {"*": self.data | contents(receiver)})
        if any(thing.pinned for thing in receiver):
            self._tables_in_sql()
        self.interpreter.change(_changeable(receiver), self.data)
        return nested("foreign", held | receiver)

    def _taken(self, also: Value = NOTHING) -> Value:
        """The arguments' items, and what each function among the arguments gives when called on them."""
        items = self.interpreter.consume(self.data)
        for thing in self.arguments:
            if thing.code and isinstance(thing.code[0], FUNCTIONS):
                items |= self.interpreter.follow(thing, None, {"*": items | also})
        return frozenset(thing for thing in items if thing.kind != "code")

    def _note_effects(self, name: str) -> None:
        statement = self.statement
        where = any(
            one.arg in ("path", "path_or_buf", "name", "fname", "file", "excel_writer")
            for one in self.node.keywords
        )
        if name in known.ALWAYS_SINK_METHODS or (name in known.SINK_METHODS and (self.node.args or where)):
            statement.sink = True
            self.interpreter.change(thing for thing in self.data if thing.kind in ("file", "foreign"))
        if name.startswith(("execute", "sql")) and self.text.lstrip().lower().startswith(known.WRITING_SQL):
            statement.sink = True
        statement.files |= statement.sink or name in known.FILE_READERS

    def _note_http(self, method: str) -> None:
        verb = self.text.lower() if method in ("request", "stream") else method
        writes = verb in known.HTTP_WRITES or (method == "request" and verb not in ("get", "head"))
        self.statement.http = "write" if writes else self.statement.http or "read"

    def _tables_in_sql(self) -> None:
        """DuckDB finds a DataFrame by the variable's name in the query."""
        for word in set(re.findall(r"\w+", ast.unparse(self.node))):
            version = self.interpreter.dataflow.versions.get(word)
            if version and any(thing.kind == "table" for thing in version.value):
                self.interpreter.load(word)

    def _in_place(self) -> bool:
        given = [one.value for one in self.node.keywords if one.arg == "inplace"]
        return any(not (isinstance(value, ast.Constant) and value.value is False) for value in given)


def _methods(owner: Thing, names: tuple[str, ...]) -> list[Thing]:
    """The functions of those names in the classes of `owner`, bases included."""
    classes = [one for one in (owner, *owner.holds) if one.code and isinstance(one.code[0], ast.ClassDef)]
    for found in classes:
        classes += [
            one
            for one in found.holds
            if one.code and isinstance(one.code[0], ast.ClassDef) and one not in classes
        ]
    return [
        one
        for found in classes
        for one in found.holds
        if one.code and getattr(one.code[0], "name", "") in names
    ]


def _if_static(method: Thing, arguments: Value) -> dict[str, Value]:
    """A decorator may shift a method's parameters, so any argument may reach any of them."""
    return {"*": arguments} if method.code and getattr(method.code[0], "decorator_list", None) else {}


def _changeable(value: Value) -> set[Thing]:
    return {thing for thing in reach(value) if thing.kind not in ("code", "module")}


def _code_in(value: Value) -> Value:
    return frozenset(thing for thing in reach(value) if thing.code)
