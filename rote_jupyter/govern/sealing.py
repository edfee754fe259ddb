"""The form of the vault's file and of its exports: AES-256-GCM, under a key from the keyring or Argon2id."""

from __future__ import annotations

import os
import unicodedata
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from ..errors import CredentialError

FORMAT = 1
MAX_BYTES = 64 * 1024 * 1024


class FromKeyring(Struct, frozen=True, tag="keyring", tag_field="source"):
    account: str = field(default_factory=lambda: f"vault-{os.urandom(8).hex()}")


class FromPassphrase(Struct, frozen=True, tag="passphrase", tag_field="source"):
    """RFC 9106's settings for limited memory. The bounds keep a strange file from exhausting the machine."""

    function: Literal["argon2id"] = "argon2id"
    salt: Annotated[bytes, Meta(min_length=16, max_length=64)] = field(default_factory=lambda: os.urandom(16))
    memory_kib: Annotated[int, Meta(ge=1024, le=1 << 20)] = 1 << 16
    passes: Annotated[int, Meta(ge=1, le=16)] = 3
    lanes: Annotated[int, Meta(ge=1, le=16)] = 4

    def derive(self, passphrase: str) -> bytes:
        from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

        typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
        return Argon2id(
            salt=self.salt, length=32, iterations=self.passes, lanes=self.lanes, memory_cost=self.memory_kib
        ).derive(typed)


KeySource = FromKeyring | FromPassphrase


class Box(Struct):
    format: int
    key: KeySource
    names: list[str]
    """Readable, so that nobody is asked to unlock a vault that lacks the secret; but authenticated."""
    data: bytes

    def open(self, key: bytes) -> bytes | None:
        return decrypt(key, self.data, _header(self.key, self.names))


def pack(source: KeySource, key: bytes, names: list[str], plain: bytes) -> bytes:
    box = Box(FORMAT, source, names, encrypt(key, plain, _header(source, names)))
    return msgspec.json.format(msgspec.json.encode(box), indent=2) + b"\n"


def read(path: Path) -> Box:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES >> 20} MB")
        document = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict)
        if document.get("format") != FORMAT:
            raise ValueError(f"it has format {document.get('format')}, and this version reads {FORMAT}")
        return msgspec.convert(document, Box)
    except (ValueError, RecursionError) as error:
        raise CredentialError(
            f"{path} is damaged, or is no vault: {error}. It was left as it is.", code="vault_damaged"
        ) from None


def encrypt(key: bytes, plain: bytes, context: bytes) -> bytes:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce = os.urandom(12)
    return nonce + AESGCM(key).encrypt(nonce, plain, context)


def decrypt(key: bytes, sealed: bytes, context: bytes) -> bytes | None:
    """None if the key is wrong or any byte was changed: the two cannot be told apart."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    try:
        return AESGCM(key).decrypt(sealed[:12], sealed[12:], context)
    except (InvalidTag, ValueError):
        return None


def _header(source: KeySource, names: list[str]) -> bytes:
    return msgspec.json.encode([FORMAT, source, names])
