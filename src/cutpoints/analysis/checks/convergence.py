"""Whether a fit reached its maximum, or the draws can stand for the posterior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import listing
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.maximum_likelihood import objective
from cutpoints.inference.mcmc.diagnostics import HIGHEST_R_HAT, LOWEST_ESS
from cutpoints.likelihood.links import Array
from cutpoints.model.integration import integrated, integration_name

_CLOSE = 0.01  # standard errors from the maximum
_MOST_DECIMALS = 12
_MOST_FOR_CONDITION = 2_000


@dataclass(frozen=True, repr=False, eq=False)
class Convergence(Printable):
    """How well an estimate was computed.

    Attributes
    ----------
    converged
        Whether every finite estimate of a fit is within 0.01 standard errors of the maximum, or
        the draws pass all their checks.
    max_gradient, condition_number
        For a fit, in standardised predictors: the largest slope of the log-likelihood, and the
        ratio of the information's largest eigenvalue to its smallest. Otherwise NaN.
    """

    converged: bool
    verdict: str
    about: str
    table: pd.DataFrame
    max_gradient: float = np.nan
    condition_number: float = np.nan

    def tidy(self) -> pd.DataFrame:
        """Return a row for each parameter.

        A fit has the `error` that one more Newton step would remove, and `correct_decimals`.
        A posterior has `r_hat`, `ess_bulk`, `ess_tail` and `mcse`.
        """
        return self.table.copy()

    def blocks(self) -> Sequence[Block]:
        shown = self.table.dropna(axis="columns", how="all")
        return [Heading("Convergence"), self.verdict, shown, self.about]


def of_draws(draws: Draws) -> Convergence:
    """Report the draws' diagnostics."""
    columns = {"estimate": draws.point.estimate, **draws.diagnostics._asdict()}
    table = pd.DataFrame(columns, draws.layout.labels.rename("term"))
    about = (
        f"R-hat should be at most {HIGHEST_R_HAT}, both effective sample sizes at least "
        f"{LOWEST_ESS}, and no transition should diverge. mcse is the simulation error of the mean."
    )
    verdict = draws.caution or "The draws pass every check."
    return Convergence(not draws.caution, verdict, about, table.drop(columns="autocorrelation"))


@np.errstate(all="ignore")
def of_fit(maximum: MLEstimate) -> Convergence:
    """Measure the way that is left to the maximum, as R's ordinal::convergence does."""
    problem, optimum, layout = maximum.problem, maximum.optimum, maximum.layout
    value, condition = maximum.point.estimate, _condition(maximum)
    table = pd.DataFrame({"estimate": value, "se": maximum.point.se}, layout.labels.rename("term"))
    about = "" if np.isnan(condition) else f"The information's condition number is {condition:.3g}."
    if maximum.bias_reduced:
        verdict = (
            "Firth's adjusted scores were solved, or the fit would have been refused. They do not "
            "maximise the likelihood, so its gradient is no guide."
        )
        return Convergence(True, verdict, about, table, condition_number=condition)
    theta = optimum.theta if optimum.far is None else optimum.theta - optimum.far
    gradient = objective(maximum).value_and_gradient(theta)[1]
    if (basis := optimum.basis) is not None:
        gradient = basis @ np.linalg.lstsq(basis, gradient)[0]
    step: Array = optimum.covariance.times(gradient[:, None])[:, 0]
    error = np.where(np.isfinite(value), np.abs(layout.jacobian(theta) @ step), np.nan)
    decimals = np.floor(-np.log10(2 * error)).clip(0, _MOST_DECIMALS)
    table = table.assign(error=error, correct_decimals=pd.array(decimals, "Int64"))
    # No combination of the parameters moves by more standard errors than this root of g'Vg.
    converged = bool(np.sqrt(abs(gradient @ step)) < _CLOSE)
    verdict = (
        f"The fit converged: no estimate is {_CLOSE} standard errors from the maximum."
        if converged
        else "The likelihood still rises here. Do not rely on the digits that `error` reaches."
    )
    if len(infinite := table.index[~np.isfinite(value)]):
        verdict += f" Separation leaves no finite maximum in {listing(infinite)}."
    steepest = float(np.abs(gradient).max())
    about = (
        "`error` is the change that one more Newton step would make. In standardised predictors, "
        f"the largest gradient is {steepest:.1e}. {about}"
    )
    if optimum.rule is not None:
        name = integration_name(integrated(problem, rule=optimum.rule))
        about += f" The likelihood is that of {name}, whose own error is not counted."
    return Convergence(converged, verdict, about.strip(), table, steepest, condition)


def _condition(maximum: MLEstimate) -> float:
    """Return the condition number, in the directions that are neither tied nor infinite."""
    if maximum.layout.size > _MOST_FOR_CONDITION:
        return np.nan
    sizes = np.linalg.eigvalsh(maximum.optimum.covariance.matrix)
    return float(sizes[-1] / sizes[sizes > 1e-14 * sizes[-1]].min(initial=np.inf))
