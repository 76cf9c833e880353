"""Ranks on the rows of a CHOPIT model, and the entropy of subsets of its vignettes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cutpoints.analysis.vignettes.ranks.order import (
    VignetteOrder,
    check_order,
    order_by_answers,
    order_of,
)
from cutpoints.analysis.vignettes.ranks.ranking import Ranks
from cutpoints.analysis.vignettes.ranks.respondents import (
    Respondents,
    chosen_vignettes,
    model_respondents,
)
from cutpoints.errors import DataError, ModelError
from cutpoints.model.problem import Problem

_COLUMNS = ["estimated_entropy", "minimum_entropy"]


def model_order(problem: Problem, vignettes: Sequence[str] | None = None) -> VignetteOrder:
    """Return the order table of a model's vignettes: as listed here, or as the answers put them."""
    names = _vignettes(problem, vignettes, least=2)
    respondents = model_respondents(problem, names)
    return order_of(
        respondents, order_by_answers(respondents, names) if vignettes is None else names
    )


def model_ranking(
    problem: Problem, vignettes: Sequence[str] | None = None
) -> tuple[str, tuple[str, ...], Respondents]:
    """Return a model's first self-assessment, vignettes from lowest up, and who answered all."""
    question, names = problem.spec.answer, _vignettes(problem, vignettes, least=1)
    respondents = model_respondents(problem, (question, *names))
    if vignettes is None:
        return question, order_by_answers(respondents, names), respondents
    check_order(respondents, names)
    return question, names, respondents


def subset_entropies(problem: Problem, subsets: Sequence[tuple[str, ...]]) -> pd.DataFrame:
    """Return `estimated_entropy` and `minimum_entropy` on the C scale, a row for each subset.

    Every row uses the respondents who answered the self-assessment and all the vignettes that
    occur in any subset, which are put in the order that the answers support. The model's mean
    terms are the covariates. An entropy that the data cannot give is NaN.
    """
    names = tuple(name for name in problem.spec.vignettes if any(name in s for s in subsets))
    question = problem.spec.answer
    try:
        respondents = model_respondents(problem, (question, *names))
    except DataError:  # People were given different vignettes.
        return pd.DataFrame(np.nan, range(len(subsets)), _COLUMNS)
    ranks = Ranks(question, order_by_answers(respondents, names), "C", respondents)
    return ranks.compare(subsets, problem.spec.mean).reindex(columns=_COLUMNS)


def _vignettes(problem: Problem, wanted: Sequence[str] | None, least: int) -> tuple[str, ...]:
    known = problem.spec.vignettes
    if len(known) < least:
        raise ModelError(
            f"This needs a model with at least {least} vignette{'s' * (least != 1)} (Chopit), "
            f"and this one has {len(known) or 'none'}."
        )
    return known if wanted is None else chosen_vignettes(wanted, known, least)
