"""Any step type, spelled as a flow file spells it."""

from __future__ import annotations

from ..record.entry import Call
from .arguments import parse_arguments
from .grammar import reach


@reach("step")
def step(type: str, *fields: str, cell: str | None = None) -> Call:
    """Make a call of any step type, with its fields as in a flow file: `k=v` words, JSON, or a cell of YAML.

    `flow show --notebook` uses it for a step that has no shorter command.
    """
    return Call(str(type), parse_arguments(fields, cell))
