"""Publishing. A flow and its adapters land in one commit, or not at all."""

from __future__ import annotations

import datetime as dt
import getpass
import random
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from .. import home
from ..errors import UsageError
from ..flow import library
from ..flow.model import Flow
from ..govern import consent
from ..reach import adapters
from . import cards, leaks, packing, pulled, trust
from .git import GitError
from .registries import Contents, Registry, Signed
from .release import (
    OWNER,
    RESERVED_OWNERS,
    Address,
    Need,
    Package,
    Refused,
    Release,
    checked_version,
    digest,
    following,
    precedence,
)
from .stored import encoded

PATIENCE = 120
"""Seconds to go on trying while other pushes keep landing first."""


class Wishes(Struct, kw_only=True):
    registry: Registry
    owner: str | None = None
    version: str | None = None
    harmless: Sequence[str] = ()


class Pushed(Struct):
    releases: list[Release]
    """What was asked for, then its adapters."""
    new: list[Address]
    notes: list[str] = []


def push_flow(flow: Flow, wishes: Wishes) -> Pushed:
    needed = [adapters.load(id) for id in flow.adapters]
    consent.require_flow(flow.path, [adapter.path for adapter in needed])  # signing it vouches for it
    package = packing.flow_package(flow)
    shared = [packing.adapter_package(one) for one in needed if one.spec_type != packing.LOCAL_DATA]
    for adapter in needed:
        _require_pinned(flow, adapter)
    leaks.refuse_secrets([package, *shared], cards.flow_secrets(flow, package.files), wishes.harmless)
    declared = flow.frontmatter.get("version") or flow.metadata.get("version")
    version = wishes.version or (str(declared) if declared else None)
    pushed = _publish(wishes.registry, wishes.owner or _vendor(flow), package, version, shared)
    if flow.status != "released":
        pushed.notes.append("It is a draft, so `flow search` will not find it. `flow release` changes that.")
    if left := packing.left_out(flow, package):
        pushed.notes.append(f"Left out: {', '.join(left)}. Files that steps need belong in resources/.")
    pushed.notes += [
        f"The adapter {one.id} reads a local file, so it stays here. Whoever pulls the flow makes their own."
        for one in needed
        if one.spec_type == packing.LOCAL_DATA
    ]
    called = sorted({step.label for step in flow.steps.values() if step.call.type == "flow"})
    pushed.notes += [f"It runs the flow {name}, which is pushed and pulled on its own." for name in called]
    pushed.notes += _commands(needed)
    return pushed


def push_adapter(id: str, wishes: Wishes) -> Pushed:
    adapter = adapters.load(id)
    consent.require_adapter(adapter.path)
    package = packing.adapter_package(adapter)
    leaks.refuse_secrets([package], (), wishes.harmless)
    pushed = _publish(wishes.registry, wishes.owner, package, wishes.version, [])
    pushed.notes += _commands([adapter])
    return pushed


def _commands(needed: list[adapters.Adapter]) -> list[str]:
    return [
        f"The adapter {adapter.id} starts a program, which whoever pulls it must have: {command}"
        for adapter in needed
        for command in cards.server_command(adapter)
    ]


def _require_pinned(flow: Flow, adapter: adapters.Adapter) -> None:
    """A version is for good, so one that could never run is not published."""
    if not pulled.fits(flow, adapter):
        raise UsageError(
            f"{flow.name} pins another version of the adapter {adapter.id} than the one it would bring. "
            f"Run: rote flow repin {flow.reference}",
            code="fingerprint_mismatch",
        )


def _vendor(flow: Flow) -> str | None:
    """The name that the user filed their own flow under."""
    folder = flow.path.parent
    own = folder.parent.parent == home.root() / "flows" and not pulled.origin(folder)
    return folder.parent.name if own and folder.parent.name not in RESERVED_OWNERS else None


def _publish(
    registry: Registry, owner: str | None, package: Package, version: str | None, needs: list[Package]
) -> Pushed:
    version = checked_version(version) if version else None
    with registry.opened() as contents:
        deadline, refusals = time.monotonic() + PATIENCE, 0
        while True:
            commit = _Commit(contents, _owner(contents, owner))
            brought = [commit.add(need, None, []) for need in needs]
            main = commit.add(
                package, version, [Need(s.release.name, s.release.version, s.digest) for s in brought]
            )
            try:
                if commit.new:
                    contents.clone.push(
                        commit.files, f"Publish {package.kind} {main.release.address}\n", commit.owner
                    )
                break
            except GitError:
                head = contents.clone.head
                time.sleep(random.uniform(0.02, 0.2))
                contents.refresh()
                refusals = refusals + 1 if contents.clone.head == head else 0
                if refusals > 3 or time.monotonic() > deadline:
                    raise
    with trust.memory(registry.url) as memory:
        memory.keys[commit.owner] = commit.key
        memory.releases |= {one.release.address.folder: one.digest for one in [main, *brought]}
    return Pushed([one.release for one in [main, *brought]], commit.new)


def _owner(contents: Contents, asked: str | None) -> str:
    """The name asked for, or the configured vendor; or else the login name, made unique if it is taken."""
    key = trust.own_key()
    if not asked and library.vendor() in RESERVED_OWNERS:
        login = ""
        with suppress(OSError, KeyError):
            login = re.sub(r"[^a-z0-9]+", "-", getpass.getuser().lower()).strip("-")[:40]
        unique = f"{login or 'user'}-{digest(key.encode())[:6]}"
        free = login not in ("", *RESERVED_OWNERS) and contents.key_of(login) in (None, key)
        asked = login if free else unique
    owner = (asked or library.vendor()).lower()
    if not OWNER.fullmatch(owner) or owner in RESERVED_OWNERS:
        raise UsageError(f"{owner!r} cannot own a release. Give --owner NAME, in letters, digits and '-'.")
    if contents.key_of(owner) not in (None, key):
        raise Refused(
            f"In {contents.registry.name}, {owner} belongs to another key. Give another --owner; or, if that is "
            f"you on another machine, copy keys/registry.key from its home to {home.root()}/keys/.",
            code="key_changed",
        )
    return owner


class _Commit:
    def __init__(self, contents: Contents, owner: str) -> None:
        self.contents, self.owner, self.key = contents, owner, trust.own_key()
        self.files = {f"publishers/{owner}.pub": f"{self.key}\n".encode()}
        self.new: list[Address] = []

    def add(self, package: Package, version: str | None, needs: list[Need]) -> Signed:
        """With no version, it is the last one if nothing has changed, and the next if something has."""
        address = Address(package.kind, self.owner, package.name, "")
        versions = self.contents.versions(address)
        release = Release(
            kind=package.kind,
            owner=self.owner,
            name=package.name,
            version=version or following(versions),
            key=self.key,
            published=dt.datetime.now(dt.UTC).isoformat(timespec="seconds"),
            description=package.description,
            words=package.words,
            files={path: file.facts for path, file in sorted(package.files.items())},
            adapters=needs,
        )
        if (compared := version or max(versions, key=precedence, default=None)) in versions:
            with suppress(Refused):
                old, _ = self.contents.verified(address._replace(version=str(compared)), trust.Memory())
                if (old.release.files, old.release.adapters, old.release.key) == (
                    release.files,
                    needs,
                    self.key,
                ):
                    return old
        if version in versions:
            raise Refused(
                f"{release.address} is already published with other content, and a version never changes. "
                f"Raise its `version`, or give --version {following(versions)}.",
                code="version_exists",
            )
        document, folder = encoded(release), release.address.folder
        self.files |= {f"{folder}/release.json": document, f"{folder}/release.sig": trust.sign(document)}
        self.files |= {f"{folder}/files/{path}": file.data for path, file in package.files.items()}
        self.new.append(release.address)
        return Signed(release, digest(document))
