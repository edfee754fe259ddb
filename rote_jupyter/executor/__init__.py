"""The one door: resolve, validate, guard, authenticate, send, redact, record."""

from .context import Attempt, Computed, Context
from .door import Executor
from .recording import Recording

__all__ = ["Attempt", "Computed", "Context", "Executor", "Recording"]
