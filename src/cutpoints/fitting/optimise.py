"""The maximum of a likelihood without group effects."""

import numpy as np
from scipy import linalg

from cutpoints.estimates.optimum import Optimum
from cutpoints.fitting.separation import limiting_optimum
from cutpoints.fitting.starts import best_maximum
from cutpoints.inference.covariance import inverse
from cutpoints.inference.newton import NewtonResult
from cutpoints.likelihood.information import DenseInformation
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.model.layout import ParameterLayout


def find_optimum(
    layout: ParameterLayout, likelihood: Likelihood, start: Array, basis: Array | None = None
) -> Optimum:
    """Maximise, going to the limit in any parameters that have no finite maximum."""
    basis = layout.basis if basis is None else basis
    solution = best_maximum(likelihood, start, basis)
    if is_regular(solution, basis, likelihood.total_weight):
        return Optimum(
            solution.theta, solution.value, inverse(solution.information, basis), likelihood, basis
        )
    return limiting_optimum(layout, likelihood, start, basis, solution)


def is_regular(solution: NewtonResult, basis: Array | None, terms: float) -> bool:
    """Say whether a maximum shows no sign of separation or of a flat direction."""
    if not solution.converged or solution.drifting:
        return False
    if not isinstance(solution.information, DenseInformation):
        return True
    matrix = (
        solution.information.matrix
        if basis is None
        else basis.T @ solution.information.matrix @ basis
    )
    return not linalg.lapack.dpotrf(matrix - max(1e-5, 1e-9 * terms) * np.eye(len(matrix)))[1]
