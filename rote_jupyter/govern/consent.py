"""What was pulled from someone else waits, with its card, until the user agrees to it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from pathlib import Path

import msgspec
from msgspec import Struct

from .. import home
from ..errors import RoteError, StorageError

FORMAT = 1
PENDING = ".awaiting-consent.json"
"""The card, in the folder of a flow or an adapter. Agreeing removes it."""

ASK: ContextVar[Callable[[str], bool] | None] = ContextVar("rote_consent", default=None)
"""Who can answer for the command in progress. With nobody, the answer is no."""


class ConsentRequired(RoteError):
    code = "consent_required"


class Card(Struct, kw_only=True):
    format: int = FORMAT
    kind: str
    name: str
    """As commands spell it on this machine."""
    origin: str
    hosts: list[str] = []
    writes: list[str] = []
    commands: list[str] = []
    code: list[str] = []
    secrets: list[str] = []

    def __repr__(self) -> str:
        named = "is" if self.origin.startswith(f"{self.name}@") else f"{self.name} comes from"
        lines = [f"The {self.kind} {named} {self.origin}."]
        for title in ("hosts", "writes", "commands", "code", "secrets"):
            for index, item in enumerate(getattr(self, title) or ["none"]):
                lines.append(f"  {'' if index else title.capitalize():<9} {item}")
        return "\n".join(map(visible, lines))


def visible(line: str) -> str:
    """A publisher's text cannot start a line of its own, hide one, or reorder one."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)


def hold(folder: Path, card: Card) -> None:
    home.write_atomic(folder / PENDING, msgspec.json.encode(card), durable=True)


def require_adapter(folder: Path | None) -> None:
    """Before an adapter is given a secret or started. It is on every call's path, and costs one system call."""
    if folder and os.access(f"{folder}/{PENDING}", os.F_OK):
        require([folder])


def require_flow(file: Path, adapters: Iterable[Path] = ()) -> None:
    """Before any of a flow's code or steps. One answer covers the flow and the adapters that it names."""
    require([*file.resolve().parents, *adapters])


def require(folders: Iterable[Path]) -> None:
    waiting = {folder: card for folder in folders if (card := pending(folder))}
    if not waiting:
        return
    cards, ask = list(waiting.values()), ASK.get()
    shown = "\n".join(map(repr, cards))
    if not (ask and ask(f"{shown}\nDo you agree?")):
        raise ConsentRequired(
            f"{shown}\nIt has not been used. To agree, repeat the command with --yes, "
            f"or run: rote registry {cards[0].kind} agree {cards[0].name}",
            cards=msgspec.to_builtins(cards),
        )
    for folder, card in waiting.items():
        if pending(folder) not in (card, None):
            raise ConsentRequired(f"{card.name} was replaced while you read its card. Try again.")
        (folder / PENDING).unlink(missing_ok=True)


def pending(folder: Path) -> Card | None:
    """An adapter with no secret and no command can do no more than a URL can, so its card waits for one."""
    path = f"{folder}/{PENDING}"
    if not os.access(path, os.F_OK):
        return None
    try:
        card = msgspec.json.decode(Path(path).read_bytes(), type=Card)
        if card.format != FORMAT:
            raise ValueError(f"it has format {card.format}, and this version reads {FORMAT}")
        if card.kind == "adapter" and not (card.secrets or card.commands):
            auth = msgspec.json.decode((folder / "manifest.json").read_text("utf-8-sig")).get("auth", {})
            card.secrets = [
                name for name in (auth.get("token_env"), *auth.get("tokens", {}).values()) if name
            ]
            return card if card.secrets else None
        return card
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise StorageError(f"Cannot read {path}: {error}. Remove {folder}, and pull it again.") from None
