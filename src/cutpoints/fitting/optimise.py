"""The maximum of a likelihood without group effects."""

import numpy as np
from scipy import linalg

from cutpoints.estimates.optimum import Optimum
from cutpoints.fitting.separation import limiting_optimum
from cutpoints.fitting.starts import climb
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
    peak = climb(likelihood, start, basis)
    if is_regular(peak, basis, likelihood.total_weight):
        return Optimum(peak.theta, peak.value, inverse(peak.information, basis), likelihood, basis)
    return limiting_optimum(layout, likelihood, start, basis, peak)


def is_regular(peak: NewtonResult, basis: Array | None, terms: float) -> bool:
    """Say whether a peak shows no sign of separation or of a flat direction."""
    if not peak.converged or peak.drifting:
        return False
    if not isinstance(peak.information, DenseInformation):
        return True
    matrix = peak.information.matrix if basis is None else basis.T @ peak.information.matrix @ basis
    return not linalg.lapack.dpotrf(matrix - max(1e-5, 1e-9 * terms) * np.eye(len(matrix)))[1]
