"""One version of a flow or an adapter, as it is named, described and signed."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Collection
from typing import Any, NamedTuple

from msgspec import Struct

from ..errors import LimitExceeded, RoteError, UsageError

FORMAT = 1
MAX_BYTES = 256 << 20
MAX_FILES = 5000
RESERVED_OWNERS = ("local", "bootstrap")

OWNER = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
NAME = re.compile(r"\w(?:[\w.+-]{0,118}\w)?")
_NUMBER = r"(0|[1-9][0-9]{0,8})"
VERSION = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-([0-9a-z]{{1,20}}(?:\.[0-9a-z]{{1,20}}){{0,4}}))?")
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


class Refused(RoteError):
    """What a registry holds, or was about to be given, cannot be trusted."""

    code = "tampered"


class Address(NamedTuple):
    """The owner and the version are empty until they are known."""

    kind: str
    owner: str
    name: str
    version: str

    @classmethod
    def parse(cls, kind: str, text: str) -> Address:
        place, _, version = text.partition("@")
        owner, _, name = place.rpartition("/")
        if not NAME.fullmatch(name) or (owner and not OWNER.fullmatch(owner)):
            raise UsageError(f"{text!r} names no {kind}. Write NAME, OWNER/NAME or OWNER/NAME@VERSION.")
        return cls(kind, owner, name, checked_version(version) if version not in ("", "latest") else "")

    @property
    def folder(self) -> str:
        return f"{self.kind}s/{self.owner}/{self.name}/{self.version}"

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}@{self.version}".strip("/@")


class File(NamedTuple):
    data: bytes
    executable: bool = False

    @property
    def facts(self) -> FileFacts:
        return FileFacts(digest(self.data), self.executable)


class FileFacts(Struct, omit_defaults=True):
    sha256: str
    executable: bool = False


class Need(Struct):
    """An adapter that a flow needs, from the flow's own publisher."""

    name: str
    version: str
    sha256: str
    """Of its `release.json`."""


class Release(Struct, kw_only=True):
    """`release.json`. The signature covers its bytes, and so the address, every file and every need."""

    format: int = FORMAT
    kind: str
    owner: str
    name: str
    version: str
    key: str
    published: str
    description: str = ""
    words: dict[str, str] = {}
    """What `registry search` matches."""
    files: dict[str, FileFacts]
    adapters: list[Need] = []

    @property
    def address(self) -> Address:
        return Address(self.kind, self.owner, self.name, self.version)


class Package(Struct):
    """A flow or an adapter, before it has an owner and a version."""

    kind: str
    name: str
    files: dict[str, File]
    description: str
    words: dict[str, str]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def checked_version(text: str) -> str:
    """`1.2` and `v1.2.0` are `1.2.0`."""
    version = text.lower().removeprefix("v")
    version += ".0" * (2 - version.count(".")) if re.fullmatch(r"\d+(\.\d+)?", version) else ""
    if not VERSION.fullmatch(version):
        raise UsageError(f"{text!r} is not a version, such as 1.2.0 or 2.0.0-rc.1.")
    return version


def precedence(version: str) -> tuple[Any, ...]:
    """As Semantic Versioning orders them."""
    numbers, _, early = version.partition("-")
    parts = [(0, int(part)) if part.isdigit() else (1, part) for part in early.split(".")]
    return *map(int, numbers.split(".")), not early, parts


def newest(versions: Collection[str]) -> str:
    """A pre-release counts only when there is nothing else."""
    return max([version for version in versions if "-" not in version] or versions, key=precedence)


def following(versions: Collection[str]) -> str:
    if not versions:
        return "1.0.0"
    major, minor, patch, final, _ = max(map(precedence, versions))
    return f"{major}.{minor}.{patch + final}"


def is_local_only(name: str) -> bool:
    """Blessings, marks of consent and `.env` start with a dot. Bytecode is code that nobody can read."""
    name = name.lower()
    return name.startswith(".") or name in ("__pycache__", "logs") or name.endswith((".pyc", ".log"))


def check_paths(paths: Collection[str], what: object) -> None:
    """Each names its own file inside the folder, on any operating system."""
    folded = {unicodedata.normalize("NFC", path).casefold() for path in paths}
    for path in paths:
        parts = path.split("/")
        plain = len(path) < 1000 and path.isprintable() and not re.search(r'[\\:"]', path)
        if not plain or any(not p or p[-1] in ". " or is_local_only(p) or _DEVICE.match(p) for p in parts):
            raise Refused(
                f"{what} holds {path!r}, which is not a plain path in its folder.", code="unsafe_path"
            )
    if len(folded) < len(paths):
        raise Refused(f"{what} holds files whose names differ only in case.", code="unsafe_path")


def check_size(sizes: Collection[int], what: object) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        raise LimitExceeded(
            f"{what} is over a release's limit of {MAX_FILES:,} files and {MAX_BYTES >> 20} MiB."
        )
