"""How uncertain an estimate is: a covariance, and the distribution that goes with each test."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from cutpoints.inference.covariance import Covariance, ScaledCovariance
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.links import Array

FEW_PER_SLOPE = 25
"""With more answers for each slope, overfitting makes a likelihood ratio under 4% too large."""

BLIND_SHARE = 0.01
"""A parameter has no error if more of its variance than this cannot be estimated."""


class Reference(NamedTuple):
    """A Wald statistic W of k restrictions is referred to F(k, df) as `scale` W / k."""

    df: float = np.inf
    scale: float = 1.0

    @classmethod
    def hotelling(cls, count: int, df: float) -> "Reference":
        """For a covariance estimated on `df` degrees of freedom: Korn and Graubard's adjusted F."""
        return cls() if np.isinf(df) else cls(df - count + 1, (df - count + 1) / df)

    def p_value(self, statistic: float, count: int) -> float:
        """Return the upper tail; NaN if no degrees of freedom are left."""
        if np.isinf(self.df):
            return float(special.chdtrc(count, statistic))
        return float(special.fdtrc(count, self.df, self.scale * statistic / count))


@dataclass(frozen=True, eq=False)
class Variance:
    """The inverse information, with normal and chi-square tests. Other variances extend it.

    Derivatives and restrictions are (quantity, internal parameter).

    Attributes
    ----------
    name
        The kind of error, as it is printed.
    df
        The most degrees of freedom that a quantity can have.
    why_no_ratio
        Why differences in the log-likelihood cannot be tested, or None if they can.
    has_likelihood
        Whether the log-likelihood is one, so that AIC and BIC have a meaning.
    blind
        B such that |B c|^2 is the part of c's variance on which the design has no information.
    """

    covariance: Covariance
    name: str = "model-based"
    df: float = np.inf
    why_no_ratio: str | None = None
    has_likelihood: bool = True
    blind: Array | None = None
    test_name: ClassVar[str] = "adjusted F"
    from_model: ClassVar[bool] = True  # whether it takes the model's word for how answers scatter

    def degrees_of_freedom(self, jacobian: Matrix) -> Array:
        """Return the degrees of freedom of each quantity's t distribution."""
        return np.broadcast_to(self.df, jacobian.shape[0])

    def joint(self, restrictions: Array) -> Array:
        """Return the covariance that a Wald test of these restrictions uses."""
        return restrictions @ self.covariance.times(restrictions.T)

    def reference(self, restrictions: Array) -> Reference:
        """Return the distribution of the Wald statistic of independent restrictions."""
        return Reference.hotelling(len(restrictions), self.df)

    def ratio_p_value(self, statistic: float, count: int, restrictions: Array) -> float:
        """Return the p-value of a likelihood ratio that frees `count` parameters."""
        if self.unknown(restrictions).any():
            return np.nan
        df, units = self.as_regression(restrictions)
        wald = statistic if np.isinf(df) else df * np.expm1(min(statistic / units, 500))
        return Reference(df).p_value(wald, count)

    def ratio_roots(self, label: str, slopes: Array, level: float) -> tuple[float, float]:
        """Return the root of the deviance at the two ends of a parameter's profile interval."""
        df, units = self.as_regression(slopes)
        t = float(t_quantile(df, level))
        root = t if np.isinf(df) else float(np.sqrt(units * np.log1p(t * t / df)))
        return root, root

    def as_regression(self, restrictions: Array) -> tuple[float, float]:
        """Return the residual df and the n of the linear model that a likelihood ratio is like.

        There the deviance of q restrictions is exactly n log(1 + q F / df).
        """
        return np.inf, np.inf

    def restricted(self, theta: Array) -> Array:
        """Return the parameters with the group spreads that are reported."""
        return theta

    def plausible(self, theta: Array, count: int, rng: np.random.Generator) -> Array:
        """Return vectors around `theta` that reflect this uncertainty, as (draw, parameter)."""
        return theta + self.covariance.noise(count, rng)

    def spread_limits(
        self, label: str, value: float, se: float, level: float
    ) -> tuple[float, float] | None:
        """Return an interval for a group standard deviation, if Wald's will not do."""
        return None

    def unknown(self, jacobian: Matrix, share: float = BLIND_SHARE) -> Array:
        """Say which quantities owe more than `share` of their variance to blind directions."""
        if self.blind is None:
            return np.zeros(jacobian.shape[0], bool)
        lost = ((jacobian @ self.blind.T) ** 2).sum(axis=1)
        return lost > share * self.covariance.variances(jacobian) + 1e-20

    def with_effects(self, covariance: Covariance, slopes: Array) -> "Variance":
        """Extend this to effects that follow the parameters at these `slopes`, and have noise."""
        blind = None if self.blind is None else np.hstack([self.blind, self.blind @ slopes.T])
        return _WithEffects(covariance, self.name, self.df, blind=blind, own=self, slopes=slopes)


@dataclass(frozen=True, eq=False, kw_only=True)
class FewAnswers(Variance):
    """The model's variance where the slopes overfit, corrected as in a normal regression."""

    answers: float
    residual_df: float

    @classmethod
    def of(cls, textbook: Covariance, answers: float, slopes: int) -> "FewAnswers":
        """Count the latent error's variance over the residual df, and not over the answers."""
        df = max(answers - slopes - 1, 1)
        return cls(ScaledCovariance(textbook, answers / df), answers=answers, residual_df=df)

    def degrees_of_freedom(self, jacobian: Matrix) -> Array:
        return np.broadcast_to(float(self.residual_df), jacobian.shape[0])

    def reference(self, restrictions: Array) -> Reference:
        return Reference(self.residual_df)

    def as_regression(self, restrictions: Array) -> tuple[float, float]:
        return self.residual_df, self.answers


@dataclass(frozen=True, eq=False, kw_only=True)
class _WithEffects(Variance):
    own: Variance
    slopes: Array

    def degrees_of_freedom(self, jacobian: Matrix) -> Array:
        count = self.slopes.shape[1]
        total = np.asarray(jacobian[:, :count] + jacobian[:, count:] @ self.slopes)
        df = self.own.degrees_of_freedom(total)
        if np.isinf(df).all():
            return df
        # Only the parameters' part of the variance is uncertain.
        part = self.own.covariance.variances(total) / (self.covariance.variances(jacobian) + 1e-300)
        return df / np.clip(part, 1e-4, 1) ** 2


def t_quantile(df: Array | float, level: float) -> Array:
    """Return the multiple of a standard error that an interval reaches on each side."""
    df, tail = np.asarray(df), (1 + level) / 2
    if not df.size or df.min() == df.max():
        most = df.max(initial=1)
        return np.asarray(special.ndtri(tail) if np.isinf(most) else special.stdtrit(most, tail))
    if df.size <= 1_000:
        return special.stdtrit(df, tail)
    # A quantile takes a microsecond, and its log is nearly linear in 1 / df.
    grid = np.linspace(1e-9, 1, 1_000)
    return np.exp(np.interp(1 / df, grid, np.log(special.stdtrit(1 / grid, tail))))
