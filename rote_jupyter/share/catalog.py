"""Where well-known APIs publish their specs."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .. import home
from ..govern import consent
from ..reach import adapters, installer, security, specs
from ..reach.adapters import Adapter
from . import cards, packing, pulled
from .locks import locked
from .pull import Ask, hold_adapter, set_aside


class Entry(NamedTuple):
    title: str
    spec: str
    token_env: str
    base_url: str | None = None
    auth: str | None = None


_RAW = "https://raw.githubusercontent.com"
_GOOGLE = "https://www.googleapis.com/discovery/v1/apis"

ENTRIES = {
    "box": Entry("Box files and folders", f"{_RAW}/box/box-openapi/main/openapi.json", "BOX_TOKEN"),
    "calendar": Entry("Google Calendar", f"{_GOOGLE}/calendar/v3/rest", "GSUITE_TOKEN"),
    "discord": Entry("Discord, as a bot", f"{_RAW}/discord/discord-api-spec/main/specs/openapi.json",
                     "DISCORD_TOKEN", auth="header:Authorization:Bot"),
    "drive": Entry("Google Drive", f"{_GOOGLE}/drive/v3/rest", "GSUITE_TOKEN"),
    "github": Entry("GitHub REST API",
                    f"{_RAW}/github/rest-api-description/main/descriptions/api.github.com/api.github.com.json",
                    "GITHUB_TOKEN"),
    "gmail": Entry("Gmail", "https://gmail.googleapis.com/$discovery/rest?version=v1", "GSUITE_TOKEN"),
    "linear": Entry("Linear issues", f"{_RAW}/linear/linear/master/packages/sdk/src/schema.graphql",
                    "LINEAR_API_KEY", "https://api.linear.app/graphql", "header:Authorization"),
    "sheets": Entry("Google Sheets", "https://sheets.googleapis.com/$discovery/rest?version=v4", "GSUITE_TOKEN"),
    "stripe": Entry("Stripe payments", f"{_RAW}/stripe/openapi/master/openapi/spec3.json", "STRIPE_API_KEY"),
    "twilio": Entry("Twilio messages and calls; the secret is SID:TOKEN",
                    f"{_RAW}/twilio/twilio-oai/main/spec/json/twilio_api_v2010.json", "TWILIO_AUTH"),
}  # fmt: skip


def install(
    entry: Entry, id: str, ask: Ask, base_url: str | None, token_env: Sequence[str] | None
) -> tuple[Adapter, list[str]]:
    """Today's spec decides where the secret goes, so the adapter waits for consent like any that was pulled."""
    folder, notes = adapters.folder(id), []
    auth = security.configure(token_env or entry.token_env, entry.auth)
    old = adapters.load(id) if id in adapters.ids() else None
    if again := old is not None and old.settings.source == entry.spec:
        auth, base_url = auth if token_env else old.settings.auth, base_url or old.settings.base_url_override
    options = specs.Options(base_url or entry.base_url, auth)
    with (
        locked(home.folder("registries") / "pull.lock"),
        tempfile.TemporaryDirectory(dir=home.folder("tmp")) as top,
    ):
        installer.install(Path(top, folder.name), entry.spec, None, options, None)
        new = Adapter(Path(top, folder.name))
        card = cards.adapter_card(new, entry.spec)
        if old and not again:
            notes.append(set_aside(folder, entry.title, ask))
        before = cards.adapter_card(old, "") if old and again and not consent.pending(folder) else None
        if not before or (before.hosts, before.secrets) != (card.hosts, card.secrets):
            hold_adapter(folder, card)
        installer.place(
            folder, new.settings, {name: (new.path / name).read_bytes() for name in packing.ADAPTER_FILES[1:]}
        )
        (folder / pulled.MARK).unlink(missing_ok=True)
    return adapters.load(id), notes
