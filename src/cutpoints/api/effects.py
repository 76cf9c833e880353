"""Methods for marginal effects and for numeric outcomes."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cutpoints.analysis.effects import averaging
from cutpoints.analysis.effects.table import AverageTable
from cutpoints.analysis.predict import outcomes
from cutpoints.api.base import Front
from cutpoints.data.groups import By


class Effects(Front):
    """Methods for marginal effects and for numeric outcomes."""

    def marginal_effects(
        self,
        terms: str | Sequence[str] | None = None,
        *,
        by: By | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        question: str | None = None,
        groups: str | None = None,
    ) -> AverageTable:
        """Return each variable's average effect on the probability of each answer.

        A factor's effect is the change from its reference level, that of a two-valued number
        the change from the lower value, and that of any other number its derivative. It runs
        through every interaction and transform, the scale and the thresholds.

        Parameters
        ----------
        terms
            One variable or several, by column name. By default all.
        by
            Columns whose groups are averaged apart.
        at
            Values to give everyone first, such as `{"age": [30, 60]}`. Every combination gets
            its own rows, and the other variables stay as observed.
        level
            The probability of the intervals.
        question
            As in `predict`.
        groups
            For a multilevel model, as in `predict`. By default "population", or "known" if `by`
            names a grouping or a column that is not a predictor.
        """
        return averaging.marginal_effects(self._estimate, terms, by, at, level, question, groups)

    def contrast(
        self,
        *change: Any,
        by: By | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        question: str | None = None,
        groups: str | None = None,
    ) -> AverageTable:
        """Return the average change in each answer's probability from one setting to another.

        Parameters
        ----------
        change
            A variable and two values, as in `contrast("age", 30, 60)`; or two settings, as in
            `contrast({"age": 30, "sex": "f"}, {"age": 60, "sex": "m"})`. A variable that a
            setting does not name stays as observed.
        by, at, level, question, groups
            As in `marginal_effects`.
        """
        return averaging.contrast(self._estimate, change, by, at, level, question, groups)

    def average_probabilities(
        self,
        *,
        by: By | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        question: str | None = None,
        groups: str | None = None,
    ) -> AverageTable:
        """Return each answer's probability, averaged over the respondents.

        The arguments are those of `marginal_effects`. `by="sex"` describes women and men as
        they are, while `at={"sex": ["f", "m"]}` gives everyone each sex in turn.
        """
        return averaging.average_probabilities(self._estimate, by, at, level, question, groups)

    def predict_mean(
        self,
        newdata: Any = None,
        *,
        scores: Sequence[float] | Mapping[Any, float] | None = None,
        level: float = 0.95,
        question: str | None = None,
        groups: str | None = None,
    ) -> pd.DataFrame:
        """Return each row's expected answer: `estimate`, `se`, `low` and `high`.

        `scores` gives a number for each answer, which answers in words need. The other
        arguments are those of `predict`.
        """
        return outcomes.means(self._estimate, newdata, question, groups, level, scores)

    def predict_quantile(
        self,
        newdata: Any = None,
        q: float | Sequence[float] = 0.5,
        *,
        level: float = 0.95,
        question: str | None = None,
        groups: str | None = None,
    ) -> pd.DataFrame:
        """Return each row's quantile, by default its median: `estimate`, `low` and `high`.

        The quantile is the lowest answer y with P(answer <= y) >= q, so it is always one of the
        answers. A list for `q` adds a level to the index.
        """
        return outcomes.quantiles(self._estimate, newdata, question, groups, level, q)

    def predict_exceedance(
        self,
        newdata: Any = None,
        at_least: Any = None,
        *,
        above: Any = None,
        level: float = 0.95,
        question: str | None = None,
        groups: str | None = None,
    ) -> pd.DataFrame:
        """Return P(answer >= `at_least`), or P(answer > `above`), with its interval.

        Either may be an answer, any number if the answers are numbers, or a list of those,
        which adds a level to the index. Higher means later in `levels`.
        """
        return outcomes.exceedance(
            self._estimate, newdata, question, groups, level, at_least, above
        )
