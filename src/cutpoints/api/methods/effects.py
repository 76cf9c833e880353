"""Effects and probabilities, averaged over the respondents."""

from collections.abc import Mapping, Sequence
from typing import Any

from cutpoints.analysis.effects import averaging
from cutpoints.analysis.effects.pairwise import pairwise as _pairwise
from cutpoints.analysis.effects.table import AverageTable
from cutpoints.choices import Groups, PairAdjustment, PairScale, Score
from cutpoints.data.groups import By
from cutpoints.estimates.estimate import Estimate


def marginal_effects(
    estimate: Estimate,
    terms: str | Sequence[str] | None = None,
    *,
    by: By | None = None,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
    reference: Any = None,
    at_least: Any = None,
    at_most: Any = None,
    scores: Sequence[float] | Score | None = None,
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
    reference
        Whose cut points to use, as in `predict`. They are then held still, so that effects act
        through the true level alone. By default effects are on answers as they would be given.
    at_least, at_most
        An answer. One probability, of that answer or beyond, replaces those of each answer, and
        an effect on it has a p-value.
    scores
        Or a mean: of a number for each answer, of the answers' own numbers ("mean"), or the Net
        Promoter Score ("nps").

    Returns
    -------
    AverageTable

    Examples
    --------
    >>> effects = fit.marginal_effects("age", by="sex")
    >>> fit.marginal_effects("sex", at_least=3).tidy()["estimate"].round(2).tolist()
    [-0.24]
    >>> adjusted = chopit.marginal_effects(reference="pooled")
    """
    return averaging.marginal_effects(
        estimate,
        terms,
        by,
        at,
        level,
        question,
        groups,
        reference=reference,
        at_least=at_least,
        at_most=at_most,
        scores=scores,
    )


def contrast(
    estimate: Estimate,
    *change: Any,
    by: By | None = None,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
    reference: Any = None,
    at_least: Any = None,
    at_most: Any = None,
    scores: Sequence[float] | Score | None = None,
) -> AverageTable:
    """Return the average change in each answer's probability from one setting to another.

    Parameters
    ----------
    change
        A variable and two values, as in `contrast("age", 30, 60)`; or two settings, as in
        `contrast({"age": 30, "sex": "f"}, {"age": 60, "sex": "m"})`. A variable that a
        setting does not name stays as observed.
    by, at, level, question, groups, reference, at_least, at_most, scores
        As in `marginal_effects`.

    Returns
    -------
    AverageTable

    Examples
    --------
    >>> fit.contrast("age", 30, 60).tidy()["estimate"].round(2).tolist()
    [-0.2, -0.03, 0.09, 0.14]
    """
    return averaging.contrast(
        estimate,
        change,
        by,
        at,
        level,
        question,
        groups,
        reference=reference,
        at_least=at_least,
        at_most=at_most,
        scores=scores,
    )


def pairwise(
    estimate: Estimate,
    factor: str,
    by: By | None = None,
    adjust: PairAdjustment = "holm",
    *,
    control: Any = None,
    scale: PairScale | None = None,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
    reference: Any = None,
    at_least: Any = None,
    at_most: Any = None,
    scores: Sequence[float] | Score | None = None,
) -> AverageTable:
    """Compare the levels of a factor two at a time, averaged over the respondents.

    Everyone is given each level in turn, as `emmeans` does with proportional weights.

    Parameters
    ----------
    factor
        A predictor's column. A number's levels are its different values.
    by
        Columns within whose levels to compare. A predictor is set for everyone, and any other
        column splits the respondents.
    adjust
        How `p_adjusted` allows for the pairs within each level of `by`. "tukey" also makes the
        intervals hold together. A posterior is not adjusted.
    control
        A level to compare each of the others with. By default all pairs.
    scale
        "latent" for differences in the latent mean, "odds_ratio" for their exponentials, or
        "probability". By default "latent", unless `at_least`, `at_most` or `scores` is given.
    at, level, question, groups, reference, at_least, at_most, scores
        As in `marginal_effects`.

    Returns
    -------
    AverageTable
        `tidy()` has `first`, `second`, `estimate` (the second less the first, or over it), `se`,
        `low`, `high`, `p_value` and `p_adjusted`; a posterior has `p_positive` for those two.

    References
    ----------
    Holm (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of
    Statistics 6, 65-70.

    Examples
    --------
    >>> fit.pairwise("sex", scale="odds_ratio").tidy()["estimate"].round(2).tolist()
    [0.33]
    """
    scoring = {"at_least": at_least, "at_most": at_most, "scores": scores}
    return _pairwise(
        estimate,
        factor,
        by,
        adjust,
        control,
        scale,
        at,
        level,
        question,
        groups,
        reference=reference,
        **scoring,
    )


def average_probabilities(
    estimate: Estimate,
    *,
    by: By | None = None,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
    reference: Any = None,
    at_least: Any = None,
    at_most: Any = None,
    scores: Sequence[float] | Score | None = None,
) -> AverageTable:
    """Return each answer's probability, averaged over the respondents.

    `by="sex"` describes women and men as they are, while `at={"sex": ["f", "m"]}` gives everyone
    each sex in turn.

    Parameters
    ----------
    by, at, level, question, groups, reference, at_least, at_most, scores
        As in `marginal_effects`.

    Returns
    -------
    AverageTable

    Examples
    --------
    >>> shares = fit.average_probabilities(at={"age": [30, 60]})
    """
    return averaging.average_probabilities(
        estimate,
        by,
        at,
        level,
        question,
        groups,
        reference=reference,
        at_least=at_least,
        at_most=at_most,
        scores=scores,
    )
