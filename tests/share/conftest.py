import pytest

from tests.share.helpers import Person, git
from tests.support import need


@pytest.fixture
def remote(tmp_path):
    need("git")
    git("init", "--bare", tmp_path / "team.git")
    return tmp_path / "team.git"


@pytest.fixture
def person(tmp_path, remote):
    def make(name, *, named=True):
        made = Person(tmp_path / name, name if named else None)
        made(f"registry add team {remote}")
        return made

    return make


@pytest.fixture
def ana(person):
    return person("ana")


@pytest.fixture
def ben(person):
    return person("ben")
