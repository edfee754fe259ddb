"""The registries that this home knows, and what one holds.

publishers/OWNER.pub
flows/OWNER/NAME/VERSION/{release.json, release.sig, files/…}      and the same under adapters/
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from .. import home
from ..errors import NotFound, UsageError, suggest
from . import release as releases
from . import trust
from .git import Blob, Clone, GitError, git
from .locks import locked
from .release import NAME, OWNER, RESERVED_OWNERS, VERSION, Address, File, Refused, Release
from .stored import load, save

LOCAL = "local"
_MAX_DOCUMENT = 4 << 20
_IN_RELEASE = re.compile(r"(flow|adapter)s/([^/]+)/([^/]+)/([^/]+)/(.+)", re.DOTALL)


class Registry(Struct):
    name: str
    url: str

    @property
    def copy(self) -> Path:
        return home.folder("registries", "copies") / f"{releases.digest(self.url.encode())[:16]}.git"

    @contextmanager
    def opened(self) -> Iterator[Contents]:
        with locked(self.copy.with_suffix(".lock")):
            try:
                if self.name == LOCAL and not Path(self.url, "refs").exists():
                    git("-c", "init.defaultBranch=main", "init", "--quiet", "--bare", "--", self.url)
                yield Contents(self)
            except GitError as error:
                raise GitError(f"Cannot use the registry {self.name} ({self.url}). {error}") from None


class _Stored(Struct):
    format: int = 1
    registries: list[Registry] = []


def _file() -> Path:
    return home.folder("registries") / "registries.json"


def known() -> list[Registry]:
    """In the order that they were added, after the local one."""
    return [
        Registry(LOCAL, str(_file().with_name("local.git"))),
        *(load(_file(), _Stored) or _Stored()).registries,
    ]


def named(name: str | None) -> Registry:
    """With no name, the one that was added last."""
    found = {registry.name: registry for registry in known()}
    if name and name not in found:
        raise NotFound(f"There is no registry {name}.{suggest(name, found) or ' `registry ls` lists them.'}")
    return found[name or list(found)[-1]]


def add(name: str, url: str) -> Registry:
    added = Registry(home.checked_name(name, "registry"), _checked_url(url))
    with locked(_file().with_suffix(".lock")):
        if any(one.name == name and (one != added or name == LOCAL) for one in known()):
            raise UsageError(f"A registry is already named {name}. Choose another name, or `registry rm` it.")
        with added.opened():
            save(_file(), _Stored(registries=[*(one for one in known()[1:] if one != added), added]))
    return added


def remove(name: str) -> None:
    if name == LOCAL:
        raise UsageError("The local registry is built in, and cannot be removed.")
    with locked(_file().with_suffix(".lock")):
        removed = named(name)
        save(_file(), _Stored(registries=[one for one in known()[1:] if one != removed]))
        with locked(removed.copy.with_suffix(".lock")):
            shutil.rmtree(removed.copy, ignore_errors=True)


def _checked_url(url: str) -> str:
    if not url or not url.isprintable() or url.startswith(("-", "ext::", "fd::")):
        raise UsageError(f"{url!r} is not the URL or path of a git repository.")
    if "://" in url:
        try:
            address = urlsplit(url)
        except ValueError as error:
            raise UsageError(f"That is not a URL: {error}.") from None
        if address.password or (address.scheme.startswith("http") and len(address.username or "") >= 20):
            raise UsageError(
                "A registry's URL is stored, so it cannot hold a secret. Use a git credential helper."
            )
        return url
    if re.match(r"[^/\\]{2,}:", url):  # git's short form for ssh
        return url
    path = Path(url).expanduser().absolute()
    if not path.exists():
        raise NotFound(f"There is no repository at {path}. Make one with: git init --bare {path}")
    return str(path.resolve())


class Signed(NamedTuple):
    release: Release
    digest: str


class Contents:
    """A registry as it was when last fetched. Nothing in it is believed until it is verified."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.clone = Clone(registry.url, registry.copy)
        self.refresh()

    def refresh(self) -> None:
        self.clone.fetch()
        self._tree = self.clone.tree()
        self.releases: dict[Address, dict[str, Blob]] = {}
        for path, blob in self._tree.items():
            if match := _IN_RELEASE.fullmatch(path):
                kind, owner, name, version, rest = match.groups()
                well_named = OWNER.fullmatch(owner) and NAME.fullmatch(name) and VERSION.fullmatch(version)
                if well_named and owner not in RESERVED_OWNERS:
                    self.releases.setdefault(Address(kind, owner, name, version), {})[rest] = blob

    def versions(self, address: Address) -> list[str]:
        return [found.version for found in self.releases if found[:3] == address[:3]]

    def key_of(self, owner: str) -> str | None:
        blob = self._tree.get(f"publishers/{owner}.pub")
        return self._documents([blob])[0].decode(errors="replace").strip() if blob else None

    def _documents(self, blobs: Sequence[Blob | None]) -> list[bytes]:
        """Empty for each that is missing, or is no small plain file."""
        wanted = [blob for blob in blobs if blob and blob.regular and blob.size <= _MAX_DOCUMENT]
        found = dict(zip(wanted, self.clone.read(wanted), strict=True))
        return [found.get(blob, b"") if blob else b"" for blob in blobs]

    def described(self, addresses: Sequence[Address]) -> Iterator[Signed | Refused]:
        """Each release, if the key that it names signed it for this address."""
        names = ("release.json", "release.sig")
        read = self._documents([self.releases.get(one, {}).get(name) for one in addresses for name in names])
        for address, document, signature in zip(addresses, read[::2], read[1::2], strict=True):
            try:
                yield _signed(address, document, signature)
            except Refused as error:
                yield error

    def signed(self, address: Address) -> Signed:
        (found,) = self.described([address])
        if isinstance(found, Refused):
            raise found
        return found

    def verified(self, address: Address, memory: trust.Memory) -> tuple[Signed, dict[str, File]]:
        signed = self.signed(address)
        release = signed.release
        if address.owner not in memory.keys and release.key != self.key_of(address.owner):
            raise Refused(
                f"{address} is not signed by the key that the registry lists for {address.owner}.",
                code="key_changed",
            )
        memory.meet(address, release.key, signed.digest, self.registry.name)
        releases.check_paths(release.files, address)
        blobs = {
            p.removeprefix("files/"): b for p, b in self.releases[address].items() if p.startswith("files/")
        }
        for path in sorted(blobs.keys() ^ release.files.keys()):
            raise Refused(f"{address} was tampered with: {path!r} was added or removed after it was signed.")
        for path in (path for path, blob in blobs.items() if not blob.regular):
            raise Refused(f"{address} holds {path!r}, which is a link, not a file.", code="unsafe_path")
        releases.check_size([blob.size for blob in blobs.values()], address)
        files = {}
        for path, data in zip(blobs, self.clone.read(list(blobs.values())), strict=True):
            files[path] = File(data, release.files[path].executable)
            if files[path].facts != release.files[path]:
                raise Refused(f"{address} was tampered with: {path!r} is not what {address.owner} signed.")
        return signed, files


def _signed(address: Address, document: bytes, signature: bytes) -> Signed:
    try:
        release = msgspec.json.decode(document, type=Release)
    except (ValueError, RecursionError):
        raise Refused(f"{address} is missing, damaged, or from a newer rote-jupyter.") from None
    if release.format != releases.FORMAT:
        raise Refused(f"{address} has format {release.format}. Upgrade rote-jupyter.", code="newer_format")
    if not trust.is_signed(document, signature, release.key):
        raise Refused(f"{address} was tampered with: its signature does not match.")
    if release.address != address:
        raise Refused(f"{address} was tampered with: it was signed as {str(release.address)!r}.")
    return Signed(release, releases.digest(document))
