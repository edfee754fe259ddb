"""Reading `tools.json`: one sorted record a line, so a call finds its tool without reading the rest."""

from __future__ import annotations

import hashlib
import mmap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from ..errors import StorageError
from .schemas import Schemas
from .tool import Operation

FORMAT = 1
T = TypeVar("T")


class ToolRecord(Struct):
    digest: str
    """Of the operation itself, without the schemas that it refers to."""
    takes: list[str]
    gives: list[str]
    """The refs in its inputs, and in its result."""
    result: str
    """The digest of its result's schema."""
    operation: Operation


class SchemaRecord(Struct):
    digest: str
    refs: list[str]
    schema: msgspec.Raw


class Header(Struct):
    format: int
    fingerprint: str
    count: int
    sizes: list[int]
    """The bytes that the lines of each of `SECTIONS` take."""


SECTIONS = ("tools", "routes", "schemas")


class Section(Generic[T]):
    def __init__(self, data: mmap.mmap, start: int, size: int, kind: type[T], path: Path) -> None:
        self._data, self._start, self._end, self._path = data, start, start + size, path
        self._one = msgspec.json.Decoder(kind)

    def get(self, key: str) -> T | None:
        """A binary search over lines."""
        data, low, high = self._data, self._start, self._end
        wanted = msgspec.json.encode(key) + b":"
        while low < high:
            start = data.rfind(b"\n", low - 1, (low + high) // 2) + 1
            end = data.find(b"\n", start)
            if not low <= start <= end:
                raise damaged(self._path)
            found = data[start : start + len(wanted)]
            if found == wanted:
                return self._decoded(data[start + len(wanted) : end].rstrip(b","))
            low, high = (end + 1, high) if found < wanted else (low, start)
        return None

    def raw(self) -> dict[str, msgspec.Raw]:
        try:
            lines = b"{" + self._data[self._start : self._end] + b"}"
            return msgspec.json.decode(lines, type=dict[str, msgspec.Raw])
        except ValueError:
            raise damaged(self._path) from None

    def items(self) -> Iterator[tuple[str, T]]:
        return ((key, self._decoded(raw)) for key, raw in self.raw().items())

    def _decoded(self, raw: bytes | msgspec.Raw) -> T:
        try:
            return self._one.decode(raw)
        except ValueError:
            raise damaged(self._path) from None


class Catalog:
    """The file is only ever replaced, so an open catalog stays whole while its adapter is updated."""

    def __init__(self, path: Path) -> None:
        try:
            with open(path, "rb") as file:
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            position = data.find(b"\n") + 1
            self.header = msgspec.json.decode(data[: position - 2] + b"}", type=Header)
            if self.header.format != FORMAT:
                raise StorageError(
                    f"{path} has format {self.header.format}; this rote-jupyter reads {FORMAT}. Upgrade it."
                )
            starts = []
            for name, size in zip(SECTIONS, self.header.sizes, strict=True):
                starts.append(position + len(name) + 5)
                position = starts[-1] + size + 3
        except (OSError, ValueError):
            raise damaged(path) from None
        if position != len(data):
            raise damaged(path)
        sizes = self.header.sizes
        self.tools = Section(data, starts[0], sizes[0], ToolRecord, path)
        self.routes = Section(data, starts[1], sizes[1], list[str], path)
        self.records = Section(data, starts[2], sizes[2], SchemaRecord, path)
        self.schemas = Schemas(self.schema)
        self._links: dict[str, tuple[str, list[str]]] = {}

    def schema(self, ref: str) -> Any:
        found = self.records.get(ref)
        return msgspec.json.decode(found.schema) if found else {}

    def closure(self, refs: Iterable[str]) -> dict[str, str]:
        """The digest of each schema that `refs` lead to."""
        digests: dict[str, str] = {}
        pending = list(refs)
        while pending:
            if (ref := pending.pop()) not in digests:
                if ref not in self._links:
                    found = self.records.get(ref)
                    self._links[ref] = (found.digest, found.refs) if found else ("", [])
                digests[ref] = self._links[ref][0]
                pending += self._links[ref][1]
        return digests

    def fingerprint_of(self, name: str) -> str:
        found = self.tools.get(name)
        if found is None:  # a tool that the spec type itself provides, and that can reach anything
            return self.header.fingerprint
        return "op_" + digest([found.digest, self.closure(found.takes + found.gives)])


_canonical = msgspec.json.Encoder(order="sorted").encode


def digest(value: Any) -> str:
    return hashlib.sha256(_canonical(value)).hexdigest()[:28]


def serialize(fingerprint: str, *sections: dict[str, Any]) -> bytes:
    """The file for the values of `SECTIONS`. It is ordinary JSON too."""
    encode = msgspec.json.encode
    texts = [b",\n".join(sorted(encode(k) + b":" + encode(v) for k, v in s.items())) for s in sections]
    texts = [text + b"\n" if text else b"" for text in texts]
    header = Header(FORMAT, fingerprint, len(sections[0]), list(map(len, texts)))
    blocks = [b'"%b":{\n%b}' % (name.encode(), text) for name, text in zip(SECTIONS, texts, strict=True)]
    return b",\n".join([encode(header)[:-1], *blocks]) + b"}\n"


def damaged(path: Path) -> StorageError:
    return StorageError(
        f"{path} is damaged, or from another version of rote-jupyter. "
        f"Run `adapter update {path.parent.name}`, or `adapter new` again."
    )
