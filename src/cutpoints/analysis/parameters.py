"""The table of a model's parameters."""

import numpy as np
import pandas as pd

from cutpoints.estimation.draws import Draws
from cutpoints.estimation.estimate import Estimate
from cutpoints.estimation.maximum import Maximum


def parameter_table(estimate: Estimate, level: float = 0.95) -> pd.DataFrame:
    """Return each parameter's kind, estimate, standard error and interval."""
    structure = estimate.structure
    table = estimate.reported(level).frame(structure.labels.rename("term"))
    table.insert(0, "kind", [parameter.kind for parameter in structure.parameters])
    return table


def fit_table(maximum: Maximum, level: float = 0.95) -> pd.DataFrame:
    """Add Wald statistics and p-values, for the parameters whose being zero means something."""
    table = parameter_table(maximum, level)
    tested = maximum.structure.of_kind("coef", "threshold", "scale")
    statistic = (table["estimate"] / table["se"]).where(tested)
    table.insert(3, "statistic", statistic)
    table.insert(4, "p_value", maximum.p_values(statistic.to_numpy()))
    return table


def posterior_table(draws: Draws, level: float = 0.95) -> pd.DataFrame:
    """Add the convergence diagnostics and the prior."""
    return parameter_table(draws, level).assign(**draws.diagnostics._asdict(), prior=draws.priors)


@np.errstate(over="ignore")
def odds_ratios(estimate: Estimate, level: float = 0.95) -> pd.DataFrame:
    """Return exp of each coefficient and of its interval."""
    table = parameter_table(estimate, level).loc[estimate.structure.of_kind("coef")]
    return np.exp(table[["estimate", "low", "high"]]).rename(columns={"estimate": "odds_ratio"})
