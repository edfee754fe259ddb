"""The `process.exec` step: one program, with no shell."""

from __future__ import annotations

import hashlib
import os
import re
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from ...errors import BadArgument
from ...record.values import as_text
from ..base import Request, Response, Secrets, Setting, check_fields
from ..process import observation, run

FIELDS = frozenset({"argv", "timeout_ms", "stdin", "capture", "exit"})
_PLAIN = re.compile(r"[\w@%+=:,./~-]+")


class _Stdin(Struct, omit_defaults=True, forbid_unknown_fields=True):
    file: str | None = None
    text: Any = msgspec.UNSET


class _File(Struct):
    path: str
    label: str = ""


class _Sink(Struct):
    file: str


class _Capture(Struct, omit_defaults=True):
    files: list[_File] = []
    stdout: _Sink | None = None
    stderr: _Sink | None = None


class _Exit(Struct):
    accepted_codes: list[int] | None = None
    success_codes: list[int] | None = None

    @property
    def accepted(self) -> list[int]:
        return [*(self.accepted_codes or ()), *(self.success_codes or ())] or [0]

    @property
    def clean(self) -> list[int]:
        return self.accepted if self.success_codes is None else self.success_codes


class _Step(Struct):
    timeout_ms: float = 30_000
    stdin: _Stdin = field(default_factory=_Stdin)
    capture: _Capture = field(default_factory=_Capture)
    exit: _Exit = field(default_factory=_Exit)


def prepare(fields: dict[str, Any], setting: Setting) -> Request:
    check_fields("process.exec", fields, FIELDS, ("argv",))
    if not isinstance(fields["argv"], list) or not fields["argv"]:
        raise BadArgument("`argv` must be a list: the program, then each of its arguments.")
    argv = [str(as_text(word)) for word in fields["argv"]]
    if any("\0" in word for word in argv):
        raise BadArgument("An argument holds a NUL, which no program can be given. Pass it on stdin.")
    try:
        step = msgspec.convert({k: v for k, v in fields.items() if v is not None}, _Step, strict=False)
    except msgspec.ValidationError as error:
        raise BadArgument(f"The process's settings are wrong: {error}.") from None
    if not 0 < step.timeout_ms < 1e10:
        raise BadArgument(f"A timeout must be a positive number, not {fields['timeout_ms']!r}.")
    if step.stdin.file is not None and step.stdin.text is not msgspec.UNSET:
        raise BadArgument("Give stdin as text or as a file, not both.")
    return ProcessRequest(
        origin="process",
        target="process",
        tool=os.path.basename(argv[0]),
        effect="query",
        method="EXEC",
        url=" ".join(word if _PLAIN.fullmatch(word) else msgspec.json.encode(word).decode() for word in argv),
        body=_identity(step),
        argv=argv,
        step=step,
        directory=setting.directory,
    )


def _identity(step: _Step) -> bytes:
    stdin: Any = step.stdin
    if isinstance(stdin.text, bytes):
        stdin = {"sha256": hashlib.sha256(stdin.text).hexdigest()}
    facts = {"stdin": msgspec.to_builtins(stdin), "capture": msgspec.to_builtins(step.capture)}
    given = {name: value for name, value in facts.items() if value}
    return msgspec.json.encode(given) if given else b""


class ProcessRequest(Request, kw_only=True):
    argv: list[str]
    step: _Step
    directory: Path

    def send(self, secrets: Secrets) -> Response:
        capture, start = self.step.capture, time.perf_counter()
        sinks = {name: sink.file for name in ("stdout", "stderr") if (sink := getattr(capture, name))}
        outputs = [*capture.files, *(_File(path, name) for name, path in sinks.items())]
        before = [observation.state(self._path(file.path)) for file in outputs]
        status: dict[str, Any] = {"spawned": False, "timed_out": False, "exit": None}
        ended, error = run.Ended(0, bytearray(), bytearray(), None), None
        try:
            ended = self._run()
            status = {"spawned": True, "timed_out": ended.stopped == "timeout"}
            status["exit"] = observation.exit_of(ended.returncode)
            for name, path in sinks.items():
                self._path(path).parent.mkdir(parents=True, exist_ok=True)
                self._path(path).write_bytes(getattr(ended, name))
        except OSError as failure:
            error = self._explain(failure)
        status["duration_ms"] = round((time.perf_counter() - start) * 1000)
        status["timeout_ms"] = round(self.step.timeout_ms)
        cut = ended.stopped == "overflow"
        body: dict[str, Any] = {
            "schema_version": 1,
            "kind": "process.exec",
            "status": status,
            "stdout": observation.stream(ended.stdout, truncated=cut),
            "stderr": observation.stream(ended.stderr, truncated=cut),
            "invocation": {"program": self.argv[0], "args": self.argv[1:]},
            "files": self._files(outputs, before),
        }
        error = error or self._judge(ended, body["stderr"]["text"])
        return Response(
            body=msgspec.json.encode(body),
            error=error,
            view=".stdout.text | fromjson" if observation.is_document(ended.stdout) else None,
            extra={"partial": True} if not error and ended.returncode not in self.step.exit.clean else {},
        )

    def _path(self, path: str) -> Path:
        return self.directory / os.path.expanduser(path)

    def _run(self) -> run.Ended:
        given = self.step.stdin
        with ExitStack() as opened:
            stdin = None if given.text is msgspec.UNSET else given.text
            if given.file is not None:
                stdin = opened.enter_context(self._path(given.file).open("rb"))
            elif given.text is not msgspec.UNSET and not isinstance(stdin, bytes):
                stdin = as_text(stdin).encode(errors="surrogateescape")
            return run.run(self.argv, self.directory, stdin, self.step.timeout_ms / 1000)

    def _files(self, outputs: list[_File], before: list[object]) -> list[dict[str, str]]:
        files = []
        if (path := self.step.stdin.file) is not None:
            found = "unchanged" if self._path(path).exists() else "missing"
            files.append({"kind": "declared_input", "label": "stdin", "path": path, "change": found})
        for file, was in zip(outputs, before, strict=True):
            change = observation.change(was, observation.state(self._path(file.path)))
            label = file.label or file.path
            files.append({"kind": "declared_output", "label": label, "path": file.path, "change": change})
        return files

    def _explain(self, failure: OSError) -> str:
        program = self.argv[0]
        if isinstance(failure, FileNotFoundError) and failure.filename == program:
            if " " in program.strip():
                return "there is no such program. No shell is used, so give each argument as its own word"
            return "there is no such program" + ("" if os.sep in program else " on PATH")
        return f"{failure.filename or program}: {failure.strerror}"

    def _judge(self, ended: run.Ended, stderr: str) -> str | None:
        if ended.stopped == "timeout":
            why = f"still running after {self.step.timeout_ms / 1000:g} s, so it was ended (see --timeout)"
        elif ended.stopped == "overflow":
            why = f"it printed over {run.MAX_OUTPUT_BYTES >> 20} MB, so it was ended. Have it write a file"
        elif ended.stopped:
            why = "interrupted"
        elif ended.returncode < 0:
            why = f"ended by signal {observation.exit_of(ended.returncode)['name']}"
        elif ended.returncode not in self.step.exit.accepted:
            why = f"exit status {ended.returncode}"
        else:
            return None
        said = observation.last_lines(stderr)
        return f"{why}: {' | '.join(said.splitlines())}" if said else why
