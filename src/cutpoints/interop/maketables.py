"""A result's column in a table of regressions, under the names that maketables reads."""

from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.effects.parameters import fit_table, parameter_table
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate

DEFAULT_STATISTICS = ("N", "ll", "aic", "caution")
LABELS = {
    "N": "Observations",
    "ll": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "link": "Link",
    "se_type": "Standard errors",
    "caution": "Caution",
}
_COLUMNS = {
    "estimate": "b",
    "se": "se",
    "statistic": "t",
    "p_value": "p",
    "low": "ci95l",
    "high": "ci95u",
}


def coefficients(estimate: Estimate) -> pd.DataFrame:
    """Return every parameter. Those without a test, and all of a posterior's, get no stars."""
    table = fit_table(estimate) if isinstance(estimate, MLEstimate) else parameter_table(estimate)
    table = table.reindex(columns=list(_COLUMNS), fill_value=np.nan).rename(columns=_COLUMNS)
    return table.rename_axis("Coefficient")


def statistics(estimate: Estimate) -> dict[str, Any]:
    """Return the figures for the foot of the table that have a meaning for this result."""
    found: dict[str, Any] = {"N": estimate.problem.data.nobs, "link": estimate.problem.spec.link}
    if estimate.caution:
        found["caution"] = estimate.caution
    if not isinstance(estimate, MLEstimate):
        return found | {"se_type": "posterior sd"}
    if estimate.variance.has_likelihood:
        found |= {"ll": estimate.loglik, "aic": estimate.aic, "bic": estimate.bic}
    return found | {"se_type": estimate.variance.name}
