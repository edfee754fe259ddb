"""A module for each language: its tree-sitter query, and how its names and imports work."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from .base import Language as Language

_BY_SUFFIX = {
    "python.Python": "py pyi ipynb",
    "rust.Rust": "rs",
    "go.Go": "go",
    "script.JavaScript": "js jsx mjs cjs",
    "script.TypeScript": "ts mts cts",
    "script.Tsx": "tsx",
}
SUFFIXES = {suffix: name for name, suffixes in _BY_SUFFIX.items() for suffix in suffixes.split()}


def of(path: str) -> Language | None:
    name = SUFFIXES.get(path.rpartition(".")[2])
    return _load(name) if name else None


@cache
def _load(name: str) -> Language:
    module, _, kind = name.partition(".")
    language: Language = getattr(import_module(f"{__package__}.{module}"), kind)()
    return language
