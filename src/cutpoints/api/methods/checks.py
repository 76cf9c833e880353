"""Checks of a model against its data."""

import numpy as np
import pandas as pd

from cutpoints.analysis.checks.classification import Classification
from cutpoints.analysis.checks.classification import classification as _classification
from cutpoints.analysis.checks.goodness import GoodnessOfFit
from cutpoints.analysis.checks.goodness import goodness_of_fit as _goodness_of_fit
from cutpoints.analysis.checks.predictive_check import PredictiveCheck
from cutpoints.analysis.checks.predictive_check import predictive_check as _predictive_check
from cutpoints.analysis.checks.pseudo_r2 import pseudo_r2 as _pseudo_r2
from cutpoints.analysis.checks.residuals import residuals as _residuals
from cutpoints.analysis.compare.loo import Loo
from cutpoints.analysis.compare.loo import loo as _loo
from cutpoints.analysis.findings import Findings
from cutpoints.choices import Groups, Residual
from cutpoints.data.groups import By
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.bayes import chosen_seed


def residuals(
    estimate: Estimate,
    kind: Residual = "surrogate",
    *,
    seed: int | None = None,
    question: str | None = None,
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

    Returns
    -------
    pandas.Series

    References
    ----------
    Liu and Zhang (2018). Residuals and diagnostics for ordinal regression models: a surrogate
    approach. JASA 113, 845-854.

    Li and Shepherd (2012). A new residual for ordinal outcomes. Biometrika 99, 473-480.

    Examples
    --------
    >>> len(fit.residuals(seed=1))
    600
    """
    return _residuals(estimate, kind, question, generator(seed))


def classification(
    estimate: Estimate,
    *,
    repeats: int | None = None,
    seed: int | None = None,
    question: str | None = None,
    groups: Groups | None = None,
) -> Classification:
    """Tabulate observed against simulated answers, with the accuracy and its baseline.

    Parameters
    ----------
    repeats, seed
        Average this many simulations. By default the table is exact.
    question, groups
        As in `predict`.

    Returns
    -------
    Classification

    Examples
    --------
    >>> table = fit.classification().tidy()
    """
    return _classification(estimate, question, groups, repeats, generator(seed))


def predictive_check(
    estimate: Estimate,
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

    Returns
    -------
    PredictiveCheck

    Examples
    --------
    >>> check = fit.predictive_check("sex", repeats=200, seed=1)
    """
    return _predictive_check(estimate, by, question, repeats, level, generator(seed))


def goodness_of_fit(maximum: MLEstimate, groups: int = 10) -> GoodnessOfFit:
    """Run the Lipsitz and ordinal Hosmer-Lemeshow tests.

    Parameters
    ----------
    groups
        How many groups of equal size to form by predicted answer. Ties may leave fewer.

    Returns
    -------
    GoodnessOfFit

    References
    ----------
    Lipsitz, Fitzmaurice and Molenberghs (1996). Goodness-of-fit tests for ordinal response
    regression models. Applied Statistics 45, 175-190.

    Fagerland and Hosmer (2013). A goodness-of-fit test for the proportional odds regression model.
    Statistics in Medicine 32, 2235-2249.

    Examples
    --------
    >>> verdict = fit.goodness_of_fit(groups=6).verdict
    """
    return _goodness_of_fit(maximum, groups)


def pseudo_r2(estimate: Estimate, level: float = 0.95) -> Findings:
    """Return the R-squared of McFadden, Cox-Snell, Nagelkerke and McKelvey-Zavoina.

    The last has an interval at `level`, and is the only one that a posterior has.

    Parameters
    ----------
    level
        The coverage of the intervals.

    Returns
    -------
    Findings
        A row for each measure.

    References
    ----------
    McKelvey and Zavoina (1975). A statistical model for the analysis of ordinal level dependent
    variables. Journal of Mathematical Sociology 4, 103-120.

    Nagelkerke (1991). A note on a general definition of the coefficient of determination.
    Biometrika 78, 691-692.

    Examples
    --------
    >>> table = fit.pseudo_r2().tidy()
    """
    return _pseudo_r2(estimate, level)


def loo(draws: Draws) -> Loo:
    """Estimate how well a posterior predicts new respondents, by PSIS-LOO.

    Returns
    -------
    Loo

    References
    ----------
    Vehtari, Gelman and Gabry (2017). Practical Bayesian model evaluation using leave-one-out cross-
    validation and WAIC. Statistics and Computing 27, 1413-1432.

    Examples
    --------
    >>> table = posterior.loo().tidy()
    """
    return _loo(draws)


def generator(seed: int | None) -> np.random.Generator:
    """Return the random numbers of a check.

    They are a stream of their own: a survey simulated with the same seed would otherwise
    hand its very errors to the check.
    """
    return np.random.default_rng([chosen_seed(seed), *b"check"])
