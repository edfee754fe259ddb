"""Writes docs/commands.md from the commands themselves. `./dev docs` runs this."""

import inspect
import re

from rote_jupyter.commands.grammar import all_commands
from tests.support import ROOT

PATH = ROOT / "docs" / "commands.md"
HEAD = """# Commands

Generated from the commands' own help by `./dev docs`. In a notebook write `%rote COMMAND`, and in a shell
`rote COMMAND`. `rote help COMMAND` prints the same text.

Every command takes `--json` (one JSON document on stdout), `--yes` (answers an ordinary prompt, never a write's
nonce) and `--workspace NAME`. In a notebook, `--json` turns a listing or a report into plain lists and dicts.
`@N JQ` is short for `query`, `play` means `flow`, and `ID_call` and `ID_probe` mean `call ID` and `probe ID`.

A command that makes a call also takes `--as NAME` (name the unit), `--each REF` (a batch), `--nonce TOKEN`
(confirm a write) and `--again` (send a write anew).
"""


def text():
    sections = []
    for command in all_commands():
        body = inspect.cleandoc(command.function.__doc__)
        body = re.sub(
            r"`[^`]*`|^    .*|([<*])",
            lambda match: "\\" + match[0] if match[1] else match[0],
            body,
            flags=re.M,
        )
        aliases = ", ".join(f"`{name}`" for name in command.names[1:])
        also = f"\n\nAlso spelled {aliases}." if aliases else ""
        sections.append(f"## {command.name}\n\n```text\n{command.usage}\n```\n\n{body}{also}\n")
    return "\n".join([HEAD, *sections])


if __name__ == "__main__":
    PATH.write_text(text())
