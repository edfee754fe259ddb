"""Where a workspace's page stands, so that running cells again never gives a wrong page.

A state is a hash of the URL that was opened and of each action since. The guard keys an action by the state
it leads to: the same click after other typing is a new write, and a repeat of the same steps is not. A repeat
is not sent, so the history moves to the state that it led to before, in the tab where that happened.
"""

from __future__ import annotations

import hashlib
from typing import Generic, TypeVar

from ...errors import NotFound
from .messages import Answer, Move

Tab = TypeVar("Tab")

KEPT_SNAPSHOTS = 50

_OUT_OF_STEP = (
    "An earlier click or typing was already sent, so it was not repeated, and the page that it led to is "
    "gone. Run the steps from `browse URL` on, adding --again to each action that should be sent anew."
)


def _next(state: str, action: str) -> str:
    return hashlib.sha256(f"{state}\n{action}".encode()).hexdigest()[:16]


class History(Generic[Tab]):
    def __init__(self) -> None:
        self.state = ""
        self.trails: dict[Tab, list[str]] = {}
        """The states that each tab has been through, the last being what it shows; newest tab last."""
        self._snapshots: dict[str, Answer] = {}
        self._began: Move | None = None
        """The first action of the cell that acted last."""

    def spare(self) -> Tab | None:
        """A tab that can go elsewhere with nothing lost."""
        return next((tab for tab, trail in self.trails.items() if len(trail) < 2), None)

    def opened(self, tab: Tab, url: str) -> None:
        self.state, self._began = _next("", url), None
        self._put(tab, [self.state])

    def plan(self, action: str, cell: str | None, run: str | None) -> Move:
        """A cell that runs again starts from where it started. With no cells, an action is its own."""
        cell, began = cell or action, self._began
        again = began is not None and began.cell == cell and (run is None or run != began.run)
        before = began.before if began and again else self.state
        return Move(before, _next(before, action), cell, run)

    def knows(self, move: Move) -> bool:
        return move.after in self._snapshots or any(move.after in trail for trail in self.trails.values())

    def tab_for(self, move: Move) -> Tab:
        for tab, trail in reversed(self.trails.items()):
            if move.before in trail:
                return tab
        raise NotFound(_OUT_OF_STEP)

    def sent(self, tab: Tab, move: Move) -> None:
        trail = self.trails[tab]
        self._put(tab, [*trail[: trail.index(move.before) + 1], move.after])
        self.recalled(move)

    def recalled(self, move: Move) -> None:
        if not self._began or (self._began.cell, self._began.run) != (move.cell, move.run):
            self._began = move
        self.state = move.after

    def showing(self) -> Tab | None:
        """The tab that is in the present state, if any still is."""
        return next((tab for tab, trail in reversed(self.trails.items()) if trail[-1] == self.state), None)

    def keep(self, answer: Answer) -> Answer:
        self._snapshots.pop(self.state, None)
        self._snapshots[self.state] = answer
        if len(self._snapshots) > KEPT_SNAPSHOTS:
            del self._snapshots[next(iter(self._snapshots))]
        return answer

    def kept(self) -> Answer:
        """The page as it last was in the present state."""
        if self.state not in self._snapshots:
            raise NotFound(_OUT_OF_STEP)
        return self._snapshots[self.state]

    def _put(self, tab: Tab, trail: list[str]) -> None:
        self.trails.pop(tab, None)
        self.trails[tab] = trail
