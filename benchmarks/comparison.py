"""One line of the table: run both sides, check their answers and judge the ratio."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.agreement import Disagreement
from benchmarks.measure import Run, Unavailable


@dataclass(frozen=True)
class Comparison:
    """cutpoints and a peer on one job.

    The target is to be `faster` times as fast as the peer, or to cost `at_most` times as much.
    `check` takes both answers and raises Disagreement.
    """

    job: str
    peer: str
    ours: Callable[[], Run]
    theirs: Callable[[], Run]
    check: Callable[[Any, Any], None]
    faster: float | None = None
    at_most: float | None = None
    unit: str = "seconds"


@dataclass
class Row:
    """The outcome of a comparison, as plain values."""

    job: str
    peer: str = ""
    status: str = ""
    detail: str = ""
    unit: str = "seconds"
    faster: float | None = None
    at_most: float | None = None
    ours: float | None = None
    theirs: float | None = None
    our_ess: float | None = None
    their_ess: float | None = None
    ratio: float | None = None

    def stopped_by(self, error: Exception, who: str) -> None:
        """Record why there is no ratio. A later skip never hides a failure."""
        if isinstance(error, Unavailable):
            if not self.status:
                self.status, self.detail = "skipped", str(error)
        elif isinstance(error, Disagreement):
            self.status, self.detail = "disagrees", str(error)
        else:
            traceback.print_exception(error)
            cause = f"{who} raised {type(error).__name__}: {error}"
            self.detail = f"{self.detail}; {cause}" if self.status == "failed" else cause
            self.status = "failed"


def compare(comparison: Comparison, *, judge: bool) -> Row:
    """Run a comparison. Whatever goes wrong ends up in the row."""
    row = Row(
        comparison.job,
        comparison.peer,
        unit=comparison.unit,
        faster=comparison.faster,
        at_most=comparison.at_most,
    )
    ours = _attempt(comparison.ours, row, "cutpoints")
    theirs = _attempt(comparison.theirs, row, "the peer")
    if ours:
        row.ours, row.our_ess = ours.spent, ours.ess
    if theirs:
        row.theirs, row.their_ess = theirs.spent, theirs.ess
    if not (ours and theirs):
        return row
    try:
        comparison.check(ours.answer, theirs.answer)
    except Exception as error:
        row.stopped_by(error, "the check")
        return row

    met = None
    if row.at_most is not None:
        row.ratio = ours.cost / theirs.cost
        met = row.ratio <= row.at_most
    else:
        row.ratio = theirs.cost / ours.cost
        if row.faster is not None:
            met = row.ratio >= row.faster
    row.status = "agrees" if met is None or not judge else "met" if met else "missed"
    return row


def _attempt(side: Callable[[], Run], row: Row, who: str) -> Run | None:
    try:
        return side()
    except Exception as error:
        row.stopped_by(error, who)
        return None
