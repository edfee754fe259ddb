"""A bare copy of a git remote. Nothing is ever checked out, so no link, filter or hook of the remote's acts."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import RoteError
from ..govern.redaction import redactor

TIMEOUT = 600
_ANOTHER_REPOSITORY = frozenset(
    "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR "
    "GIT_NAMESPACE GIT_QUARANTINE_PATH".split()
)
"""Set inside a git hook, for the repository that the hook belongs to."""
_OUTGOING = "refs/rote/outgoing"


class GitError(RoteError):
    code = "registry_unavailable"


class Blob(NamedTuple):
    id: str
    size: int
    regular: bool
    """Not a link or a submodule."""


class Clone:
    """Its user holds a lock on it."""

    def __init__(self, url: str, folder: Path) -> None:
        self.url, self.folder = url, folder
        self.branch, self.head = "", ""

    def fetch(self) -> None:
        if self.folder.exists():
            try:
                self._git(
                    "fetch", "--quiet", "--prune", "--no-tags", "--", self.url, "+refs/heads/*:refs/heads/*"
                )
                self._find_head()
                return
            except GitError:
                if self._is_sound():
                    raise
                shutil.rmtree(self.folder)
        draft = self.folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        options = ["--quiet", "--bare", "--no-local", "--no-tags", "--template="]
        git("-c", "init.defaultBranch=main", "clone", *options, "--", self.url, str(draft))
        draft.rename(self.folder)
        self._find_head()

    def _is_sound(self) -> bool:
        """A git that was killed leaves its locks behind."""
        with suppress(GitError):
            self._git("fsck", "--connectivity-only")
            return not any(self.folder.rglob("*.lock"))
        return False

    def _find_head(self) -> None:
        """A remote's default branch may be unborn while another holds everything."""
        default = self._git("symbolic-ref", "HEAD").decode().strip()
        listed = self._git("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads")
        heads = dict(line.split(" ") for line in listed.decode(errors="replace").split("\n") if line)
        known = [name for name in (default, "refs/heads/main", "refs/heads/master") if name in heads]
        self.branch = known[0] if known else next(iter(heads), default)
        self.head = heads.get(self.branch, "")

    def tree(self) -> dict[str, Blob]:
        found = {}
        for line in self._git("ls-tree", "-r", "-z", "-l", self.head).split(b"\0")[:-1] if self.head else ():
            facts, _, path = line.decode(errors="replace").partition("\t")
            mode, _, id, size = facts.split()
            found[path] = Blob(id, int(size) if size.isdigit() else 0, mode in ("100644", "100755"))
        return found

    def read(self, blobs: Sequence[Blob]) -> list[bytes]:
        stream = self._git("cat-file", "--batch", given="".join(f"{blob.id}\n" for blob in blobs).encode())
        contents, position = [], 0
        for blob in blobs:
            start = stream.index(b"\n", position) + 1
            contents.append(stream[start : start + blob.size])
            position = start + blob.size + 1
        return contents

    def push(self, files: Mapping[str, bytes], message: str, author: str) -> None:
        """One commit on top of `head`. The remote takes it only if nobody has pushed since the last fetch."""
        try:
            identity = self._git("var", "GIT_COMMITTER_IDENT").strip()
        except GitError:
            identity = f"{author} <{author}@rote.invalid> {time.time():.0f} +0000".encode()
        stream = [b"commit %b\ncommitter %b\n" % (_OUTGOING.encode(), identity), _data(message.encode())]
        stream += [f"from {self.head}\n".encode()] if self.head else []
        for path, data in files.items():
            stream += [f"M 100644 inline {path}\n".encode(), _data(data)]
        self._git("fast-import", "--quiet", "--force", given=b"".join(stream))
        self._git("push", "--quiet", "--", self.url, f"{_OUTGOING}:{self.branch}")

    def _git(self, *words: str, given: bytes = b"") -> bytes:
        return git(f"--git-dir={self.folder}", "-c", "gc.autoDetach=false", *words, given=given)


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


def git(*words: str, given: bytes = b"") -> bytes:
    """With the user's own configuration and credentials. With no terminal of our own, git cannot prompt."""
    environment = {name: value for name, value in os.environ.items() if name not in _ANOTHER_REPOSITORY}
    headless = not (sys.stdin and sys.stdin.isatty())
    try:
        done = subprocess.run(
            ["git", *words],
            input=given,
            capture_output=True,
            env=environment | ({"GIT_TERMINAL_PROMPT": "0"} if headless else {}),
            start_new_session=headless,
            timeout=TIMEOUT,
        )
    except FileNotFoundError:
        raise GitError("A registry is a git repository, and git is not on PATH. Install it.") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git did not finish in {TIMEOUT} seconds.") from None
    if done.returncode:
        said = [
            line for line in done.stderr.decode(errors="replace").splitlines() if not line.startswith("hint:")
        ]
        raise GitError(f"git said: {redactor().url(' '.join(' '.join(said).split())[:1000])}")
    return done.stdout
