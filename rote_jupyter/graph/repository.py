"""A repository's files, as git sees them: tracked or not yet, and never the ignored."""

from __future__ import annotations

import hashlib
import io
import os
import stat
import subprocess
import time
from pathlib import Path

from .. import home
from ..errors import LimitExceeded, NotFound, RoteError

MAX_FILES = 300_000
UNSETTLED = "unsettled"
_JUNK = (".ipynb_checkpoints/", "__pycache__/", "node_modules/", ".venv/")
"""Left out even where nobody has ignored them, unless they are tracked."""


def signature(path: str) -> str:
    """Changes when the file does; empty if it is gone. A clock's tick can hide a second write, hence UNSETTLED."""
    try:
        found = os.lstat(path)
    except OSError:
        return ""
    changed = found.st_ctime_ns
    if 0 <= time.time_ns() - changed < (20_000_000 if changed % 1_000_000_000 else 2_000_000_000):
        return UNSETTLED
    return f"{changed} {found.st_mtime_ns} {found.st_size}"


class Repository:
    def __init__(self, start: Path) -> None:
        """The repository around `start`; or, where there is none, that folder by itself."""
        start = start.expanduser().resolve()
        if not start.is_dir():
            raise NotFound(f"{start} is not a folder.")
        self.root = next((one for one in (start, *start.parents) if (one / ".git").exists()), start)
        self.is_git = (self.root / ".git").exists()
        self._files: list[str] = []
        self._watched: dict[str, str] = {}

    def folder(self) -> Path:
        """Where the graph is kept."""
        own = self.root / ".git"
        if own.is_file():
            own = Path(os.fsdecode(self.git("rev-parse", "--absolute-git-dir").strip()))
        if self.is_git and os.access(own, os.W_OK):
            (own / "rote").mkdir(mode=0o700, exist_ok=True)
            return own / "rote"
        return home.folder("graphs", hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16])

    def git(self, *words: str, input: bytes = b"") -> bytes:
        command = ["git", "-c", "core.fsmonitor=false", "--no-optional-locks", "--literal-pathspecs", *words]
        try:
            done = subprocess.run(command, cwd=self.root, capture_output=True, input=input)
        except OSError as error:
            raise RoteError(f"The graph needs git, which cannot be run: {error}", code="git") from None
        if done.returncode:
            raise RoteError(
                f"git failed in {self.root}: {done.stderr.decode(errors='replace').strip()}", code="git"
            )
        return done.stdout

    def paths(self, *words: str) -> list[str]:
        """What a git command with `-z` lists. A name that is not UTF-8 cannot be a key."""
        names = self.git(*words).decode(errors="replace").split("\0")
        return [name for name in names if name and "\ufffd" not in name]

    def contents(self, commit: str, paths: list[str]) -> dict[str, bytes]:
        """Those of `paths` that `commit` has."""
        paths = [path for path in paths if "\n" not in path]
        answer = io.BytesIO(
            self.git("cat-file", "--batch", input="".join(f"{commit}:{p}\n" for p in paths).encode())
        )
        found = {}
        for path in paths:
            if (size := answer.readline().split()[-1]).isdigit():
                found[path] = answer.read(int(size) + 1)[:-1]
        return found

    def files(self) -> list[str]:
        """The same list object for as long as no folder and no ignore file has changed."""
        known = self._watched
        if not known or any(seen == UNSETTLED or signature(path) != seen for path, seen in known.items()):
            self._list()
        return self._files

    def _list(self) -> None:
        began = time.time_ns()
        words = [
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
            *(f"--exclude={j}" for j in _JUNK),
        ]
        if not self.is_git:  # an empty repository elsewhere lets git apply .gitignore here
            if not (spare := self.folder() / "git").exists():
                self.git("init", "--quiet", "--bare", "--template=", str(spare))
            words = [f"--git-dir={spare}", "--work-tree=.", *words]
        listed = dict.fromkeys(self.paths(*words))
        if len(listed) > MAX_FILES:
            raise LimitExceeded(
                f"{self.root} has over {MAX_FILES:,} files. Run this in a project, or ignore some."
            )
        own = f"{home.root().resolve()}/"
        files = sorted(
            p for p in listed if not (full := f"{self.root}/{p}").startswith(own) and _is_file(full)
        )
        self._files = self._files if files == self._files else files
        watched = {path: signature(path) for path in self._sensitive(files)}
        late = any(
            seen[:1].isdecimal() and int(seen.split()[0]) >= began - 20_000_000 for seen in watched.values()
        )
        self._watched = {} if late else watched

    def _sensitive(self, files: list[str]) -> set[str]:
        """What must change before the list can: each folder that could gain a file, and each ignore file."""
        root = str(self.root)
        holding = {root}
        for path in files:
            while (path := path.rpartition("/")[0]) and f"{root}/{path}" not in holding:
                holding.add(f"{root}/{path}")
        found = {f"{root}/{path}" for path in files if path.endswith(".gitignore")}
        found |= {f"{root}/.git/info/exclude", f"{root}/.git/index"}
        pending = [root]
        while pending:
            found.add(folder := pending.pop())
            try:
                entries = [entry for entry in os.scandir(folder) if entry.name not in (".git", "__pycache__")]
            except OSError:
                continue
            inner = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
            if folder in holding or (len(inner) == len(entries) and not f"{folder}/".endswith(_JUNK)):
                pending += inner
        return found


def _is_file(path: str) -> bool:
    """A link is not followed: it could lead an agent to any file of the machine."""
    try:
        return stat.S_ISREG(os.lstat(path).st_mode)
    except OSError:
        return False
