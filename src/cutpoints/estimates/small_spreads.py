"""Group spreads that may be zero, which plugged in would make every group's effect look certain."""

import numpy as np

from cutpoints.inference.covariance import Covariance
from cutpoints.likelihood.links import Array
from cutpoints.model.integration import integrated
from cutpoints.model.problem import Problem

_CLEAR = 2  # standard errors from zero
_LOG_RANGE = (-7, 2)


def away_from_zero(problem: Problem, theta: Array, covariance: Covariance) -> Array:
    """Move each unclear spread s of a single effect to the maximum of s times the likelihood.

    That is about one standard error above zero if the estimate is at zero (Li and Lahiri, 2010).
    """
    layout, moved = problem.layout, theta.copy()
    places = [
        root.start
        for group, where in zip(layout.groups, layout.group_where, strict=True)
        if group.width == 1 and group.term.factors
        for root in group.roots(where)
    ]
    picked = 1.0 * (np.arange(len(theta)) == np.array(places)[:, None])
    se = np.sqrt(np.maximum(covariance.variances(picked), 0)) if places else 0
    unclear = np.array(places, int)[~(np.abs(theta[places]) > _CLEAR * se + 1e-3)]
    if not len(unclear):
        return theta
    from scipy.optimize import minimize_scalar

    function = integrated(problem)

    def loss(log_sd: float, place: int) -> float:
        trial = theta.copy()
        trial[place] = np.exp(log_sd)
        return -function.value_and_gradient(trial)[0] - log_sd

    for place in unclear:
        best = minimize_scalar(loss, bounds=_LOG_RANGE, args=(place,), options={"xatol": 0.02})
        moved[place] = max(np.exp(best.x), abs(theta[place]))
    return moved
