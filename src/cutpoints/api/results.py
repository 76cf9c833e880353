"""`Fit` and `Posterior`, which share nearly every method."""

from collections.abc import Sequence

import pandas as pd

from cutpoints.analysis.effects.parameters import fit_table, odds_ratios, posterior_table
from cutpoints.api import summary
from cutpoints.api.adjusting import Adjusting
from cutpoints.api.checking import Checking
from cutpoints.api.effect_plots import EffectPlots
from cutpoints.api.effects import Effects
from cutpoints.api.exporting import Exporting
from cutpoints.api.groups import GroupPlots, Groups
from cutpoints.api.health import Health
from cutpoints.api.plots import Plots
from cutpoints.api.predicting import Predicting
from cutpoints.api.reporting import Reporting
from cutpoints.api.testing import Testing
from cutpoints.api.vignette_plots import VignettePlots
from cutpoints.api.vignettes import Vignettes
from cutpoints.display import Block, Printable
from cutpoints.errors import ModelError
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.likelihood.links import Array


class ResultPlots(Plots, EffectPlots, GroupPlots, VignettePlots):
    """Every picture of a result."""


class Result(
    Predicting,
    Checking,
    Effects,
    Testing,
    Vignettes,
    Adjusting,
    Health,
    Groups,
    Exporting,
    Reporting,
    Printable,
):
    """An estimated model. For a posterior, estimates are means and errors are sds."""

    @property
    def params(self) -> pd.Series:
        """Every parameter, labelled."""
        return pd.Series(
            self._estimate.point.estimate, self._estimate.layout.labels, name="estimate"
        )

    @property
    def se(self) -> pd.Series:
        """The standard error of every parameter."""
        return pd.Series(self._estimate.point.se, self._estimate.layout.labels, name="se")

    @property
    def vcov(self) -> pd.DataFrame:
        """The covariance of the parameters."""
        labels = self._estimate.layout.labels
        return pd.DataFrame(self._estimate.reported_covariance(), labels, labels, copy=False)

    @property
    def coef(self) -> pd.Series:
        """The coefficients of the latent mean. A positive one means higher answers."""
        return self.params[self._estimate.layout.of_kind("coef")]

    @property
    def cutpoints(self) -> pd.Series:
        """The cut points at zero threshold covariates, labelled `low|high`."""
        return self.params[self._estimate.layout.of_kind("cutpoint")]

    @property
    def levels(self) -> list:
        """The answers from lowest to highest."""
        return list(self._estimate.layout.cut_layout().levels)

    @property
    def nobs(self) -> int:
        """The respondents used, or the sum of their counts."""
        return self._estimate.problem.data.nobs

    @property
    def notes(self) -> list[str]:
        """The warnings that this result came with, and any that its draws failed their checks."""
        estimate = self._estimate
        return [*estimate.problem.notes, *estimate.notes, *filter(None, [estimate.caution])]

    @property
    def plot(self) -> ResultPlots:
        """The pictures, such as `result.plot.effects("age")`."""
        return ResultPlots(self._estimate)

    def odds_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Return exp of each coefficient and of its interval: the odds of a higher answer."""
        if not summary.has_odds(self._estimate.problem):
            raise ModelError(
                "Odds ratios need the logit link, a predictor, and no scale formula. "
                "marginal_effects() works for any model."
            )
        return odds_ratios(self._estimate, level)


class Fit(Result):
    """A maximum likelihood fit, from `model.fit()`."""

    _estimate: MLEstimate

    @property
    def loglik(self) -> float:
        """The log-likelihood. Sampling weights enter it as they were given."""
        return self._estimate.loglik

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return self._estimate.aic

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return self._estimate.bic

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """Return each parameter's kind, estimate, se, statistic, p-value and interval."""
        return fit_table(self._estimate, level)

    def blocks(self) -> Sequence[Block]:
        return summary.fit_blocks(self._estimate)


class Posterior(Result):
    """Posterior draws, from `model.sample()`."""

    _estimate: Draws

    @property
    def draws(self) -> Array:
        """The draws as (chain, draw, parameter), in the order of `params`."""
        return self._estimate.natural.copy()

    @property
    def method(self) -> str:
        """The sampler that made the draws: "independence" or "nuts"."""
        return self._estimate.chains.method

    @property
    def seed(self) -> int | None:
        """The seed that repeats these draws."""
        return self._estimate.seed

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """Return each parameter's kind, mean, sd, interval, diagnostics and prior."""
        return posterior_table(self._estimate, level)

    def blocks(self) -> Sequence[Block]:
        return summary.posterior_blocks(self._estimate)
