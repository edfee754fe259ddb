import sys
from pathlib import Path

import pytest

from rote_jupyter.errors import ConfirmationRequired
from tests.support import Server, need, npm_package
from tests.surfaces import shop as shop_pages

VERSION = "2026.8.31"


@pytest.fixture(scope="session")
def reference():
    """The words that start one of the MCP reference servers."""
    return lambda name: [
        need("node"),
        str(npm_package(f"@modelcontextprotocol/server-{name}@{VERSION}") / "dist" / "index.js"),
    ]


@pytest.fixture
def odd():
    return f'"{sys.executable}" -S "{Path(__file__).with_name("odd_server.py")}"'


@pytest.fixture(autouse=True)
def disconnected():
    yield
    if connection := sys.modules.get("rote_jupyter.reach.mcp.connection"):
        connection.loop.run(connection.disconnect())


@pytest.fixture
def confirmed(rote):
    """Runs a line that must ask for confirmation, and confirms it."""

    def run(line):
        with pytest.raises(ConfirmationRequired) as held:
            rote(line)
        return rote(f"{line} --nonce {held.value.details['nonce_token']}")

    return run


@pytest.fixture
def shop(home):
    pytest.importorskip("playwright")
    need("chromium")
    with Server(shop_pages.answer) as running:
        yield running
    for address in home.glob("workspaces/*/browser.json"):
        address.unlink(missing_ok=True)
