import pytest

from .helpers import install


@pytest.fixture
def shop(server, tmp_path):
    """The adapter `shop`, whose calls reach `server`."""
    return install(tmp_path, server.url)


@pytest.fixture
def passphrase(monkeypatch):
    monkeypatch.setenv("ROTE_VAULT_PASSPHRASE", "correct horse battery")
