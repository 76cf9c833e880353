"""The one place where what is printed or drawn from doubtful draws is marked as such."""

from typing import Any, TypeVar

from cutpoints.display import Printable

T = TypeVar("T")


def cautioned(made: T, caution: str | None, *, is_picture: bool = False) -> T:
    """Attach a caution to a printable result or to a picture's Axes. Bare numbers pass through."""
    target: Any = made
    if caution and is_picture:
        from cutpoints.plot.drawing.lettering import caption

        caption(target, caution)
    elif caution and isinstance(made, Printable):
        object.__setattr__(made, "_caution", caution)  # Results are frozen.
    return made
