"""Score tests whose variance comes from the sampling units instead of from the model."""

import numpy as np

from cutpoints.analysis.vignettes.assumptions.directions import inverse_root
from cutpoints.errors import ModelError
from cutpoints.inference.variances.variance import Reference
from cutpoints.likelihood.links import Array

_MOST_SCATTER = 2.0  # times what the model and the weights lead one to expect


def tempered(columns: Array, scatter: Array, expected: float) -> Array:
    """Shrink the directions in which the respondents' scores `scatter` far more than `expected`.

    An answer of probability p has a score of about 1 / √p. A few rare ones would otherwise pass
    for one huge design effect, and the correction for it would drown every other direction.
    """
    values, vectors = np.linalg.eigh(columns.T @ scatter @ columns)
    return columns @ vectors / np.sqrt(np.maximum(values / (_MOST_SCATTER * expected), 1))


def hotelling(score: Array, variance: Array, design_df: float) -> tuple[float, float]:
    """Return the quadratic form in the inverse of the design-based variance, with its F test."""
    df = len(score)
    if design_df < df:
        raise ModelError(
            f"information='opg' needs more sampling units: the design has {design_df:,.0f} degrees "
            f"of freedom and a test has {df:,}. The default, 'expected', works with few."
        )
    statistic = float(((score @ inverse_root(variance)) ** 2).sum())
    return statistic, Reference.hotelling(df, design_df).p_value(statistic, df)
