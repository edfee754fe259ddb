"""The executor: every call of every interface passes through `perform`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextvars import ContextVar

from ..errors import CallFailed, GuardError, RoteError, StorageError
from ..govern import secrets
from ..govern.guard import Guard
from ..govern.intents import Sent
from ..govern.redaction import redactor, spans
from ..govern.relogin import has_lost_secret, may_repeat
from ..reach.base import Response
from ..record.entry import Call, Entry
from ..record.scope import Resolver
from ..record.unit import Unit
from ..record.values import clip
from ..record.workspace import Workspace
from .context import Attempt, Context
from .environment import protect_environment
from .frames import redacted_table
from .job import Job, begin, plan, without_secrets

SENDING = ContextVar("rote_sending", default=False)
"""True while a request is under way, so that the HTTP it causes is not captured as a call of its own."""
_GATEWAY_FAILURES = frozenset({502, 504, 520, 524})
"""The request may have reached the server behind the gateway, and been carried out. 520 and 524 are Cloudflare's."""


class Executor:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.guard = Guard(workspace)
        self._computes = False

    def perform(self, call: Call, context: Context) -> Unit:
        """The call's unit. A failed call is recorded all the same: see `require_ok`."""
        with self.watching(context):
            if call.each is not None:
                from .batch import run_batch

                return run_batch(self, call, context)
            resolver = Resolver(context.scope, lenient=context.lenient)
            if context.compute:
                return self.compute(call, resolver, context)
            job = plan(call, resolver, self.workspace.name, context.directory)
            if job.pages == "all":
                from .paged import run_paged

                return run_paged(self, job, context)
            return self.run(job, context)[0]

    class watching:
        """Errors leave the door redacted, and the attempt knows if a call was held back."""

        def __init__(self, context: Context) -> None:
            self.attempt = context.attempt

        def __enter__(self) -> None:
            pass

        def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
            if isinstance(error, RoteError):
                error.args = (redactor().known(str(error).encode(errors="replace")).decode(),)
                if self.attempt and (isinstance(error, GuardError) or error.code == "replay_miss"):
                    self.attempt.held = self.attempt.held or error

    def run(self, job: Job, context: Context) -> tuple[Unit, Response | None]:
        """One request: its unit, and its unredacted response if it was sent."""
        if (earlier := self.recall(job, context)) is not None:
            return earlier, None
        self.admit(job, context)
        return self.send(job, context)

    def judge(self, job: Job) -> None:
        """Apply the user's rules: a tool may be known only to read, and even a read may have a policy."""
        entry = job.entry
        rules = self.guard.rules(job.request.adapter, entry.target)
        if entry.effect == "read":
            job.passes = rules.mode(entry.tool, "read", entry.method) == "allow"
        else:
            entry.effect = rules.effect(entry.tool, entry.effect)

    def recall(self, job: Job, context: Context) -> Unit | None:
        """The unit that makes sending needless: a recorded response, or this very write, already done."""
        entry, attempt = job.entry, context.attempt
        if not job.key:
            self.judge(job)
            counted = attempt and not job.passes and (entry.writes or attempt.step)
            job.key = key_for(job, attempt) if attempt and counted else f":{entry.digest}:1"
            self.tell_repeats([job], context)
        if context.recording and (found := context.recording.take(entry)) is not None:
            return self._replay(job, found, context) if context.recording.strict else found
        run = context.statement[0] if context.statement else None
        if entry.writes and (state := job.request.situate(context.cell, run)):
            job.key, entry.url = f"{job.key}~{state}", redactor().url(job.request.url)
            if attempt:
                attempt.unmatched.discard(job.key)
        secrets.check_destination(job.revealed, entry, job.request.url)
        if not entry.writes or context.audit_only or context.again:
            return None
        return self._sent_before(job, context)

    def tell_repeats(self, jobs: Sequence[Job], context: Context) -> None:
        """Give a new key to each write that was sent before, was then undone, and is meant again."""
        writes = [job for job in jobs if job.entry.writes and job.entry.url.startswith("http")]
        if writes and (place := context.place()):
            keys = {job.key for job in writes}
            with self.workspace.db.transaction():
                for job in writes:
                    job.key = self.guard.repeats.key(job.key, place, keys)

    def _sent_before(self, job: Job, context: Context) -> Unit | None:
        sent = self.guard.intents.get(job.key)
        if sent and sent.state == "arrived":
            job.request.recalled()
            job.entry.guard = "arrived"
            return already_sent(self.close(job, Response(body=b"null", status=200), context))
        if sent and sent.state == "done" and sent.unit:
            unit = self.workspace[sent.unit]
            if unit.entry.redacted and context.place() and may_repeat(unit.entry) and has_lost_secret(unit):
                self.guard.reopen(job.key)
                return None
            job.request.recalled()
            return already_sent(unit)
        if sent and sent.state == "sending" and not context.retry_unknown:
            raise self.guard.intents.refusal(job.subject)
        if sent is None and context.attempt and not context.retry_unknown:
            context.attempt.require_no_stray(job.entry.label)
        return None

    def admit(self, job: Job, context: Context) -> None:
        if not (job.passes or context.audit_only):
            self.guard.admit([job.subject], context.nonces, context.permit)

    def send(self, job: Job, context: Context, *, in_batch: bool = False) -> tuple[Unit, Response]:
        if job.entry.origin == "process" or not job.request.url.startswith("http"):
            protect_environment()
        self.open(job, context)
        credentials = secrets.Credentials()
        start, token = time.perf_counter(), SENDING.set(True)
        try:
            response = job.request.send(credentials)
        except RoteError:  # a reach raises only before anything has left
            if job.entry.writes:
                self.guard.settle(job.key, Sent("failed", None), keep_approval=True)
            raise
        finally:
            SENDING.reset(token)
        job.entry.latency_ms = (time.perf_counter() - start - credentials.seconds) * 1000
        return self.close(job, response, context, in_batch=in_batch), response

    def open(self, job: Job, context: Context) -> None:
        """The last thing before a request leaves: the guard's decision, and a write's intent, are stored."""
        if job.passes:
            job.entry.guard = "allow"
        elif not context.audit_only:
            repeat = ("sending", "done", "arrived") if context.again else ("sending",) * context.retry_unknown
            job.entry.guard = self.guard.claim(job.subject, context.permit, repeat=repeat)
        elif job.entry.effect != "read":
            job.entry.guard = "audit"
            self.guard.log(job.subject, "audit")

    def close(self, job: Job, response: Response, context: Context, *, in_batch: bool = False) -> Unit:
        """Record the response; a write's outcome goes in with it, or neither does."""
        self._note_next_page(job, response)
        if not job.entry.writes or context.audit_only:
            return self.record(job.entry, response, context)
        unknown = response.unknown or response.status in _GATEWAY_FAILURES
        if unknown:
            said, advice = (response.error or "No answer").rstrip("."), self.guard.intents.advice(job.key)
            response.error = f"{said}. Whether it took effect is unknown. {advice}"
        job.entry.extra = {"write": job.key} | ({"unknown": True} if unknown else {})
        try:
            with self.workspace.db.transaction():
                unit = self.record(job.entry, response, context)
                sent = Sent("sending" if unknown else "done" if unit.ok else "failed", unit.id)
                self.guard.settle(job.key, sent, keep_approval=in_batch)
                if sent.state != "failed" and (place := context.place()):
                    self.guard.repeats.note(job.key, unit, place)
        except StorageError as error:
            answer = f"HTTP {response.status}" if response.status else "its outcome"
            error.args = (f"{job.entry.label} was sent, but {answer} could not be recorded. {error}",)
            raise
        return unit

    def compute(self, call: Call, resolver: Resolver, context: Context) -> Unit:
        assert context.compute is not None
        if not self._computes:  # once: a step costs less than a look at the environment
            protect_environment()
            self._computes = True
        started, start = time.time(), time.perf_counter()
        result = context.compute(call, resolver)
        entry = begin(without_secrets(call), call.type, resolver)
        entry.started_at, entry.latency_ms = started, (time.perf_counter() - start) * 1000
        entry.tool, entry.target, entry.effect = result.tool, result.target, result.effect
        entry.digest = result.digest
        response = Response(
            body=result.body, media_type=result.media_type, error=result.error, extra=result.extra
        )
        return self.record(entry, response, context)

    def record(self, entry: Entry, response: Response, context: Context) -> Unit:
        """Redact, then store. Nothing reaches a workspace any other way."""
        hide = redactor()
        entry.headers = hide.headers(response.headers, learned=True) if response.headers else []
        known = hide.count
        if "parquet" in response.media_type:
            response = redacted_table(response)
        body = response.body if "parquet" in response.media_type else hide.body(response.body)
        if hide.count != known and entry.headers:
            entry.headers = hide.headers(entry.headers, learned=True)
        entry.redacted = spans(body)
        if entry.redacted:
            secrets.note_response(
                {body[span.start : span.end].decode() for span in entry.redacted}, entry.url
            )
        entry.status, entry.media_type, entry.view = response.status, response.media_type, response.view
        entry.error = response.error and hide.text(response.error)
        if response.extra:
            entry.extra = entry.extra | hide.data(response.extra)
        entry.cell, entry.statement, entry.model = context.cell, context.statement, context.model
        if context.uses:
            entry.uses = list(dict.fromkeys([*entry.uses, *context.uses]))
        if not context.part:
            entry.name = context.name
            entry.supersedes = context.supersedes(entry) if context.supersedes else None
        return self.workspace.add(entry, body, part=context.part)

    def _replay(self, job: Job, found: Unit, context: Context) -> Unit:
        response = response_of(found)
        job.entry.guard = "replayed"
        self._note_next_page(job, response)
        unit = self.record(job.entry, response, context)
        unit.notice = f"replayed from {found.workspace.name}"
        return unit

    def _note_next_page(self, job: Job, response: Response) -> None:
        if job.pages is None and not (response.error or job.entry.writes or job.request.paged_by_hand):
            job.entry.more_pages = job.request.next_page(response) is not None


def key_for(job: Job, attempt: Attempt) -> str:
    return attempt.key(job.identity(in_flow=bool(attempt.step)))


def response_of(unit: Unit) -> Response:
    entry = unit.entry
    extra = {name: value for name, value in entry.extra.items() if name not in ("write", "unknown")}
    return Response(body=unit.content, status=entry.status, headers=entry.headers, media_type=entry.media_type,
                    error=entry.error, view=entry.view, extra=extra)  # fmt: skip


def already_sent(unit: Unit) -> Unit:
    unit.notice = "already sent, so not sent again (--again sends it anew)"
    return unit


def require_ok(unit: Unit) -> Unit:
    if unit.ok:
        return unit
    entry = unit.entry
    kept = f" It is recorded as {unit.address}." if unit.id > 0 else ""
    error = CallFailed(
        f"{clip(entry.label, 200)} failed: {(entry.error or '').rstrip('.')}.{kept}",
        id=unit.id,
        status=entry.status,
    )
    error.unit = unit
    raise error
