"""The card for a write that waits for its user."""

from __future__ import annotations

from typing import Any

import msgspec

from ...commands.dispatch import run
from ...errors import ConfirmationRequired
from .base import Reply, View


class ConfirmationView(View):
    template = "confirmation.html"
    value: ConfirmationRequired

    def text(self) -> str:
        return "Waiting for confirmation."  # the error that follows has the details

    def indented(self, body: str) -> str:
        try:
            return msgspec.json.format(body, indent=2)
        except msgspec.DecodeError:
            return body

    @property
    def requests(self) -> list[dict[str, Any]]:
        requests: list[dict[str, Any]] = getattr(self.value, "previews", self.value.details["requests"])
        return requests

    @property
    def words(self) -> list[str]:
        """A flow's write waits in its run's workspace."""
        details = self.value.details
        where = ["--workspace", details["workspace"]] if "workspace" in details else []
        return ["guard", "confirm", details["nonce_token"], *where]

    def ask_requests(self, start: int) -> Reply:
        """Uncut, unlike the card's own first few."""
        return self.reply("requests.html", start=start, count=20, room=1_000_000)

    def ask_confirm(self) -> Reply:
        run(self.session, self.words)
        return self.reply("confirmed.html") | {"rerun": True}
