"""What each item does along the trait: its answers' probabilities, and its information."""

from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.items.scores import origin
from cutpoints.errors import ModelError
from cutpoints.estimates.estimate import Estimate
from cutpoints.likelihood.links import Array
from cutpoints.model.graded import graded

_POINTS, _REACH = 81, 4.0
WHOLE_SCALE = "(all)"


def item_curves(estimate: Estimate, trait: Any = None) -> pd.DataFrame:
    """Return the probability of each answer to each item, at values of the trait."""
    layout, values = graded(estimate.problem).layout, _trait_values(estimate, trait)
    chances = estimate.expected(
        lambda theta: layout.items.probabilities(theta, values - origin(estimate))
    )
    answers = [(item, level) for item, cuts in layout.cuts.items() for level in cuts.kept_levels]
    table = pd.DataFrame(answers, columns=["item", "answer"], dtype=object)
    table = table.loc[table.index.repeat(len(values))].reset_index(drop=True)
    return table.assign(trait=np.tile(values, len(answers)), probability=chances.ravel())


def information(estimate: Estimate, trait: Any = None) -> pd.DataFrame:
    """Return the information of each item and of the whole scale, at values of the trait."""
    layout, values = graded(estimate.problem).layout, _trait_values(estimate, trait)
    each = estimate.expected(
        lambda theta: layout.items.information(theta, values - origin(estimate))
    )
    table = pd.DataFrame(each.T, pd.Index(values, name="trait"), list(layout.cuts))
    table[WHOLE_SCALE] = each.sum(axis=0)
    return table


def _trait_values(estimate: Estimate, given: Any) -> Array:
    """By default they span nearly all the respondents."""
    if given is None:
        problem = graded(estimate.problem)
        means = problem.trait.prior(estimate.theta)[0]
        reach = _REACH * np.sqrt(1 + np.average(means**2, weights=problem.trait.weights))
        return origin(estimate) + np.linspace(-reach, reach, _POINTS)
    values = np.asarray(pd.to_numeric(np.ravel(given), errors="coerce"), float)
    if not (len(values) and np.isfinite(values).all()):
        raise ModelError(f"trait={given!r} must be numbers on the trait's scale, like [-2, 0, 2].")
    return values
