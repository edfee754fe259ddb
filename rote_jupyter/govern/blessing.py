"""`.permissions.json`: the user's signed word that one exact flow may make the writes that it lists."""

from __future__ import annotations

import hashlib
import hmac
import os
import time
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from .. import home
from ..errors import UsageError
from .permit import Permission

FORMAT = 1
KEY = "ROTE_BLESSING_KEY"
MIN_KEY_LENGTH = 32


class Terms(Struct):
    """What is blessed. It names no absolute path, so that it holds in another checkout."""

    files: dict[str, str]
    """The SHA-256 of each, by its path from the flow's folder. A sub-flow's start with the step that runs it."""
    adapters: dict[str, dict[str, str]]
    """The fingerprint and base URLs of each."""
    permissions: list[Permission]

    def changes(self, now: Terms) -> list[str]:
        found = [
            f"{name} was {'added' if name not in self.files else 'changed' if name in now.files else 'removed'}"
            for name in self.files | now.files
            if self.files.get(name) != now.files.get(name)
        ]
        for id, old in self.adapters.items():
            new = now.adapters.get(id, {})
            found += [f"the {what} of adapter {id} changed" for what in old if old[what] != new.get(what)]
        return found or ["its permissions changed"] * (self != now)


class Blessing(Struct, forbid_unknown_fields=True):
    format: int
    blessed_at: str
    terms: Terms
    signature: str = ""


class Void(Exception):
    """Why a blessing does not hold."""


def path_for(flow: Path) -> Path:
    """A flow under another name than `main` may share its folder with others."""
    return flow.with_name(".permissions.json" if flow.stem == "main" else f".{flow.name}.permissions.json")


def write(flow: Path, terms: Terms) -> Path:
    blessing = Blessing(FORMAT, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), terms)
    blessing.signature = _signature(blessing, _shared_key() or home.key("blessing"))
    text = msgspec.json.format(msgspec.json.encode(blessing), indent=2)
    home.write_atomic(path_for(flow), text + b"\n", mode=0o644, durable=True)
    return path_for(flow)


def read(flow: Path) -> Terms | None:
    """The terms that were signed; None if the flow was never blessed."""
    path = path_for(flow)
    try:
        blessing = msgspec.json.decode(path.read_text("utf-8-sig"), type=Blessing)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, RecursionError) as error:
        raise Void(f"{path.name} cannot be read ({error})") from None
    if blessing.format != FORMAT:
        raise Void(f"{path.name} has format {blessing.format}, and this version reads {FORMAT}")
    for key in filter(None, (_shared_key(), home.key("blessing"))):
        if hmac.compare_digest(_signature(blessing, key).encode(), blessing.signature.encode()):
            return blessing.terms
    raise Void(f"{path.name} was edited, or signed with another machine's key (see {KEY})")


def _signature(blessing: Blessing, key: bytes) -> str:
    signed = msgspec.json.encode(replace(blessing, signature=""), order="sorted")
    return hmac.new(key, signed, hashlib.sha256).hexdigest()


def _shared_key() -> bytes | None:
    key = os.environ.get(KEY, "").strip()
    if key and len(key) < MIN_KEY_LENGTH:
        raise UsageError(
            f"{KEY} needs {MIN_KEY_LENGTH} characters or more. Make one with: openssl rand -hex 32"
        )
    return key.encode(errors="surrogateescape") or None
