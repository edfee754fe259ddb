"""The vault: secrets by name, encrypted in `$ROTE_HOME/vault/vault.json`."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from .. import home
from ..errors import CredentialError, StorageError
from . import prompt, sealing
from .files import Watched, locked
from .prompt import Asker
from .sealing import Box, FromKeyring, FromPassphrase, KeySource

PASSPHRASE = "ROTE_VAULT_PASSPHRASE"
SERVICE = "rote-jupyter"
Grant = Literal["code", "device", "client"]


class Login(Struct, kw_only=True, omit_defaults=True):
    """How an OAuth 2 token was got, and how to get the next."""

    grant: Grant
    token_url: str
    client_id: str
    client_secret: str | None = None
    secret_in_body: bool = False
    start_url: str = ""
    """The authorization endpoint, or the device authorization endpoint."""
    port: int = 0
    scope: str = ""
    refresh_token: str | None = None
    expires_at: float | None = None
    refresh_at: float | None = None

    def __repr__(self) -> str:
        return f"<login at {self.token_url}>"


class Item(Struct, omit_defaults=True):
    value: str
    origins: list[str] = []
    """If there are any, it is sent nowhere else."""
    set_at: float = 0.0
    login: Login | None = None

    def __repr__(self) -> str:
        return "<secret>"


class Locked(CredentialError):
    code = "vault_locked"


class Vault:
    """Once unlocked, it stays so for the life of the process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = Watched(folder / "vault.json", sealing.read)
        self._keys: dict[KeySource, bytes] = {}
        self._opened: tuple[Box, dict[str, Item]] | None = None
        self._unlocking = threading.RLock()
        self._keyring_failed = False

    def names(self) -> list[str]:
        """These need no key."""
        box = self._file.get()
        return box.names if box else []

    @property
    def source(self) -> KeySource | None:
        box = self._file.get()
        return box.key if box else None

    def items(self, ask: Asker | None = prompt.masked, *, fresh: bool = False) -> dict[str, Item]:
        box = self._file.fresh() if fresh else self._file.get()
        if box is None:
            return {}
        opened = self._opened
        if opened is None or opened[0] is not box:
            opened = self._opened = box, self._open(box, ask)
        return opened[1]

    def key(self, ask: Asker | None = prompt.masked) -> bytes:
        """The key, of a new and empty vault if there was none."""
        with self._unlocking:
            if self.source is None:
                self._create(ask)
            self.items(ask)
            return self._keys[self.source]  # type: ignore[index]

    @contextmanager
    def changing(self, ask: Asker | None = prompt.masked) -> Iterator[dict[str, Item]]:
        """The items, to be edited. All of the edit is stored, or none."""
        self.key(ask)  # before the lock, so that no other process waits on a prompt
        with locked(self.folder / ".lock"):
            items = dict(self.items(None, fresh=True))
            yield items
            source = self.source
            assert source is not None
            self._write(source, items)

    def _write(self, source: KeySource, items: dict[str, Item]) -> None:
        for draft in self.folder.glob(".vault.json.*.tmp"):  # a killed writer's, which holds old secrets
            draft.unlink()
        data = sealing.pack(source, self._keys[source], sorted(items), msgspec.json.encode(items))
        home.write_atomic(self._file.path, data, durable=True)
        self._file.fresh()

    def _create(self, ask: Asker | None) -> None:
        source: KeySource = FromKeyring()
        passphrase, key = os.environ.get(PASSPHRASE), os.urandom(32)
        if passphrase or self._keyring_failed or not _store_in_keyring(source, key):  # type: ignore[arg-type]
            self._keyring_failed |= not passphrase
            passphrase = passphrase or (prompt.new_passphrase("the vault", ask) if ask else None)
            if not passphrase:
                raise Locked(
                    f"There is no OS keyring to hold the vault's key, and no way to prompt. Set {PASSPHRASE}."
                )
            source = FromPassphrase()
            key = source.derive(passphrase)
        self._keys[source] = key
        try:
            home.folder().joinpath("vault").mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot make {self.folder}: {error.strerror}.") from None
        with locked(self.folder / ".lock"):
            if self._file.fresh() is None:
                self._write(source, {})

    def _open(self, box: Box, ask: Asker | None) -> dict[str, Item]:
        with self._unlocking:
            key = self._keys.get(box.key) or self._find_key(box.key, ask)
            plain = box.open(key)
            if plain is None:
                which = f"passphrase{f' in {PASSPHRASE}' * bool(os.environ.get(PASSPHRASE))}"
                which = which if isinstance(box.key, FromPassphrase) else "key in the OS keyring"
                raise CredentialError(
                    f"Cannot open {self._file.path}: the {which} is wrong, or the file was changed.",
                    code="vault_wrong_key",
                )
            self._keys[box.key] = key
        return msgspec.json.decode(plain, type=dict[str, Item])

    def _find_key(self, source: KeySource, ask: Asker | None) -> bytes:
        if isinstance(source, FromKeyring):
            key = None if self._keyring_failed and not ask else _from_keyring(source)
            self._keyring_failed = key is None
            if key is None:
                raise Locked(
                    "The vault's key is in an OS keyring that is locked or out of reach here. Unlock it; "
                    "to move secrets to another machine, use `rote vault export`."
                )
            return key
        passphrase = os.environ.get(PASSPHRASE) or (ask("Vault passphrase") if ask else None)
        if not passphrase:
            hint = ", or run `%rote vault unlock`" if prompt.in_kernel() else ""
            raise Locked(f"The vault is locked. Set {PASSPHRASE}{hint}.")
        return source.derive(passphrase)


def _store_in_keyring(source: FromKeyring, key: bytes) -> bool:
    import keyring

    with suppress(Exception):  # each backend raises its own
        keyring.set_password(SERVICE, source.account, key.hex())
    return _from_keyring(source) == key  # the null backend accepts a key, and keeps nothing


def _from_keyring(source: FromKeyring) -> bytes | None:
    import keyring

    with suppress(Exception):
        return bytes.fromhex(keyring.get_password(SERVICE, source.account) or "") or None
    return None


_vaults: dict[str | None, Vault] = {}


def vault() -> Vault:
    """The one for this process and home."""
    where = os.environ.get("ROTE_HOME")
    return _vaults.get(where) or _vaults.setdefault(where, Vault(home.root() / "vault"))
