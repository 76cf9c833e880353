"""The censored ordered probit of King and Wand (2007), whose answer is a range of ranks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutpoints.analysis.predict.predictions import expected_probabilities, with_unused
from cutpoints.analysis.vignettes.ranks.respondents import Respondents
from cutpoints.data.formula import Terms, parse_terms, variables
from cutpoints.data.missing import missing_for
from cutpoints.data.predictors import is_factor, read_predictor, without_unused_levels
from cutpoints.data.weights import Weights
from cutpoints.errors import DataError, listing
from cutpoints.estimates.predictive import Predictive
from cutpoints.fitting.maximum_likelihood import fit
from cutpoints.model.problem import Problem
from cutpoints.model.rows import ModelData
from cutpoints.model.spec import ModelSpec


def with_ranges(
    respondents: Respondents, low: np.ndarray, high: np.ndarray
) -> tuple[pd.DataFrame, str, str]:
    """Return the whole survey with each range of ranks in two new columns, and their names.

    Rows that were not ranked stay, with no answer, because a survey design counts them.
    """
    frame = respondents.source.copy(deep=False)
    names = _unused_name(frame, "rank"), _unused_name(frame, "highest_rank")
    for name, ranks in zip(names, (low, high), strict=True):
        values = np.full(len(frame), np.nan)
        values[respondents.rows] = ranks
        frame[name] = values
    return frame, *names


def predictor_missing(respondents: Respondents) -> Mapping | None:
    """Return the missing codes that apply beyond the answers."""
    return respondents.missing if isinstance(respondents.missing, Mapping) else None


def having(respondents: Respondents, covariates: Terms) -> Respondents:
    """Keep the respondents who have every covariate."""
    frame = _predictors(respondents, covariates)
    if not (kept := frame.notna().to_numpy(bool).all(axis=1)).any():
        raise DataError(
            f"None of the ranked respondents has all of {listing(frame.columns)}. Use fewer."
        )
    return respondents.only(kept)


def _predictors(respondents: Respondents, covariates: Terms) -> pd.DataFrame:
    source = respondents.source.reset_index(drop=True)
    names = variables(covariates, source.columns)
    missing = missing_for(source, list(names), predictor_missing(respondents))
    frame = pd.DataFrame(index=range(len(respondents)))
    for name, factor in names.items():
        values = read_predictor(source, name, missing, factor=factor).take(respondents.rows)
        frame[name] = (without_unused_levels(values) if is_factor(values) else values).array
    return frame


@dataclass(frozen=True)
class CensoredProbit:
    """Respondents' covariates, read once for any number of rankings."""

    covariates: Terms
    frame: pd.DataFrame
    weights: Weights

    @classmethod
    def of(
        cls, respondents: Respondents, covariates: Terms, groups: pd.Categorical | None = None
    ) -> "CensoredProbit":
        """Prepare respondents who have every covariate. `groups` add a factor to those."""
        frame = _predictors(respondents, covariates)
        if groups is not None and len(groups.categories) > 1:
            name = _unused_name(frame, "group")
            frame[name] = pd.Categorical(groups.codes)
            covariates += parse_terms(name, "by")
        return cls(covariates, frame, respondents.weighting)

    def chances(self, low: np.ndarray, high: np.ndarray, size: int) -> np.ndarray:
        """Return the chance of each rank given the respondent's own range: (rank, respondent)."""
        ranks = np.arange(1, size + 1)[:, None]
        allowed = (low <= ranks) & (ranks <= high)
        if (low == high).all():
            return allowed.astype(float)
        answers, levels = {"rank": low - 1}, {"rank": tuple(range(1, size + 1))}
        data = ModelData.from_arrays(self.frame, answers, levels, high - 1, self.weights)
        spec = ModelSpec.of_question("rank", self.covariates, "highest_rank", link="probit")
        maximum = fit(Problem.of_data(spec, data))
        fitted = expected_probabilities(Predictive.of(maximum))
        chances = with_unused(maximum.layout.cut_layout(), fitted) * allowed
        return chances / chances.sum(axis=0)


def _unused_name(frame: pd.DataFrame, name: str) -> str:
    taken = {str(column).casefold() for column in frame.columns}
    while name in taken:
        name += "_"
    return name
