"""BM25 search over named, weighted fields, on Tantivy or (with `search = "whoosh"`) on Whoosh.

    index = Index({"name": 3, "text": 1}, folder, source=every_document)
    index.update({"key": {"name": "listPets", "text": "…", "note": "not a field, so only stored"}})
    index.search("list pet")  # [Hit(key="key", score=…, stored={"note": …})]

An index is a cache: one that is missing, damaged or of another shape is built again from `source`.
"""

from __future__ import annotations

import os
import re
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import msgspec

from . import home
from .errors import RoteError, StorageError, UsageError

FORMAT = 1
MAX_TERMS = 64
"""Words of a query that count."""

Documents = Mapping[str, Mapping[str, Any]]
T = TypeVar("T")

_CAMEL = re.compile(r"\b[^\W_]*?(?:[a-z][A-Z]|[A-Z]{2}[a-z]{2})[^\W_]*")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_IDEOGRAPH = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_WORD = re.compile(r"[^\W_]+")
_FILLER = frozenset(
    "a an and are as at be by can do does for from how i in is it me my of on or s that the this to what "
    "which with".split()
)


class Hit(NamedTuple):
    key: str
    score: float
    stored: dict[str, Any]


class Index:
    """Safe to share between threads; several processes may use one `path`. With none, it lives in memory."""

    def __init__(
        self,
        fields: Mapping[str, float],
        path: Path | None = None,
        *,
        source: Callable[[], Documents] = dict,
        engine: str | None = None,
    ) -> None:
        name = engine or home.config().get("search", "tantivy")
        if name not in ("tantivy", "whoosh"):
            raise UsageError(f'`search` in config.toml must be "tantivy" or "whoosh", not {name!r}.')
        self._kind: Callable[..., _Engine] = _Tantivy if name == "tantivy" else _Whoosh
        self._fields, self._source = dict(fields), source
        self._path = path / name if path else None
        self._marker = f"{self._path}/rote.json"
        self._shape = [FORMAT, sorted(fields)]
        self._engine: _Engine | None = None
        self._seen: object = None
        self._stamp = ""
        self._vocabulary: set[str] | None = None
        self._guesses: dict[str, list[str]] = {}
        self._lock = threading.RLock()

    @property
    def stamp(self) -> str:
        """What the last `update` was stamped with, by any process; empty after a rebuild."""
        return self._use(lambda _: self._stamp)

    def __len__(self) -> int:
        return self._use(lambda engine: engine.count())

    def update(self, documents: Documents, delete: Iterable[str] = (), *, stamp: str = "") -> None:
        """Add or replace `documents` and drop the keys in `delete`, in one commit."""
        gone = [*delete, *documents]
        with self._lock, self._writing():
            self._use(lambda engine: self._commit(engine, documents, gone, stamp))

    def rebuild(self, *, stamp: str = "") -> None:
        """Start again from `source`."""
        with self._lock, self._writing():
            documents = self._source()
            self._engine = None
            try:
                if self._path:
                    shutil.rmtree(self._path, ignore_errors=True)
                    self._path.mkdir(parents=True, exist_ok=True)
                self._commit(self._kind(self._fields, self._path, True), documents, [], stamp)
            except (OSError, ValueError) as error:
                raise StorageError(f"Cannot write the search index {self._path}: {error}") from None

    def ensure(self, stamp: str) -> None:
        """Rebuild, unless the index was last written with this stamp."""
        with self._lock:
            with suppress(Exception):
                if self._path or self._engine is not None:
                    self._current()
                    if self._stamp == stamp:
                        return
            self.rebuild(stamp=stamp)

    def search(self, text: str, limit: int = 10) -> list[Hit]:
        """The best matches, best first. Any text is a query: none of it is syntax."""
        words = _words(text[:4096]).split()
        words = [word for word in words if word not in _FILLER] or words

        def find(engine: _Engine) -> list[Hit]:
            terms = {term: None for word in words[:MAX_TERMS] for term in self._terms(engine, word)}
            return engine.search(list(terms), min(limit, engine.count())) if terms and limit > 0 else []

        return self._use(find)

    def stems(self, text: str) -> list[str]:
        """The words of `text` as the index compares them."""
        return self._use(lambda engine: engine.stems(_words(text)))

    def _terms(self, engine: _Engine, word: str) -> list[str]:
        """A word's stem; or, for a word that no document has, what it may be a typo for or the start of."""
        if word not in self._guesses:
            found = engine.stems(word)
            if found and 3 < len(word) < 30 and not engine.has(found[0]):
                known = self._vocabulary = self._vocabulary or set(engine.terms(""))
                found = sorted(known.intersection(engine.stems(" ".join(_typos(word)))))[:4]
                found = found or sorted(engine.terms(word), key=len)[:4]
            if len(self._guesses) > 50_000:
                self._guesses.clear()
            self._guesses[word] = found
        return self._guesses[word]

    def _use(self, work: Callable[[_Engine], T]) -> T:
        with self._lock:
            for attempt in range(3):
                try:
                    # A failure may be another process's rebuild in progress: wait for it before judging.
                    with self._writing() if attempt else nullcontext():
                        if attempt == 2:
                            self.rebuild()
                        return work(self._current())
                except (RoteError, KeyboardInterrupt, SystemExit):
                    raise
                except BaseException as error:  # a damaged index can even make Tantivy panic
                    if attempt == 2:
                        raise StorageError(f"Cannot use the search index {self._path}: {error}") from error
                    self._engine = None
        raise AssertionError

    def _current(self) -> _Engine:
        if self._path is None:
            if self._engine is None:
                self.rebuild()
        elif (version := self._version()) != self._seen or self._engine is None:
            marker = msgspec.json.decode(Path(self._marker).read_bytes())
            if marker["shape"] != self._shape:
                raise ValueError("it has another shape")
            self._adopt(self._kind(self._fields, self._path, False), version, marker["stamp"])
        assert self._engine is not None
        return self._engine

    def _version(self) -> object:
        found = os.stat(self._marker)
        return found.st_ino, found.st_mtime_ns, found.st_size

    def _adopt(self, engine: _Engine, version: object, stamp: str) -> None:
        self._engine, self._seen, self._stamp = engine, version, stamp
        self._vocabulary, self._guesses = None, {}

    def _commit(self, engine: _Engine, documents: Documents, gone: list[str], stamp: str) -> None:
        def row(key: str, document: Mapping[str, Any]) -> dict[str, str]:
            stored = {name: value for name, value in document.items() if name not in self._fields}
            texts = {f"f_{name}": _words(document.get(name) or "") for name in self._fields}
            return {"key": key, "stored": msgspec.json.encode([key, stored]).decode(), **texts}

        engine.write((row(*item) for item in documents.items()), gone)
        if self._path:
            home.write_atomic(Path(self._marker), msgspec.json.encode({"shape": self._shape, "stamp": stamp}))
        self._adopt(engine, self._version() if self._path else None, stamp)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if self._path is None:
            yield
            return
        from filelock import FileLock, Timeout

        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(f"{self._path}.lock", is_singleton=True)
            lock.acquire(timeout=120)
        except (Timeout, OSError) as error:
            raise StorageError(f"Cannot lock the search index {self._path}: {error}") from None
        try:
            yield
        finally:
            lock.release()


def _words(text: str) -> str:
    """Lower-case words without accents. `listPets` gives `listpets list pets`, to match either spelling."""
    if not text.isascii():
        from unicodedata import combining, normalize

        text = "".join(letter for letter in normalize("NFKD", text) if not combining(letter))
        text = _IDEOGRAPH.sub(r" \g<0> ", normalize("NFC", text))
    if not text.islower():
        text = _CAMEL.sub(lambda found: f"{found[0]} {_HUMP.sub(' ', found[0])}", text.replace("_", " "))
    return " ".join(_WORD.findall(text.lower()))


def _typos(word: str) -> Iterator[str]:
    """Every word one slip away."""
    for at in range(len(word) + 1):
        left, right = word[:at], word[at:]
        yield left + right[1:]
        yield left + right[1:2] + right[:1] + right[2:]
        for letter in "abcdefghijklmnopqrstuvwxyz":
            yield left + letter + right
            yield left + letter + right[1:]


def _hit(stored: str, score: float) -> Hit:
    key, values = msgspec.json.decode(stored)
    return Hit(key, score, values)


class _Engine(Protocol):
    def stems(self, words: str) -> list[str]: ...
    def count(self) -> int: ...
    def has(self, term: str) -> bool: ...
    def terms(self, prefix: str) -> set[str]: ...
    def search(self, terms: list[str], limit: int) -> list[Hit]: ...
    def write(self, rows: Iterable[dict[str, str]], gone: list[str]) -> None: ...


class _Tantivy:
    def __init__(self, fields: dict[str, float], path: Path | None, create: bool) -> None:
        import tantivy

        self.weights = {f"f_{name}": weight for name, weight in fields.items()}
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("key", tokenizer_name="raw", index_option="basic")
        builder.add_bytes_field("stored", stored=True)
        for name in sorted(self.weights):
            builder.add_text_field(name, tokenizer_name="stems", index_option="freq")
        self.schema = builder.build()
        analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
        analyzer = analyzer.filter(tantivy.Filter.remove_long(200)).filter(tantivy.Filter.stemmer("english"))
        self.analyzer = analyzer.build()
        place = str(path) if path else None
        self.index = tantivy.Index(self.schema, place) if create else tantivy.Index.open(str(path))
        self.index.register_tokenizer("stems", self.analyzer)
        self.index.config_reader("manual")
        self.searcher = self.index.searcher()

    def stems(self, words: str) -> list[str]:
        return self.analyzer.analyze(words)

    def count(self) -> int:
        return self.searcher.num_docs

    def has(self, term: str) -> bool:
        return any(self.searcher.doc_freq(field, term) for field in self.weights)

    def terms(self, prefix: str) -> set[str]:
        return {term for field in self.weights for term, _ in self.searcher.terms_with_prefix(field, prefix)}

    def search(self, terms: list[str], limit: int) -> list[Hit]:
        from tantivy import Occur, Query

        clauses = [
            (Occur.Should, Query.boost_query(Query.term_query(self.schema, field, term, "freq"), weight))
            for term in terms
            for field, weight in self.weights.items()
        ]
        hits = self.searcher.search(Query.boolean_query(clauses), max(limit, 1), count=False).hits
        return [_hit(self.searcher.doc(address)["stored"][0], score) for score, address in hits]

    def write(self, rows: Iterable[dict[str, str]], gone: list[str]) -> None:
        from tantivy import Document

        writer = self.index.writer(50_000_000, 1)
        try:
            for key in gone:
                writer.delete_documents_by_term("key", key)
            for row in rows:
                document = Document()
                document.add_bytes("stored", row.pop("stored").encode())
                for name, text in row.items():
                    document.add_text(name, text)
                writer.add_document(document)
            writer.commit()
        finally:
            writer.wait_merging_threads()
        self.index.reload()
        self.searcher = self.index.searcher()


class _Whoosh:
    def __init__(self, fields: dict[str, float], path: Path | None, create: bool) -> None:
        import warnings

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Whoosh predates today's rules for escapes in strings
            from whoosh import analysis, fields as kinds  # noqa: I001
            from whoosh.filedb.filestore import FileStorage, RamStorage
            from whoosh.lang.snowball.english import EnglishStemmer

        self.weights = {f"f_{name}": weight for name, weight in fields.items()}
        self.stem = lru_cache(maxsize=100_000)(EnglishStemmer().stem)
        text = kinds.TEXT(analyzer=analysis.SpaceSeparatedTokenizer(), phrase=False)
        schema = kinds.Schema(key=kinds.ID(), stored=kinds.STORED(), **dict.fromkeys(self.weights, text))
        storage = FileStorage(str(path)) if path else RamStorage()
        self.index = storage.create_index(schema) if create else storage.open_index()
        self.searcher = self.index.searcher()

    def stems(self, words: str) -> list[str]:
        return [self.stem(word) for word in words.split() if len(word) < 200]

    def count(self) -> int:
        return int(self.searcher.doc_count())

    def has(self, term: str) -> bool:
        return any((field, term) in self.searcher.reader() for field in self.weights)

    def terms(self, prefix: str) -> set[str]:
        reader = self.searcher.reader()
        return {term.decode() for field in self.weights for term in reader.expand_prefix(field, prefix)}

    def search(self, terms: list[str], limit: int) -> list[Hit]:
        from whoosh.query import Or, Term

        query = Or(
            [Term(field, term, boost=weight) for term in terms for field, weight in self.weights.items()]
        )
        # Whoosh's pruning ignores boosts, and so drops documents that belong at the top.
        found = self.searcher.search(query, limit=max(limit, 1), optimize=False)
        return [_hit(hit["stored"], hit.score) for hit in found]

    def write(self, rows: Iterable[dict[str, str]], gone: list[str]) -> None:
        with self.index.writer() as writer:
            with writer.searcher() as before:
                for key in gone:
                    writer.delete_by_term("key", key, searcher=before)
            for row in rows:
                writer.add_document(**row | {name: " ".join(self.stems(row[name])) for name in self.weights})
        with suppress(OSError):
            self.searcher.close()
        self.searcher = self.index.searcher()
