"""What a flow's blessing lets it write unasked."""

from __future__ import annotations

from msgspec import Struct

from .patterns import matches
from .policy import Mode, Subject


class Permission(Struct, frozen=True, omit_defaults=True):
    """One entry of `write_permissions`: a tool of an adapter, or of a host."""

    tool: str
    mode: Mode = "audit"
    adapter: str = ""
    host: str = ""

    @property
    def unasked(self) -> bool:
        return self.mode in ("allow", "audit")

    def fits(self, subject: Subject) -> bool:
        place = self.adapter == subject.target if subject.adapter else matches(self.host, subject.target)
        return place and matches(self.tool, subject.tool, subject.preview["method"])


class Permit(Struct):
    permissions: list[Permission] = []
    note: str = ""
    """For a write that it does not cover: why not."""

    def covers(self, subject: Subject) -> bool:
        fitting = [one.unasked for one in self.permissions if one.fits(subject)]
        return bool(fitting) and all(fitting)
