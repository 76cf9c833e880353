"""Errors clustered on a few weighted groups, whose spread still needs the model's correction."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cutpoints.inference.variances.sandwich import Sandwich
from cutpoints.inference.variances.variance import Reference, Variance
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.links import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class WeightedGroups(Sandwich):
    """The sandwich `errors`, with the spreads of `model`, whose own errors are `model_se`."""

    errors: Variance
    model: Variance
    model_se: Mapping[str, float]

    @classmethod
    def of(cls, errors: Variance, model: Variance, model_se: Mapping[str, float]) -> Sandwich:
        """Join the two."""
        shared = errors.covariance, errors.name, errors.df, errors.why_no_ratio, False, errors.blind
        return cls(*shared, errors=errors, model=model, model_se=model_se)

    def degrees_of_freedom(self, jacobian: Matrix) -> Array:
        return self.errors.degrees_of_freedom(jacobian)

    def reference(self, restrictions: Array) -> Reference:
        return self.errors.reference(restrictions)

    def restricted(self, theta: Array) -> Array:
        return self.model.restricted(theta)

    def spread_limits(
        self, label: str, value: float, se: float, level: float
    ) -> tuple[float, float] | None:
        # A sandwich of a few groups' squared effects is usually too small.
        return self.model.spread_limits(label, value, np.fmax(se, self.model_se[label]), level)
