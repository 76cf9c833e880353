"""Score tests whose variance comes from the sampling units instead of from the model."""

import numpy as np
from scipy import special

from cutpoints.analysis.vignettes.assumptions.directions import inverse_root
from cutpoints.errors import ModelError
from cutpoints.likelihood.links import Array

_MOST_SCATTER = 2.0  # times what the model and the weights lead one to expect


def tempered(columns: Array, scatter: Array, expected: float) -> Array:
    """Shrink the directions in which the respondents' scores `scatter` far more than `expected`.

    An answer of probability p has a score of about 1 / √p. A few rare ones would otherwise pass
    for one huge design effect, and the correction for it would drown every other direction.
    """
    values, vectors = np.linalg.eigh(columns.T @ scatter @ columns)
    return columns @ vectors / np.sqrt(np.maximum(values / (_MOST_SCATTER * expected), 1))


def rao_scott(score: Array, variance: Array, design_df: float) -> tuple[float, float]:
    """Return the statistic over its mean design effect, and a second-order p-value.

    `score` has the identity as its covariance under the model, so the eigenvalues of its
    design-based `variance` are the design effects. Only their sum and their sum of squares
    are needed, which few units can estimate where they could not invert the matrix.
    """
    total = np.trace(variance)
    if not total > 0:
        return np.nan, np.nan
    ratio, df = score @ score / total, total**2 / (variance**2).sum()
    if design_df > df + 1e-6:
        # Noise spreads estimated eigenvalues apart. This is Huynh and Feldt's correction.
        df = np.clip(((design_df + 1) * df - 2) / (design_df - df), 1, len(score))
    return float(ratio * len(score)), float(special.fdtrc(df, df * design_df, ratio))


def hotelling(score: Array, variance: Array, design_df: float) -> tuple[float, float]:
    """Return the quadratic form in the inverse of the design-based variance, with its F test."""
    df = len(score)
    if design_df < df:
        raise ModelError(
            f"information='opg' needs more sampling units: the design has {design_df:,.0f} degrees "
            f"of freedom and a test has {df:,}. The default, 'expected', works with few."
        )
    statistic, left = float(((score @ inverse_root(variance)) ** 2).sum()), design_df - df + 1
    return statistic, float(special.fdtrc(df, left, statistic * left / (df * design_df)))
