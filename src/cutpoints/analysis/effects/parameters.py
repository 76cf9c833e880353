"""The table of a model's parameters."""

import numpy as np
import pandas as pd
from scipy import special

from cutpoints.analysis.hypotheses.profile import profile_intervals
from cutpoints.analysis.hypotheses.ratio import why_no_ratio
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.pooled import PooledFit
from cutpoints.model.problem import Problem

_ROUGH = 0.25


def parameter_table(estimate: Estimate, level: float = 0.95) -> pd.DataFrame:
    """Return each parameter's kind, estimate, standard error and interval."""
    layout = estimate.layout
    table = estimate.reported(level).frame(layout.labels.rename("term"))
    table.insert(0, "kind", [parameter.kind for parameter in layout.parameters])
    if isinstance(estimate, MLEstimate) and layout.groups:
        _mend_rough_spreads(estimate, table, level)
    return table


def _mend_rough_spreads(maximum: MLEstimate, table: pd.DataFrame, level: float) -> None:
    """An interval on the log scale explodes for a spread that may be zero, so replace it."""
    layout, se = maximum.layout, table["se"]
    value = pd.Series(layout.natural(maximum.theta), table.index)  # before any step to REML
    rough = layout.of_kind("sd") & ~(se < _ROUGH * value)
    low, high = maximum.interval(
        value.to_numpy(), se.to_numpy(), level, "real", maximum.reported_df
    )
    table.loc[rough, ["low", "high"]] = np.column_stack([np.fmax(low, 0), high])[rough]
    for label in table.index[layout.of_kind("sd")]:
        if limits := maximum.variance.spread_limits(label, value[label], se[label], level):
            table.loc[label, ["low", "high"]] = limits
    if rough.any() and not why_no_ratio(maximum):
        table.update(profile_intervals(maximum, table.index[rough], level).table[["low", "high"]])


def fit_table(maximum: MLEstimate, level: float = 0.95) -> pd.DataFrame:
    """Add Wald statistics and p-values, for the parameters whose being zero means something."""
    table = parameter_table(maximum, level)
    tested = maximum.layout.tested
    statistic = (table["estimate"] / table["se"]).where(tested)
    table.insert(3, "statistic", statistic)
    tail = special.stdtr(maximum.reported_df, -statistic.abs().to_numpy())
    table.insert(4, "p_value", 2 * tail)
    if isinstance(maximum, PooledFit):
        table[["df", "fmi"]] = np.transpose(maximum.reported_pooling[2:])
    return table


def posterior_table(draws: Draws, level: float = 0.95) -> pd.DataFrame:
    """Add each slope's probability of being positive, the convergence diagnostics and the prior."""
    slopes = draws.layout.tested
    return parameter_table(draws, level).assign(
        p_positive=np.where(slopes, (draws.natural > 0).mean(axis=(0, 1)), np.nan),
        **draws.diagnostics._asdict(),
        prior=draws.priors,
    )


@np.errstate(over="ignore")
def odds_ratios(estimate: Estimate, level: float = 0.95) -> pd.DataFrame:
    """Return exp of each coefficient and of its interval, and then those at each cut point."""
    layout = estimate.layout
    table = estimate.reported(level).frame(layout.labels.rename("term"))[
        ["estimate", "low", "high"]
    ]
    logs = [table[layout.of_kind("coef")]]
    if has_odds_by_cut(estimate.problem):
        # logit P(answer > j) = mean - cut_j, so raising a cut point lowers the odds of passing it.
        cuts, slopes = layout.cut_layout(), -table[layout.of_kind("threshold")].to_numpy()
        by_term = slopes.reshape(cuts.count, -1, 3).swapaxes(0, 1).reshape(-1, 3)[:, [0, 2, 1]]
        names = [f"{name} at {cut}" for name in cuts.design.names for cut in cuts.labels]
        logs.append(pd.DataFrame(by_term, pd.Index(names, name="term"), table.columns))
    return np.exp(pd.concat(logs)).rename(columns={"estimate": "odds_ratio"})


def has_odds_by_cut(problem: Problem) -> bool:
    """Say whether the threshold covariates are those of a partial proportional odds model."""
    return problem.layout.cut_layout().can_cross and not problem.spec.vignettes
