"""What a request does, judged by its method and its name. When unsure, it is a write."""

from __future__ import annotations

import re
from functools import lru_cache

from ..record.entry import Effect

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_DESTROYS = frozenset(
    "delete remove destroy purge revoke uninstall erase wipe drop truncate terminate deactivate".split()
)
_CHANGES = _DESTROYS | frozenset(
    "create update add set send reset cancel logout signout unsubscribe subscribe enable disable restart "
    "reboot shutdown kill stop rename approve reject insert upsert save submit trigger execute activate "
    "clear unlink rotate regenerate ban kick".split()
)
_MAY_CHANGE = _CHANGES | frozenset(
    "and or saved new start run upload import put patch replace move copy edit modify register index".split()
)
_SEARCHES = frozenset("search msearch lookup query".split())
_LOOKS = _SEARCHES | frozenset("get list find describe retrieve count".split())
_READS = _LOOKS | frozenset("read fetch watch check download show view".split())
"""Sent by POST, the last few may well mark a message read or open a subscription."""
_STATEMENT = re.compile(
    r"\b(insert|update|delete|drop|alter|create|truncate|merge|grant|revoke|replace|set|call|exec|execute"
    r"|into|copy|remove|mutation)\b",
    re.IGNORECASE,
)
_GRAPHQL = re.compile(r"(?:\s|#[^\n]*\n)*+(\{|(query|mutation|fragment)\b[^{]*\{)")


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=512)
def effect_of(method: str, path: str, name: str = "") -> Effect:
    """`path` has its values as `{…}`; `name` is the operation's id, if the spec gives one."""
    if method == "DELETE":
        return "destructive"
    steps = [step for step in re.sub(r"\{[^}]*\}", "", path).split("/") if step]
    last = words(re.split(r"[.:]", steps[-1].removesuffix(".json").removesuffix(".php"))[-1]) if steps else []
    own = words(re.split(r"[./]|_(?=[A-Z][a-z])", name)[-1])  # less the noun in Noun_Verb or noun/verb
    if method in ("GET", "HEAD", "OPTIONS", "TRACE"):
        return _of_read(steps, last, own)
    if not _DESTROYS.isdisjoint(last[:2] + own):
        return "destructive"
    if method == "QUERY" or (method == "POST" and _only_searches(last, own)):
        return "query"
    return "write"


def _of_read(steps: list[str], last: list[str], own: list[str]) -> Effect:
    if own[:1] == ["get"] and last and (own[1 : 1 + len(last)] == last or own[-1:] == last):
        own = []  # `getLogout`, made from the method and the path, says nothing
    if _CHANGES.isdisjoint(own[:1]) and not _READS.isdisjoint(own):
        return "read"
    said = {*own[:1], *own[-1:], *last[:1], *(_DESTROYS & {step.lower() for step in steps})}
    return "destructive" if said & _DESTROYS else "write" if said & _CHANGES else "read"


def _only_searches(last: list[str], own: list[str]) -> bool:
    if not _MAY_CHANGE.isdisjoint(last + own):
        return False
    last, own = ([word for word in said if word != "batch"] for said in (last, own))
    if (len(last) == 1 and last[0] in _SEARCHES) or own[:1] in (["search"], ["lookup"]):
        return True
    return bool(last) and last[0] in _LOOKS and last[0] in own[:1]


def with_content(effect: Effect, path: str, query: dict[str, str], body: bytes) -> Effect:
    """`effect`, raised where the request itself carries an order: `?action=delete`, or SQL sent to /query."""
    if effect not in ("read", "query"):
        return effect
    for name, value in query.items():
        if name.lower() in ("action", "_method", "method", "cmd", "op"):
            said = words(value.rpartition(".")[2])[:1]
            if said and (said[0] in _CHANGES or said[0] in ("post", "put", "patch")):
                return "destructive" if said[0] in _DESTROYS else "write"
    if path.lower().endswith("query"):
        text = " ".join([body.decode("latin-1").replace("\\n", " ").replace("\\t", " "), *query.values()])
        return "write" if _STATEMENT.search(text) else effect
    return effect


def of_graphql(document: object) -> Effect | None:
    """The effect of a GraphQL document; None if it is not one."""
    if not isinstance(document, str) or not _GRAPHQL.match(document):
        return None
    from graphql import GraphQLError, OperationDefinitionNode, OperationType, parse

    try:
        definitions = parse(document, no_location=True).definitions
    except (GraphQLError, RecursionError):
        return None
    fields = [
        getattr(getattr(field, "name", None), "value", "")
        for found in definitions
        if isinstance(found, OperationDefinitionNode) and found.operation is OperationType.MUTATION
        for field in found.selection_set.selections
    ]
    return of_mutation(" ".join(fields)) if fields else "query"


def of_mutation(name: str) -> Effect:
    return "write" if _DESTROYS.isdisjoint(words(name)) else "destructive"
