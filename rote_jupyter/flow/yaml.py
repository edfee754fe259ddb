"""YAML 1.2, in which `no` and `2024-01-01` are text."""

from __future__ import annotations

import io
import re
from typing import Any

from ..errors import LimitExceeded, RoteError
from ..record.values import as_text

MAX_DEPTH = 200
MAX_INDENT = 1000
MAX_ALIASED_BYTES = 256 << 20
MAX_ALIASED_NODES = 1_000_000

_FAR_INDENTED = re.compile(rf"[\r\n](?=[ \t?:-]{{{MAX_INDENT}}})(?:[?:-]?[ \t]){{{MAX_INDENT // 2}}}")
_MERGE = re.compile(r"(?m)(?:^|[{,])[ \t-]*<<[ \t]*:")
"""The parser does not say which keys were quoted, and a quoted `<<` is an ordinary key."""
_CONTENT = re.compile(r"(?m)^(?!---|%)[ \t]*[^\s#]")
_DOCUMENT = re.compile(r"(?m)^---(?:\s|$)")


def load(text: str, what: str, error: type[RoteError], *, last_key_wins: bool = False) -> Any:
    """JSON's kinds of value: keys are text, and `<<` merges are applied."""
    if "\0" in text:  # the parser would take it for the end
        raise error(f"{what} holds a NUL character, so it is not YAML. Save it as UTF-8 text.")
    if _FAR_INDENTED.search("\n" + text):  # the parser would overflow the stack, and end the process
        raise _too_deep(what)
    try:
        value = _parsed(text, what, last_key_wins)
        if type(value) is list and (first := _CONTENT.search(text)) and _DOCUMENT.search(text, first.end()):
            value, *others = [document for document in value if document is not None] or [None]
            if others:
                raise ValueError("it holds several documents, and one is expected")
        return _as_json(value, MAX_DEPTH, "<<" in text and bool(_MERGE.search(text)))
    except RecursionError:
        raise _too_deep(what) from None
    except (ValueError, TypeError) as cause:
        if "recursion limit" in str(cause)[-40:]:
            raise _too_deep(what) from None
        lines = [line.strip() for line in str(cause).splitlines() if not re.match(r"\s*\d*\s*\|", line)]
        said = ": ".join(lines).removeprefix("YAML parse error at ")
        raise error(f"{what} is not valid YAML: {said[:300]}") from None


def _parsed(text: str, what: str, last_key_wins: bool) -> Any:
    """The parser counts the nodes that aliases repeat, but not their size or depth.

    So it is first allowed too few to do harm; a document that needs more is measured, which is slower.
    """
    from yaml_rs import AliasLimits, DuplicateKeyPolicy, YAMLDecodeError, loads

    def attempt(events: int) -> Any:
        policy = DuplicateKeyPolicy.LastWins if last_key_wins else DuplicateKeyPolicy.Error
        return loads(
            text, parse_datetime=False, alias_limits=AliasLimits(events), duplicate_key_policy=policy
        )

    try:
        return attempt(min(2000, MAX_ALIASED_BYTES // (len(text) + 1)))
    except YAMLDecodeError as cause:
        if not str(cause).startswith("alias replay limit"):
            raise
    _check_aliases(text, what)
    return attempt(2 * MAX_ALIASED_NODES)


def _check_aliases(text: str, what: str) -> None:
    import yaml

    anchors: dict[str | None, tuple[int, int, int]] = {}
    opened: list[list[Any]] = [[None, 0, 0, 0]]  # an anchor, then the nodes, bytes and depth under it
    aliased_nodes = aliased_bytes = 0
    events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    try:
        for event in events:
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append([event.anchor, 1, 0, 0])
                continue
            if isinstance(event, yaml.CollectionEndEvent):
                anchor, nodes, size, depth = opened.pop()
                anchors[anchor] = nodes, size, depth = nodes, size, depth + 1
            elif isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = nodes, size, depth = 1, len(event.value), 0
            elif isinstance(event, yaml.AliasEvent):
                nodes, size, depth = anchors.get(event.anchor, (1, 0, 0))
                aliased_nodes, aliased_bytes = aliased_nodes + nodes, aliased_bytes + size
            else:
                continue
            if depth > MAX_DEPTH:
                raise _too_deep(what)
            if aliased_nodes > MAX_ALIASED_NODES or aliased_bytes > MAX_ALIASED_BYTES:
                raise LimitExceeded(
                    f"{what} has YAML aliases that repeat over {MAX_ALIASED_NODES:,} values or "
                    f"{MAX_ALIASED_BYTES >> 20} MiB, which is the limit. In a spec, use $ref instead."
                )
            holder = opened[-1]
            holder[1:] = holder[1] + nodes, holder[2] + size, max(holder[3], depth)
    except yaml.YAMLError as cause:
        raise ValueError(cause) from None


def _as_json(node: Any, room: int, merges: bool) -> Any:
    if type(node) not in (dict, list):
        return node
    if not room:
        raise RecursionError
    if type(node) is list:
        return [_as_json(item, room - 1, merges) if type(item) in (dict, list) else item for item in node]
    result = {}
    for key, item in node.items():
        inner = _as_json(item, room - 1, merges) if type(item) in (dict, list) else item
        result[key if type(key) is str else as_text(key)] = inner
    if merges and isinstance(result.get("<<"), dict | list):
        merged = result.pop("<<")
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise ValueError("`<<` merges only mappings")
            result = other | result
    return result


def _too_deep(what: str) -> LimitExceeded:
    return LimitExceeded(f"{what} is nested over {MAX_DEPTH} levels deep, which is the limit for YAML.")


def dump(value: Any) -> str:
    """Block style, with short lists of words on one line. The text can stand inside a raw docstring or comment."""
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedSeq
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

    def styled(item: Any) -> Any:
        if isinstance(item, dict):
            return {styled(key): styled(inner) for key, inner in item.items()}
        if isinstance(item, list):
            sequence = CommentedSeq(styled(inner) for inner in item)
            if all(isinstance(inner, str | int | float) for inner in item) and len(repr(item)) < 60:
                sequence.fa.set_flow_style()
            return sequence
        if isinstance(item, str):
            lines = item.split("\n")
            if '"""' in item or "*/" in item or not all(line.isprintable() for line in lines):
                return DoubleQuotedScalarString(item)
            if len(lines) > 1:
                tidy = (
                    item[0] not in " \n" and not item.endswith("\n\n") and all(x == x.rstrip() for x in lines)
                )
                return (LiteralScalarString if tidy else DoubleQuotedScalarString)(item)
            if item and (item[0] in "+-.0123456789~:?" or item.lower() in _KEYWORDS):
                return DoubleQuotedScalarString(item)
            return str(item)
        return item

    writer, stream = YAML(), io.StringIO()
    writer.width = 1 << 30  # a folded line can change its text
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.representer.ignore_aliases = lambda *_: True
    writer.dump(styled(value), stream)
    return stream.getvalue().replace("*/", "*\\/")


_KEYWORDS = frozenset({"true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf", "infinity"})
