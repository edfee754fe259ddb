"""Searching the released flows by what they do."""

from __future__ import annotations

import hashlib
import os
import shlex
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec

from .. import home
from ..errors import RoteError, UsageError
from ..flow import file, library
from ..flow.model import Flow
from ..govern.consent import visible
from ..record.values import as_text, clip, plain
from ..search import Index
from .locks import locked
from .survey import Signatures, Survey

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
WEIGHTS = {"title": 3.0, "labels": 2.0, "about": 1.5, "details": 0.7}


class Matches:
    """Best first. Each has `name`, `flow`, `description`, `tags`, `parameters`, `run`, `path` and `score`."""

    def __init__(self, rows: list[dict[str, Any]]) -> None:
        self.rows = rows

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.rows[index]

    def to_json(self) -> list[dict[str, Any]]:
        return self.rows

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows)

    def __repr__(self) -> str:
        def shown(row: dict[str, Any]) -> str:
            lines = [row["flow"], clip(" ".join(row["description"].split()), 200), row["run"]]
            return "\n  ".join(visible(line) for line in lines if line)

        empty = "No released flow matches. `flow ls` lists drafts too; `registry search` looks further."
        return "\n\n".join(map(shown, self.rows)) or empty


def search(intent: str, limit: int = 10) -> Matches:
    if limit < 1:
        raise UsageError("The limit must be at least 1.")
    setting = os.environ.get("ROTE_HOME")
    where = setting if setting and setting.startswith("/") else str(home.root())
    with _lock:
        if where not in _open:
            while _open:
                _open.popitem()[1].survey.close()
            _open[where] = Recall()
        return _open[where].search(str(intent), limit)


class Recall:
    """The index is stamped with the state of the files that it was made from, and is believed only then."""

    def __init__(self, engine: str | None = None) -> None:
        library.install_bootstrap()
        self.root, self.folder = home.folder("flows"), home.root() / "index" / "flows"
        self.index = Index(WEIGHTS, self.folder, engine=engine)
        self.survey = Survey(self.root)
        self.stamp = ""

    def search(self, intent: str, limit: int) -> Matches:
        try:
            if self.survey.refresh() or not self.stamp:
                self.stamp = _stamp(self.survey.signatures)
        except BaseException:  # an interrupt may have lost reports that were already read
            self.survey.close()
            self.stamp = ""
            raise
        hits = self.index.search(intent, limit)
        if self.index.stamp != self.stamp:
            with locked(self.folder / "update.lock"):
                for _ in range(2):  # damage that only a search meets leaves the index empty
                    self._update()
                    hits = self.index.search(intent, limit)
                    if self.index.stamp == self.stamp:
                        break
        return Matches([hit.stored | {"score": hit.score} for hit in hits])

    def _update(self) -> None:
        if self.index.stamp == self.stamp:
            return
        now, ledger = self.survey.signatures, self.folder / "files.json"
        before: Signatures = {}
        with suppress(OSError, ValueError):
            before = msgspec.json.decode(ledger.read_bytes(), type=Signatures)
        if _stamp(before) != self.index.stamp:
            before = {}
            self.index.rebuild()
        stale = [key for key, signature in before.items() if now.get(key) != signature]
        documents = {key: self._document(key) for key in now if before.get(key) != now[key]}
        self.index.update({key: one for key, one in documents.items() if one}, stale, stamp=self.stamp)
        home.write_atomic(ledger, msgspec.json.encode(now))

    def _document(self, key: str) -> dict[str, Any] | None:
        """None for a draft, and for a file that is no flow, which `flow ls` shows as broken."""
        with suppress(RoteError, OSError):
            main = library.main_in(self.root / key)
            if main and (flow := file.load(main)).status == "released":
                about = {"name": flow.name, "flow": key, "description": clip(flow.description, 1000)}
                about |= {"status": "released", "run": _command(flow, key), "path": str(main)}
                names = [parameter.name for parameter in flow.parameters]
                return searchable(flow, key) | about | {"tags": tags(flow), "parameters": names}
        return None


_open: dict[str, Recall] = {}
_lock = threading.Lock()


def _stamp(signatures: Signatures) -> str:
    state = [FORMAT, str(home.root()), signatures]
    return hashlib.sha256(msgspec.json.encode(state, order="sorted")).hexdigest()


def searchable(flow: Flow, place: str = "") -> dict[str, str]:
    """A flow's text for each of `WEIGHTS`."""
    details = [f"{one.name} {one.description or ''}" for one in flow.parameters]
    details += [*flow.adapters, *(step.label for step in flow.steps.values())]
    details += [str(tool) for pin in flow.pins.values() for tool in _listed(pin.get("operations"))]
    return {
        "title": flow.name,
        "labels": " ".join(tags(flow)),
        "about": flow.description,
        "details": " ".join(dict.fromkeys([place, *details])),
    }


def tags(flow: Flow) -> list[str]:
    places = [flow.frontmatter, flow.metadata]
    places += [place.get("discoverability") or {} for place in places]
    found = (tag for place in places if isinstance(place, dict) for tag in _listed(place.get("tags")))
    return list(dict.fromkeys(map(str, found)))


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | dict) else [value] if value else []


def _command(flow: Flow, key: str) -> str:
    """With what must be given, and the first few defaults as examples. A secret is never typed."""
    words = ["rote", "flow", "run", key]
    if flow.is_play and not flow.steps:
        return shlex.join(["rote", "deno", "run", "--allow-all", str(flow.path)])
    for one in flow.parameters:
        if one.secret or one.default_function:
            continue
        if one.default is None:
            words += [f"{one.name}={one.name.upper()}"] if one.required else []
        elif len(words) < 8 and 0 < len(default := as_text(plain(one.default))) <= 40:
            words.append(f"{one.name}={default}")
    return shlex.join(words)
