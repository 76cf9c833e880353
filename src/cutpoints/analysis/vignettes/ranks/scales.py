"""The B and C scales, and the ways to share intervals out over ranks. Arrays only.

The scales are those of King and Wand (2007), Political Analysis 15(1). An "interval table" is a
square array whose entry [a, b] is the weight of the cases with ranks a + 1 to b + 1.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special


def rank_count(vignettes: int, kind: str) -> int:
    """Return the number of ranks on a scale."""
    return 2 * vignettes + 1 if kind == "C" else vignettes + 1


def rank_intervals(signs: Sequence[np.ndarray], kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and highest rank, from 1, that each respondent's answers allow.

    `signs` has an int8 array for each vignette, from lowest to highest: -1, 0 or 1 as the
    self-assessment is below, equal to or above it.
    """
    top = rank_count(len(signs), "C")
    low = np.full(len(signs[0]), top, dtype=np.int8)
    high = np.ones(len(signs[0]), dtype=np.int8)
    # The first vignette that is not below the respondent sets the lowest rank, and the last
    # that is not above sets the highest.
    for place, sign in enumerate(signs, 1):
        beside = sign + np.int8(2 * place)
        np.minimum(low, top - (top - beside) * (sign <= 0), out=low)
        np.maximum(high, beside * (sign >= 0), out=high)
    if kind == "B":
        low, high = (low + 1) // 2, high // 2 + 1
    return low.astype(np.int64), high.astype(np.int64)


def interval_table(
    low: np.ndarray, high: np.ndarray, ranks: int, mass: np.ndarray | None = None
) -> np.ndarray:
    """Add up the cases in each interval."""
    cells = (low - 1) * ranks + high - 1
    return np.bincount(cells, mass, minlength=ranks * ranks).reshape(ranks, ranks)


def omit_shares(table: np.ndarray) -> np.ndarray:
    """Return each rank's share of the cases with a single rank; NaN if there are none."""
    single = np.diag(table)
    return single / single.sum() if single.any() else np.full(len(table), np.nan)


def uniform_shares(table: np.ndarray) -> np.ndarray:
    """Return each rank's share when a case is spread evenly over its interval."""
    ranks = np.arange(len(table))
    each = table / (np.abs(ranks - ranks[:, None]) + 1)
    return np.array([each[: rank + 1, rank:].sum() for rank in ranks]) / table.sum()


def minimum_entropy_shares(table: np.ndarray) -> np.ndarray:
    """Return each rank's share when cases go to the ranks that make the entropy least.

    The minimum is exact. At the optimum the fullest rank takes every case that it can, which
    splits the others into two independent problems, to its left and to its right. Where several
    allocations are equally good, lower ranks are filled first.
    """
    size, total = len(table), table.sum()
    # least[a, b] is the smallest entropy of the cases that lie within ranks a to b - 1.
    least = np.zeros((size + 1, size + 1))
    best: dict[tuple[int, int], tuple[int, float]] = {}
    for start in reversed(range(size)):
        # taken[r, b] is the share of cases that lie within start to start + b and contain r.
        reach = np.triu(table[start:, start:].cumsum(axis=0))
        taken = reach.cumsum(axis=1) / total
        terms = special.entr(taken)
        for width in range(1, size - start + 1):
            end = start + width
            options = terms[:width, width - 1] + least[start, start:end]
            options += least[start + 1 : end + 1, end]
            least[start, end] = options.min()
            choice = int(np.argmax(options <= least[start, end] + 1e-14))
            best[start, end] = start + choice, taken[choice, width - 1]
    shares, pending = np.zeros(size), [(0, size)]
    while pending:
        start, end = pending.pop()
        if start < end:
            rank, share = best[start, end]
            shares[rank] = share
            pending += [(start, rank), (rank + 1, end)]
    return shares


def entropy(shares: np.ndarray) -> np.ndarray:
    """Return the entropy in nats of the shares along the last axis."""
    return special.entr(shares).sum(axis=-1) + 0.0
