"""`Fit` and `Posterior`, which share nearly every method."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from cutpoints.analysis.effects.parameters import fit_table, odds_ratios, posterior_table
from cutpoints.analysis.vignettes.adjusted.naive import (
    NaiveComparison,
    compare_with_naive,
    naive_estimate,
)
from cutpoints.api import summary
from cutpoints.api.catalogue import CATALOGUE
from cutpoints.api.caution import cautioned
from cutpoints.api.methods import (
    adjusting,
    checks,
    effects,
    exporting,
    groups,
    hypotheses,
    predictions,
    reporting,
    vignettes,
)
from cutpoints.api.needs import method, offered, offers, require
from cutpoints.api.plots import ResultPlots
from cutpoints.data.view.labelling import labelled
from cutpoints.display import Block, Printable
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.files import replacing
from cutpoints.fitting.bayes import chosen_seed
from cutpoints.interop import maketables
from cutpoints.likelihood.links import Array


class Result(Printable):
    """An estimated model. For a posterior, estimates are means and errors are sds.

    A method that has no meaning for a result is left out of its tab completion, and calling it
    raises a `ModelError` that says why.

    Examples
    --------
    >>> fit.nobs, fit.levels
    (600, [1, 2, 3, 4])
    """

    _prefix = ""

    def __init__(self, estimate: Estimate) -> None:
        self._estimate = estimate

    def __dir__(self) -> list[str]:
        return offered(self._estimate, super().__dir__(), self._prefix)

    if not TYPE_CHECKING:  # Type checkers would take any name for a method.

        def __getattr__(self, name: str) -> Any:
            """Stand in for a method of another kind of result, to say why this one lacks it."""
            if name in CATALOGUE and not offers(self._estimate, name):
                return lambda *_, **__: require(self._estimate, name)
            return object.__getattribute__(self, name)

    predict = method(predictions.predict)
    predict_intervals = method(predictions.predict_intervals)
    latent_mean = method(predictions.latent_mean)
    simulate = method(predictions.simulate)
    predict_mean = method(predictions.predict_mean)
    predict_quantile = method(predictions.predict_quantile)
    predict_exceedance = method(predictions.predict_exceedance)
    versus = method(predictions.versus)
    marginal_effects = method(effects.marginal_effects)
    contrast = method(effects.contrast)
    average_probabilities = method(effects.average_probabilities)
    pairwise = method(effects.pairwise)
    test = method(hypotheses.test)
    conf_int = method(reporting.conf_int)
    residuals = method(checks.residuals)
    classification = method(checks.classification)
    predictive_check = method(checks.predictive_check)
    pseudo_r2 = method(checks.pseudo_r2)
    vignette_order = method(vignettes.vignette_order)
    ranks = method(vignettes.ranks)
    adjusted_shares = method(adjusting.adjusted_shares)
    split_gap = method(adjusting.split_gap)
    league = method(adjusting.league)
    thresholds = method(adjusting.thresholds)
    threshold_intervals = method(adjusting.threshold_intervals)
    latent_level = method(adjusting.latent_level)
    group_effects = method(groups.group_effects)
    icc = method(groups.icc)
    to_marginaleffects = method(exporting.to_marginaleffects)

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
    def caution(self) -> str | None:
        """Why not to rely on a posterior's draws, if they failed their checks."""
        return self._estimate.caution

    @property
    def plot(self) -> ResultPlots:
        """The pictures, such as `result.plot.effects("age")`."""
        return ResultPlots(self._estimate)

    def summary(self) -> Self:
        """Return the result itself, which prints as its summary and can be saved as one.

        Returns
        -------
        Result

        Examples
        --------
        >>> str(fit.summary()).splitlines()[0]
        'Ordered logit by maximum likelihood'
        """
        return self

    def odds_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Return exp of each coefficient and of its interval: the odds of a higher answer.

        Parameters
        ----------
        level
            The coverage of the intervals.

        Returns
        -------
        pandas.DataFrame
            `odds_ratio`, `low` and `high` for each coefficient. With `form="linear"`, each
            threshold covariate follows at each cut point, as in "age at 1|2".

        Examples
        --------
        >>> fit.odds_ratios()["odds_ratio"].round(2).to_dict()
        {'age': 1.03, 'sex[T.male]': 0.33}
        """
        require(self._estimate, "odds_ratios")
        return odds_ratios(self._estimate, level)

    def naive(self, level: float = 0.95) -> NaiveComparison:
        """Compare the coefficients with those of a model that gives everyone the same cut points.

        The naive model has the same link, predictors, self-assessments and estimator.

        Parameters
        ----------
        level
            The coverage of the intervals.

        Returns
        -------
        NaiveComparison

        Examples
        --------
        >>> table = chopit.naive().tidy()
        """
        require(self._estimate, "naive")
        plain = naive_estimate(self._estimate)
        comparison = compare_with_naive(self._estimate, plain, type(self)(plain), level)
        return cautioned(
            labelled(comparison, self._estimate.problem.labels), self._estimate.caution
        )

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        about: str | None = None,
        focus: str | None = None,
        min_group: int = 5,
        command: str | None = None,
        versus: tuple[Any, Any] | None = None,
        seed: int | None = None,
    ) -> Path:
        """Write one self-contained HTML page for a reader who is no statistician.

        It opens with one picture and at most five findings. The data, effects, estimates and
        checks are folded away below them.

        Parameters
        ----------
        path
            The file to write. One that exists is replaced, once the new page is complete.
        title
            The heading. By default it names the question.
        about
            A sentence for the top of the page, such as where the data come from.
        focus
            The predictor of interest, which gets the picture and the first finding. By default
            the one with the largest clear gap.
        min_group
            The fewest people for whom a figure is shown. Smaller groups are pooled and the model
            is fitted again, as the page then says. With 1 nothing is pooled.
        command
            A command line to show in place of the Python call.
        versus
            Two people to compare and draw, each as in `versus`. By default two typical people who
            differ in the first finding's predictor.
        seed
            The same seed gives the same page. By default a posterior's own, or a fresh one that
            the page prints.

        Returns
        -------
        pathlib.Path
            The file written.

        Examples
        --------
        >>> page = fit.report("report.html", title="A simulated survey", seed=1)
        """
        from cutpoints.report.fitted import FittedModel
        from cutpoints.report.page import page

        require(self._estimate, "report")
        if seed is None and isinstance(self._estimate, Draws):
            seed = self._estimate.seed
        fitted = FittedModel(self._estimate, chosen_seed(seed), min_group=min_group).focused(focus)
        with replacing(path) as draft:
            html = page(fitted, title=title, about=about, command=command, versus=versus)
            draft.write_text(html, encoding="utf-8", newline="\n")
        return Path(path).expanduser()

    @property
    def __maketables_coef_table__(self) -> pd.DataFrame:
        return maketables.coefficients(self._estimate)

    @property
    def __maketables_depvar__(self) -> str:
        return ", ".join(self._estimate.problem.spec.answers)

    def __maketables_stat__(self, key: str) -> Any:
        return maketables.statistics(self._estimate).get(key)

    @property
    def __maketables_default_stat_keys__(self) -> list[str]:
        known = maketables.statistics(self._estimate)
        return [key for key in maketables.DEFAULT_STATISTICS if key in known]

    @property
    def __maketables_stat_labels__(self) -> dict[str, str]:
        return dict(maketables.LABELS)


class Fit(Result):
    """A maximum likelihood fit, from `model.fit()`.

    Examples
    --------
    >>> fit.coef.round(2).to_dict()
    {'age': 0.03, 'sex[T.male]': -1.1}
    """

    _estimate: MLEstimate

    convergence = method(reporting.convergence)
    test_terms = method(hypotheses.test_terms)
    profile_intervals = method(hypotheses.profile_intervals)
    brant = method(hypotheses.brant)
    test_parallel = method(hypotheses.test_parallel)
    test_scale = method(hypotheses.test_scale)
    goodness_of_fit = method(checks.goodness_of_fit)
    test_reporting = method(vignettes.test_reporting)
    test_assumptions = method(vignettes.test_assumptions)
    choose_vignettes = method(vignettes.choose_vignettes)
    sensitivity = method(vignettes.sensitivity)
    health_index = method(adjusting.health_index)
    test_variances = method(groups.test_variances)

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
        """Return each parameter's kind, estimate, se, statistic, p-value and interval.

        Parameters
        ----------
        level
            The coverage of the intervals.

        Returns
        -------
        pandas.DataFrame
            A row for each parameter.

        Examples
        --------
        >>> table = fit.tidy(level=0.9)
        """
        return fit_table(self._estimate, level)

    def blocks(self) -> Sequence[Block]:
        return list(map(self._estimate.problem.labels.block, summary.fit_blocks(self._estimate)))


class Posterior(Result):
    """Posterior draws, from `model.sample()`.

    Examples
    --------
    >>> posterior.draws.shape
    (4, 1000, 5)
    """

    _estimate: Draws

    convergence = method(reporting.convergence)
    loo = method(checks.loo)
    to_arviz = method(exporting.to_arviz)

    @property
    def draws(self) -> Array:
        """The draws as (chain, draw, parameter), in the order of `params`."""
        return self._estimate.natural.copy()

    @property
    def method(self) -> str:
        """The sampler that made the draws: "independence", "hmc" or "nuts"."""
        return self._estimate.chains.method

    @property
    def seed(self) -> int | None:
        """The seed that repeats these draws."""
        return self._estimate.seed

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """Return each parameter's kind, mean, sd, interval, diagnostics and prior.

        Parameters
        ----------
        level
            The coverage of the intervals.

        Returns
        -------
        pandas.DataFrame
            A row for each parameter.

        Examples
        --------
        >>> table = posterior.tidy(level=0.9)
        """
        return posterior_table(self._estimate, level)

    def blocks(self) -> Sequence[Block]:
        labels = self._estimate.problem.labels
        return list(map(labels.block, summary.posterior_blocks(self._estimate)))
