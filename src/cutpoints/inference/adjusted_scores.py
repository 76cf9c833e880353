"""Firth's adjustment to the scores, which removes the first-order bias of the estimates.

With V the inverse expected information and p_ij = P(row i gives answer j), the adjusted score is

    U + sum_ij (c_ij - c_i,j-1) grad(log p_ij),   c_ij = tr(V Hess P(answer_i <= j)) / 2.
"""

from typing import NamedTuple

import numpy as np

from cutpoints.inference.covariance import Covariance, inverse
from cutpoints.likelihood.bounds import Bounds
from cutpoints.likelihood.information import DenseInformation
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array, Link
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.thresholds import Part, Rate
from cutpoints.parallel import in_order

_ITERATIONS = 500
_REMEMBERED = 8
_LONGEST_STEP = 2.0
_SOLVED = 1e-16  # The step is then 1e-8 standard errors long.
_THREADED_ROWS = 40_000
_PATIENCE = 12


class Adjusted(NamedTuple):
    """The adjusted scores at one point, and the scoring step that they imply."""

    theta: Array
    value: float
    covariance: Covariance
    scores: Array
    step: Array

    @property
    def size(self) -> float:
        """The squared length of the step, in standard errors."""
        return float(self.scores @ self.step)

    @property
    def solved(self) -> bool:
        """Whether the scores are zero, to the rounding that their sum allows."""
        return self.size < _SOLVED * max(1, abs(self.value) / 1e4)


def solve(likelihood: Likelihood, start: Array, basis: Array | None) -> Adjusted | None:
    """Seek the zero of the adjusted scores; return the last point, or None without any.

    The scores are no function's gradient, and scoring steps alone crawl under separation,
    so Anderson's method extrapolates from the last few steps.
    """
    here = adjusted(likelihood, start, basis)
    if here is None:
        return None
    history, record, stalled = [here], here.size, 0
    for _ in range(_ITERATIONS):
        if here.solved:
            break
        trial = None
        # Extrapolation can circle a point where the scores are small but not zero. Plain steps
        # lead away from it.
        if len(history) > 1 and stalled < _PATIENCE:
            trial = adjusted(likelihood, here.theta + _limited(_extrapolated(history), here), basis)
        if trial is None or trial.size > here.size:
            history = history[-2:]
            trial = _scoring_step(likelihood, here, basis)
            if trial is None:
                break
        here, history = trial, [*history[-_REMEMBERED:], trial]
        record, stalled = (here.size, 0) if here.size < record / 2 else (record, stalled + 1)
    return here


@np.errstate(all="ignore")
def adjusted(likelihood: Likelihood, theta: Array, basis: Array | None) -> Adjusted | None:
    """Return the adjusted scores, or None where the model gives no proper probabilities."""
    value, scores = likelihood.value_and_gradient(theta)
    if not np.isfinite(value) or any(b.equation.crossed(theta).any() for b in likelihood.blocks):
        return None
    try:
        covariance = inverse(DenseInformation(likelihood.expected_information(theta)), basis)
    except np.linalg.LinAlgError:
        return None
    scores = scores + sum(
        in_order(
            lambda block: _adjustment(block, theta, covariance.matrix),
            likelihood.blocks,
            threaded=likelihood.rows > _THREADED_ROWS,
        )
    )
    step = covariance.times(scores)
    return Adjusted(theta, value, covariance, scores, step) if np.isfinite(step).all() else None


def _limited(step: Array, here: Adjusted) -> Array:
    longest = max(_LONGEST_STEP, np.abs(here.theta).max() / 2)
    return step * min(1, longest / max(np.abs(step).max(), 1e-300))


def _extrapolated(history: list[Adjusted]) -> Array:
    """Return Anderson's step s - (dTheta + dS) g, where g minimises |(s - dS g) / se|."""
    thetas, steps = (np.array([getattr(at, name) for at in history]) for name in ("theta", "step"))
    se = np.sqrt(history[-1].covariance.matrix.diagonal())
    moves, changes = np.diff(thetas, axis=0), np.diff(steps, axis=0)
    mixture = np.linalg.lstsq((changes / se).T, steps[-1] / se, rcond=1e-10)[0]
    return steps[-1] - mixture @ (moves + changes)


def _scoring_step(likelihood: Likelihood, here: Adjusted, basis: Array | None) -> Adjusted | None:
    """Halve the step until it does not overshoot the point where the scores turn against it."""
    step = _limited(here.step, here)
    for _ in range(12):
        trial = adjusted(likelihood, here.theta + step, basis)
        if trial is not None and trial.scores @ step > -0.5 * (here.scores @ step):
            return trial
        step = step / 2
    return None


@np.errstate(all="ignore")
def _adjustment(block: Observed, theta: Array, covariance: Array) -> Array:
    equation, gradient = block.equation, np.zeros(len(theta))
    products = _Products(covariance)
    below: Rate = 0.0
    for answer in range(equation.levels):
        above: Rate = 0.0
        if answer + 1 < equation.levels:
            above = _half_trace(equation.bounds(theta, 0, answer + 1), equation.link, products)
        bounds = equation.bounds(theta, answer, answer + 1)
        terms = equation.link.interval(bounds.lower, bounds.upper)
        counts, below = (above - below) * block.weight, above
        possible = np.exp(terms.log_p) > 0
        bounds.add_gradient(gradient, *(np.where(possible, counts * d, 0) for d in terms[1:3]))
    return gradient


class _Products:
    """Each row's covariance between two linear predictors, which several cut points share."""

    def __init__(self, covariance: Array) -> None:
        self._covariance = covariance
        self._known: dict[frozenset, Array] = {}

    def __call__(self, one: Part, other: Part) -> Array:
        rows, columns = np.r_[one.where], np.r_[other.where]
        key = frozenset((int(rows[0]), int(columns[0])))
        if key in self._known:
            return self._known[key]
        block = self._covariance[np.ix_(rows, columns)]
        product = np.einsum("ji,ji->i", one.columns.dot(block.T), other.columns.dense())
        if len(rows) > 1 and len(columns) > 1:
            self._known[key] = product
        return product


def _half_trace(bounds: Bounds, link: Link, products: _Products) -> Array:
    """Return tr(V Hess F(z)) / 2 = (f'(z) var(z) + f(z) tr(V Hess z)) / 2 at the upper bound z."""
    z, precision = bounds.upper, bounds.precision
    variance: Rate = 0.0  # grad(z)' V grad(z)
    trace: Rate = 0.0  # tr(V Hess z)
    for place, part in enumerate(bounds.parts):
        rate, own = part.upper * precision, products(part, part)
        variance = variance + rate * rate * own
        for other in bounds.parts[:place]:
            variance = variance + 2 * rate * other.upper * precision * products(part, other)
        if part.curved:
            trace = trace + rate * own
    if bounds.log_scale is not None:
        scale = Part(*bounds.log_scale, 0.0, 0.0)
        own = products(scale, scale)
        shared = sum(part.upper * precision * products(part, scale) for part in bounds.parts)
        variance, trace = variance + z * (z * own - 2 * shared), trace + z * own - 2 * shared
    density = np.exp(link.log_pdf(z))
    return np.where(density > 0, density * (link.slope(z) * variance + trace) / 2, 0)
