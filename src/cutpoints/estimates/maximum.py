"""A maximum of the likelihood, with intervals by the delta method."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from cutpoints.errors import ModelError
from cutpoints.estimates.estimate import (
    Estimate,
    Jacobian,
    Quantity,
    Range,
    Summary,
    check_level,
    slopes_at,
)
from cutpoints.estimates.optimum import Optimum
from cutpoints.estimates.small_spreads import away_from_zero
from cutpoints.inference.covariance import Covariance
from cutpoints.inference.variances.variance import Variance, t_quantile
from cutpoints.likelihood.bounds import MOST_DENSE
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.modes import ConditionalModes
from cutpoints.model.integration import integrated
from cutpoints.model.problem import Problem
from cutpoints.parallel import slices

MAX_COVARIANCE = 10_000

# Each range's map to the real line, its inverse, and its derivative.
_SCALES = {
    "positive": (np.log, np.exp, lambda x: 1 / x),
    "probability": (special.logit, special.expit, lambda p: 1 / (p * (1 - p))),
    "correlation": (np.arctanh, np.tanh, lambda r: 1 / (1 - r * r)),
}


@dataclass(frozen=True)
class MLEstimate(Estimate):
    """A fitted model.

    Attributes
    ----------
    peak
        The bare optimum, with the inverse information and any limit that was taken.
    variance
        The covariance in use, and the distributions for intervals and tests.
    method
        The estimator, in words.
    notes
        Warnings for the user.
    """

    problem: Problem
    optimum: Optimum
    variance: Variance
    method: str = "maximum likelihood"
    notes: tuple[str, ...] = ()
    bias_reduced: bool = False
    quadrature: int | None = None
    robust: bool | None = None
    small_sample: bool = True

    @property
    def theta(self) -> Array:
        return self.optimum.theta

    @property
    def covariance(self) -> Covariance:
        """The covariance in use."""
        return self.variance.covariance

    @cached_property
    def reported_df(self) -> Array:
        """The degrees of freedom of each reported parameter."""
        return self.variance.degrees_of_freedom(self._reported_slopes)

    @cached_property
    def without_error(self) -> Array:
        """Which reported parameters the design cannot estimate an error for."""
        if self.variance.blind is None:
            return np.zeros(self.layout.size, bool)
        return self.variance.unknown(self._reported_slopes)

    @cached_property
    def _reported_slopes(self) -> Matrix:
        return self.layout.jacobian(self.theta)

    @property
    def evaluations(self) -> int:
        return 1

    @property
    def gradient_width(self) -> int:
        # Longer gradients are sparse, and a row touches few of the group effects.
        size = len(self.theta)
        return size if size <= MOST_DENSE else min(self.layout.size, MOST_DENSE)

    @property
    def loglik(self) -> float:
        """The log-likelihood, with sampling weights as they were given."""
        return float(self.optimum.value * self.problem.data.weight_scale)

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return self._criterion(2)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with respondents as the sample size."""
        return self._criterion(np.log(self.problem.data.nobs))

    @cached_property
    def group_modes(self) -> tuple[ConditionalModes, Array, list[slice]]:
        """The standardised effects' modes, their derivatives, and each grouping's share of them."""
        function = integrated(self.problem)
        return *function.mode_slopes(self.theta), function.rows.spans_as_given

    @cached_property
    def theta_for_effects(self) -> Array:
        """The parameters at which to judge how uncertain the groups' own effects are."""
        if not self.small_sample:
            return self.theta
        return away_from_zero(self.problem, self.theta, self.covariance)

    def _criterion(self, penalty: float) -> float:
        if not self.variance.has_likelihood:
            raise ModelError(
                "AIC and BIC have no meaning under a survey design, because its weighted or "
                "clustered log-likelihood is not a likelihood. Use the design-based Wald tests "
                "of test_terms()."
            )
        return float(penalty * self.layout.dimension - 2 * self.loglik)

    def expected(self, quantity: Quantity) -> Array:
        return quantity(self.theta)

    def summarise(
        self,
        quantity: Quantity,
        level: float = 0.95,
        *,
        jacobian: Jacobian | None = None,
        within: Range = "real",
    ) -> Summary:
        value = np.asarray(quantity(self.theta), dtype=float)
        slopes = slopes_at(self.theta, quantity, jacobian)
        se, df = (part.reshape(value.shape) for part in self.errors(slopes))
        return Summary(value, se, *self.interval(value, se, level, within, df))

    def errors(self, slopes: Matrix) -> tuple[Array, Array]:
        """Return standard errors and their degrees of freedom."""
        se = np.sqrt(np.maximum(self.covariance.variances(slopes), 0))
        # An average keeps its error unless it rests mostly on terms that have none.
        se[self.variance.unknown(slopes, share=0.5)] = np.nan
        return se, self.variance.degrees_of_freedom(slopes)

    @np.errstate(all="ignore")
    def interval(
        self, value: Array, se: Array, level: float, within: Range, df: Array
    ) -> tuple[Array, Array]:
        """Return a Wald interval, built on the scale that keeps it within the range."""
        check_level(level)
        reach = se * t_quantile(df, level)
        if within not in _SCALES:
            return value - reach, value + reach
        forward, back, slope = _SCALES[within]
        middle, reach = forward(value), reach * slope(value)
        at_end = np.isinf(middle) & np.isfinite(se)
        return np.where(at_end, value, back(middle - reach)), np.where(
            at_end, value, back(middle + reach)
        )

    @np.errstate(all="ignore")
    def chance_positive(self, quantity: Quantity, jacobian: Jacobian | None = None) -> Array:
        value, slopes = quantity(self.theta), slopes_at(self.theta, quantity, jacobian)
        se, df = (part.reshape(np.shape(value)) for part in self.errors(slopes))
        return np.where(se == 0, value > 0, special.stdtr(df, value / se))

    def plausible(self, count: int, rng: np.random.Generator) -> Array:
        theta = self.variance.plausible(self.theta, count, rng)
        for cut_layout in self.layout.cuts.values():
            if not cut_layout.log_gaps:  # Normal noise can swap two close cut points.
                theta[:, cut_layout.table[:, 0]] = np.sort(theta[:, cut_layout.table[:, 0]])
        return theta

    def reported(self, level: float = 0.95) -> Summary:
        layout = self.layout
        value, se, low, high = self.summarise(
            layout.natural, level, jacobian=lambda _: self._reported_slopes
        )
        se[self.without_error] = low[self.without_error] = high[self.without_error] = np.nan
        if self.optimum.signs is not None:
            unbounded = self.optimum.signs != 0
            value[unbounded] = self.optimum.signs[unbounded] * np.inf
            se[unbounded] = low[unbounded] = high[unbounded] = np.nan
        for within in {kind.within for kind in layout.kinds.values()} - {"real"}:
            if (rows := layout.within(within)).any():
                # A parameter held at its boundary has no standard error.
                se[rows] = np.where(se[rows] > 1e-7 * np.abs(value[rows]), se[rows], np.nan)
                low[rows], high[rows] = self.interval(
                    value[rows], se[rows], level, within, self.reported_df[rows]
                )
        if (rows := layout.of_kind("sd")).any():
            value[rows] = layout.natural(self.variance.restricted(self.theta))[rows]
        return Summary(value, se, low, high)

    def reported_covariance(self) -> Array:
        if (size := len(self.layout.labels)) > MAX_COVARIANCE:
            raise ModelError(
                f"The covariance of {size:,} parameters would take {8e-9 * size**2:.1f} GB, and "
                f"the limit is {MAX_COVARIANCE:,} parameters. se, tidy(), tests and predictions "
                "do not need it. To have it, round the answers to fewer values."
            )
        jacobian, matrix = self.layout.jacobian(self.theta), np.empty((size, size))
        for part in slices(size, 256):
            picked = np.eye(size, part.stop - part.start, -part.start)
            matrix[:, part] = jacobian @ self.covariance.times(jacobian.T @ picked)
        unknown = np.isnan(self.point.se)
        matrix[unknown] = matrix[:, unknown] = np.nan
        return matrix
