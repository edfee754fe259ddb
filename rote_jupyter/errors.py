"""Errors, as a tree by cause. Each says what happened, to what, and what to do next."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


class RoteError(Exception):
    """`code` is stable and is what `--json` prints; `details` are printed beside it."""

    code = "error"
    shown: str | None = None
    """What was produced all the same, such as a failed run's presentation. It belongs on stdout."""

    def __init__(self, message: str, *, code: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.details = details

    def to_json(self) -> dict[str, Any]:
        return {"error": self.code, "message": str(self), **self.details}

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through our code."""
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}"]


class UsageError(RoteError):
    code = "usage"


class NotFound(RoteError):
    code = "not_found"


class BadArgument(RoteError):
    code = "bad_argument"


class BadReference(RoteError):
    code = "bad_reference"


class QueryError(RoteError):
    code = "bad_query"


class SpecError(RoteError):
    code = "bad_spec"


class FlowError(RoteError):
    code = "bad_flow"


class CrystallizeError(RoteError):
    code = "cannot_crystallize"


class LimitExceeded(RoteError):
    code = "limit_exceeded"


class StorageError(RoteError):
    code = "storage"


class MissingExtra(RoteError):
    code = "missing_extra"

    def __init__(self, extra: str, purpose: str) -> None:
        super().__init__(
            f"{purpose} needs the `{extra}` extra. In the rote-jupyter checkout, run: pip install '.[{extra}]'"
        )


class CallFailed(RoteError):
    """The call was recorded, and failed. `unit` is the record."""

    code = "call_failed"
    unit: Any = None


class PartialResult(RoteError):
    """One page was about to pass for the whole."""

    code = "more_pages"


class GuardError(RoteError):
    code = "write_guard_denied"


class ConfirmationRequired(GuardError):
    code = "write_guard_confirm_required"
    previews: list[dict[str, Any]]
    """Every request that waits; `details` holds only the first few."""


class OutcomeUnknown(GuardError):
    code = "write_outcome_unknown"


class CredentialError(RoteError):
    code = "credential"


class DriftError(RoteError):
    code = "fingerprint_mismatch"


class RunFailed(RoteError):
    """A flow ran and some step failed. `run` holds the ledger and the output."""

    code = "run_failed"
    run: Any = None


def suggest(word: str, candidates: Iterable[str], prefix: str = "") -> str:
    """ " Did you mean …?" for the nearest candidates, or nothing."""
    from difflib import get_close_matches

    close = get_close_matches(word, list(candidates), n=3, cutoff=0.6)
    return f" Did you mean {' or '.join(prefix + name for name in close)}?" if close else ""
