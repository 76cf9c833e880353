"""The command line. Its modules import the library late, so that help comes at once."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from cutpoints.cli.terminal import (
    UsageError,
    interruptible,
    notes_for_warnings,
    tell,
    tolerate_any_label,
)
from cutpoints.errors import CutpointsError

# The last two are what a shell reports for SIGINT and SIGPIPE.
_FAILED, _MISUSED, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, by default that of `sys.argv`, and return its exit status."""
    if arguments is None:
        # Collecting the libraries' objects on the way out takes a tenth of a small fit's time.
        atexit.register(gc.freeze)
    tolerate_any_label()
    try:
        from cutpoints.cli.advice import in_flags
        from cutpoints.cli.app import run

        typed = sys.argv[1:] if arguments is None else list(arguments)
        with interruptible(), in_flags(typed) as respell, notes_for_warnings(respell):
            run(typed)
        sys.stdout.flush()
    except CutpointsError as error:
        tell(f"Error: {error if isinstance(error, UsageError) else respell(str(error))}")
        return _MISUSED if isinstance(error, UsageError) else _FAILED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except OSError as error:
        _discard_output()
        where = f" ('{error.filename}')" if error.filename else ""
        tell(f"Error: {error.strerror or error}{where}.")
        return _FAILED
    except MemoryError:
        tell("Error: There is not enough memory. Use fewer rows, terms or draws.")
        return _FAILED
    except KeyboardInterrupt:
        tell("Interrupted.")
        return _INTERRUPTED
    return 0


def _discard_output() -> None:
    """Python flushes stdout again as it exits, which would fail again with a traceback."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
