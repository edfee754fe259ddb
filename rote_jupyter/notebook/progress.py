"""Live progress under a running cell. It leaves nothing in the notebook."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ..record.progress import Progress
    from .live import Link

FRAME_SECONDS = 0.15
"""Also how long work must last to be shown at all."""


class Meter:
    """Follows one piece of work at a time: the outermost, when they nest."""

    def __init__(self, shell: InteractiveShell, link: Link) -> None:
        self.shell, self.link = shell, link
        self.lock = threading.Lock()
        self.latest: Progress | None = None
        self.timer: threading.Timer | None = None
        self.display_id: str | None = None
        self.drawn = False
        shell.events.register("post_run_cell", self.end_cell)

    def report(self, event: Progress) -> None:
        if not self.link.watched or (self.latest and self.latest.label != event.label):
            return None
        if event.finished:
            return self.clear()
        with self.lock:
            self.latest = event
            if self.display_id is None:  # made on the cell's own thread, so that it lands in that cell
                self.display_id = os.urandom(8).hex()
                self._publish({}, update=False)
            if self.timer is None:  # drawn on a timer, as the next event may be a long time coming
                self.timer = threading.Timer(FRAME_SECONDS, self._draw)
                self.timer.daemon = True
                self.timer.start()
        return None

    def clear(self) -> None:
        with self.lock:
            if self.timer:
                self.timer.cancel()
            if self.drawn:
                self._publish({})
            self.latest, self.timer, self.drawn = None, None, False

    def end_cell(self, _: object) -> None:
        """Work that an error or an interrupt ended never says that it has finished."""
        if self.display_id:
            self.clear()
            self.display_id = None

    def _draw(self) -> None:
        from .views.run import ProgressView

        with self.lock:
            self.timer = None
            if self.latest:
                self._publish(self.link.bundle(ProgressView(self.link.session, self.latest), widget=False))
                self.drawn = True

    def _publish(self, data: dict[str, Any], *, update: bool = True) -> None:
        self.shell.display_pub.publish(data, transient={"display_id": self.display_id}, update=update)
