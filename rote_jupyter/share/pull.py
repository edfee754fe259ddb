"""Installing a release. All of it is verified and read before any of it is put in place, and none of it is run."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from .. import home
from ..errors import RoteError, UsageError
from ..flow import file as flow_file
from ..flow import library
from ..flow.model import Flow
from ..govern import consent
from ..reach import adapters, installer, specs
from ..reach.adapters import Adapter
from ..reach.mcp.server import Command, parse
from . import cards, finding, packing, pulled, trust
from .locks import locked
from .registries import Contents, Registry, Signed
from .release import Address, File, Refused, Release, precedence

Ask = Callable[[str], bool]


class Result(Struct):
    release: Release
    registry: str
    path: Path
    changed: bool
    notes: list[str]
    cards: list[consent.Card]
    """What still waits for the user to agree."""


class _Staged(Struct):
    """A verified release, in a folder of its own."""

    signed: Signed
    files: dict[str, File]
    folder: Path
    registry: Registry

    @property
    def release(self) -> Release:
        return self.signed.release

    @property
    def origin(self) -> str:
        return f"{self.release.address} in the registry {self.registry.name}, signed by {self.release.key}"

    def mark(self, folder: Path) -> None:
        pulled.mark(folder, self.registry.url, self.release, self.signed.digest)

    def is_in(self, folder: Path) -> bool:
        found = pulled.untouched(folder, self.release)
        return bool(found and found.release == self.signed.digest)

    def was_pushed_from(self, folder: Path) -> bool:
        return (
            self.release.key == trust.own_key()
            and not pulled.origin(folder)
            and all((folder / path).is_file() for path in self.files)
            and all((folder / path).read_bytes() == file.data for path, file in self.files.items())
        )


def pull_flow(name: str, source: str | None, ask: Ask) -> Result:
    with _fetched(Address.parse("flow", name), source) as (staged, *needs):
        release, notes = staged.release, list[str]()
        flow = _read_flow(staged)
        brought = {need.release.name: (need, _read_adapter(need)) for need in needs}
        for id in brought.keys() - set(flow.adapters):
            raise Refused(f"{release.address} brings the adapter {id}, which it does not use.")
        folder = library.folder_for(f"{release.owner}/{release.name}")
        if library.main_in(folder.parent):
            raise UsageError(f"{folder.parent} is a flow, so {release.owner}'s cannot go there. Move it.")
        changed = not (staged.is_in(folder) or staged.was_pushed_from(folder))
        if changed:
            _make_room(folder, release, ask, notes)
        for need, adapter in brought.values():
            _bring(flow, need, adapter, notes)
        here = {id: adapters.load(id) for id in flow.adapters if id in adapters.ids()}
        notes += [
            f"It also needs an adapter named {id}, which you must make."
            for id in flow.adapters
            if id not in here
        ]
        if changed:
            reference = f"{release.owner}/{release.name}"
            consent.hold(staged.folder, cards.flow_card(flow, staged.files, here, reference, staged.origin))
            staged.mark(staged.folder)
            _swap(staged.folder, folder)
        waiting = map(consent.pending, [folder, *(adapter.path for adapter in here.values())])
        return Result(
            release, staged.registry.name, folder, changed, notes, [card for card in waiting if card]
        )


def pull_adapter(name: str, source: str | None, ask: Ask, id: str | None = None) -> Result:
    with _fetched(Address.parse("adapter", name), source) as (staged, *_):
        adapter, notes = _read_adapter(staged), list[str]()
        folder = adapters.folder(id or staged.release.name)
        if changed := not staged.is_in(folder):
            _make_room(folder, staged.release, ask, notes)
            _install_adapter(staged, adapter, folder)
        card = consent.pending(folder)
        return Result(staged.release, staged.registry.name, folder, changed, notes, [card] if card else [])


@contextmanager
def _fetched(wanted: Address, source: str | None) -> Iterator[list[_Staged]]:
    """The release, then those that it needs. The scratch folder is in the home, so a rename installs one."""
    registry, address = finding.resolve(wanted, source)
    with (
        locked(home.folder("registries") / "pull.lock"),
        tempfile.TemporaryDirectory(dir=home.folder("tmp")) as top,
    ):
        with registry.opened() as contents, trust.memory(registry.url) as memory:
            staged = [_stage(contents, address, memory, Path(top))]
            for need in staged[0].release.adapters:
                needed = Address("adapter", address.owner, need.name, need.version)
                staged.append(_stage(contents, needed, memory, Path(top)))
                if staged[-1].signed.digest != need.sha256:
                    raise Refused(f"The adapter {needed} is not the one that {address} was signed with.")
        yield staged


def _stage(contents: Contents, address: Address, memory: trust.Memory, top: Path) -> _Staged:
    signed, files = contents.verified(address, memory)
    folder = top / address.kind / address.name
    for path, file in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        home.write_atomic(folder / path, file.data, mode=0o755 if file.executable else 0o644)
    return _Staged(signed, files, folder, contents.registry)


def _read_flow(staged: _Staged) -> Flow:
    mains = [path for path in staged.files if path.lower() in library.MAINS]
    if len(mains) != 1 or mains[0] not in library.MAINS:
        raise Refused(
            f"{staged.release.address} must hold exactly one of main.py and main.ts.", code="bad_flow"
        )
    return flow_file.load(staged.folder / mains[0])


def _read_adapter(staged: _Staged) -> Adapter:
    address = staged.release.address
    if staged.files.keys() != set(packing.ADAPTER_FILES):
        raise Refused(f"{address} must hold exactly {', '.join(packing.ADAPTER_FILES)}.", code="unsafe_path")
    try:
        adapter = Adapter(staged.folder)
        specs.reader(adapter.spec_type)
        cards.adapter_card(adapter, "")
    except RoteError:
        raise Refused(
            f"{address} is damaged, or from another version of rote-jupyter.", code="bad_spec"
        ) from None
    if adapter.spec_type == packing.LOCAL_DATA:
        raise Refused(f"{address} would read a file on this machine.", code="unsafe_path")
    return adapter


def _bring(flow: Flow, staged: _Staged, adapter: Adapter, notes: list[str]) -> None:
    """Other flows may rest on an adapter that is here, so only its own publisher's later version replaces it."""
    release, folder = staged.release, adapters.folder(staged.release.name)
    if release.name in adapters.ids():
        earlier = pulled.untouched(folder, release)
        if not (earlier and precedence(earlier.version) < precedence(release.version)):
            if not pulled.fits(flow, adapters.load(release.name)):
                notes.append(
                    f"Kept your adapter {release.name}, which is not the version that the flow pins. To replace it: "
                    f"rote registry adapter pull {release.address}"
                )
            elif not staged.is_in(folder):
                notes.append(f"It will use the adapter {release.name} that you already have.")
            return
    _install_adapter(staged, adapter, folder)
    notes.append(f"It brought the adapter {release.address}.")


def _install_adapter(staged: _Staged, adapter: Adapter, folder: Path) -> None:
    """The publisher chooses neither a file here to read, nor how closely the guard watches."""
    settings = adapter.settings
    settings = replace(
        settings,
        source=_source(adapter, folder),
        asked_type=settings.asked_type and settings.spec_type,
        source_digest="",
        sensitivity_tier="high",
    )
    adapter.settings = settings
    hold_adapter(folder, cards.adapter_card(adapter, staged.origin))
    installer.place(folder, settings, {name: staged.files[name].data for name in packing.ADAPTER_FILES[1:]})
    staged.mark(folder)


def _source(adapter: Adapter, folder: Path) -> str:
    """An MCP server starts in its publisher's folder if there is one like it here, and else where the user is."""
    source = adapter.settings.source
    if adapter.spec_type != "mcp":
        return source if packing.is_url(source) else str(folder / "spec.json")
    server = parse(source)
    elsewhere = isinstance(server, Command) and not os.path.isdir(server.directory)
    return str(replace(server, directory=os.getcwd()) if elsewhere else server)


def hold_adapter(folder: Path, card: consent.Card) -> None:
    """Before its files are written, so that it is never usable unasked."""
    consent.hold(home.folder("adapters", folder.name), replace(card, name=folder.name))


def _make_room(folder: Path, release: Release, ask: Ask, notes: list[str]) -> None:
    occupied = (folder / "manifest.json").exists() if release.kind == "adapter" else folder.exists()
    if occupied and not pulled.untouched(folder, release):
        notes.append(set_aside(folder, str(release.address), ask))


def set_aside(folder: Path, newcomer: str, ask: Ask) -> str:
    """Ask before replacing the user's own work, and keep a copy of it."""
    if not ask(f"{folder} holds your own work, or another publisher's. Replace it with {newcomer}?"):
        raise UsageError(
            f"{folder} holds your own work, or another publisher's, so nothing was installed. "
            "Add --yes to replace it; a copy is kept.",
            code="not_confirmed",
        )
    copy = home.folder("replaced") / f"{folder.name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    shutil.copytree(folder, copy, symlinks=True)
    return f"What was there is kept in {copy}."


def _swap(new: Path, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    old = new.with_name(".old")
    if os.path.lexists(folder):
        shutil.move(folder, old)
    try:
        shutil.move(new, folder)
    except OSError:
        if os.path.lexists(old) and not folder.exists():
            shutil.move(old, folder)
        raise
