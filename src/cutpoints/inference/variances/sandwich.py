"""Design-based and robust covariances, from the scores of sampling units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutpoints.inference.covariance import Covariance
from cutpoints.inference.variances.variance import Variance
from cutpoints.likelihood.columns import Matrix, dense, summed_by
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

    @cached_property
    def multiplicity(self) -> Array:
        """How many separate units each one stands for."""
        return np.ones(len(self.stratum)) if self.copies is None else self.copies

    @property
    def factors(self) -> Array:
        """(1 - f) n / (n - 1) for each stratum. One taken whole has 0, even with a single unit."""
        return self.unsampled * self.sampled / np.maximum(self.sampled - 1, 1)

    def totals(self, scores: Matrix) -> Matrix:
        """Return each unit's weighted sum of the (respondent, quantity) `scores`."""
        unit = np.arange(scores.shape[0]) if self.unit is None else self.unit
        return summed_by(scores, unit, len(self.stratum), self.weights)

    def scatter(self, totals: Matrix) -> Array:
        """Return the covariance of the sum of the units' totals."""
        by_stratum = summed_by(totals, self.stratum, len(self.sampled), self.multiplicity)
        return outer_sum(totals, self.factors[self.stratum] * self.multiplicity) - outer_sum(
            by_stratum, self.factors / self.sampled
        )

    def variance_of_total(self, scores: Matrix) -> Array:
        """Return the covariance of the weighted sum of the (respondent, quantity) `scores`."""
        return self.scatter(self.totals(scores))


class Sandwich(Variance):
    """A variance from the scatter of the sampling units' scores."""

    from_model = False


def sandwich(bread: Covariance, meat: Array) -> Covariance:
    """Return bread x meat x bread."""
    return Covariance(bread.times(bread.times(meat).T))


def outer_sum(rows: Matrix, weights: Array) -> Array:
    """Return the weighted sum of each row's outer product with itself."""
    return dense(rows.T @ (rows * weights[:, None]))
