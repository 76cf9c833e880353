"""Surrogate residuals (Liu and Zhang) and probability-scale residuals (Li and Shepherd)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutpoints.analysis.checks.answered import Answered
from cutpoints.choices import Residual
from cutpoints.errors import check_choice
from cutpoints.estimates.estimate import Estimate
from cutpoints.likelihood.links import Array
from cutpoints.parallel import in_order, slices

_ROWS_AT_ONCE = 32_768
_CERTAIN = 100  # error scales between the mean and the nearest cut point


@dataclass(frozen=True)
class Residuals:
    """A residual and a fitted latent mean for each of `people`.

    The residual is NaN where cut points cross, and the mean where separation carries it off.
    """

    people: Answered
    values: Array
    fitted: Array

    @classmethod
    def of(
        cls,
        estimate: Estimate,
        kind: str,
        question: str | None,
        rng: np.random.Generator,
        most: int | None = None,
    ) -> "Residuals":
        """Compute them for everyone who answered; `most` limits the people behind counts."""
        check_choice("kind", kind, Residual)
        people, link = (
            Answered.of(estimate, question, "known").people(most),
            estimate.layout.link,
        )
        known = people.predictive.parameters
        # Estimated group effects are shrunk, so only a draw of them leaves errors that follow F.
        theta = known.plausible(1, rng)[0] if estimate.problem.spec.multilevel else known.theta
        # Zero would put a residual at the end of an unbounded answer.
        uniform = np.maximum(rng.random(len(people)), np.finfo(float).epsneg)

        @np.errstate(all="ignore")
        def of_rows(rows: slice) -> Array:
            part = people.take(rows)
            equation = part.predictive.equation
            lower, upper = equation.limits(theta, part.low, part.high)
            if kind == "surrogate":
                values = link.truncated(lower, upper, uniform[rows]) - link.centre
            else:
                values = link.cdf(lower) + link.cdf(upper) - 1
            if equation.levels > 2 and people.cut_layout.design.width:
                values = np.where(equation.crossed(theta), np.nan, values)
            fitted = estimate.layout.latent(theta, equation.mean(theta))
            certain = (lower < -_CERTAIN) & (upper > _CERTAIN)
            return np.array([values, np.where(certain, np.nan, fitted)])

        pieces = in_order(of_rows, slices(len(people), _ROWS_AT_ONCE))
        return cls(people, *np.concatenate(list(pieces), axis=1))

    def defined(self) -> "Residuals":
        """Leave out the people who have no residual."""
        rows = np.flatnonzero(np.isfinite(self.values))
        if len(rows) == len(self.values):
            return self
        return Residuals(self.people.take(rows), self.values[rows], self.fitted[rows])


def residuals(
    estimate: Estimate, kind: str, question: str | None, rng: np.random.Generator
) -> pd.Series:
    """Return each person's residual under the label of their row."""
    found = Residuals.of(estimate, kind, question, rng)
    return pd.Series(found.values, estimate.problem.data.index[found.people.respondents], name=kind)
