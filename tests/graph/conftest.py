import pytest

from tests.graph.repos import SHOP, Repo


@pytest.fixture
def repo(home):
    """An empty repository, in the working directory."""
    return Repo(home.parent / "cwd")


@pytest.fixture
def shop(repo):
    repo.write(SHOP)
    repo.commit()
    return repo
