"""The vault."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .. import home
from ..api.session import Session
from ..errors import CredentialError, NotFound, UsageError, suggest
from .grammar import command
from .results import Listing, Note

if TYPE_CHECKING:
    from ..govern.prompt import Asker

MAX_SECRET = 1 << 20
_NEVER_TYPED = (
    "A secret is never typed into a command, where the notebook or the shell's history would keep it. "
    "Give its NAME alone, such as API_TOKEN, and answer the prompt or pipe it in with --stdin."
)


def checked_name(name: str) -> str:
    """The message does not repeat `name`, which may be a secret typed by mistake."""
    if not re.fullmatch(r"[A-Za-z_][\w.-]{0,99}", name, re.ASCII):
        raise UsageError(f"A name has letters, digits, '_', '-' and '.'. {_NEVER_TYPED}")
    return name


def checked_origins(urls: list[str] | None) -> list[str]:
    from ..govern.secrets import LOCAL, origin_of

    origins = [origin_of(url if "://" in url else f"https://{url}") for url in urls or ()]
    if LOCAL in origins:
        raise UsageError("--origin takes a host or a URL, such as https://api.example.com.")
    return origins


def read_secret(what: str, *, stdin: bool) -> str:
    from ..govern import prompt

    if stdin and prompt.in_kernel():
        raise UsageError("A notebook has no stdin. Leave --stdin out, and answer the prompt.")
    if stdin and not prompt.at_terminal():
        data = sys.stdin.buffer.read(MAX_SECRET + 1)
        if len(data) > MAX_SECRET or b"\0" in data:
            raise UsageError(f"{what} must be UTF-8 text of at most 1 MB.")
        try:
            value: str | None = data.decode("utf-8-sig")
        except UnicodeError:
            raise UsageError(f"{what} must be UTF-8 text. Encode bytes with base64 first.") from None
    else:
        value = prompt.masked(what)
    if value is None:
        raise CredentialError(
            f"There is no way to prompt for {what} here. In a shell, pipe it in with --stdin."
        )
    if not value.strip():
        raise CredentialError(f"{what} was empty. Nothing was changed.")
    return value.strip()


def asker(*, stdin: bool) -> Asker:
    from ..govern import prompt

    return partial(prompt.masked, piped=stdin)


@command("vault set")
def set_(
    session: Session, name: str, *typed: str, stdin: bool = False, origin: list[str] | None = None
) -> Note:
    """Store a secret, from a masked prompt or, with `--stdin`, from a pipe.

    It is then found wherever NAME is asked for, ahead of the environment. With `--origin URL`, which may be
    repeated, it is sent nowhere else; a new value keeps the old one's origins. The first secret makes the
    vault, with its key in the OS keyring, or else derived from ROTE_VAULT_PASSPHRASE or a prompt.
    """
    from ..govern.vault import Item, vault

    if typed:
        raise UsageError(_NEVER_TYPED)
    origins = checked_origins(origin)
    value = read_secret(checked_name(name), stdin=stdin)
    with vault().changing(asker(stdin=stdin)) as items:
        origins = origins or (items[name].origins if name in items else [])
        items[name] = Item(value, origins, time.time())
    only = f" It goes only to {', '.join(origins)}." * bool(origins)
    return Note(f"Stored {name}.{only}", {"name": name, "origins": origins})


@command("vault ls", "vault list")
def ls(session: Session) -> Listing:
    """List the names in the vault, never their values. A locked vault shows the names alone."""
    from ..govern.vault import Locked, vault

    empty = "The vault is empty. Add a secret with `vault set NAME`."
    try:
        items = vault().items(None)
    except Locked:
        return Listing([{"name": name} for name in vault().names()], empty, footer="The vault is locked.")
    rows = [
        {
            "name": name,
            "kind": f"oauth ({item.login.grant})" if item.login else "secret",
            "set": _when(item.set_at),
            "expires": _when(item.login.expires_at if item.login else None),
            "origins": item.origins,
        }
        for name, item in sorted(items.items())
    ]
    return Listing(rows, empty)


def _when(moment: float | None) -> str | None:
    return time.strftime("%Y-%m-%d %H:%MZ", time.gmtime(moment)) if moment else None


@command("vault rm", "vault remove")
def remove(session: Session, name: str) -> Note:
    """Remove a secret from the vault. It is not revoked at its API."""
    from ..govern.vault import vault

    if name not in vault().names():
        raise NotFound(f"The vault has no such name.{suggest(name, vault().names())}")
    with vault().changing() as items:
        items.pop(name, None)
    return Note(f"Removed {name}.", {"name": name})


@command("vault unlock")
def unlock(session: Session) -> Note:
    """Ask for the vault's passphrase now. The vault stays unlocked until this kernel ends."""
    from ..govern.vault import vault

    if vault().source is None:
        raise NotFound("There is no vault yet. `vault set NAME` makes one.")
    count = len(vault().items())
    return Note("The vault is unlocked for this process.", {"secrets": count})


@command("vault export")
def export(session: Session, file: str, *names: str, stdin: bool = False) -> Note:
    """Write the vault, or the named secrets, to an encrypted file for another machine.

    The file's passphrase comes from `--stdin`, or else ROTE_VAULT_PASSPHRASE, or else a prompt.
    """
    import msgspec

    from ..govern import prompt, sealing
    from ..govern.vault import vault

    path, items = Path(file).expanduser(), vault().items(asker(stdin=stdin))
    for name in set(names) - set(items):
        raise NotFound(f"The vault has no {name}.{suggest(name, items)}")
    items = {name: items[name] for name in sorted(names or items)}
    if not items:
        raise NotFound("The vault is empty, so there is nothing to export.")
    if path.is_dir() or path.resolve().parent == vault().folder.resolve():
        raise UsageError(
            f"{path} cannot hold an export. Name a file outside the vault, such as secrets.json."
        )
    if path.exists() and not session.ask(f"Replace {path}?"):
        raise UsageError(f"{path} exists. To replace it, add --yes.")
    source = sealing.FromPassphrase()
    key = source.derive(
        _passphrase(path, lambda: prompt.new_passphrase(path.name, prompt.masked), stdin=stdin)
    )
    home.write_atomic(path, sealing.pack(source, key, list(items), msgspec.json.encode(items)), durable=True)
    return Note(f"Exported {', '.join(items)} to {path}.", {"path": str(path), "names": list(items)})


@command("vault import")
def import_(session: Session, file: str, *, stdin: bool = False, replace: bool = False) -> Note:
    """Add the secrets of an exported file. One that the vault already has is kept, unless `--replace`.

    The file's passphrase comes from `--stdin`, or else ROTE_VAULT_PASSPHRASE, or else a prompt.
    """
    import msgspec

    from ..govern import prompt, sealing
    from ..govern.vault import Item, vault

    path = Path(file).expanduser()
    try:
        box = sealing.read(path)
    except OSError as error:
        raise NotFound(f"Cannot read {path}: {error.strerror}.") from None
    if not isinstance(box.key, sealing.FromPassphrase):
        raise CredentialError(f"The key of {path} is in its own machine's keyring. Run `vault export` there.")
    passphrase = _passphrase(path, lambda: prompt.masked(f"Passphrase of {path.name}"), stdin=stdin)
    plain = box.open(box.key.derive(passphrase))
    if plain is None:
        raise CredentialError(
            f"Cannot open {path}: the passphrase is wrong, or the file was changed. Give its own with --stdin.",
            code="vault_wrong_key",
        )
    try:
        theirs = {checked_name(k): v for k, v in msgspec.json.decode(plain, type=dict[str, Item]).items()}
    except (ValueError, UsageError):
        raise CredentialError(f"{path} holds no secrets in the vault's form.", code="vault_damaged") from None
    with vault().changing(asker(stdin=stdin)) as items:
        kept = [name for name in theirs if not replace and items.get(name, theirs[name]) != theirs[name]]
        added = {name: item for name, item in theirs.items() if name not in kept}
        items |= added
    rest = f" Kept your own {', '.join(kept)}; --replace takes the file's." * bool(kept)
    return Note(f"Imported {', '.join(added) or 'nothing'}.{rest}", {"imported": list(added), "kept": kept})


def _passphrase(path: Path, ask: Callable[[], str | None], *, stdin: bool) -> str:
    from ..govern.vault import PASSPHRASE

    found = read_secret("the passphrase", stdin=True) if stdin else os.environ.get(PASSPHRASE) or ask()
    if not found:
        raise CredentialError(f"{path} needs a passphrase. Pipe it in with --stdin, or set {PASSPHRASE}.")
    return found
