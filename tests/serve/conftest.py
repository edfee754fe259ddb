import pytest

from tests.graph.repos import SHOP, Repo


@pytest.fixture
def shop(home, monkeypatch):
    for name in ("ROTE_MODEL_URL", "ROTE_MODEL_KEY", "ROTE_SERVE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    repo = Repo(home.parent / "cwd", SHOP)
    repo.commit()
    return repo
