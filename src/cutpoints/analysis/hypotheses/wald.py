"""Wald tests, against the distribution that the fit's variance gives."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cutpoints.errors import ModelError, suggestion
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.inference.variances.variance import BLIND_SHARE, Reference, Variance
from cutpoints.likelihood.columns import dense
from cutpoints.likelihood.links import Array

_NO_VARIANCE = 1e-12


class ChiSquare(NamedTuple):
    """A statistic on the chi-square scale, its degrees of freedom, and its p-value."""

    statistic: float
    df: int
    p_value: float


def wald_test(maximum: MLEstimate, labels: Iterable[str]) -> ChiSquare:
    """Test that the reported parameters with these labels are all zero.

    Parameters that a spacing ties together count once, and those without an error not at all.
    The statistic and the p-value are NaN if any is infinite, or if the sampling units are too few.
    """
    layout, labels = maximum.layout, list(labels)
    rows = layout.labels.get_indexer(labels)
    if (rows < 0).any():
        unknown = labels[int(rows.argmin())]
        raise ModelError(
            f"The model has no parameter '{unknown}'. {suggestion(unknown, layout.labels)}"
        )
    slopes = dense(layout.jacobian(maximum.theta)[rows])
    distinct = _distinct(layout.positions[rows], layout.basis)
    if maximum.optimum.signs is not None and maximum.optimum.signs[rows].any():
        return ChiSquare(np.nan, len(distinct), np.nan)
    values = layout.natural(maximum.theta)[rows[distinct]]
    return zero_test(maximum.variance, values, slopes[distinct])


def restriction_test(
    maximum: MLEstimate, restrictions: Array, null: Array | float = 0.0
) -> ChiSquare:
    """Test that `restrictions @ (theta - null)` is zero, for independent rows."""
    escapes = maximum.optimum.escapes(restrictions)
    if escapes is not None and escapes.any():
        return ChiSquare(np.nan, len(restrictions), np.nan)
    return zero_test(maximum.variance, restrictions @ (maximum.theta - null), restrictions)


def quadratic_test(values: Array, covariance: Array, reference: Reference) -> ChiSquare:
    """Test that estimates with this covariance are all zero; NaN if it is singular."""
    df, white = len(values), _inverse_root(covariance)
    if white is None or not reference.df > 0:
        return ChiSquare(np.nan, df, np.nan)
    statistic = float(((values @ white) ** 2).sum())
    return ChiSquare(statistic, df, reference.p_value(statistic, df))


def zero_test(variance: Variance, values: Array, slopes: Array) -> ChiSquare:
    """Test those combinations of the values that have an error."""
    white = _inverse_root(variance.joint(slopes))
    if white is None:
        return ChiSquare(np.nan, len(values), np.nan)
    if variance.blind is not None:
        lost = variance.blind @ slopes.T @ white
        shares, axes = np.linalg.eigh(lost.T @ lost)
        if shares[0] > BLIND_SHARE:
            return ChiSquare(np.nan, len(values), np.nan)
        white = white @ axes[:, shares <= BLIND_SHARE]
    reference = variance.reference(white.T @ slopes)
    return quadratic_test(values @ white, np.eye(white.shape[1]), reference)


def _inverse_root(covariance: Array) -> Array | None:
    """Return W with W' covariance W = I, or None if there is none."""
    if not len(covariance) or not (covariance.diagonal() > 0).all():
        return None
    se = np.sqrt(covariance.diagonal())
    sizes, axes = np.linalg.eigh(covariance / np.outer(se, se))
    return None if sizes[0] < _NO_VARIANCE else axes / np.sqrt(sizes) / se[:, None]


def _distinct(positions: Array, basis: Array | None) -> Array:
    """Choose among internal parameters a largest set that no spacing ties together."""
    chosen: list[int] = []
    if basis is None:
        return np.sort(np.unique(positions, return_index=True)[1])
    for place in range(len(positions)):
        if np.linalg.matrix_rank(basis[positions[[*chosen, place]]]) > len(chosen):
            chosen.append(place)
    return np.array(chosen, int)
