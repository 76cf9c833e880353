"""P-values and intervals that allow for the number of comparisons."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from cutpoints.analysis.effects.averages import Combination
from cutpoints.analysis.findings import holm
from cutpoints.estimates.estimate import Range
from cutpoints.likelihood.links import Array

_NORMAL = 1e5  # degrees of freedom, from which SciPy takes the range to be a normal's


def adjusted(p_values: Any, method: str) -> Array:
    """Adjust one family by "holm", "fdr" or "none". A test that could not be made still counts."""
    given = np.asarray(p_values, dtype=float)
    p = np.nan_to_num(given, nan=1)
    if method == "holm":
        p = holm(pd.Series(p)).sort_index().to_numpy()
    elif method == "fdr":
        from scipy.stats import false_discovery_control

        p = false_discovery_control(p)
    return np.where(np.isnan(given), np.nan, p)


def adjusted_family(
    combination: Combination, numbers: Array, adjust: str, means: int, level: float, within: Range
) -> Array:
    """Add adjusted p-values to `tested` numbers, (part, pair, family), of pairs among `means`."""
    p = numbers[4]
    if adjust == "holm":
        p = np.apply_along_axis(adjusted, 0, p, adjust)
    elif adjust == "tukey" and means > 2 and np.isfinite(p).any():
        from scipy.stats import studentized_range

        df = _family_df(combination, within)
        ends = np.array(combination.summary(_level_of_each(level, means, df), within)[2:])
        numbers = np.array([*numbers[:2], *np.where(np.isnan(numbers[2:4]), np.nan, ends), p])
        ranges = -np.sqrt(2) * special.stdtrit(df, np.clip(p / 2, 1e-100, None))
        # Far in the tail the integral has no digits left, and Bonferroni's bound is sharp.
        bound = p * means * (means - 1) / 2
        p = np.where(
            bound < 1e-9, bound, np.clip(studentized_range.sf(ranges, means, df), p, bound)
        )
    return np.array([*numbers, p])


@np.errstate(all="ignore")
def _family_df(combination: Combination, within: Range) -> float:
    """Return the comparisons' median degrees of freedom, as their Wald intervals show them."""
    value, se, _, high = combination.parameters.summarise(
        combination.quantity, 0.95, jacobian=combination.jacobian, within=within
    )
    df = float(special.stdtridf(0.975, np.nanmedian((high - value) / se)))
    return round(df, 4) if df < _NORMAL else np.inf


@lru_cache
def _level_of_each(level: float, means: int, df: float) -> float:
    """Return the level of single intervals that all hold together at `level`."""
    from scipy.stats import studentized_range

    return 2 * special.stdtr(df, studentized_range.ppf(level, means, df) / np.sqrt(2)) - 1
