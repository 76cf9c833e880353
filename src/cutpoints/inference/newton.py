"""Newton's method with a halved step, stopped on the Newton decrement."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from cutpoints.likelihood.information import BandedInformation, DenseInformation, Information
from cutpoints.likelihood.kernel import Derivatives
from cutpoints.likelihood.links import Array

# Too small to slow any identified direction, but it stops rounding from steering flat ones.
_RIDGE = 1e-14
_LONGEST_STEP = 3.0
_MOST_HALVINGS = 40
# This close to the top, a step may lose a little. That lets it cut the corners of a curved
# ridge, and keeps rounding in the log-likelihood from rejecting the last steps.
_NEAR_THE_TOP = 0.5
_STEEP = 1.0
_LEVEL = 1e-3
_MOST_RIDGE_STEPS = 100


class NewtonResult(NamedTuple):
    """Where the search ended."""

    theta: Array
    value: float
    information: Information
    converged: bool
    drifting: bool  # The value has settled, but some parameters are still moving.


def maximise(
    derivatives: Callable[[Array], Derivatives],
    start: Array,
    terms: float,
    *,
    basis: Array | None = None,
    iterations: int = 60,
    enough: float = 0.0,
) -> NewtonResult:
    """Maximise a sum of about `terms` log probabilities.

    With `basis`, only its columns are added to `start`. The search may end early once the
    decrement, which is twice the gain still to come, is below `enough`.
    """
    # At `tight` the information has seven correct digits. A parameter on its way to infinity
    # gains only a constant factor a step, so two steps below `loose` also end the search.
    tight, loose = max(enough, 1e-14 * terms), _loose(terms)
    theta, here, previous = start, derivatives(start), np.inf
    if not _is_finite(here):
        return NewtonResult(theta, -np.inf, here.information, False, False)
    best = here.value
    for _ in range(iterations):
        step = newton_step(here, basis)
        decrement = float(here.gradient @ step)
        length = float(np.abs(step).max(initial=0))
        if decrement < tight or max(decrement, previous) < loose:
            if length > 1e-3 and not enough:
                return NewtonResult(theta, here.value, here.information, True, True)
            return NewtonResult(
                theta + step, here.value + decrement / 2, here.information, True, False
            )
        previous = decrement
        floor = best - _NEAR_THE_TOP if decrement < _NEAR_THE_TOP else here.value
        step = step * min(1, max(_LONGEST_STEP, np.abs(theta).max()) / length)
        for _ in range(_MOST_HALVINGS):
            trial = derivatives(theta + step)
            if trial.value >= floor and _is_finite(trial):
                break
            step = step / 2
        else:
            break
        theta, here, best = theta + step, trial, max(best, trial.value)
    return NewtonResult(theta, here.value, here.information, False, False)


def follow_ridge(
    derivatives: Callable[[Array], Derivatives],
    found: NewtonResult,
    terms: float,
    basis: Array | None,
) -> NewtonResult:
    """Carry on along a ridge that is too curved and too flat for straight steps.

    A group that never gives the lowest answer makes one under exponential thresholds: its
    first cut point falls while the exp of its next gap makes up for it. Here each step is
    first brought back to the crest, across the steep directions, and only then judged.
    """
    free = np.eye(len(found.theta)) if basis is None else basis

    def onto_ridge(theta: Array, information: Information) -> NewtonResult:
        values, vectors = np.linalg.eigh(free.T @ information.dense() @ free)
        steep = free @ vectors[:, np.abs(values) > _STEEP]
        return maximise(derivatives, theta, terms, basis=steep, iterations=12)

    found, reach, gain = onto_ridge(found.theta, found.information), 1.0, np.inf
    for _ in range(_MOST_RIDGE_STEPS):
        here = derivatives(found.theta)
        step = newton_step(here, basis)
        decrement = here.gradient @ step
        # Where long steps gain next to nothing, the ridge is level and its end is infinity.
        if decrement < 10 * _loose(terms) or (max(decrement, gain) < _LEVEL and reach > 10):
            return NewtonResult(found.theta, here.value, here.information, True, True)
        step *= min(1, reach / np.abs(step).max())
        for _ in range(12):
            trial = onto_ridge(found.theta + step, here.information)
            if trial.value > here.value:
                break
            step /= 2
        else:
            break
        found, reach, gain = trial, max(1.0, 2 * np.abs(step).max()), trial.value - here.value
    return found._replace(converged=bool(decrement < _LEVEL))


class SecantUpdates:
    """Derivatives whose information is learnt from successive gradients (BFGS).

    It stands in for a Hessian that would cost a pass over the data for each parameter.
    """

    def __init__(
        self, value_and_gradient: Callable[[Array], tuple[float, Array]], start: Information
    ) -> None:
        self._value_and_gradient = value_and_gradient
        values, vectors = np.linalg.eigh(start.dense())
        self._matrix = (vectors * np.maximum(np.abs(values), 1e-3)) @ vectors.T
        self._last: tuple[Array, Array] | None = None

    def __call__(self, theta: Array) -> Derivatives:
        value, gradient = self._value_and_gradient(theta)
        if np.isfinite(value) and np.isfinite(gradient).all():
            if self._last is not None:
                self._learn(theta - self._last[0], self._last[1] - gradient)
            self._last = theta, gradient
        return Derivatives(value, gradient, DenseInformation(self._matrix))

    def forget_last_point(self) -> None:
        """Keep what has been learnt, although the function has changed a little."""
        self._last = None

    def _learn(self, step: Array, change: Array) -> None:
        expected = self._matrix @ step
        believed, seen = step @ expected, step @ change
        if not believed > 1e-14:
            return
        # Powell's damping keeps the matrix positive definite where the function is not concave.
        trust = 1 if seen >= 0.2 * believed else 0.8 * believed / (believed - seen)
        change = trust * change + (1 - trust) * expected
        gained = np.outer(change, change) / (step @ change)
        self._matrix = self._matrix + gained - np.outer(expected, expected) / believed


def newton_step(at: Derivatives, basis: Array | None = None) -> Array:
    """Return an uphill step, which is Newton's wherever the function is concave."""
    if basis is not None:
        return basis @ _solve(basis.T @ at.information.dense() @ basis, basis.T @ at.gradient)
    if isinstance(at.information, BandedInformation):
        return _solve_banded(at.information, at.gradient)
    return _solve(at.information.dense(), at.gradient)


def _loose(terms: float) -> float:
    return max(1e-9, 1e-13 * terms)


def _is_finite(at: Derivatives) -> bool:
    # Curvature overflows first, as when one extreme predictor sends a scale towards zero.
    finite = np.isfinite(at.value) and np.isfinite(at.gradient).all()
    return bool(finite) and at.information.is_finite()


def _solve(matrix: Array, vector: Array) -> Array:
    if not len(vector):
        return vector
    # On a unit diagonal, so that one very steep direction does not damp the rest.
    diagonal = np.abs(matrix.diagonal())
    unit = 1 / np.sqrt(diagonal + _RIDGE * diagonal.max() + np.finfo(float).tiny)
    matrix, vector = matrix * np.outer(unit, unit), vector * unit
    _, solution, failed = linalg.lapack.dposv(matrix + _RIDGE * np.eye(len(vector)), vector)
    if failed:
        values, vectors = np.linalg.eigh(matrix)
        solution = vectors @ (vectors.T @ vector / (np.abs(values) + 10 * _RIDGE))
    return solution * unit


def _solve_banded(information: BandedInformation, gradient: Array) -> Array:
    bands, cuts = information.bands.copy(), information.bands.shape[1]
    side, corner = information.border[:cuts], information.border[cuts:]
    right = np.column_stack([gradient[:cuts], side])
    try:
        solved = linalg.solveh_banded(bands, right)
    except linalg.LinAlgError:
        # Not concave here. A diagonal that outweighs its neighbours always points uphill.
        neighbours = np.abs(bands[0]) + np.abs(np.roll(bands[0], -1))
        bands[1] = np.maximum(np.abs(bands[1]), neighbours) + 1e-3
        solved = linalg.solveh_banded(bands, right)
    rest = _solve(corner - side.T @ solved[:, 1:], gradient[cuts:] - side.T @ solved[:, 0])
    return np.concatenate([solved[:, 0] - solved[:, 1:] @ rest, rest])
