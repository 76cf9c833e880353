"""`Fit` and `Posterior`, which share nearly every method."""

from collections.abc import Sequence

import pandas as pd

from cutpoints.analysis.parameters import fit_table, odds_ratios, posterior_table
from cutpoints.display import Block, Printable
from cutpoints.errors import ModelError
from cutpoints.estimation.draws import Draws
from cutpoints.estimation.maximum import Maximum
from cutpoints.likelihood.links import Array
from cutpoints.models.adjusting import Adjusting
from cutpoints.models.checking import Checking
from cutpoints.models.effect_plots import EffectPlots
from cutpoints.models.effects import Effects
from cutpoints.models.exporting import Exporting
from cutpoints.models.groups import GroupPlots, Groups
from cutpoints.models.health import Health
from cutpoints.models.plots import Plots
from cutpoints.models.predicting import Predicting
from cutpoints.models.reporting import Reporting
from cutpoints.models.testing import Testing
from cutpoints.models.vignette_plots import VignettePlots
from cutpoints.models.vignettes import Vignettes
from cutpoints.report import summary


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
            self._estimate.point.estimate, self._estimate.structure.labels, name="estimate"
        )

    @property
    def se(self) -> pd.Series:
        """The standard error of every parameter."""
        return pd.Series(self._estimate.point.se, self._estimate.structure.labels, name="se")

    @property
    def vcov(self) -> pd.DataFrame:
        """The covariance of the parameters."""
        labels = self._estimate.structure.labels
        return pd.DataFrame(self._estimate.reported_covariance(), labels, labels, copy=False)

    @property
    def coef(self) -> pd.Series:
        """The coefficients of the latent mean. A positive one means higher answers."""
        return self.params[self._estimate.structure.of_kind("coef")]

    @property
    def cutpoints(self) -> pd.Series:
        """The cut points at zero threshold covariates, labelled `low|high`."""
        return self.params[self._estimate.structure.of_kind("cutpoint")]

    @property
    def levels(self) -> list:
        """The answers from lowest to highest."""
        return list(self._estimate.structure.layout().levels)

    @property
    def nobs(self) -> int:
        """The respondents used, or the sum of their counts."""
        return self._estimate.spec.sample.nobs

    @property
    def notes(self) -> list[str]:
        """The warnings that this result came with, and any that its draws failed their checks."""
        estimate = self._estimate
        return [*estimate.spec.notes, *estimate.notes, *filter(None, [estimate.caution])]

    @property
    def plot(self) -> ResultPlots:
        """The pictures, such as `result.plot.effects("age")`."""
        return ResultPlots(self._estimate)

    def odds_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Return exp of each coefficient and of its interval: the odds of a higher answer."""
        if not summary.has_odds(self._estimate.spec):
            raise ModelError(
                "Odds ratios need the logit link, a predictor, and no scale formula. "
                "marginal_effects() works for any model."
            )
        return odds_ratios(self._estimate, level)


class Fit(Result):
    """A maximum likelihood fit, from `model.fit()`."""

    _estimate: Maximum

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
