"""The card for a write that waits for its user."""

from __future__ import annotations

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

    def ask_confirm(self) -> Reply:
        run(self.session, ["guard", "confirm", self.value.details["nonce_token"]])
        return self.reply("confirmed.html") | {"rerun": True}
