"""JSON and YAML documents, and the `$ref`s between them."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin

import msgspec

from ..errors import RoteError, SpecError
from ..record.document import decode, standardized, too_deep
from ..record.values import as_text
from .specs import Source

MAX_FILES = 5000


def text_of(data: bytes, location: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise SpecError(f"{location} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def parse(data: bytes, location: str) -> Any:
    with suppress(ValueError, RecursionError):
        return decode(data)
    text = text_of(data, location)
    if location.lower().endswith((".json", ".geojson")):
        return decode(_standardized(text, location))
    from ..flow import yaml

    return yaml.load(text, location, SpecError, last_key_wins=True)


def checked_json(text: str, where: str) -> bytes:
    """Standard JSON, from that or from what Python's `json` writes."""
    with suppress(ValueError, RecursionError):
        return bytes(msgspec.json.decode(text, type=msgspec.Raw))
    return _standardized(text, where)


def _standardized(text: str, where: str) -> bytes:
    try:
        return standardized(text, strict=False)
    except RecursionError:
        raise too_deep(where) from None
    except ValueError as error:
        hint = " If it holds one record a line, name it .jsonl." if "Extra data" in str(error) else ""
        raise SpecError(f"{where} is not valid JSON: {error}.{hint}") from None


class Documents:
    """A spec and the files that it refers to, each read when first needed.

    Refs in other files are rewritten as if they stood in the first, so a ref means the same everywhere.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.files: list[str] = []
        self._loaded: dict[str, Any] = {source.location: source.document}
        self._targets: dict[str, Any] = {}

    def resolve(self, ref: str) -> Any:
        if ref not in self._targets:
            file, _, pointer = ref.partition("#")
            node = self._document(_beside(self.source.location, file), ref)
            try:
                for key in unquote(pointer).split("/")[1:]:
                    key = key.replace("~1", "/").replace("~0", "~")
                    node = node[int(key)] if isinstance(node, list) else node[key]
                if pointer and not pointer.startswith("/"):
                    node = next(found for found in _objects(node) if found.get("$anchor") == pointer)
            except (LookupError, TypeError, ValueError, StopIteration):
                raise SpecError(f"The $ref {ref} leads nowhere. Correct the spec.") from None
            self._targets[ref] = node
        return self._targets[ref]

    def follow(self, node: Any) -> dict[str, Any]:
        """The object that `node` is, or refers to."""
        for _ in range(50):
            if not isinstance(node, dict):
                raise SpecError(f"It has {as_text(node)[:40]} where an object belongs. Correct the spec.")
            if not isinstance(ref := node.get("$ref"), str):
                return node
            target = self.resolve(ref)
            beside = {key: value for key, value in node.items() if key != "$ref"}
            node = target | beside if beside and isinstance(target, dict) else target
        raise SpecError(f"The $ref {node.get('$ref')} leads only to itself. Correct the spec.")

    def _document(self, location: str, ref: str) -> Any:
        if location not in self._loaded:
            self.files.append(location)
            try:
                self._loaded[location] = self._rebased(parse(self._read(location), location), location)
            except RoteError as error:
                self._loaded[location] = error
        if isinstance(found := self._loaded[location], RoteError):
            raise SpecError(f"The $ref {ref} cannot be read. {found}")
        return found

    def _read(self, location: str) -> bytes:
        from . import sources, urls

        options = self.source.options
        if len(self.files) > MAX_FILES:
            raise SpecError(f"A spec may have at most {MAX_FILES:,} files.")
        if not location.startswith(("http://", "https://")):
            if self.source.remote or "://" in location:
                raise SpecError("A spec from a URL may not read local files.")
            return sources.read_file(Path(location))
        response = sources.send(
            "GET", location, b"", options, urls.trusted(options.base_url or "http://-", location)
        )
        if response.error:
            raise SpecError(f"{response.error.rstrip('.')}.")
        return response.body

    def _rebased(self, document: Any, location: str) -> Any:
        root = self.source.location
        for node in _objects(document):
            if isinstance(ref := node.get("$ref"), str):
                file, _, pointer = ref.partition("#")
                target = _beside(location, file)
                if target == root:
                    target = ""
                elif "://" not in target and "://" not in root:
                    target = os.path.relpath(target, os.path.dirname(root)).replace("%", "%25")
                elif target.startswith(folder := urljoin(root, ".")):
                    target = target.removeprefix(folder)
                node["$ref"] = f"{target}#{pointer}" if pointer or not target else target
        return document


def _beside(location: str, file: str) -> str:
    if not file:
        return location
    if "://" in location or "://" in file:
        return urljoin(location, file)
    return os.path.normpath(os.path.join(os.path.dirname(location), unquote(file)))


def _objects(document: Any) -> list[dict[str, Any]]:
    nodes = [document]
    for node in nodes:
        if isinstance(node, dict | list):
            nodes += node.values() if isinstance(node, dict) else node
    return [node for node in nodes if isinstance(node, dict)]
