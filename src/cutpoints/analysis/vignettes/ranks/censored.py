"""The censored ordered probit of King and Wand (2007), whose answer is a range of ranks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cutpoints.analysis.predict.predictions import expected_probabilities, with_unused
from cutpoints.analysis.vignettes.ranks.respondents import Respondents
from cutpoints.data.formula import Terms, parse_terms, variables
from cutpoints.data.missing import missing_for
from cutpoints.data.predictors import gaps, read_predictor
from cutpoints.errors import DataError, listing
from cutpoints.estimates.predictive import Predictive
from cutpoints.fitting.maximum_likelihood import fit
from cutpoints.model.problem import Problem
from cutpoints.model.rows import ModelData, prepare_data
from cutpoints.model.spec import ModelSpec


def with_ranges(
    respondents: Respondents, low: np.ndarray, high: np.ndarray
) -> tuple[pd.DataFrame, str, str]:
    """Return the whole survey with each range of ranks in two new columns, and their names.

    Rows that were not ranked stay, with no answer, because a survey design counts them.
    """
    frame = respondents.frame.copy(deep=False)
    names = _unused_name(frame, "rank"), _unused_name(frame, "highest_rank")
    for name, ranks in zip(names, (low, high), strict=True):
        values = np.full(len(frame), np.nan)
        values[respondents.used] = ranks
        frame[name] = values
    return frame, *names


def predictor_missing(respondents: Respondents) -> Mapping | None:
    """Return the missing codes that apply beyond the answers."""
    return respondents.missing if isinstance(respondents.missing, Mapping) else None


def having(respondents: Respondents, covariates: Terms) -> Respondents:
    """Keep the respondents who have every covariate."""
    frame, kept = respondents.frame, np.ones(len(respondents.frame), bool)
    names = variables(covariates, frame.columns)
    missing = missing_for(frame, list(names), predictor_missing(respondents))
    for name, factor in names.items():
        if (absent := gaps(read_predictor(frame, name, missing, factor=factor))) is not None:
            kept &= ~absent
    if not kept[respondents.used].any():
        raise DataError(f"None of the ranked respondents has all of {listing(names)}. Use fewer.")
    return respondents.only(kept[respondents.used])


@dataclass(frozen=True)
class CensoredProbit:
    """Respondents' covariates, read once for any number of rankings."""

    spec: ModelSpec
    data: ModelData

    @classmethod
    def of(
        cls, respondents: Respondents, covariates: Terms, groups: pd.Categorical | None = None
    ) -> "CensoredProbit":
        """Prepare respondents who have every covariate. `groups` add a factor to those."""
        ones = np.ones(np.count_nonzero(respondents.used))
        frame, low, high = with_ranges(respondents, ones, ones)
        if groups is not None and len(groups.categories) > 1:
            name, codes = _unused_name(frame, "group"), np.full(len(frame), -1)
            codes[respondents.used] = groups.codes
            frame[name] = pd.Categorical.from_codes(codes, range(len(groups.categories)))
            covariates += parse_terms(name, "by")
        names = [*variables(covariates, frame.columns)]
        spec = ModelSpec(
            f"between({low}, {high}) ~ {' + '.join(map(str, covariates)) or 1}",
            (low,),
            covariates,
            high,
            link="probit",
            levels=[1, 2],
            missing=missing_for(frame, names, predictor_missing(respondents)),
        )
        # Only estimates are wanted, and for those sampling weights act as counts do.
        data = prepare_data(spec, frame)
        mass = respondents.mass
        return cls(spec, replace(data, weights=mass, is_counts=respondents.counts is not None))

    def chances(self, low: np.ndarray, high: np.ndarray, size: int) -> np.ndarray:
        """Return the chance of each rank given the respondent's own range: (rank, respondent)."""
        ranks = np.arange(1, size + 1)[:, None]
        allowed = (low <= ranks) & (ranks <= high)
        if (low == high).all():
            return allowed.astype(float)
        name = self.spec.answers[0]
        data = replace(
            self.data,
            levels={name: tuple(range(1, size + 1))},
            answers={name: low - 1},
            highest=high - 1,
        )
        maximum = fit(Problem.of_data(self.spec, data))
        fitted = expected_probabilities(Predictive.of(maximum))
        chances = with_unused(maximum.layout.cut_layout(), fitted) * allowed
        return chances / chances.sum(axis=0)


def _unused_name(frame: pd.DataFrame, name: str) -> str:
    taken = {str(column).casefold() for column in frame.columns}
    while name in taken:
        name += "_"
    return name
