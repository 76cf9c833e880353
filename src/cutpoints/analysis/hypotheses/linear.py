"""Linear hypotheses about the reported parameters, and joint tests of a variable."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutpoints.analysis.effects.averages import Combination
from cutpoints.analysis.effects.evidence import evidence_name
from cutpoints.analysis.findings import table_of, wald_name, wald_row
from cutpoints.analysis.hypotheses.restrictions import Restriction, restrictions_of
from cutpoints.analysis.hypotheses.wald import ChiSquare, zero_test
from cutpoints.data.formula import contains, variables
from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import ModelError, listing
from cutpoints.estimates.boundary import allowing_for_limit
from cutpoints.estimates.estimate import Estimate, check_level
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.likelihood.columns import dense
from cutpoints.likelihood.links import Array

_TIED = 1e-8


@dataclass(frozen=True, repr=False, eq=False)
class LinearTest(Printable):
    """A test of one or more linear equations in the parameters.

    Attributes
    ----------
    statistic, df, p_value
        The Wald chi-square of all the equations together, how many of them are independent, and
        the p-value. A posterior has no such test, so its statistic and p-value are NaN.
    estimates
        Each equation's left side less its right, with its error and interval, and its own
        `p_value`, or for a posterior `p_positive`.
    """

    hypothesis: str
    statistic: float
    df: int
    p_value: float
    estimates: pd.DataFrame
    level: float
    about: str
    _joint: pd.DataFrame | None

    def tidy(self) -> pd.DataFrame:
        """Return a fit's one row of `statistic`, `df` and `p_value`; a posterior's `estimates`."""
        return (self.estimates if self._joint is None else self._joint).copy()

    def blocks(self) -> Sequence[Block]:
        joint = []
        if self._joint is not None:
            joint = [
                self._joint[["statistic", "df", "p_value"]],
                *filter(None, self._joint["note"]),
            ]
        each = f"Each difference alone, with {100 * self.level:.10g}% intervals:"
        return [Heading("Test of a hypothesis"), self.about, *joint, each, self.estimates]


def linear_test(estimate: Estimate, hypothesis: str | Sequence[str], level: float) -> LinearTest:
    """Test the equations together, and summarise each."""
    check_level(level)
    texts = list(hypothesis) if isinstance(hypothesis, list | tuple) else [hypothesis]
    if not all(isinstance(text, str) for text in texts):
        raise ModelError("A hypothesis is text, like 'a = b, c = 0'.")
    text, layout = ", ".join(map(str, texts)), estimate.layout
    found = restrictions_of(text, list(layout.labels), _by_term(estimate))
    found = list({each.name: each for each in found}.values())
    weights, constants = (np.array(part) for part in list(zip(*found, strict=True))[1:])
    used = weights.any(axis=0)
    if (spreads := used & layout.of_kind("sd")).any():
        raise ModelError(
            f"A Wald test does not hold for {listing(layout.labels[spreads])}, which cannot be "
            "negative. Use test_variances(), or the interval in tidy()."
        )
    weights = weights[:, used]

    def by_parameter(theta: Array) -> Array:
        return dense(layout.jacobian(theta)[np.flatnonzero(used)])

    slopes = weights @ by_parameter(estimate.theta)

    def quantity(theta: Array) -> Array:
        return layout.natural(theta)[..., used] @ weights.T + constants

    values = quantity(estimate.theta)
    sizes = np.linalg.norm(np.abs(weights) @ np.abs(by_parameter(estimate.theta)), axis=1)
    free = slopes if layout.basis is None else slopes @ layout.basis
    kept = _independent(found, values, free, sizes)
    combination = Combination(
        allowing_for_limit(estimate, estimate),
        quantity,
        lambda theta: weights @ by_parameter(theta),
    )
    estimates = pd.DataFrame(
        combination.tested(level, "latent").T,
        pd.Index([each.name for each in found], name="difference"),
        ["estimate", "se", "low", "high", evidence_name(estimate)],
    )
    if not isinstance(estimate, MLEstimate):
        about = f"The posterior of {text}. p_positive is the chance that the left side is larger."
        return LinearTest(text, np.nan, len(kept), np.nan, estimates, level, about, None)
    # A sum has no error if it leans on a parameter that has none, however little.
    estimates.loc[estimate.variance.unknown(slopes), estimates.columns[1:]] = np.nan
    test = ChiSquare(np.nan, len(kept), np.nan)
    if np.isfinite(estimate.point.estimate[used]).all():
        test = zero_test(estimate.variance, values[kept], slopes[kept])
    row = wald_row(test, estimate)
    about = wald_name(estimate).replace("tests", "test") + " that all these differences are zero."
    return LinearTest(text, *test, estimates, level, about, table_of({text: row}, "hypothesis"))


def _by_term(estimate: Estimate) -> dict[str, list[int]]:
    """Return the parameters of each variable and each term, with those of its interactions."""
    layout, columns = estimate.layout, estimate.problem.schema.types
    designs = dict(zip(("coef", "threshold", "scale"), layout.designs, strict=True))
    found: dict[str, list[int]] = defaultdict(list)
    for kind, design in designs.items():
        for term in design.terms:
            places = [
                place
                for place, each in enumerate(layout.parameters)
                if each.kind == kind and each.term == str(term)
            ]
            margins = [str(other) for other in design.terms if contains(term, other)]
            for name in dict.fromkeys([*variables((term,), columns), *margins]):
                # Vignettes make reporting style a question of its own.
                if kind == "coef" or not layout.spec.vignettes:
                    found[name] += places
                if kind != "coef":
                    found[f"{kind}:{name}"] += places
    return {name: places for name, places in found.items() if places}


def _independent(found: list[Restriction], values: Array, slopes: Array, sizes: Array) -> list[int]:
    """Choose the restrictions that the earlier ones, or the model's own ties, do not imply."""
    kept: list[int] = []
    sizes = np.where(sizes > 0, sizes, 1)
    values, slopes = values / sizes, slopes / sizes[:, None]
    for place, each in enumerate(found):
        mix = np.linalg.lstsq(slopes[kept].T, slopes[place])[0]
        if np.linalg.norm(slopes[place] - mix @ slopes[kept]) > _TIED:
            kept.append(place)
        elif abs(values[place] - mix @ values[kept]) > 1e-6:
            raise ModelError(
                f"'{each.name} = 0' contradicts the equations before it, or the model itself."
            )
    if not kept:
        raise ModelError("That hypothesis holds whatever the data, so there is nothing to test.")
    return kept
