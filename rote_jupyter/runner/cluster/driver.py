"""Handing one step, or one item of a fan-out, to a worker, and waiting for it."""

from __future__ import annotations

import logging
import os
import pickle
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from distributed import Client, KilledWorker
from msgspec.structs import replace

from ...errors import RoteError
from ...executor import Context, Executor
from ...executor.batch import CONCURRENCY
from ...executor.job import Job
from ...flow.model import Flow, Step
from ...govern.redaction import redactor
from ...reach.base import Request, Response, Secrets
from ...reach.types.process_exec import ProcessRequest
from ...record.reference import references
from ...record.unit import Unit
from ...record.workspace import Workspace
from ..body import Body
from . import worker
from .parcel import parcel_of, pickled
from .worker import Reply

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 60


class ClusterError(RoteError):
    code = "cluster"


class Cluster:
    """Dask runs a task again when its worker is lost, so only what is safe to repeat is sent."""

    def __init__(self, address: str, body: Body) -> None:
        self.address, self.flow = address, body.flow
        self.parcel = parcel_of(body.flow, body.name)
        self._kept = {name: why for name, step in self.flow.steps.items() if (why := _bound(step, self.flow))}
        """Why a step stays on the driver. It holds for the rest of a fan-out."""
        self._sent: Counter[str] = Counter()
        self._lock = threading.Lock()
        try:
            self.client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ClusterError(
                f"Cannot reach a Dask scheduler at {address}: {error}. Nothing ran. "
                "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
            ) from None
        try:
            self._check_workers()
        except ClusterError:
            self.client.close()
            raise
        self.concurrency = max(CONCURRENCY, 2 * sum(self.client.nthreads().values()))
        """How many items of a fan-out are out at once: enough that no worker waits for the driver."""

    def executor(self, workspace: Workspace) -> Executor:
        return _ClusterExecutor(workspace, self)

    def _check_workers(self) -> None:
        ours = version("rote-jupyter")
        for address, theirs in self.client.run(version, "rote-jupyter", on_error="return").items():
            if theirs != ours and not isinstance(theirs, OSError):  # a worker may be lost at any time
                raise ClusterError(f"The worker {address} needs rote-jupyter {ours} installed. Nothing ran.")

    def close(self) -> None:
        with suppress(OSError):
            if self.client.status == "running":
                self.client.run(worker.forget, self.parcel.module, on_error="ignore")
        log = logging.getLogger("distributed.client")
        quiet, log.disabled = log.disabled, True  # it would print a traceback for a scheduler that is gone
        try:
            self.client.close()
        finally:
            log.disabled = quiet

    def whereabouts(self, step: str) -> str:
        """For the ledger."""
        sent = f"{self._sent[step]} on the cluster" if self._sent[step] > 1 else "on the cluster"
        kept = [f"on the driver: {self._kept[step]}"] if step in self._kept else []
        return "; ".join([sent] * bool(self._sent[step]) + kept)

    def python(self, step: Step, function: str, inputs: dict[str, Any]) -> Reply | None:
        """The function's value or error; None if it is for the driver to run."""
        if step.name in self._kept:
            return None
        try:
            data = pickled(inputs)
        except (pickle.PicklingError, TypeError, AttributeError, ValueError):
            return self._keep(step.name, "its inputs cannot be sent")
        if redactor().known(data) != data:
            return self._keep(step.name, "it is given a secret")
        reply = self._ask(step.name, worker.python, function, data)
        if reply and reply.kind == "value":
            reply.content = pickle.loads(reply.content)
        return reply

    def process(self, step: str, job: Job, request: ProcessRequest, witness: str) -> Response | None:
        if step in self._kept:
            return None
        request = replace(request, directory=request.directory.absolute())
        data = pickled(request)
        if "~redacted." in job.entry.url + job.entry.request_body or redactor().known(data) != data:
            self._keep(step, "it is given a secret")
            return None
        package = None if self._uses_files(request) else str(self.flow.path.parent)
        reply = self._ask(step, worker.process, request, witness, package)
        if reply is None:
            return None
        return reply.content if reply.kind == "value" else Response(body=b"null", error=reply.content)

    def _uses_files(self, request: ProcessRequest) -> bool:
        """A public play's steps pass files through their directory without declaring them."""
        resources = str(self.flow.path.parent / "resources")
        named = [word for word in request.argv[1:] if word and not word.startswith(resources)]
        capture = request.step.capture
        declared = request.step.stdin.file or capture.files or capture.stdout or capture.stderr
        return bool(
            self.flow.lenient or declared or any(os.path.exists(request.directory / w) for w in named)
        )

    def _keep(self, step: str, why: str) -> Reply | None:
        self._kept.setdefault(step, why)
        return None

    def _ask(self, step: str, task: Callable[..., Reply], *arguments: Any) -> Reply | None:
        reply = self._result(step, task, replace(self.parcel, files=None), *arguments)
        if reply.kind == "needs_files":
            if any(redactor().known(data) != data for data, _ in (self.parcel.files or {}).values()):
                return self._keep(step, "the flow's files hold a secret")
            reply = self._result(step, task, self.parcel, *arguments)
        if reply.kind == "for_driver":
            return self._keep(step, reply.content)
        with self._lock:
            self._sent[step] += 1
        return reply

    def _result(self, step: str, task: Callable[..., Reply], *arguments: Any) -> Reply:
        try:
            future = self.client.submit(task, *arguments, key=f"{step}-{os.urandom(16).hex()}")
            seen = time.monotonic()
            while time.monotonic() - seen < NO_WORKER_SECONDS:
                try:
                    reply: Reply = future.result(timeout=5)
                    return reply
                except TimeoutError:
                    seen = time.monotonic() if self.client.nthreads() else seen
            return Reply("error", f"{self.address} has had no worker for {NO_WORKER_SECONDS} s")
        except KilledWorker:
            return Reply("error", "each worker that ran it died, perhaps for want of memory")
        except (CancelledError, OSError, RuntimeError) as error:
            return Reply("error", f"the cluster at {self.address} was lost ({type(error).__name__})")


def _bound(step: Step, flow: Flow) -> str | None:
    """Why the step is known beforehand to belong on the driver."""
    fields = step.call.fields
    if step.call.type not in ("python", "process.exec"):
        return None
    named = {reference.name for reference in references([fields, step.call.each], lenient=flow.lenient)}
    if any(one.secret and one.name in named for one in flow.parameters):  # it may be too short to search for
        return "it is given a secret"
    if fields.get("sink"):
        return "it writes files"
    return None if fields.get("checkpoint", True) else "it shares an object with another step"


class _ClusterExecutor(Executor):
    """The same door, but a program that it lets through is started on a worker."""

    def __init__(self, workspace: Workspace, cluster: Cluster) -> None:
        super().__init__(workspace)
        self.cluster = cluster

    def send(self, job: Job, context: Context, *, in_batch: bool = False) -> tuple[Unit, Response]:
        request, step = job.request, self.cluster.flow.steps.get(context.cell or "")
        if isinstance(request, ProcessRequest) and step and step.call.type == "process.exec":
            witness = str(self.workspace.path)
            job.request = _Elsewhere(
                origin=request.origin,
                here=request,
                there=lambda: self.cluster.process(step.name, job, request, witness),
            )
        return super().send(job, context, in_batch=in_batch)


class _Elsewhere(Request, kw_only=True):
    here: Request
    there: Callable[[], Response | None]

    def send(self, secrets: Secrets) -> Response:
        return self.there() or self.here.send(secrets)
