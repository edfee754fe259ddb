"""Starting a flow's TypeScript with the SDK in reach, and reading what it gave to `FlowOutput`."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from ... import home
from ...reach.deno import SDK
from ..output import FlowOutput

_SDK_FOLDER = "/lib/sdk/ts/"
_SPELLED = re.compile(rf"""["'`](?:file://)?(/[^"'`$\n]*{_SDK_FOLDER})""")


def sdk_arguments(folder: Path, source: str, imports: dict[str, str] | None = None) -> list[str]:
    """Flags by which every spelling of the SDK leads to this package's, whatever `$ROTE_HOME` is.

    The import map that they name is written in `folder`.
    """
    sdk = f"{SDK.as_uri()}/"
    homes = [Path.home() / ".rote", home.root()]
    folders = [f"{one.as_uri()}{_SDK_FOLDER}" for one in homes] + _SPELLED.findall(source)
    ours = dict.fromkeys([*folders, f"~/.rote{_SDK_FOLDER}"], sdk)
    ours |= dict.fromkeys(("rote-sdk", "dex-sdk"), f"{sdk}mod.ts")
    ours["__ROTE_PRESENTATION_SDK__"] = f"{sdk}presentation.ts"
    path = folder / "imports.json"
    path.write_bytes(msgspec.json.encode({"imports": (imports or {}) | ours}))
    return [f"--import-map={path}", f"--preload={SDK / 'prelude.ts'}"]


def new_marker() -> str:
    """What starts each `FlowOutput` line on stdout. It is random, so that no API's text can pass for one."""
    return f"\x1e{os.urandom(8).hex()}"


class Printed(Struct):
    """A flow's three outputs. What it printed by other means is for people."""

    human: str = ""
    summary: str = ""
    result: bytes | None = None

    @classmethod
    def read(cls, stdout: bytes, marker: str) -> Printed:
        printed = cls()
        printed.human, *records = stdout.decode(errors="replace").split(marker)
        for record in records:
            line, ended, after = record.partition("\n")
            mode, text = msgspec.json.decode(line) if ended else ("", "")
            if mode == "human":
                printed.human += f"{text}\n"
            elif mode == "summary":
                printed.summary = text
            elif mode == "json":
                printed.result = _well_formed(text)
            printed.human += after
        if not records:
            with suppress(ValueError):
                printed.result = bytes(msgspec.json.decode(stdout, type=msgspec.Raw))
        return printed

    def give(self, output: FlowOutput) -> None:
        if self.human:
            output.human(self.human.rstrip("\n"))
        output.result(msgspec.json.decode(self.result or b"null"))
        output.summary(self.summary or (self.human.strip().partition("\n")[0] if not self.result else ""))


def _well_formed(json: str) -> bytes:
    """`slice` can cut an emoji in half, and JSON.stringify then escapes the half, which is not Unicode."""
    return re.sub(r"(\\\\)|\\ud[89a-f][0-9a-f]{2}", lambda match: match[1] or "\ufffd", json).encode()


def install_sdk() -> None:
    """Keep a copy of the SDK at `$ROTE_HOME/lib/sdk/ts/`, where editors and readers look for it."""
    folder = home.folder("lib", "sdk", "ts")
    for source in SDK.glob("*.ts"):
        copy = folder / source.name
        if not copy.exists() or copy.read_bytes() != source.read_bytes():
            home.write_atomic(copy, source.read_bytes(), mode=0o644)
