"""What the system refuses, wherever in a command or call that happens, as an error that names the cause."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import BadArgument, LimitExceeded, NotFound, StorageError
from ..record.values import clip


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.filename is None:
            raise StorageError(f"{error.strerror or error}. What was recorded is kept.") from error
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise StorageError(f"Cannot use {clip(str(error.filename), 300)}: {cause}.") from error
    except UnicodeEncodeError as error:
        raise BadArgument(
            f"{error.object[error.start]!a} is not a character. Give the text as UTF-8."
        ) from error
    except RecursionError as error:
        levels = sys.getrecursionlimit()
        raise LimitExceeded(f"A value is nested too deeply for Python's {levels:,} frames.") from error
    except MemoryError as error:
        raise LimitExceeded("There is not enough memory. What was recorded is kept.") from error
    except RuntimeError as error:
        if "home directory" not in str(error):  # all that `Path.expanduser` says of `~nobody`
            raise
        raise NotFound(
            "A path starts with the ~ of no known user. Write it in full, or as ./~name."
        ) from error
