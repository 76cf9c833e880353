"""An estimate with its stars, and beneath it its error or interval."""

import math
from typing import Any

from cutpoints.documents.parts import Cell

STARS = {0.05: "*", 0.01: "**", 0.001: "***"}
_MOST_DECIMALS = 8


def figures(row: Any, digits: int, *, interval: bool, stars: bool) -> tuple[Cell, Cell]:
    """Write a row of `estimate`, `se`, `low`, `high` and `p_value`.

    If the error would round to zero, as that of income in dollars does, there are more decimals:
    enough for two of its digits, or for one in an interval.
    """
    if 0 < row.se < 0.5 * 10**-digits:
        digits = (not interval) - math.floor(math.log10(row.se))
    marks = "*" * sum(row.p_value < size for size in STARS) * stars
    estimate = Cell(_written(row.estimate, digits) + marks, row.estimate)
    if interval and not math.isnan(row.low) and not math.isnan(row.high):
        return estimate, Cell(
            f"[{_written(row.low, digits)}, {_written(row.high, digits)}]", math.nan
        )
    if interval or math.isnan(row.se):
        return estimate, Cell("")
    return estimate, Cell(f"({_written(row.se, digits)})", row.se)


def _written(value: float, digits: int) -> str:
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "+inf" if value > 0 else "-inf"
    if abs(value) >= 1e7 or (digits > _MOST_DECIMALS and 0 < abs(value) < 1e-4):
        return f"{value:.2e}"
    return f"{value:z.{digits}f}"
