"""Sharing flows and adapters through git repositories."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from ..errors import NotFound, UsageError
from .grammar import command
from .results import Listing, Note

if TYPE_CHECKING:
    from pathlib import Path

    from ..api.session import Session
    from ..govern.consent import Card
    from ..share.pull import Result
    from ..share.push import Pushed, Wishes


@command("registry add")
def add(session: Session, name: str, url: str) -> Note:
    """Use a git repository as a registry. Pushes go to the one that was added last.

    URL is anything that `git clone` takes, and is reached with your own git credentials. An empty repository
    will do: `git init --bare /shared/flows.git`.
    """
    from ..share import registries

    added = registries.add(name, url)
    return Note(
        f"Added the registry {name} ({added.url}). Pushes now go there.", {"name": name, "url": added.url}
    )


@command("registry ls", "registry list")
def list_registries(session: Session) -> Listing:
    """List the registries, and your public signing key."""
    from ..share import registries, trust

    known, key = registries.known(), trust.own_key()
    rows = [{"name": one.name, "url": one.url, "default": one is known[-1], "your_key": key} for one in known]
    return Listing(rows, columns=["name", "url", "default"], footer=f"Your key: {key}")


@command("registry rm", "registry remove")
def remove(session: Session, name: str) -> Note:
    """Stop using a registry. The repository, what you pulled from it and its pinned keys are kept."""
    from ..share import registries

    registries.remove(name)
    return Note(f"Removed the registry {name}.", {"name": name})


@command("registry search")
def search(session: Session, *intent: str, from_: str | None = None, limit: int = 50, **_: str) -> Listing:
    """Find flows and adapters in every registry, or in the one that --from names. With no words, list them."""
    from ..share import finding

    if limit < 1:
        raise UsageError("The limit must be at least 1.")
    rows, problems = finding.search(" ".join(intent), from_, limit)
    footer = [f"To install the first: {rows[0]['pull']}"] if rows else ["Nothing in the registries matches."]
    text = "\n".join([*footer, *problems[:10]])
    return Listing(rows, text, ["kind", "release", "registry", "description"], text)


@command("registry flow push", "registry push")
def push_flow(
    session: Session,
    flow: str,
    *,
    to: str | None = None,
    owner: str | None = None,
    version: str | None = None,
    not_secret: list[str] | None = None,
) -> Note:
    """Sign a flow and publish it, with the adapters that it needs.

    FLOW is a name or a path, and may end in @VERSION. Without one, or --version, it has the `version` of its
    frontmatter, or else the next free one. A published version never changes.
    --to names the registry. --owner is the name to publish under: by default `vendor` from config.toml, or
    your login name. A push that holds a secret is refused; --not-secret ID dismisses a false alarm.
    Recordings, blessings, guard settings and logs never travel.
    """
    from ..flow import library
    from ..share import push

    try:
        found = library.find(flow)
    except NotFound:
        flow, owner, version = _spelled_out("flow", flow, owner, version)
        filed = owner and library.paths(f"{owner}/{flow}")
        found = library.find(f"{owner}/{flow}" if filed else flow)
    wishes = _wishes(to, owner, version, not_secret)
    return _pushed(push.push_flow(found, wishes), wishes)


@command("registry adapter push")
def push_adapter(
    session: Session,
    id: str,
    *,
    to: str | None = None,
    owner: str | None = None,
    version: str | None = None,
    not_secret: list[str] | None = None,
) -> Note:
    """Sign an adapter and publish it: its tools, its spec and the names of its secrets.

    The options are those of `registry flow push`.
    """
    from ..share import push

    id, owner, version = _spelled_out("adapter", id.removeprefix("adapter/"), owner, version)
    wishes = _wishes(to, owner, version, not_secret)
    return _pushed(push.push_adapter(id, wishes), wishes)


@command("registry flow pull", "registry pull")
def pull_flow(session: Session, name: str, *, from_: str | None = None) -> Note:
    """Verify a flow and install it, with the adapters that it needs. None of it is run.

    NAME is OWNER/NAME@VERSION; leave out the version for the newest, and the owner if only one has that name.
    --from looks in one registry alone. The flow first runs once you have agreed to its card.
    """
    from ..share import pull

    return _pulled(pull.pull_flow(name, from_, session.ask))


@command("registry adapter pull")
def pull_adapter(session: Session, name: str, *, from_: str | None = None, as_: str | None = None) -> Note:
    """Verify an adapter and install it, under another id with --as. NAME is as for `registry flow pull`.

    It gets no secret, and starts no command, until you have agreed to its card.
    """
    from ..share import pull

    return _pulled(pull.pull_adapter(name, from_, session.ask, as_))


@command("registry flow agree")
def agree_to_flow(session: Session, flow: str) -> Note:
    """Show the card of a pulled flow and its adapters, and let them run if you agree, or give --yes."""
    from ..flow import library
    from ..reach import adapters

    found = library.find(flow)
    return _agreed(found.reference, [found.path.resolve().parent, *map(adapters.folder, found.adapters)])


@command("registry adapter agree")
def agree_to_adapter(session: Session, id: str) -> Note:
    """Show the card of a pulled adapter, and let it have its secret if you agree, or give --yes."""
    from ..reach import adapters

    return _agreed(id, [adapters.load(id).path])


@command("registry trust")
def trust_key(session: Session, owner: str, key: str, *, in_: str | None = None) -> Note:
    """Pin a publisher's key, in place of the one that was pinned when you first pulled from them.

    Get KEY from the publisher, whose `registry ls` shows it. --in names the registry, if not the last added.
    """
    from ..share import registries, trust
    from ..share.release import OWNER

    if not (OWNER.fullmatch(owner) and trust.KEY.fullmatch(key)):
        raise UsageError(
            "Give an owner's name, then the whole key as their `registry ls` shows it: ed25519:…"
        )
    registry = registries.named(in_)
    with trust.memory(registry.url) as memory:
        memory.keys[owner] = key
    return Note(
        f"In {registry.name}, {owner} is now {key}.", {"registry": registry.name, "owner": owner, "key": key}
    )


def _spelled_out(
    kind: str, text: str, owner: str | None, version: str | None
) -> tuple[str, str | None, str | None]:
    from ..share.release import Address

    if text.endswith((".py", ".ts")) or text.startswith((".", "/", "~")):
        return text, owner, version
    address = Address.parse(kind, text)
    named = "" if address.owner in ("local", "bootstrap") else address.owner
    return address.name, owner or named or None, version or address.version or None


def _wishes(to: str | None, owner: str | None, version: str | None, not_secret: list[str] | None) -> Wishes:
    from ..share import push, registries

    return push.Wishes(registry=registries.named(to), owner=owner, version=version, harmless=not_secret or ())


def _pushed(pushed: Pushed, wishes: Wishes) -> Note:
    release, *needs = pushed.releases
    where, changed = wishes.registry.name, release.address in pushed.new
    lines = [
        f"Pushed {release.address} to {where}." if changed else f"{release.address} is already in {where}."
    ]
    lines += [f"It brings the adapter {need.address}." for need in needs]
    lines += [*pushed.notes, f"To install it: rote registry {release.kind} pull {release.address}"]
    facts = release.address._asdict() | {
        "release": str(release.address),
        "registry": where,
        "key": release.key,
    }
    adapters = [str(need.address) for need in needs]
    return Note(
        "\n".join(lines), facts | {"changed": changed, "files": list(release.files), "adapters": adapters}
    )


def _pulled(result: Result) -> Note:
    address = result.release.address
    first = (
        f"Pulled {address} from {result.registry}." if result.changed else f"{address} is already installed."
    )
    facts = address._asdict() | {
        "release": str(address),
        "registry": result.registry,
        "key": result.release.key,
    }
    facts |= {"path": str(result.path), "changed": result.changed, "cards": msgspec.to_builtins(result.cards)}
    return Note("\n".join([first, *result.notes, *waiting(result.cards)]), facts)


def waiting(cards: list[Card]) -> list[str]:
    if not cards:
        return []
    agree = f"rote registry {cards[0].kind} agree {cards[0].name}"
    return ["", *map(repr, cards), "", f"You must agree to this before its first use. To do so now: {agree}"]


def _agreed(name: str, folders: list[Path]) -> Note:
    from ..govern import consent

    cards = [card for card in map(consent.pending, folders) if card]
    consent.require(folders)
    text = (
        "\n".join([*map(repr, cards), f"You agreed to {name}."]) if cards else f"{name} needs no agreement."
    )
    return Note(text, {"cards": msgspec.to_builtins(cards)})
