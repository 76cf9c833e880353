"""`Graded`, a model of items that measure one trait, and its results."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from cutpoints.api.methods import items
from cutpoints.api.needs import method
from cutpoints.api.ordinal import Model
from cutpoints.api.results import Fit, Posterior, Result
from cutpoints.choices import Link, Sampler
from cutpoints.data.replicates import Replicates
from cutpoints.inference.priors import PriorChoice
from cutpoints.model.graded import GradedProblem
from cutpoints.model.problem import Problem


class GradedResult(Result):
    """What a graded model's fit and posterior have besides a result's parameters.

    Examples
    --------
    >>> list(trait.loadings.index)
    ['q1', 'q2', 'q3', 'q4']
    """

    scores = method(items.scores)
    plausible_values = method(items.plausible_values)
    reliability = method(items.reliability)
    item_curves = method(items.item_curves)
    information = method(items.information)

    @property
    def levels(self) -> dict[str, list]:  # type: ignore[override]
        """Each item's answers from lowest to highest, after any reversal."""
        return {item: list(cuts.levels) for item, cuts in self._estimate.layout.cuts.items()}

    @property
    def loadings(self) -> pd.Series:
        """How far one unit of the trait moves each item's latent answer, by item."""
        layout = self._estimate.layout
        return self.params[layout.of_kind("loading")].set_axis(pd.Index(layout.cuts, name="item"))


class GradedFit(GradedResult, Fit):
    """A graded model's maximum likelihood fit.

    Examples
    --------
    >>> trait.nobs
    600
    """

    item_fit = method(items.item_fit)
    test_dif = method(items.test_dif)


class GradedPosterior(GradedResult, Posterior):
    """A graded model's posterior draws.

    Examples
    --------
    >>> model = cp.Graded("q* ~ sex", battery)
    """


class Graded(Model):
    """The graded response model: P(item <= j) = F(cut_j - loading * trait).

    The trait is x'b + e, where e is standard normal, and it points the way that most items do.
    A missing answer drops only its own term.

    Parameters
    ----------
    formula
        Three or more items, and any predictors of the trait: `"A1 + A2 + A3 ~ age"`, or
        `"Q3_* ~ 1"`. Each item has its own answers and cut points.
    reverse
        The items to score the other way round. Numbers are mirrored, so that 1 to 5 become
        5 to 1, and labels are put in the opposite order.
    link
        "logit" or "probit".
    levels
        The answers from lowest to highest, before any reversal: one list, or one for each item.
    data, missing, subset, labels, counts, weights, cluster, strata, fpc, replicates
        As in `Ordinal`, but the data are one table in memory.
    imputation
        Refused, with the way out: give the one table with its gaps.

    References
    ----------
    Samejima (1969). Estimation of latent ability using a response pattern of graded scores.
    Psychometrika Monograph 17.

    Examples
    --------
    >>> model = cp.Graded("q1 + q2 + q3 + q4 ~ sex", battery)
    """

    def __init__(
        self,
        formula: str,
        data: Any,
        *,
        reverse: Sequence[str] | None = None,
        link: Link = "logit",
        levels: Any = None,
        missing: Any = None,
        subset: Any = None,
        labels: Any = None,
        counts: str | None = None,
        weights: str | None = None,
        cluster: str | None = None,
        strata: str | None = None,
        fpc: str | None = None,
        replicates: Replicates | None = None,
        imputation: str | None = None,
    ) -> None:
        self._specify(Graded, locals())

    def _prepare(self, formula: str, data: Any, **options: Any) -> Problem:
        return GradedProblem.of_formula(formula, data, **options)

    def fit(self, *, robust: bool = False, small_sample: bool = True) -> GradedFit:  # type: ignore[override]
        """Fit by marginal maximum likelihood.

        Parameters
        ----------
        robust, small_sample
            As in `Ordinal.fit`.

        Returns
        -------
        GradedFit

        Examples
        --------
        >>> robust = cp.Graded("q* ~ sex", battery).fit(robust=True)
        """
        return GradedFit(super().fit(robust=robust, small_sample=small_sample)._estimate)

    def sample(
        self,
        *,
        draws: int = 1000,
        chains: int = 4,
        prior: PriorChoice = None,
        seed: int | None = None,
        method: Sampler = "auto",
    ) -> GradedPosterior:
        """Sample the posterior, with the trait integrated out. Each loading's prior is N(0, 2.5).

        Parameters
        ----------
        draws, chains, prior, seed, method
            As in `Ordinal.sample`.

        Returns
        -------
        GradedPosterior

        Examples
        --------
        >>> sampled = cp.Graded("q* ~ sex", battery).sample(draws=250, seed=1)
        """
        sampled = super().sample(draws=draws, chains=chains, prior=prior, seed=seed, method=method)
        return GradedPosterior(sampled._estimate)
