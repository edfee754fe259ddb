"""`$ROTE_HOME`: where state lives, and how files there are written."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from .errors import StorageError, UsageError

_NAME = re.compile(r"\w[\w.@+-]{0,119}")


def root() -> Path:
    return Path(os.environ.get("ROTE_HOME") or "~/.rote").expanduser().absolute()


def folder(*parts: str) -> Path:
    """A folder under the home, made on demand. The home itself is owner-only."""
    path = root().joinpath(*parts)
    if not path.is_dir():
        try:
            root().mkdir(mode=0o700, parents=True, exist_ok=True)
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(
                f"Cannot make {path}: {error.strerror}. Set ROTE_HOME to a folder that you can write."
            ) from error
    return path


def checked_name(name: str, kind: str) -> str:
    """A name that is safe to use as one path segment."""
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a {kind}: use up to 120 letters, digits, '_', '-' and '.'.")
    return name


def slug(text: str) -> str:
    """Any text as a name that `checked_name` accepts."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")[:80] or "untitled"


def write_atomic(path: Path, data: bytes, *, mode: int = 0o600, durable: bool = False) -> None:
    """Readers see the old file or the new one. `durable` also survives a power cut."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise StorageError(f"Cannot write {path}: {error.strerror}. What was there is unchanged.") from error


def key(purpose: str) -> bytes:
    """This home's random key for one purpose; the first process to ask makes it."""
    path = folder("keys") / f"{purpose}.key"
    if not path.exists():
        draft = path.with_suffix(f".{os.urandom(4).hex()}")
        write_atomic(draft, os.urandom(32), durable=True)
        try:
            os.link(draft, path)
        except FileExistsError:
            pass
        finally:
            draft.unlink()
    return path.read_bytes()


def config() -> dict[str, Any]:
    """The settings in `$ROTE_HOME/config.toml`."""
    path = root() / "config.toml"
    if not path.exists():
        return {}
    import tomllib

    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
