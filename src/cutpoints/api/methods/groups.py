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
    parameters.

    Parameters
    ----------
    grouping
        By default the first in the formula. Shifts of the cut points are "person" or, for
        example, "threshold:country".
    level
        The coverage of the intervals.

    Returns
    -------
    pandas.DataFrame
        A row for each group and effect.

    Examples
    --------
    >>> len(multilevel.group_effects("school"))
    24
    """
    return _group_effects.group_effects(estimate, grouping, level)


def icc(estimate: Estimate, *, level: float = 0.95) -> pd.DataFrame:
    """Return each grouping's intraclass correlation: its share of the latent variance.

    With group slopes or a scale formula, it holds at the means of their variables.

    Parameters
    ----------
    level
        The coverage of the intervals.

    Returns
    -------
    pandas.DataFrame
        A row for each grouping.

    Examples
    --------
    >>> table = multilevel.icc()
    """
    return _group_effects.intraclass_correlations(estimate, level)


def test_variances(maximum: MLEstimate) -> Findings:
    """Test whether each effect varies between groups, allowing for the boundary at zero.

    Returns
    -------
    Findings

    References
    ----------
    Stram and Lee (1994). Variance components testing in the longitudinal mixed effects model.
    Biometrics 50, 1171-1177.

    Examples
    --------
    >>> verdict = multilevel.test_variances().verdict
    """
    return _group_effects.variance_tests(maximum)
