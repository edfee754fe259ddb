"""`%rote` and `%%rote`."""

from __future__ import annotations

import linecache
import re
import sys
from types import FrameType
from typing import TYPE_CHECKING, Any

from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from IPython.display import display

from ..api.caller import CALLER, Caller
from ..errors import CallFailed
from ..record.unit import Unit

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .kernel import Kernel

_ASSIGNED = re.compile(r"\s*(.+?)\s*(?::[^=]+)?=\s*get_ipython\(\)\.run_line_magic\(")


@magics_class
class RoteMagics(Magics):
    def __init__(self, shell: InteractiveShell, kernel: Kernel) -> None:
        super().__init__(shell)
        self.kernel = kernel

    @no_var_expand
    @line_cell_magic
    def rote(self, line: str, cell: str | None = None) -> Any:
        """Call APIs, read what they gave, and turn the notebook into a flow.

            %rote adapter new shop openapi.json --token-env SHOP_TOKEN
            %rote probe shop "list orders"
            orders = %rote call shop orders/list status=$status --all-pages
            %rote @orders '.[0].total'
            %rote dag
            %rote crystallize open-orders --target orders

        `$name` is a variable, and `@name{jq}` a field of an earlier result. With `%%rote`, the cell is the
        command's body, query or code. `%rote help` lists the commands, and `%rote help COMMAND` explains one.
        """
        from ..commands.dispatch import run
        from ..commands.words import split

        site = _Site(_calling_frame())
        token = CALLER.set(Caller(site.variables, site.assigned))
        try:
            value = run(self.kernel.session, split(line), cell)
        except CallFailed as error:
            if site.top_level:
                display(error.unit)
            raise
        finally:
            CALLER.reset(token)
        if site.should_display(value):
            display(value)
        return value


class _Site:
    """Where a magic stands in its cell."""

    def __init__(self, frame: FrameType) -> None:
        lines = linecache.getlines(frame.f_code.co_filename)
        text = lines[frame.f_lineno - 1] if frame.f_lineno <= len(lines) else ""
        in_function = frame.f_locals is not frame.f_globals
        self.variables = dict(frame.f_locals) if in_function else {}
        self.top_level = not in_function and not text[:1].isspace()
        self.alone = text.lstrip().startswith("get_ipython()")
        self.last = self.top_level and all(rest.lstrip()[:1] in ("", "#") for rest in lines[frame.f_lineno :])
        self.target = match[1] if (match := _ASSIGNED.match(text)) else None
        self.assigned = self.target or (None if self.alone or not text else "_")

    def should_display(self, value: Any) -> bool:
        """IPython shows only a cell's last value, and not if it is assigned."""
        if not isinstance(value, Unit):
            return value is not None and self.alone and not self.last
        if self.last:
            return self.target is not None
        return self.top_level or bool(value.notice and value.entry.guard != "replayed")


def _calling_frame() -> FrameType:
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("IPython.", "decorator")):
        frame = frame.f_back
    return frame
