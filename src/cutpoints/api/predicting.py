"""Methods that predict."""

from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.predict import predictions
from cutpoints.api.base import Front
from cutpoints.fitting.bayes import chosen_seed


class Predicting(Front):
    """Predictions for the respondents or for new rows."""

    def predict(
        self, newdata: Any = None, *, question: str | None = None, groups: str | None = None
    ) -> pd.DataFrame:
        """Return each answer's probability: the rows' own index, and a column for each level.

        Parameters
        ----------
        newdata
            A table, or one person as a dict. By default the respondents that were used.
            A row with a missing predictor gets NaN.
        question
            A vignette or another self-assessment. By default the first answer column.
        groups
            For a multilevel model: "known" uses the estimated effects of each row's own
            groups, "new" is a group not yet seen, and "population" averages over groups.
            By default "known" if the rows name their groups, and otherwise "population".
        """
        return predictions.probabilities(self._estimate, newdata, question, groups)

    def predict_intervals(
        self,
        newdata: Any = None,
        *,
        level: float = 0.95,
        cumulative: bool = False,
        question: str | None = None,
        groups: str | None = None,
    ) -> pd.DataFrame:
        """Return `estimate`, `se`, `low` and `high` for each row and answer.

        With `cumulative`, the probability is of that answer or a lower one. The other
        arguments are those of `predict`.
        """
        return predictions.probability_intervals(
            self._estimate, newdata, question, groups, level, cumulative=cumulative
        )

    def latent_mean(
        self,
        newdata: Any = None,
        *,
        level: float = 0.95,
        question: str | None = None,
        groups: str | None = None,
    ) -> pd.DataFrame:
        """Return each row's latent mean with its interval, on the scale of `cutpoints`."""
        return predictions.latent_mean(self._estimate, newdata, question, groups, level)

    def simulate(
        self,
        newdata: Any = None,
        *,
        repeats: int = 1,
        seed: int | None = None,
        question: str | None = None,
        groups: str | None = None,
    ) -> pd.DataFrame:
        """Return simulated answers, in a column for each repeat.

        Each repeat uses its own parameters: a posterior draw, or for a fit a draw from the
        normal approximation.
        """
        rng = np.random.default_rng(chosen_seed(seed))
        return predictions.simulated_answers(
            self._estimate, newdata, question, groups, repeats, rng
        )
