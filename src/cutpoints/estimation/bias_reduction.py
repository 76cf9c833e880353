"""Firth's bias reduction."""

from cutpoints.estimation.limits import Peaked
from cutpoints.estimation.spec import Spec


def bias_reduced_peak(spec: Spec) -> Peaked:
    """Solve the adjusted score equations."""
    raise NotImplementedError
