"""What a multilevel model says about its groups."""

import pandas as pd

from cutpoints.analysis.effects import group_effects as _group_effects
from cutpoints.analysis.findings import Findings
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate


def group_effects(
    estimate: Estimate, grouping: str | None = None, *, level: float = 0.95
) -> pd.DataFrame:
    """Return each group's own effects, with intervals.

    For a fit they are conditional modes, and their errors include the uncertainty of the
    parameters. `grouping` is by default the first in the formula.
    """
    return _group_effects.group_effects(estimate, grouping, level)


def icc(estimate: Estimate, *, level: float = 0.95) -> pd.DataFrame:
    """Return each grouping's intraclass correlation: its share of the latent variance.

    With group slopes or a scale formula, it holds at the means of their variables.
    """
    return _group_effects.intraclass_correlations(estimate, level)


def test_variances(maximum: MLEstimate) -> Findings:
    """Test whether each effect varies between groups, allowing for the boundary at zero."""
    return _group_effects.variance_tests(maximum)
