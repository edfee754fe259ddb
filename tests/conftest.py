import json
import os
import subprocess
import sys

import pytest

from tests.support import ROOT, Server


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has an empty `$ROTE_HOME`, an empty working directory, and no OS keyring."""
    monkeypatch.setenv("ROTE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    for name in ("ROTE_WORKSPACE", "ROTE_VAULT_PASSPHRASE", "JPY_SESSION_NAME"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    return tmp_path / "home"


@pytest.fixture(scope="session")
def corpus():
    """Real specs and test suites, kept beside the repository."""
    path = ROOT.parent / "shared" / "corpus"
    if not path.is_dir():
        pytest.skip("../shared/corpus is absent")
    return path


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def session():
    import rote_jupyter

    return rote_jupyter.workspace("test")


@pytest.fixture
def rote(session):
    """Runs one magic line in this process, with no notebook, and returns its value."""
    from rote_jupyter.commands.dispatch import run
    from rote_jupyter.commands.words import split

    return lambda line, cell=None: run(session, split(line), cell)


@pytest.fixture
def cli():
    """Runs the real `rote` command. With `--json`, the result's `.json` is the parsed output."""

    def run(*words, status=0, **options):
        command = [sys.executable, "-m", "rote_jupyter", *map(str, words)]
        options.setdefault("input", "")
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        if "--json" in words or "--output=json" in words:
            done.json = json.loads(done.stdout)
        return done

    return run


@pytest.fixture
def shop(tmp_path):
    """A loopback API, installed as the adapter `shop`."""
    import rote_jupyter
    from tests.shell import Shop

    with Shop() as running:
        rote_jupyter.add_adapter("shop", running.spec(tmp_path))
        yield running


@pytest.fixture
def nb():
    """A notebook in this process, with the extension loaded."""
    from tests.shell import Notebook

    with Notebook() as notebook:
        yield notebook
