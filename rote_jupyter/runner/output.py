"""What a flow gives to each of its three audiences: a person, a log, and a program."""

from __future__ import annotations

import sys
from functools import cached_property
from typing import Any

import msgspec

from ..errors import BadArgument
from ..govern.redaction import redactor
from ..record.unit import Unit
from ..record.values import clip, plain, pretty


class FlowOutput:
    def __init__(self) -> None:
        self.value: Any = None
        self.presented = False
        """The flow has a presentation of its own, which was called."""
        self._human: list[str] = []
        self._summary = ""

    def human(self, value: Any) -> None:
        """Add to what `--output=human` prints. Without any, it prints the result."""
        self._human.append(_for_people(value))

    def summary(self, line: Any) -> None:
        """The one line that `--output=summary` prints."""
        self._summary = " ".join(str(line).split())

    def result(self, value: Any) -> None:
        """What `--output=json` prints, with a DataFrame as its records, and what `run.result` is."""
        self.value = _without_units(value)

    @cached_property
    def json(self) -> Any:
        return msgspec.json.decode(redactor().body(msgspec.json.encode(_as_json(self.value))))

    @property
    def human_text(self) -> str:
        return redactor().text("\n".join(self._human) if self._human else _for_people(self.value))

    @property
    def summary_text(self) -> str:
        if self._summary or self.value is None:
            return redactor().text(self._summary)
        return clip(_gist(self.value, self.json), 200)

    def text(self, mode: str) -> str:
        """What `--output=MODE` prints."""
        return (
            pretty(self.json)
            if mode == "json"
            else self.summary_text
            if mode == "summary"
            else self.human_text
        )

    def saved(self) -> bytes:
        own = self._human or _is_table(self.value)
        return msgspec.json.encode([self.human_text if own else None, self.summary_text, self.json])

    @classmethod
    def restored(cls, saved: bytes) -> FlowOutput:
        output = cls()
        human, output._summary, output.value = msgspec.json.decode(saved)
        output._human = [] if human is None else [human]
        return output


def _without_units(value: Any) -> Any:
    if type(value) is dict:
        return {key: plain(item) if isinstance(item, Unit) else item for key, item in value.items()}
    return plain(value) if isinstance(value, Unit) else value


def _as_json(value: Any) -> Any:
    """What has no JSON form is shown, not dropped: a response by its body, anything else by its repr."""
    try:
        return plain(value)
    except BadArgument:
        if isinstance(value, dict):
            return {str(key): _as_json(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [_as_json(item) for item in value]
        if hasattr(value, "status_code") and hasattr(value, "text"):
            return value.json() if "json" in value.headers.get("content-type", "") else value.text
        return repr(value)


def _is_table(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def _for_people(value: Any) -> str:
    if _is_table(value):
        return str(value.to_string(max_rows=200, index=type(value.index).__name__ != "RangeIndex"))
    return "" if value is None else value if isinstance(value, str) else pretty(_as_json(value))


def _gist(value: Any, as_json: Any) -> str:
    if isinstance(as_json, list):
        return f"{len(as_json):,} {'rows' if _is_table(value) else 'items'}"
    if isinstance(as_json, dict):
        return ", ".join(
            f"{key}: {f'{len(item):,} fields' if isinstance(item, dict) else _gist(None, item)}"
            for key, item in list(as_json.items())[:20]
        )
    return " ".join(str(as_json).split())
