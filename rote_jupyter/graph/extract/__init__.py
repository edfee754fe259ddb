"""From one source's path and bytes to its facts."""

from __future__ import annotations

import re

from .. import languages
from ..model import Facts, Problem, file_facts

MAX_BYTES = 2 << 20
MAX_NOTEBOOK_BYTES = 128 << 20
MAX_LINE = 1000
"""A script whose lines are longer on average is minified."""
MANIFESTS = {
    "Cargo.toml": r"""(?m)^\[package\][^\[]*?^name\s*=\s*["']([\w-]+)""",
    "go.mod": r'(?m)^module\s+"?([^\s"]+)',
}
"""Files that give a folder the name by which it is imported."""
_MARKDOWN = ("md", "markdown", "mdx")


def is_read(path: str) -> bool:
    """Any other file is a node with no content."""
    suffix = path.rpartition(".")[2]
    return suffix in languages.SUFFIXES or suffix in _MARKDOWN or path.rpartition("/")[2] in MANIFESTS


def limit(path: str) -> int:
    return MAX_NOTEBOOK_BYTES if path.endswith(".ipynb") else MAX_BYTES


def decoded(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def view(path: str, data: bytes) -> list[str]:
    """The lines that a source's nodes point into."""
    if not path.endswith(".ipynb"):
        return decoded(data).split("\n")
    from . import notebook

    try:
        return notebook.view(decoded(data)).split("\n")
    except (ValueError, RecursionError):
        return []


def unreadable(path: str, why: str) -> Facts:
    facts = file_facts(path)
    facts.problems.append(Problem("unreadable", path, 0, f"It was not read: {why}"))
    return facts


def extract(path: str, data: bytes) -> Facts:
    if not is_read(path):
        return file_facts(path)
    if len(data) > limit(path):
        return unreadable(path, f"it is over {limit(path) >> 20} MB.")
    if b"\0" in data[:8000]:
        return unreadable(path, "it is binary or UTF-16. Save it as UTF-8.")
    language = languages.of(path)
    if language is None:
        return _document(path, decoded(data))
    if path.endswith(".ipynb"):
        from . import notebook

        try:
            return notebook.read(path, decoded(data), language)
        except (ValueError, RecursionError) as error:
            return unreadable(path, f"it is not a version 4 notebook ({error}).")
    if language.name == "javascript" and len(data) > MAX_LINE * (data.count(b"\n") + 1):
        return file_facts(path)
    return _code(path, data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"), language)


def _document(path: str, text: str) -> Facts:
    if pattern := MANIFESTS.get(path.rpartition("/")[2]):
        facts = file_facts(path)
        found = re.search(pattern, text)
        name = found[1] if found else ""
        facts.nodes[0].text = name.replace("-", "_") if path.endswith(".toml") else name
        return facts
    from . import markdown

    return markdown.read(path, text)


def _code(path: str, data: bytes, language: languages.Language) -> Facts:
    from . import recorded, uses
    from .code import Reader

    facts = file_facts(path)
    Reader(facts, language, data, lambda _: 0).read()
    if uses.may_use(data):
        uses.read(facts, decoded(data))
    if b"@rote-frontmatter" in data[:4000] and path.endswith((".py", ".ts")):
        recorded.flow(facts, decoded(data))
    return facts
