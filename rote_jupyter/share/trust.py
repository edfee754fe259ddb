"""Ed25519 signatures, and what this home remembers of each registry: its publishers' keys and its versions."""

from __future__ import annotations

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator
from contextlib import contextmanager

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Struct

from .. import home
from ..errors import StorageError
from .locks import locked
from .release import Address, Refused
from .stored import load, save

KEY = re.compile(r"ed25519:([\w-]{43})", re.ASCII)
_PURPOSE = b"rote-jupyter release 1\n"


def _private() -> Ed25519PrivateKey:
    try:
        return Ed25519PrivateKey.from_private_bytes(home.key("registry"))
    except ValueError:
        raise StorageError(
            f"{home.root()}/keys/registry.key is damaged. Restore it, or delete it to get a new key."
        ) from None


def own_key() -> str:
    return "ed25519:" + urlsafe_b64encode(_private().public_key().public_bytes_raw()).decode().rstrip("=")


def sign(document: bytes) -> bytes:
    return urlsafe_b64encode(_private().sign(_PURPOSE + document)) + b"\n"


def is_signed(document: bytes, signature: bytes, key: str) -> bool:
    if not (match := KEY.fullmatch(key)):
        return False
    try:
        public = Ed25519PublicKey.from_public_bytes(urlsafe_b64decode(match[1] + "="))
        public.verify(urlsafe_b64decode(signature), _PURPOSE + document)
    except (InvalidSignature, ValueError):
        return False
    return True


class Memory(Struct):
    keys: dict[str, str] = {}
    """By owner."""
    releases: dict[str, str] = {}
    """The digest of each version that was pushed or pulled, by its folder."""

    def meet(self, address: Address, key: str, digest: str, registry: str) -> None:
        """Pin what is new, and refuse what differs from its pin."""
        if (pinned := self.keys.setdefault(address.owner, key)) != key:
            raise Refused(
                f"The key of {address.owner} has changed: {address} is signed by {key}, but {pinned} was pinned. "
                f"If {address.owner} confirms the new key, accept it with: "
                f"registry trust {address.owner} KEY --in {registry}",
                code="key_changed",
            )
        if self.releases.setdefault(address.folder, digest) != digest:
            raise Refused(
                f"{address} is not what it was when this home last saw it, and a version never changes. "
                f"Ask {address.owner} to push a new one.",
                code="version_changed",
            )


class _Stored(Struct):
    format: int = 1
    registries: dict[str, Memory] = {}
    """By URL, so that removing a registry and adding it again forgets nothing."""


@contextmanager
def memory(url: str) -> Iterator[Memory]:
    """What the block pins is kept only if it ends well."""
    path = home.folder("registries") / "trust.json"
    with locked(path.with_suffix(".lock")):
        stored = load(path, _Stored) or _Stored()
        yield stored.registries.setdefault(url.rstrip("/").removesuffix(".git"), Memory())
        save(path, stored)
