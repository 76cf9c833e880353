"""What users of other packages look for first: intervals and a report on convergence."""

import pandas as pd

from cutpoints.analysis.checks.convergence import Convergence, of_draws, of_fit
from cutpoints.analysis.effects.parameters import parameter_table
from cutpoints.errors import ModelError
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate


def conf_int(estimate: Estimate, level: float = 0.95) -> pd.DataFrame:
    """Return each parameter's interval, as in `tidy()`.

    Parameters
    ----------
    level
        The coverage, from 0.5. It is not statsmodels' `alpha`.

    Returns
    -------
    pandas.DataFrame
        `low` and `high`, by the labels of `params`.

    Examples
    --------
    >>> list(fit.conf_int(0.9))
    ['low', 'high']
    """
    if 0 < level < 0.5:
        raise ModelError(f"level={level!r} is the coverage, not alpha. Use level={1 - level:g}.")
    return parameter_table(estimate, level)[["low", "high"]]


def convergence(estimate: MLEstimate | Draws) -> Convergence:
    """Report how near a fit is to its maximum, or a posterior's R-hat and effective sample sizes.

    Returns
    -------
    Convergence
        With `converged`, and a row for each parameter in `tidy()`.

    Examples
    --------
    >>> fit.convergence().converged
    True
    """
    return of_draws(estimate) if isinstance(estimate, Draws) else of_fit(estimate)
