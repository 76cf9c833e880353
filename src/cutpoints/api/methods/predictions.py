"""Predictions for the respondents or for new rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.predict import outcomes, predictions
from cutpoints.analysis.predict.versus import Pair, Versus
from cutpoints.analysis.predict.versus import versus as _versus
from cutpoints.choices import Groups
from cutpoints.estimates.estimate import Estimate
from cutpoints.fitting.bayes import chosen_seed


def predict(
    estimate: Estimate,
    newdata: Any = None,
    *,
    question: str | None = None,
    groups: Groups | None = None,
    reference: Any = None,
) -> pd.DataFrame:
    """Return each answer's probability.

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
    reference
        Whose cut points to use, where they differ between people: a value of a threshold
        covariate, such as "east", or a profile such as `{"country": "east", "age": 40}`. Threshold
        covariates that it omits stay each row's own. "pooled" gives everyone those of the average
        respondent. By default each row's own, which predicts answers as they would be given.

    Returns
    -------
    pandas.DataFrame
        The rows' own index, and a column for each level.

    Examples
    --------
    >>> fit.predict({"age": 30, "sex": "male"}).round(2)
          1     2     3     4
    0  0.53  0.26  0.15  0.06
    """
    return predictions.probabilities(estimate, newdata, question, groups, reference=reference)


def predict_intervals(
    estimate: Estimate,
    newdata: Any = None,
    *,
    level: float = 0.95,
    cumulative: bool = False,
    question: str | None = None,
    groups: Groups | None = None,
    reference: Any = None,
) -> pd.DataFrame:
    """Return each answer's probability with its interval.

    Parameters
    ----------
    newdata, question, groups, reference
        As in `predict`.
    level
        The coverage of the intervals.
    cumulative
        Whether the probability is of that answer or a lower one.

    Returns
    -------
    pandas.DataFrame
        `estimate`, `se`, `low` and `high` for each row and answer.

    Examples
    --------
    >>> table = fit.predict_intervals({"age": 30, "sex": "male"}, cumulative=True)
    """
    return predictions.probability_intervals(
        estimate, newdata, question, groups, level, cumulative=cumulative, reference=reference
    )


def latent_mean(
    estimate: Estimate,
    newdata: Any = None,
    *,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
) -> pd.DataFrame:
    """Return each row's latent mean with its interval, on the scale of `cutpoints`.

    Parameters
    ----------
    newdata, question, groups
        As in `predict`.
    level
        The coverage of the intervals.

    Returns
    -------
    pandas.DataFrame
        `estimate`, `se`, `low` and `high` for each row.

    Examples
    --------
    >>> table = fit.latent_mean({"age": 30, "sex": "male"})
    """
    return predictions.latent_mean(estimate, newdata, question, groups, level)


def simulate(
    estimate: Estimate,
    newdata: Any = None,
    *,
    repeats: int = 1,
    seed: int | None = None,
    question: str | None = None,
    groups: Groups | None = None,
    reference: Any = None,
) -> pd.DataFrame:
    """Return simulated answers.

    Each repeat uses its own parameters: a posterior draw, or for a fit a draw from the normal
    approximation.

    Parameters
    ----------
    newdata, question, groups, reference
        As in `predict`.
    repeats
        How many answers to draw for each row.
    seed
        Makes the random part repeatable.

    Returns
    -------
    pandas.DataFrame
        A column for each repeat.

    Examples
    --------
    >>> fit.simulate(repeats=3, seed=1).shape
    (600, 3)
    """
    rng = np.random.default_rng(chosen_seed(seed))
    return predictions.simulated_answers(
        estimate, newdata, question, groups, repeats, rng, reference=reference
    )


def predict_mean(
    estimate: Estimate,
    newdata: Any = None,
    *,
    scores: Sequence[float] | Mapping[Any, float] | None = None,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
    reference: Any = None,
) -> pd.DataFrame:
    """Return each row's expected answer.

    Parameters
    ----------
    newdata, question, groups, reference
        As in `predict`.
    scores
        A number for each answer, which answers in words need.
    level
        The coverage of the intervals.

    Returns
    -------
    pandas.DataFrame
        `estimate`, `se`, `low` and `high` for each row.

    Examples
    --------
    >>> table = fit.predict_mean(scores=[0, 50, 75, 100])
    """
    return outcomes.means(estimate, newdata, question, groups, level, scores, reference=reference)


def predict_quantile(
    estimate: Estimate,
    newdata: Any = None,
    q: float | Sequence[float] = 0.5,
    *,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
    reference: Any = None,
) -> pd.DataFrame:
    """Return each row's quantile, by default its median.

    The quantile is the lowest answer y with P(answer <= y) >= q, so it is always one of the
    answers.

    Parameters
    ----------
    newdata, question, groups, reference
        As in `predict`.
    q
        The probability. A list adds a level to the index.
    level
        The coverage of the intervals.

    Returns
    -------
    pandas.DataFrame
        `estimate`, `low` and `high` for each row.

    Examples
    --------
    >>> table = fit.predict_quantile(q=[0.25, 0.75])
    """
    return outcomes.quantiles(estimate, newdata, question, groups, level, q, reference=reference)


def predict_exceedance(
    estimate: Estimate,
    newdata: Any = None,
    at_least: Any = None,
    *,
    above: Any = None,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
    reference: Any = None,
) -> pd.DataFrame:
    """Return P(answer >= `at_least`), or P(answer > `above`).

    Parameters
    ----------
    newdata, question, groups, reference
        As in `predict`.
    at_least, above
        An answer, any number if the answers are numbers, or a list of those, which adds a level to
        the index. Higher means later in `levels`.
    level
        The coverage of the intervals.

    Returns
    -------
    pandas.DataFrame
        `estimate`, `se`, `low` and `high` for each row.

    Examples
    --------
    >>> table = fit.predict_exceedance({"age": 30, "sex": "male"}, at_least=3)
    """
    return outcomes.exceedance(
        estimate, newdata, question, groups, level, at_least, above, reference=reference
    )


def versus(
    estimate: Estimate,
    a: Any,
    b: Any,
    *,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
) -> Versus:
    """Return the probabilities that `a` is above `b` in latent mean, latent value and answer.

    Parameters
    ----------
    a, b
        Each a dict of predictors' values, or one row of a table. A predictor that is left out
        takes each respondent's value in turn, the same for both, and the results are averaged.
    level
        The coverage of the intervals.
    question, groups
        As in `predict`. Averaged over groups, the two come from different groups;
        with "new" they share one.

    Returns
    -------
    Versus

    Examples
    --------
    >>> chances = fit.versus({"age": 30, "sex": "male"}, {"age": 60, "sex": "female"})
    >>> over_all_ages = fit.versus({"sex": "female"}, {"sex": "male"})
    """
    return _versus(Pair.of(estimate, a, b, question, groups, partial=True), level)
