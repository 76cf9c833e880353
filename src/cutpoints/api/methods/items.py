"""What a graded model says about its respondents and its items."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from cutpoints.analysis.findings import Findings
from cutpoints.analysis.items import curves as _curves
from cutpoints.analysis.items import item_fit as _item_fit
from cutpoints.analysis.items import reliability as _reliability
from cutpoints.analysis.items import scores as _scores
from cutpoints.analysis.items.dif import DifTests, dif_tests
from cutpoints.data.groups import By
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.bayes import chosen_seed


def scores(estimate: Estimate, data: Any = None) -> pd.DataFrame:
    """Return each respondent's expected trait, given their answers and predictors, and its error.

    A fit's errors treat the parameters as known, and a posterior's do not. Scores are pulled
    towards the mean, so for further analysis use `plausible_values`.

    Parameters
    ----------
    data
        Other people to score, with the items as they were asked and the predictors. By default
        the model's own respondents.

    Returns
    -------
    pandas.DataFrame
        `estimate` and `se`, on the index of the rows.

    References
    ----------
    Bock and Mislevy (1982). Adaptive EAP estimation of ability in a microcomputer environment.
    Applied Psychological Measurement 6, 431-444.

    Examples
    --------
    >>> trait.scores().shape
    (600, 2)
    """
    return _scores.scores(estimate, data)


def plausible_values(estimate: Estimate, count: int = 10, seed: int | None = None) -> pd.DataFrame:
    """Draw values of each respondent's trait that carry all of its uncertainty.

    Analyse each column and pool the results, as with imputations. That is valid for the
    variables that are in the model's formula; links with any other are understated.

    Parameters
    ----------
    count
        The number of values for each respondent.
    seed
        Makes the values repeatable.

    Returns
    -------
    pandas.DataFrame
        A column for each draw and a row for each person, with `counts` expanded.

    References
    ----------
    Mislevy (1991). Randomization-based inference about latent variables from complex samples.
    Psychometrika 56, 177-196.

    Examples
    --------
    >>> trait.plausible_values(5, seed=1).shape
    (600, 5)
    """
    return _scores.plausible_values(estimate, count, np.random.default_rng(chosen_seed(seed)))


def reliability(estimate: Estimate) -> pd.Series:
    """Return three measures of the share of the scores' variance that is the trait's.

    Returns
    -------
    pandas.Series
        `marginal` is the mean over the trait of I / (I + 1 / V), for the information I of all the
        items and the trait's variance V. `empirical` is the variance of the scores over that plus
        their mean squared error, so it allows for missing answers and what predictors add.
        `alpha` is Cronbach's, of the sum score, from pairwise covariances.

    References
    ----------
    Green, Bock, Humphreys, Linn and Reckase (1984). Technical guidelines for assessing
    computerized adaptive tests. Journal of Educational Measurement 21, 347-360.

    Examples
    --------
    >>> list(trait.reliability().index)
    ['marginal', 'empirical', 'alpha']
    """
    return _reliability.reliability(estimate)


def item_curves(estimate: Estimate, trait: Any = None) -> pd.DataFrame:
    """Return the probability of each answer to each item along the trait.

    Parameters
    ----------
    trait
        Values of the trait. By default 81 that span the respondents.

    Returns
    -------
    pandas.DataFrame
        `item`, `answer`, `trait` and `probability`.

    Examples
    --------
    >>> table = trait.item_curves([-2, 0, 2])
    """
    return _curves.item_curves(estimate, trait)


def information(estimate: Estimate, trait: Any = None) -> pd.DataFrame:
    """Return how well each item measures along the trait: one over the squared error it leaves.

    Parameters
    ----------
    trait
        Values of the trait. By default 81 that span the respondents.

    Returns
    -------
    pandas.DataFrame
        A row for each value and a column for each item, with their sum as `(all)`.

    Examples
    --------
    >>> table = trait.information([-2, 0, 2])
    """
    return _curves.information(estimate, trait)


def item_fit(maximum: MLEstimate) -> Findings:
    """Check each item's curve against its answers, and look for items that overlap.

    Returns
    -------
    Findings
        For each item: a test of its mean answer in bands of the trait, the `misfit` in the item's
        points, and the `closest` other item with the `correlation` of their residuals.

    References
    ----------
    Yen (1984). Effects of local item dependence on the fit and equating performance of the
    three-parameter logistic model. Applied Psychological Measurement 8, 125-145.

    Examples
    --------
    >>> trait.item_fit().verdict
    "No evidence against the items' curves."
    """
    return _item_fit.item_fit(maximum)


def test_dif(
    maximum: MLEstimate,
    by: By,
    *,
    anchors: Literal["purified", "others"] | Sequence[str] = "purified",
    reference: Any = None,
    level: float = 0.95,
) -> DifTests:
    """Test whether groups answer each item differently at the same level of the trait.

    Each group's trait has its own mean and variance, and the formula's predictors are left out.
    The tests are likelihood ratios; with a survey design or robust errors, score and Wald tests.

    Parameters
    ----------
    by
        The column, or columns, that make 2 to 12 groups.
    anchors
        The items taken to be fair. "purified" drops the worst from them by turns, and keeps over
        half. "others" uses all but the item tested, so one unfair item makes fair ones fail too.
        Or list them.
    reference
        The group to compare the others with. By default the first.
    level
        The coverage of the gaps' intervals.

    Returns
    -------
    DifTests
        `tidy()` has each item's `statistic`, `df`, `p_value` and Holm's `p_adjusted`, and its
        `effect` and `unsigned` effect in the item's points.

    References
    ----------
    Thissen, Steinberg and Wainer (1993). Detection of differential item functioning using the
    parameters of item response models. In Holland and Wainer, Differential Item Functioning.

    Meade (2010). A taxonomy of effect size measures for the differential functioning of items and
    scales. Journal of Applied Psychology 95, 728-743.

    Examples
    --------
    >>> trait.test_dif("sex").flagged
    []
    """
    return dif_tests(maximum, by, anchors, reference, level)
