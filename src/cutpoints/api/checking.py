"""Methods that check a model against its data, and compare two people."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cutpoints.analysis.checks.classification import Classification, classification
from cutpoints.analysis.checks.predictive_check import PredictiveCheck, predictive_check
from cutpoints.analysis.checks.residuals import residuals
from cutpoints.analysis.compare.loo import Loo, loo
from cutpoints.analysis.predict.versus import Pair, Versus, versus
from cutpoints.api.base import Front
from cutpoints.data.groups import By
from cutpoints.fitting.bayes import chosen_seed
from cutpoints.interop.arviz import to_datatree

if TYPE_CHECKING:
    from xarray import DataTree


def generator(seed: int | None) -> np.random.Generator:
    """Return the random numbers of a check.

    They are a stream of their own: a survey simulated with the same seed would otherwise
    hand its very errors to the check.
    """
    return np.random.default_rng([chosen_seed(seed), *b"check"])


class Checking(Front):
    """Methods that check a model against its data, and compare two people."""

    def versus(
        self,
        a: Any,
        b: Any,
        *,
        level: float = 0.95,
        question: str | None = None,
        groups: str | None = None,
    ) -> Versus:
        """Return the probabilities that `a` is above `b` in latent mean, latent value and answer.

        Parameters
        ----------
        a, b
            Each a dict with a value for every predictor, or one row of a table.
        level
            The coverage of the intervals.
        question, groups
            As in `predict`. Averaged over groups, the two come from different groups;
            with "new" they share one.
        """
        return versus(Pair.of(self._estimate, a, b, question, groups), level)

    def residuals(
        self, kind: str = "surrogate", *, seed: int | None = None, question: str | None = None
    ) -> pd.Series:
        """Return a residual for each person who answered, under the label of their row.

        A row with a count is repeated that many times. A multilevel model uses one plausible
        draw of its group effects.

        Parameters
        ----------
        kind
            "surrogate" is a random latent error that fits the answer, less the link's mean; under
            the right model these follow the link's distribution. "probability" is the chance of
            a lower answer less that of a higher one, between -1 and 1.
        seed
            Makes the random part repeatable.
        question
            A vignette or another self-assessment.
        """
        return residuals(self._estimate, kind, question, generator(seed))

    def classification(
        self,
        *,
        repeats: int | None = None,
        seed: int | None = None,
        question: str | None = None,
        groups: str | None = None,
    ) -> Classification:
        """Tabulate observed against simulated answers, with the accuracy and its baseline.

        Parameters
        ----------
        repeats, seed
            Average this many simulations. By default the table is exact.
        question, groups
            As in `predict`.
        """
        return classification(self._estimate, question, groups, repeats, generator(seed))

    def predictive_check(
        self,
        by: By | None = None,
        *,
        repeats: int = 1000,
        level: float = 0.95,
        seed: int | None = None,
        question: str | None = None,
    ) -> PredictiveCheck:
        """Compare each answer's share with its share in surveys simulated from the model.

        In a multilevel model the simulated people stay in their own groups.

        Parameters
        ----------
        by
            One column of the data or several, in the model or not. Numbers are binned.
        repeats, seed
            How many surveys to simulate, and what makes them repeatable.
        level
            The share of simulated surveys that each range holds.
        question
            A vignette or another self-assessment.
        """
        return predictive_check(self._estimate, by, question, repeats, level, generator(seed))

    def loo(self) -> Loo:
        """Estimate how well a posterior predicts new respondents, by PSIS-LOO."""
        return loo(self._draws("Leave-one-out cross-validation", "aic"))

    def to_arviz(self, *, pointwise: bool | None = None) -> "DataTree":
        """Return a posterior as an `xarray.DataTree` for ArviZ.

        Its `posterior` has `coef`, `cutpoints` and each other kind of parameter, as (chain,
        draw, label). NUTS adds `sample_stats`. ArviZ before 1.0 reads it through
        `arviz.from_datatree`.

        Parameters
        ----------
        pointwise
            Whether to add `log_likelihood`, `posterior_predictive` and `observed_data`. By
            default they are added unless people times draws exceeds 50 million.
        """
        draws = self._draws("to_arviz()")
        return to_datatree(draws, pointwise, generator(draws.seed))
