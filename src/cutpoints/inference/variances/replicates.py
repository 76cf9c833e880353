"""Variances from replicate weights: sum_r c_r (estimate_r - estimate)(estimate_r - estimate)'."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutpoints.inference.variances.sandwich import SamplingUnits, Sandwich, outer_sum
from cutpoints.inference.variances.variance import Reference, Variance
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.links import Array

_RANK_TOLERANCE = 1e-10  # of squared singular values


@dataclass(frozen=True, kw_only=True)
class ReplicateUnits(SamplingUnits):
    """Respondents whose clusters and strata are known only through replicate weights.

    Attributes
    ----------
    replicates
        (replicate, respondent), on the scale of `weights`.
    coefficients
        Each replicate's c_r.
    stated_df
        The degrees of freedom that the survey's makers give, if any.
    """

    names: tuple[str, ...]
    replicates: Array
    coefficients: Array
    stated_df: float | None

    @property
    def degrees_of_freedom(self) -> float:
        """The rank of the replicate weights less one, as in R's survey."""
        return self.stated_df or max(self._rank - 1.0, 1.0)

    @cached_property
    def _rank(self) -> int:
        squares = np.linalg.eigvalsh(self.replicates @ self.replicates.T)
        return int((squares > _RANK_TOLERANCE * squares[-1]).sum())

    def spread(self, deviations: Array) -> Array:
        """Return the covariance that (replicate, quantity) deviations from an estimate give."""
        return outer_sum(deviations, self.coefficients)

    def deviations_of_total(self, scores: Matrix) -> Array:
        """Return how far each replicate moves the weighted sum of (respondent, quantity) scores."""
        weights = np.ones(scores.shape[0]) if self.weights is None else self.weights
        return np.asarray(self.replicates @ scores - weights @ scores)

    def variance_of_total(self, scores: Matrix) -> Array:
        return self.spread(self.deviations_of_total(scores))


@dataclass(frozen=True, eq=False, kw_only=True)
class Replicated(Sandwich):
    """The scatter of the replicates' estimates.

    Replicates cannot show that a quantity rests on a few respondents. The variance of the same
    weights for `independent` respondents does, so it limits the degrees of freedom.
    """

    independent: Variance

    def degrees_of_freedom(self, jacobian: Matrix) -> Array:
        return np.minimum(self.independent.degrees_of_freedom(jacobian), self.df)

    def reference(self, restrictions: Array) -> Reference:
        return min(self.independent.reference(restrictions), super().reference(restrictions))
