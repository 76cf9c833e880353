"""Errors that allow one person's answers to be related, beside the model's own likelihood."""

from dataclasses import dataclass

import numpy as np

from cutpoints.inference.covariance import Covariance
from cutpoints.inference.variances.variance import Reference, Variance
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.links import Array

_LEAST_SHARE = 0.25  # Noise in a few people's products could otherwise leave no variance at all.


@dataclass(frozen=True, eq=False, kw_only=True)
class RelatedAnswers(Variance):
    """Errors and Wald tests come from `errors`; likelihood ratios and profiles from `model`."""

    errors: Variance
    model: Variance

    from_model = False

    @classmethod
    def of(cls, errors: Variance, model: Variance) -> "RelatedAnswers":
        """Join the two."""
        return cls(
            errors.covariance, "robust", errors.df, blind=errors.blind, errors=errors, model=model
        )

    def degrees_of_freedom(self, jacobian: Matrix) -> Array:
        return self.errors.degrees_of_freedom(jacobian)

    def reference(self, restrictions: Array) -> Reference:
        return self.errors.reference(restrictions)

    def ratio_p_value(self, statistic: float, count: int, restrictions: Array) -> float:
        return self.model.ratio_p_value(statistic, count, restrictions)

    def ratio_roots(self, label: str, slopes: Array, level: float) -> tuple[float, float]:
        return self.model.ratio_roots(label, slopes, level)

    def as_regression(self, restrictions: Array) -> tuple[float, float]:
        return self.model.as_regression(restrictions)

    def restricted(self, theta: Array) -> Array:
        return self.errors.restricted(theta)

    def plausible(self, theta: Array, count: int, rng: np.random.Generator) -> Array:
        return self.errors.plausible(theta, count, rng)

    def spread_limits(
        self, label: str, value: float, se: float, level: float
    ) -> tuple[float, float] | None:
        return self.errors.spread_limits(label, value, se, level)


def with_products(covariance: Covariance, bread: Covariance, products: Array) -> Covariance:
    """Add B C B, where C sums the products of the scores of one person's different answers."""
    values, vectors = np.linalg.eigh(bread.matrix)
    root = vectors * np.sqrt(np.maximum(values, 0))
    growth, axes = np.linalg.eigh(root.T @ products @ root)
    axes = root @ axes
    return Covariance(covariance.matrix + axes * np.maximum(growth, _LEAST_SHARE - 1) @ axes.T)
