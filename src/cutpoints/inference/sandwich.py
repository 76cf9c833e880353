"""Design-based and robust covariances, from the scores of sampling units."""

from dataclasses import dataclass

import numpy as np

from cutpoints.inference.covariance import Covariance
from cutpoints.likelihood.columns import Matrix, summed_by
from cutpoints.likelihood.links import Array


@dataclass(frozen=True)
class SamplingUnits:
    """How respondents were drawn: in units, within strata.

    Attributes
    ----------
    unit
        The unit of each respondent, or None if each is their own.
    stratum
        The stratum of each unit.
    sampled
        How many units each stratum has, including those with no row in the analysis.
    unsampled
        The share of each stratum's population that was left out: 1 - f.
    weights, copies
        What multiplies a respondent's score, and how many separate units a row stands for.
    """

    unit: Array | None
    stratum: Array
    sampled: Array
    unsampled: Array
    weights: Array | None = None
    copies: Array | None = None

    @property
    def degrees_of_freedom(self) -> float:
        """Units less strata, counting those with a row in the analysis, as R's survey does."""
        present = self.stratum if self.unit is None else self.stratum[np.unique(self.unit)]
        units = len(present) if self.copies is None else self.copies.sum()
        return float(max(units - np.count_nonzero(np.bincount(present)), 1))

    def variance_of_total(self, scores: Matrix) -> Array:
        """Return the covariance of the weighted sum of the (respondent, quantity) `scores`."""
        unit = np.arange(scores.shape[0]) if self.unit is None else self.unit
        totals = summed_by(scores, unit, len(self.stratum), self.weights)
        copies = np.ones(len(self.stratum)) if self.copies is None else self.copies
        # A stratum taken whole adds nothing, even if it has a single unit.
        factor = self.unsampled * self.sampled / np.maximum(self.sampled - 1, 1)
        by_stratum = summed_by(totals, self.stratum, len(self.sampled), copies)
        return outer_sum(totals, factor[self.stratum] * copies) - outer_sum(
            by_stratum, factor / self.sampled
        )


def sandwich(bread: Covariance, meat: Array) -> Covariance:
    """Return bread x meat x bread."""
    return Covariance(bread.times(bread.times(meat).T))


def outer_sum(rows: Matrix, weights: Array) -> Array:
    """Return the weighted sum of each row's outer product with itself."""
    product = rows.T @ (rows * weights[:, None])
    return product if isinstance(product, np.ndarray) else product.toarray()
