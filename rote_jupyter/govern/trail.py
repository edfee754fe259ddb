"""The guard's daily record of its decisions."""

from __future__ import annotations

import time
from collections.abc import Sequence

import msgspec

from .. import home
from .policy import Subject


def append(subjects: Sequence[Subject], decision: str, workspace: str) -> None:
    for subject in subjects:
        folder = (subject.adapter or home.folder("hosts", home.slug(subject.target))) / "logs"
        folder.mkdir(exist_ok=True)
        line = {"at": time.time(), "workspace": workspace, "target": subject.target, "tool": subject.tool}
        line |= {"effect": subject.effect, "decision": decision, "request": subject.key}
        with open(folder / time.strftime("write_guard_%Y-%m-%d.jsonl", time.gmtime()), "ab") as file:
            file.write(msgspec.json.encode(line) + b"\n")
