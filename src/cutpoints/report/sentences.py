"""Findings in plain sentences, which claim no more than their intervals support."""

import math
from typing import Any, NamedTuple

from cutpoints.display import percent


class Span(NamedTuple):
    """An estimate with its 95% interval."""

    estimate: float
    low: float
    high: float

    @classmethod
    def of(cls, row: Any) -> "Span":
        """Read a table's row."""
        return cls(*(float(row[name]) for name in cls._fields))

    @property
    def is_known(self) -> bool:
        """Whether there is an interval to speak of."""
        return all(map(math.isfinite, self)) and self.low < self.high

    @property
    def is_clear(self) -> bool:
        """Whether the interval lies to one side of zero, the same as the estimate."""
        return self.is_known and (min(self) > 0 or max(self) < 0)


def size(value: float, decimals: int = 1) -> str:
    """Write a magnitude, with more decimals where it would otherwise read as zero."""
    value = abs(value)
    if 0 < value < 10**-decimals:
        return f"{value:.{min(6, -math.floor(math.log10(value)))}f}"
    return f"{value:,.{decimals}f}"


def difference(span: Span, unit: str, decimals: int = 1) -> str:
    """Write a difference, as in "3.1 points higher (95% interval 1.0 to 5.2)"."""

    def sided(value: float) -> str:
        return f"{size(value, decimals)} {'higher' if value > 0 else 'lower'}"

    if span.is_clear:
        near, far = (size(end, decimals) for end in sorted(span[1:], key=abs))
        amount, side = sided(span.estimate).split()
        return f"{amount} {unit} {side} (95% interval {near} to {far})"
    if not span.is_known:
        return "not something that these data can pin down"
    amount, side = sided(span.low).split()
    return f"anywhere from {amount} {unit} {side} to {sided(span.high)} (95% interval)"


def percents(*shares: float) -> list[str]:
    """Write shares with the same decimals: none, unless that hides a gap or reads as 0 or 100%."""
    whole = [f"{share:.0%}" for share in shares]
    if len({*whole}) < min(2, len({*shares})) or not all(0.01 <= x <= 0.99 for x in shares):
        return [percent(x) if min(x, 1 - x) < 0.0005 else f"{x:.1%}" for x in shares]
    return whole


def gap_interval(gap: Span) -> str:
    """Write the interval of a gap between shares, in percentage points."""
    low, high = 100 * gap.low, 100 * gap.high
    decimals = 0 if min(abs(low), abs(high)) >= 1.5 else 1
    if not gap.is_clear:
        return f"from {size(low, decimals)} points lower to {size(high, decimals)} higher"
    near, far = (size(end, decimals) for end in sorted([low, high], key=abs))
    return f"95% interval for the gap: {near} to {far} points"


def shortened(text: str, most: int) -> str:
    """Leave out the middle of a text of more than `most` words."""
    words = text.split()
    if len(words) <= most:
        return text
    return " ".join([*words[: most // 2], "…", *words[-(most // 2) :]])


def value(given: Any) -> str:
    """Write a number as it is, and a label in quotation marks."""
    if isinstance(given, str):
        return f"“{given}”"
    if not isinstance(given, float):
        return str(given)
    # Years read badly with a thousands separator.
    return f"{given:,.0f}" if abs(given) >= 10_000 else f"{given:.6g}"


def series(names: list[str], most: int = 12) -> str:
    """Join names as in "a, b and c"."""
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
