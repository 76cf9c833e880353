"""Checks that two answers agree. An answer is a table with columns `estimate` and `se`."""

import numpy as np
import pandas as pd

# Chance alone passes this many standard errors about once in 150,000 comparisons.
CHANCE_LIMIT = 4.5


class Disagreement(Exception):
    """Two programs gave different answers, so their times cannot be compared."""


def same_fit(ours: pd.DataFrame, theirs: pd.DataFrame, tolerance: float = 0.005) -> None:
    """Require estimates and errors to differ by at most `tolerance` of a standard error."""
    ours = _rows(ours, theirs.index)
    _require((ours["estimate"] - theirs["estimate"]) / ours["se"], tolerance, "estimate")
    # Peers give no error for some parameters, such as a group standard deviation.
    _require((ours["se"] / theirs["se"] - 1)[theirs["se"].notna()], tolerance, "error")


def same_rough_fit(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    """Allow for a peer that stops early or takes its derivatives by finite differences."""
    same_fit(ours, theirs, tolerance=0.03)


def same_posterior(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    """Require posterior means to agree within their joint Monte Carlo error."""
    ours = _rows(ours, theirs.index)
    error = np.hypot(ours["se"], theirs["se"])
    _require((ours["estimate"] - theirs["estimate"]) / error, CHANCE_LIMIT, "posterior mean")


def recovers(ours: pd.DataFrame, truth: pd.Series) -> None:
    """Require estimates to be within sampling error of the values that made the data."""
    ours = _rows(ours, truth.index)
    _require((ours["estimate"] - truth) / ours["se"], CHANCE_LIMIT, "estimate")


def _rows(table: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    absent = labels.difference(table.index)
    if len(absent):
        raise Disagreement(f"cutpoints reports no {', '.join(absent[:5])}")
    return table.loc[labels]


def _require(gaps: pd.Series, limit: float, what: str) -> None:
    gaps = gaps.abs().fillna(np.inf)
    if not gaps.max() <= limit:
        raise Disagreement(
            f"the {what} of {gaps.idxmax()} is off by {gaps.max():.3g} standard errors "
            f"(limit {limit})"
        )
