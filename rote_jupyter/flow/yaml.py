"""YAML 1.2, in which `no` and `2024-01-01` are text."""

from __future__ import annotations

import io
from typing import Any

from ..errors import RoteError


def load(text: str, what: str, error: type[RoteError]) -> Any:
    import yaml_rs

    try:
        return yaml_rs.loads(text, parse_datetime=False)
    except (yaml_rs.YAMLDecodeError, RecursionError) as cause:
        raise error(f"{what} is not valid YAML: {cause}") from None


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
            if item and (item[0] in "+-.0123456789~" or item.lower() in _KEYWORDS):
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
