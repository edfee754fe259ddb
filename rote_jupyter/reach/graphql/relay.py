"""Following a Relay connection, in any document."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from ...errors import BadArgument
from ...record.values import as_text
from ..envelope import members, opens

Path = tuple[str, ...]


def has_more(body: bytes) -> bool:
    return b'"has' in body and any(info and _more(info) for _, info in _connections(body, ()))


def following(request: bytes, body: bytes) -> bytes | None:
    """The request body for the page after `body`."""
    found = list(_connections(body, ()))
    for path, info in found:
        if info is None or (_more(info) and not _cursor(info)):
            raise BadArgument(
                f"To page through {path[-1]}, select pageInfo {{ hasNextPage endCursor }} in it."
            )
    unfinished = [(path, info) for path, info in found if info and _more(info)]
    if not unfinished:
        return None
    if len(found) > 1:
        raise BadArgument(f"Page through {' and '.join(path[-1] for path, _ in found)} in separate calls.")
    path, info = unfinished[0]
    return _after(msgspec.json.decode(request), path[1:], _cursor(info))


def _more(info: dict[str, Any]) -> bool:
    return bool(info.get("hasNextPage") or info.get("hasMore"))


def _cursor(info: dict[str, Any]) -> Any:
    return info.get("endCursor") or info.get("cursor")


def _connections(raw: bytes | Raw, path: Path) -> Iterator[tuple[Path, dict[str, Any] | None]]:
    """Each with what it says of its pages. One inside a list belongs to a record, not to the call."""
    fields = members(raw)
    if "pageInfo" in fields and b'"hasNextPage"' in bytes(fields["pageInfo"]):
        yield path, msgspec.json.decode(fields["pageInfo"])
    elif "hasMore" in fields:
        yield path, {key: msgspec.json.decode(fields[key]) for key in ("hasMore", "cursor") if key in fields}
    elif any(opens(fields[key]) == b"[" for key in ("nodes", "edges") if key in fields):
        yield path, None
    elif len(path) < 12:
        for name, inner in fields.items():
            yield from _connections(inner, (*path, name))


def _after(request: dict[str, Any], path: Path, cursor: Any) -> bytes:
    """Set the connection's `after`: by its variable, or else in the text, as a quoted literal."""
    import graphql as gql

    from .documents import fields_of, parse

    text = request["query"]
    tree = parse(text)
    node: Any = gql.get_operation_ast(tree, request.get("operationName"))
    for key in path:
        fields = fields_of(node.selection_set, tree) if node else ()
        node = next((field for field in fields if (field.alias or field.name).value == key), None)
    if not isinstance(node, gql.FieldNode):
        raise BadArgument("The connection is not in the document. Add --paging param=VARIABLE,next=.PATH")
    arguments: Any = {argument.name.value: argument for argument in node.arguments or ()}
    literal = (
        f"after: {msgspec.json.encode(cursor).decode() if isinstance(cursor, str) else as_text(int(cursor))}"
    )
    if "last" in arguments or "before" in arguments:
        raise BadArgument("Pages are followed forwards: ask with `first`, not `last` or `before`.")
    if "after" in arguments and isinstance(arguments["after"].value, gql.VariableNode):
        variables = (request.get("variables") or {}) | {arguments["after"].value.name.value: cursor}
        return msgspec.json.encode(request | {"variables": variables})
    if "after" in arguments:
        start, end = arguments["after"].loc.start, arguments["after"].loc.end
    elif arguments:
        start = end = next(iter(arguments.values())).loc.start
        literal += ", "
    else:
        assert node.name.loc
        start = end = node.name.loc.end
        literal = f"({literal})"
    return msgspec.json.encode(request | {"query": text[:start] + literal + text[end:]})
