"""What goes to stderr: notes, progress and errors, each on one plain line."""

import io
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cutpoints.errors import CutpointsError, CutpointsWarning

_NO_GLYPH = (
    "The picture's font lacks some of the labels' characters. In an .svg, the viewer's own fonts "
    "draw them."
)


class UsageError(CutpointsError):
    """The options are malformed, or do not go together."""


def tell(message: str) -> None:
    """Write one line to stderr. A label in it cannot break the line or steer the terminal."""
    print("".join(char if char.isprintable() else " " for char in message), file=sys.stderr)


def tolerate_any_label() -> None:
    """Escape the characters that the terminal's encoding lacks, instead of failing on them."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def notes_for_warnings(respell: Callable[[str], str]) -> Iterator[None]:
    """Show each different warning once, as a note."""
    shown: set[str] = set()

    def show(message: Any, *_: Any, **__: Any) -> None:
        text = _NO_GLYPH if str(message).startswith("Glyph ") else respell(str(message))
        if text not in shown:
            shown.add(text)
            tell(f"Note: {text}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", CutpointsWarning)
        # These speak to the authors of libraries, and a user can do nothing about them.
        warnings.simplefilter("ignore", FutureWarning)
        warnings.showwarning = show
        yield


@contextmanager
def interruptible() -> Iterator[None]:
    """End in KeyboardInterrupt after Ctrl-C, even if a library turns it into something else."""
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = False

    def interrupt(*_: Any) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed:
            raise KeyboardInterrupt
