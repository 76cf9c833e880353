"""What a graded model says about its respondents and its items."""

from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.items import curves as _curves
from cutpoints.analysis.items import reliability as _reliability
from cutpoints.analysis.items import scores as _scores
from cutpoints.estimates.estimate import Estimate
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
