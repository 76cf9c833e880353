"""Wald tests, with an F reference under a survey design."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import special

from cutpoints.errors import ModelError, suggestion
from cutpoints.estimation.maximum import Maximum
from cutpoints.likelihood.links import Array

_NO_VARIANCE = 1e-12


class ChiSquare(NamedTuple):
    """A statistic on the chi-square scale, its degrees of freedom, and its p-value."""

    statistic: float
    df: int
    p_value: float


def wald_test(maximum: Maximum, labels: Iterable[str]) -> ChiSquare:
    """Test that the reported parameters with these labels are all zero.

    Parameters that a spacing ties together count once. The statistic and the p-value are
    NaN if any of them is infinite, or if there are too few sampling units to test them all.
    """
    structure, labels = maximum.structure, list(labels)
    rows = structure.labels.get_indexer(labels)
    if (rows < 0).any():
        unknown = labels[int(rows.argmin())]
        raise ModelError(
            f"The model has no parameter '{unknown}'. {suggestion(unknown, structure.labels)}"
        )
    slopes = structure.jacobian(maximum.theta)[rows]
    slopes = slopes if isinstance(slopes, np.ndarray) else slopes.toarray()
    distinct = _distinct(structure.positions[rows], structure.basis)
    if maximum.peak.signs is not None and maximum.peak.signs[rows].any():
        return ChiSquare(np.nan, len(distinct), np.nan)
    slopes = slopes[distinct]
    values = structure.natural(maximum.theta)[rows[distinct]]
    return quadratic_test(values, slopes @ maximum.covariance.times(slopes.T), maximum.df)


def restriction_test(maximum: Maximum, restrictions: Array, null: Array | float = 0.0) -> ChiSquare:
    """Test that `restrictions @ (theta - null)` is zero, for independent rows."""
    escapes = maximum.peak.escapes(restrictions)
    if escapes is not None and escapes.any():
        return ChiSquare(np.nan, len(restrictions), np.nan)
    covariance = restrictions @ maximum.covariance.times(restrictions.T)
    return quadratic_test(restrictions @ (maximum.theta - null), covariance, maximum.df)


def quadratic_test(values: Array, covariance: Array, design_df: float = np.inf) -> ChiSquare:
    """Test that estimates with this covariance are all zero; NaN if it is singular.

    With finite `design_df` the reference is Korn and Graubard's adjusted F, which allows for
    the noise in a covariance estimated from few sampling units. For one value it is the t test.
    """
    df, variances = len(values), covariance.diagonal()
    if not df or df > design_df or not (variances > 0).all():
        return ChiSquare(np.nan, df, np.nan)
    se = np.sqrt(variances)
    sizes, axes = np.linalg.eigh(covariance / np.outer(se, se))
    if sizes[0] < _NO_VARIANCE:
        return ChiSquare(np.nan, df, np.nan)
    statistic = float(((values / se) @ axes) ** 2 @ (1 / sizes))
    if np.isinf(design_df):
        return ChiSquare(statistic, df, float(special.chdtrc(df, statistic)))
    left = design_df - df + 1
    ratio = statistic * left / (design_df * df)
    return ChiSquare(statistic, df, float(special.fdtrc(df, left, ratio)))


def _distinct(positions: Array, basis: Array | None) -> Array:
    """Choose among internal parameters a largest set that no spacing ties together."""
    chosen: list[int] = []
    if basis is None:
        return np.sort(np.unique(positions, return_index=True)[1])
    for place in range(len(positions)):
        if np.linalg.matrix_rank(basis[positions[[*chosen, place]]]) > len(chosen):
            chosen.append(place)
    return np.array(chosen, int)
