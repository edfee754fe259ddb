"""A place that holds archives: a directory, or a prefix in an object store.

Each archive is a folder of six files that never change, under a name that no other writer will choose.
Nothing else is shared, so any number of machines write at once, with no lock.
"""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from .. import home
from ..errors import NotFound, StorageError, UsageError
from . import files
from .files import BadArchive
from .tables import SCHEMAS

FILES = frozenset(f"{table}.parquet" for table in SCHEMAS)
_UPLOAD_BYTES = 32 * 1024 * 1024
_UNFINISHED = "_unfinished"
"""An object store cannot rename, so a folder holds this while it is being written or deleted."""


class Store:
    """A directory. A folder appears and disappears by one rename."""

    def __init__(self, root: str, filesystem: fs.FileSystem, shown: str) -> None:
        self.root, self.filesystem, self.shown = root, filesystem, shown

    def path(self, folder: str, table: str) -> str:
        return f"{self.root}/{folder}/{table}.parquet"

    def shown_path(self, folder: str, table: str) -> str:
        return f"{self.shown}/{folder}/{table}.parquet"

    def folders(self) -> list[str]:
        """The whole archives. Any other Parquet here is an error, for it may be data that we would miss."""
        with self._failures("list"):
            listing = self._listing()
        whole = []
        for folder, names in listing.items():
            if folder and names == FILES:
                whole.append(folder)
            elif _UNFINISHED not in names and (parquet := {n for n in names if n.endswith(".parquet")}):
                place = f"{self.shown}/{folder}".rstrip("/")
                if foreign := parquet - FILES if folder else parquet:
                    raise BadArchive(f"{place}/{min(foreign)}", "is no part of a rote archive")
                if missing := FILES - parquet:
                    raise BadArchive(f"{place}/{min(missing)}", "is missing from its archive")
                whole.append(folder)
        return sorted(whole)

    def _listing(self) -> dict[str, set[str]]:
        """The names in each folder; those at the top come under ""."""
        listing: dict[str, set[str]] = {"": set()}
        for name in _steady(partial(os.listdir, self.root)) if os.path.lexists(self.root) else ():
            try:
                if name[0] != ".":
                    listing[name] = set(os.listdir(f"{self.root}/{name}"))
            except NotADirectoryError:
                listing[""].add(name)
            except FileNotFoundError:  # merged into another meanwhile, which this listing may lack
                if not os.path.lexists(f"{self.root}/{name}"):
                    return self._listing()
                raise
        return listing

    @contextmanager
    def adding(self, folder: str) -> Iterator[Path]:
        """A local directory to fill. It becomes `folder` whole, or not at all."""
        with self._failures("write to"), self._scratch() as scratch:
            (draft := Path(scratch, folder)).mkdir()
            yield draft
            self._publish(draft, folder)

    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        """Too deep for `*/commands.parquet` to match what is in it."""
        os.makedirs(self.root, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix=".draft-", dir=self.root)

    def _publish(self, draft: Path, folder: str) -> None:
        os.rename(draft, f"{self.root}/{folder}")
        if os.name == "posix":  # the workspace may be deleted next, so the archive must survive a power cut
            for directory in (f"{self.root}/{folder}", self.root):
                descriptor = os.open(directory, os.O_RDONLY)
                with suppress(OSError):
                    os.fsync(descriptor)
                os.close(descriptor)

    def remove(self, folder: str) -> None:
        with self._failures("delete from"), self._scratch() as scratch, suppress(FileNotFoundError):
            os.rename(f"{self.root}/{folder}", f"{scratch}/{folder}")

    def holds(self, folder: str) -> bool:
        """Whether a folder that was listed is still here, and not on its way out."""
        paths = [f"{self.root}/{folder}/{_UNFINISHED}", self.path(folder, "workspaces")]
        with self._failures("list"):
            leaving, here = (info.is_file for info in self.filesystem.get_file_info(paths))
        return bool(here and not leaving)

    def size(self, folder: str) -> int:
        with self._failures("list"):
            found = self.filesystem.get_file_info([self.path(folder, table) for table in SCHEMAS])
        return sum(info.size or 0 for info in found)

    @contextmanager
    def opened(self, folder: str, table: str) -> Iterator[pq.ParquetFile]:
        shown = self.shown_path(folder, table)
        with files.naming(shown), self.filesystem.open_input_file(self.path(folder, table)) as source:
            file = pq.ParquetFile(source, page_checksum_verification=True)
            files.check(file.metadata, table, shown)
            yield file

    def read(
        self, folder: str, table: str, ids: Collection[str] | None = None, columns: list[str] | None = None
    ) -> Iterator[pa.Table]:
        """A row group at a time; with `ids`, only the rows of those workspaces."""
        with self.opened(folder, table) as file:
            for group in range(file.num_row_groups):
                about = file.metadata.row_group(group)
                span = about.column(0).statistics
                if ids is None or not span or any(span.min <= id <= span.max for id in ids):
                    yield _of_workspaces(file.read_row_group(group, columns, use_threads=False), ids)
                if about.total_byte_size >= files.GROUP_BYTES:
                    pa.default_memory_pool().release_unused()

    def cells(self, folder: str, table: str, id: str, *columns: str) -> Iterator[tuple[Any, ...]]:
        """Some columns of one workspace's rows, with times as microseconds."""
        for piece in self.read(folder, table, [id], ["workspace_id", *columns]):
            arrays = [piece[name] for name in columns]
            arrays = [a.cast(pa.int64()) if pa.types.is_timestamp(a.type) else a for a in arrays]
            yield from zip(*(array.to_pylist() for array in arrays), strict=True)
            del piece, arrays

    @contextmanager
    def _failures(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            raise StorageError(
                f"Cannot {verb} {self.shown}: {str(error).rstrip('.')}. Nothing recorded is lost."
            ) from error


class ObjectStore(Store):
    must_exist = False
    """A prefix exists only while something lies under it, so a mistyped one would pass for an empty one."""

    def _listing(self) -> dict[str, set[str]]:
        listing: dict[str, set[str]] = {}
        for path in _steady(self._keys):
            *folder, name = path.removeprefix(self.root + "/").split("/")
            if len(folder) <= 1:
                listing.setdefault("".join(folder), set()).add(name)
        return listing

    def _keys(self) -> list[str]:
        try:
            found = self.filesystem.get_file_info(fs.FileSelector(self.root, recursive=True))
        except FileNotFoundError:
            if self.must_exist:
                raise NotFound(
                    f"There is nothing at {self.shown}. Name the place given to `archive --to`."
                ) from None
            return []
        return [info.path for info in found if info.is_file]

    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="draft-", dir=home.folder("cache"))

    def _publish(self, draft: Path, folder: str) -> None:
        self._mark(folder)
        try:
            for table in SCHEMAS:
                with (
                    open(draft / f"{table}.parquet", "rb") as source,
                    self.filesystem.open_output_stream(self.path(folder, table)) as sink,
                ):
                    sink.write(source.read(_UPLOAD_BYTES))
                    while piece := source.read(_UPLOAD_BYTES):
                        sink.flush()  # or a slow link would leave the whole file queued in memory
                        sink.write(piece)
        except BaseException:
            with suppress(StorageError):
                self.remove(folder)
            raise
        self.filesystem.delete_file(f"{self.root}/{folder}/{_UNFINISHED}")

    def remove(self, folder: str) -> None:
        with self._failures("delete from"):
            self._mark(folder)
            for name in (*FILES, _UNFINISHED):
                with suppress(FileNotFoundError):
                    self.filesystem.delete_file(f"{self.root}/{folder}/{name}")
            with suppress(FileNotFoundError):
                self.filesystem.delete_dir(f"{self.root}/{folder}")

    def _mark(self, folder: str) -> None:
        self.filesystem.open_output_stream(f"{self.root}/{folder}/{_UNFINISHED}").close()


def _steady(listed: Callable[[], list[str]]) -> list[str]:
    """A listing during which nothing was deleted. Another could miss both an archive and its replacement."""
    before, after = listed(), listed()
    while not set(before) <= set(after):
        before, after = after, listed()
    return after


def _of_workspaces(rows: pa.Table, ids: Collection[str] | None) -> pa.Table:
    if ids is None:
        return rows
    wanted = pc.is_in(rows["workspace_id"], pa.array(ids, pa.string()))
    return rows if pc.all(wanted).as_py() else rows.filter(wanted)  # filtering copies


def at(location: str | None, *, must_exist: bool = False) -> Store:
    """The store at a directory or URL; by default, this home's."""
    if location is None:
        location = str(home.folder("archives"))
    if not re.match(r"\w{2,}://", location):
        root = str(Path(location).expanduser().absolute())
        if must_exist and not os.path.isdir(root):
            raise NotFound(f"There is no directory {root}. Name the one that was given to `archive --to`.")
        return Store(root, fs.LocalFileSystem(), root)
    if re.match(r"s3://[^/?]*[:@]", location):
        raise UsageError("Keep keys out of the URL: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead.")
    shown = location.partition("?")[0].rstrip("/")
    try:
        filesystem, root = fs.FileSystem.from_uri(location)
    except (OSError, pa.ArrowException) as error:
        raise UsageError(
            f"{shown} cannot hold archives: {error}. Give a directory or s3://BUCKET/PREFIX."
        ) from None
    if isinstance(filesystem, fs.LocalFileSystem):
        return at(root, must_exist=must_exist)
    store = ObjectStore(root.rstrip("/"), filesystem, shown)
    store.must_exist = must_exist
    return store


def known(locations: list[str] | None = None) -> list[Store]:
    """The stores named; by default, this home's and those under `archives` in config.toml."""
    if locations:
        return [at(location, must_exist=True) for location in locations]
    configured = home.config().get("archives", [])
    if not isinstance(configured, list) or not all(isinstance(item, str) for item in configured):
        raise UsageError('In config.toml, `archives` is a list of places, such as ["s3://team/rote"].')
    return [at(None), *(at(location, must_exist=True) for location in configured)]
