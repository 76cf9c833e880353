"""The most probable group effects, given the parameters."""

from typing import NamedTuple

import numpy as np

from cutpoints.likelihood.links import Array, Interval
from cutpoints.likelihood.random.curvature import Curvature
from cutpoints.likelihood.random.pattern import Pattern
from cutpoints.likelihood.random.rows import Placed
from cutpoints.likelihood.thresholds import sum_of_products

_MOST_STEPS = 100
_MOST_HALVINGS = 100  # in all: more means that rounding hides the way up


class ConditionalModes(NamedTuple):
    """The top of k(a) = sum of log p - a'a / 2, with what each row contributes there."""

    effects: Array
    value: float
    residual: Array  # what is left of k's gradient
    step: Array  # the Newton step that would remove it
    curvature: Curvature
    placed: Placed
    loadings: Array
    shift: Array
    terms: Interval
    slope: Array  # of each weighted log p, in its mean
    information: Array  # observed: minus its second derivative


def in_the_mean(terms: Interval, placed: Placed, weights: Array | float) -> tuple[Array, Array]:
    """Return each weighted log probability's slope in the mean, and minus its curvature."""
    by_weight = sum_of_products(placed.precision, weights)
    second = terms.dd_lower + 2 * terms.dd_mixed + terms.dd_upper
    return -by_weight * (terms.d_lower + terms.d_upper), -(by_weight * placed.precision) * second


@np.errstate(all="ignore")
def find_modes(
    pattern: Pattern, theta: Array, start: Array, settled: float = 1e-10
) -> ConditionalModes | None:
    """Maximise by Newton's method from `start`; return None if the parameters are impossible."""
    rows = pattern.rows
    placed, loadings = rows.placed(theta), rows.loadings(theta)

    def evaluate(effects: Array) -> tuple[Array, Array, Interval]:
        """Return k, group by group if the groups are independent, with the shifts and terms."""
        shift = rows.shift(loadings, effects)
        terms = rows.link.interval(*placed.shifted(shift))
        log_p = sum_of_products(rows.weights, terms.log_p)
        if pattern.rest:
            return np.array([log_p.sum() - effects @ effects / 2]), shift, terms
        squares = (effects * effects).reshape(rows.main.count, -1).sum(axis=1)
        return rows.by_main_group(log_p) - squares / 2, shift, terms

    effects = start
    values, shift, terms = evaluate(effects)
    if not np.isfinite(values.sum()):
        return find_modes(pattern, theta, np.zeros(rows.size), settled) if start.any() else None
    halvings = 0
    for _ in range(_MOST_STEPS):
        slope, information = in_the_mean(terms, placed, rows.weights)
        residual = rows.gathered(loadings, slope) - effects
        try:
            curvature, concave = Curvature(pattern, loadings, information), True
        except np.linalg.LinAlgError:
            if not np.isfinite(information).all():
                return None
            curvature, concave = Curvature(pattern, loadings, np.maximum(information, 0)), False
        step = curvature.solve(residual)
        if concave and np.abs(step).max() < settled:
            total = values.sum() if rows.group_weights is None else values @ rows.group_weights
            return ConditionalModes(
                effects,
                float(total),
                residual,
                step,
                curvature,
                placed,
                loadings,
                shift,
                terms,
                slope,
                information,
            )
        while True:
            trial = evaluate(effects + step)
            worse = ~(trial[0] >= values - 1e-9 * (1 + np.abs(values)))
            if not worse.any():
                break
            if (halvings := halvings + 1) > _MOST_HALVINGS:
                return None
            step.reshape(len(worse), -1)[worse] /= 2
        effects, (values, shift, terms) = effects + step, trial
    return None
