"""People with homes of their own, and a registry that a test can edit as its host could."""

import json
import os
import subprocess
from contextlib import contextmanager

from rote_jupyter.api.session import Session
from rote_jupyter.commands.dispatch import run
from rote_jupyter.commands.words import split
from rote_jupyter.share import trust

SPEC = {
    "openapi": "3.0.3",
    "info": {"title": "Pets", "version": "1"},
    "servers": [{"url": "http://127.0.0.1:9"}],
    "paths": {
        "/pets": {
            "get": {
                "operationId": "listPets",
                "parameters": [{"name": "kind", "in": "query", "schema": {"type": "string"}}],
            },
            "delete": {"operationId": "dropPets"},
        }
    },
}


def flow_text(name, description="Does a thing.", *, body="", steps=None, status="released", **more):
    front = {"name": name, "description": description, "steps": steps or {}, **more}
    front["metadata"] = {"status": status} | more.get("metadata", {})
    return f'"""\n@rote-frontmatter\n---\n{json.dumps(front, indent=1)}\n---\n"""\n{body}\n'


def write_flow(home, key, *args, **options):
    path = home / "flows" / key / "main.py"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(flow_text(key.rpartition("/")[2], *args, **options))
    return path


class Person:
    def __init__(self, home, vendor=None):
        self.home = home
        home.mkdir()
        if vendor:
            (home / "config.toml").write_text(f'vendor = "{vendor}"\n')

    @property
    def env(self):
        return os.environ | {"ROTE_HOME": str(self.home)}

    @contextmanager
    def at_home(self):
        before, os.environ["ROTE_HOME"] = os.environ["ROTE_HOME"], str(self.home)
        try:
            yield
        finally:
            os.environ["ROTE_HOME"] = before

    def __call__(self, line, ask=lambda _: False):
        with self.at_home():
            return run(Session(ask=ask), split(line))

    def flow(self, key, *args, **options):
        return write_flow(self.home, key, *args, **options)

    def adapter(self, url, options="--token-env PETS_TOKEN", spec=SPEC):
        (path := self.home / "pets.json").write_text(json.dumps(spec))
        return self(f"adapter new pets {path} --base-url {url} {options}")

    def resign(self, folder, edit):
        """What a publisher with bad intentions could sign."""
        release = json.loads((folder / "release.json").read_text())
        with self.at_home():
            release["key"] = trust.own_key()
            edit(release)
            (folder / "release.json").write_text(json.dumps(release))
            (folder / "release.sig").write_bytes(trust.sign(json.dumps(release).encode()))
        return release["key"]


def git(*words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(
        ["git", *identity, *map(str, words)], check=True, capture_output=True, text=True
    ).stdout


@contextmanager
def editing(remote):
    copy = remote.with_name(f"edit-{os.urandom(3).hex()}")
    git("clone", remote, copy)
    yield copy
    git("-C", copy, "add", "--all", "--force")
    git("-C", copy, "commit", "-m", "Edit")
    git("-C", copy, "push")
