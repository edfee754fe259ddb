"""One captured request and its response, whichever library sends it."""

from __future__ import annotations

import io
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...govern.secrets import reveal
from ...reach.base import Request, Response, Setting, prepare
from ...record.entry import Call
from ...record.reference import escape
from ...record.unit import Unit
from ..context import Context
from ..door import SENDING, Executor
from ..job import Job, describe, without_secrets

Place = tuple[Executor, Context]
Where = Callable[[], Place | None]
"""Says where a call made just now belongs, if anywhere."""

MAX_STREAM_BYTES = 256 * 1024 * 1024
_NOT_IDENTITY = frozenset(
    {"accept-encoding", "connection", "content-length", "cookie", "host", "transfer-encoding", "user-agent"}
)


class Exchange:
    def __init__(self, place: Place, method: str, url: str, headers: Mapping[str, str], body: Any):
        self.executor, self.context = place
        request = _request(self.executor.workspace.name, method, url, headers, body)
        call = without_secrets(Call("http", {"method": method, "url": escape(url)}))
        self.job = Job(describe(request, call), request)
        self.finished = False
        self.streamed = io.BytesIO()
        with self.executor.watching(self.context):
            self.earlier = self.executor.recall(self.job, self.context)
            if self.earlier is None:
                self.executor.admit(self.job, self.context)
                self.executor.open(self.job, self.context)
            else:
                self._announce(self.earlier)
        self.start = time.perf_counter()

    @contextmanager
    def sending(self, never_sent: tuple[type[BaseException], ...]) -> Iterator[None]:
        token = SENDING.set(True)  # a redirect is the same call
        try:
            yield
        except Exception as error:
            refused = isinstance(error, never_sent) or "NewConnectionError" in repr(error)
            self._close(Response(error=f"{type(error).__name__}: {error}", unknown=not refused))
            raise
        finally:
            SENDING.reset(token)

    def saw(self, chunk: bytes) -> bytes:
        if self.streamed.tell() <= MAX_STREAM_BYTES:
            self.streamed.write(chunk)
        return chunk

    def finish(self, status: int, headers: Any, body: bytes | None = None, *, whole: bool = True) -> None:
        error = f"HTTP {status}" if status >= 400 else None
        if body is None:
            body = self.streamed.getvalue()
            whole = whole and len(body) <= MAX_STREAM_BYTES
        media_type = headers.get("content-type", "application/octet-stream").partition(";")[0].strip().lower()
        extra = {} if whole else {"incomplete": True}
        self._close(
            Response(
                body=body,
                status=status,
                headers=list(headers.items()),
                media_type=media_type,
                error=error,
                extra=extra,
            )
        )

    def _close(self, response: Response) -> None:
        if not self.finished:
            self.finished = True
            self.job.entry.latency_ms = (time.perf_counter() - self.start) * 1000
            self._announce(self.executor.close(self.job, response, self.context))

    def _announce(self, unit: Unit) -> None:
        if self.context.made:
            self.context.made(unit)

    def recorded(self, failure: Callable[[str], Exception]) -> tuple[int, list[tuple[str, str]], bytes]:
        assert self.earlier is not None
        entry, body = self.earlier.entry, self.earlier.content
        if entry.status is None:
            raise failure(entry.error or "")
        if entry.redacted:
            body = reveal(body.decode("latin-1"), {}).encode("latin-1", errors="replace")
        stale = ("content-encoding", "content-length", "transfer-encoding")
        return (
            entry.status,
            [(name, value) for name, value in entry.headers if name.lower() not in stale],
            body,
        )


def _request(workspace: str, method: str, url: str, headers: Mapping[str, str], body: Any) -> Request:
    """What identifies the request, so that the same one is known again."""
    sent = body.encode() if isinstance(body, str) else body if isinstance(body, bytes) else b""
    kept = {name.lower(): str(value) for name, value in headers.items() if name.lower() not in _NOT_IDENTITY}
    media_type = kept.get("content-type", "")
    if media_type.startswith("multipart/") and (boundary := media_type.partition("boundary=")[2]):
        sent = sent.replace(boundary.encode(), b"boundary")  # it is random
        kept["content-type"] = media_type.replace(boundary, "boundary")
    fields = {"method": method, "url": url, "headers": kept} | ({"body": sent} if sent else {})
    like = prepare("http", fields, Setting(workspace, Path()))
    return Request(origin="capture", target=like.target, tool=like.tool, effect=like.effect, method=method,
                   url=url, headers=list(kept.items()), body=sent, paged_by_hand=True)  # fmt: skip
