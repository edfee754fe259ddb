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

        frame = _calling_frame()
        lines = linecache.getlines(frame.f_code.co_filename)
        text = lines[frame.f_lineno - 1] if frame.f_lineno <= len(lines) else ""
        match = _ASSIGNED.match(text)
        inside = frame.f_locals is not frame.f_globals
        alone = text.lstrip().startswith("get_ipython()")
        assigned = match[1] if match else None if alone or not text else "_"
        token = CALLER.set(Caller(dict(frame.f_locals) if inside else {}, assigned))
        top_level = not inside and not text[:1].isspace()
        try:
            value = run(self.kernel.session, split(line), cell)
        except CallFailed as error:
            if top_level:
                display(error.unit)
            raise
        finally:
            CALLER.reset(token)
        last = top_level and not any(
            rest.strip() and rest.lstrip()[0] != "#" for rest in lines[frame.f_lineno :]
        )
        if isinstance(value, Unit):
            if (top_level and (match or not last)) or (
                value.notice and value.entry.guard != "replayed" and not last
            ):
                display(value)
        elif value is not None and alone and not last:
            display(value)  # IPython shows only a cell's last value
        return value


def _calling_frame() -> FrameType:
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("IPython.", "decorator")):
        frame = frame.f_back
    return frame
