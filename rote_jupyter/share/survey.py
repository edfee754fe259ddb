"""Which flows are on disk, and whether any has changed.

A look at every file costs far more than a search. So a process that asks twice has Linux report changes. The
kernel queues each report before the write returns, and the queue is read here with no thread between: an edit
that has finished is never missed.
"""

from __future__ import annotations

import os
import stat
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path

from ..flow.library import MAINS

Signatures = dict[str, str]
"""By a flow's folder under `flows/`: text that changes whenever its file does."""

_LOCAL = frozenset("ext2 ext3 ext4 xfs btrfs zfs f2fs bcachefs tmpfs overlay".split())
"""On any other file system, another machine may write without this kernel knowing."""


class Survey:
    def __init__(self, root: Path) -> None:
        self.root = str(root)
        self.signatures: Signatures = {}
        self._looks = 0
        self._watch: _Watch | None = None
        self._watchable = sys.platform == "linux"
        self._linked: set[str] = set()
        """Flows whose file has another name, through which it can change with no report."""

    def refresh(self) -> bool:
        """Bring `signatures` up to date, and say if they changed."""
        reported = self._watch.changed() if self._watch else None
        if reported is None:
            before = self.signatures
            self._look_everywhere()
            return before != self.signatures
        changed = False
        for key in reported | self._linked:
            before_edit = self.signatures.pop(key, None)
            self._look(key)
            changed |= before_edit != self.signatures.get(key)
        return changed

    def close(self) -> None:
        if self._watch:
            self._watch.close()
            self._watch = None

    def _look_everywhere(self) -> None:
        self.close()
        self._looks += 1
        self.signatures, self._linked = {}, set()
        if self._looks > 1 and self._watchable and _is_local(self.root):
            with suppress(OSError):
                self._watch = _Watch(self.root)
        for vendor in _folders(self.root):
            if not self._look(vendor):
                for name in _folders(f"{self.root}/{vendor}"):
                    self._look(f"{vendor}/{name}")

    def _look(self, key: str) -> bool:
        """The watch comes before the look, so that no change falls between them."""
        folder = f"{self.root}/{key}"
        if self._watch and not self._watch.add(key):
            self._watchable = False  # this user's watches have run out: give them all back
            self.close()
        self._linked.discard(key)
        signature = ""
        for main in MAINS:
            try:
                found = os.lstat(f"{folder}/{main}")
                if found.st_nlink > 1 or stat.S_ISLNK(found.st_mode):
                    self._linked.add(key)
                    found = os.stat(f"{folder}/{main}")
                signature += _signature(f"{folder}/{main}", found)
            except OSError:
                continue
        if signature:
            self.signatures[key] = signature
        return bool(signature)


def _signature(path: str, found: os.stat_result) -> str:
    """A second edit within one tick of the file system's clock keeps the times, so then the content counts."""
    changed = found.st_ctime_ns
    tick = 20_000_000 if changed % 1_000_000_000 else 2_000_000_000
    recent = abs(time.time_ns() - changed) < tick and stat.S_ISREG(found.st_mode)
    content = zlib.crc32(Path(path).read_bytes()) if recent else ""
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {changed} {content};"


def _folders(path: str) -> list[str]:
    try:
        with os.scandir(path) as entries:
            return [entry.name for entry in entries if _may_name_a_flow(entry.name) and entry.is_dir()]
    except OSError:
        return []


def _may_name_a_flow(name: str) -> bool:
    return name.isprintable() and not name.startswith(".")


def _is_local(path: str) -> bool:
    import psutil

    real = Path(path).resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    return bool(mounts) and max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype in _LOCAL


class _Watch:
    def __init__(self, root: str) -> None:
        from inotify_simple import INotify, flags

        self._root, self._owner = root, _owner(root)
        self._mask = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE | flags.ONLYDIR
        self._mask |= flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF | flags.DELETE_SELF
        self._inotify = INotify()
        self._keys = {self._inotify.add_watch(root, self._mask): {""}}

    def add(self, key: str) -> bool:
        try:
            self._keys.setdefault(self._inotify.add_watch(f"{self._root}/{key}", self._mask), set()).add(key)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            pass
        except OSError:
            return False
        return True

    def changed(self) -> set[str] | None:
        """The flows to look at again; None if it could be any."""
        if _owner(self._root) != self._owner:
            return None
        keys = set()
        for event in self._inotify.read(timeout=0):
            for key in self._keys.get(event.wd, {""}):  # an overflow of the queue belongs to no watch
                if "/" in key:
                    if event.name in MAINS or not event.name:
                        keys.add(key)
                elif not key or not event.name or event.name in MAINS or self._is_flow(key):
                    return None
                elif _may_name_a_flow(event.name):
                    keys.add(f"{key}/{event.name}")
        return keys

    def _is_flow(self, key: str) -> bool:
        return any(os.path.exists(f"{self._root}/{key}/{main}") for main in MAINS)

    def close(self) -> None:
        self._inotify.close()


def _owner(root: str) -> tuple[int, int] | None:
    """A forked child must not read its parent's reports; and a folder above `root` moves without one."""
    try:
        return os.getpid(), os.stat(root).st_ino
    except OSError:
        return None
