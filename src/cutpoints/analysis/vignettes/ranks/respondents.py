"""The respondents who answered the self-assessment and every vignette."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutpoints.data.answers import code_answers
from cutpoints.data.cases import Cases, Sampling
from cutpoints.data.frames import as_frame
from cutpoints.data.missing import missing_for
from cutpoints.data.view.labelling import Labels
from cutpoints.data.weights import Weights
from cutpoints.errors import DataError, ModelError, listing, suggestion
from cutpoints.likelihood.selection import distinct_rows
from cutpoints.model.problem import Problem

_MOST_VIGNETTES = 50


@dataclass(frozen=True, eq=False)
class Respondents(Cases):
    """The complete rows of a survey, with their answers coded from 0."""

    levels: tuple
    codes: dict[str, np.ndarray]
    missing: Any
    outside: int = 0  # rows that are not in a model's subset
    answer: str | None = None  # a model's self-assessment, whose scale the vignettes share

    def labels(self, by: Sequence[str] = ()) -> Labels:
        """Return the labels of the questions, and of the grouping columns."""
        answer = self.answer or next(iter(self.columns), "")
        return Labels.of(self.source, [answer, *self.columns, *by], question=answer, by=tuple(by))

    def only(self, kept: np.ndarray) -> "Respondents":
        """Keep the respondents who are marked."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        codes = {name: own.take(rows) for name, own in self.codes.items()}
        return replace(self, rows=self.rows.take(rows), codes=codes)

    def collapse(self, keys: list[np.ndarray]) -> tuple[np.ndarray, Weights]:
        """Return each combination of keys as a column, and the weights of those who have it."""
        examples, kinds = distinct_rows(*keys)
        return np.array([key[examples] for key in keys]), self.weighting.merged(kinds)

    def describe(self) -> str:
        """Say who was used, and how their answers were read."""
        text, names = f"{self.nobs:,} respondents", self.sampling.names
        if "weights" in names:
            text += f", weighted by {names['weights']}"
        if dropped := self.total_rows - self.outside - len(self):
            cause = "a missing value" + " or no weight" * (self.weighting.values is not None)
            text += f"; {dropped:,} row{'s' * (dropped != 1)} left out for {cause}"
        return f"{text}. Answers: {' < '.join(map(str, map(self.labels().answer, self.levels)))}."


def complete_respondents(
    data: Any,
    own: str | None,
    vignettes: Sequence[str],
    *,
    levels: Sequence | None,
    missing: Any,
    counts: str | None,
    weights: str | None,
) -> Respondents:
    """Code the answers on one scale, and keep the rows that have them all."""
    names = [*vignettes] if own is None else [own, *vignettes]
    if repeated := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise ModelError(
            f"Column {listing(repeated)} is named twice among the self-assessment and the "
            "vignettes. Name each question once."
        )
    if len(vignettes) > _MOST_VIGNETTES:
        raise ModelError(f"At most {_MOST_VIGNETTES} vignettes can be used, not {len(vignettes)}.")
    frame = as_frame(data).assign()  # a copy, out of reach of the user's later edits
    declared = missing_for(frame, names, missing)
    answers = code_answers(
        frame, names, levels=levels, missing=declared, vignettes=vignettes, narrow=True
    )
    sampling = Sampling.read(frame, missing, counts=counts, weights=weights)
    rows, eligible = np.arange(len(frame)), sampling.eligible
    everyone = Respondents(
        frame, rows, sampling, tuple(names), answers.levels, answers.codes, missing
    )
    return _complete(everyone, eligible, weighted=bool(sampling.names))


def model_respondents(problem: Problem, questions: Sequence[str]) -> Respondents:
    """Return those of a model's respondents who answered all these questions."""
    spec, data = problem.spec, problem.data
    codes = {name: data.answers[name].astype(np.int8) for name in questions}
    levels = data.levels[spec.answer]
    everyone = Respondents(
        data.source,
        data.rows,
        data.sampling,
        tuple(codes),
        levels,
        codes,
        spec.missing,
        data.outside,
        spec.answer,
    )
    return _complete(everyone, np.ones(len(data), bool), weighted=False)


def _complete(everyone: Respondents, kept: np.ndarray, *, weighted: bool) -> Respondents:
    names = everyone.columns
    for codes in everyone.codes.values():
        kept &= codes >= 0
    if not kept.any():
        raise DataError(
            f"Nobody answered all of {listing(names)}{' and has a weight above zero' * weighted}. "
            "If people were given different vignettes, analyse each set on its own."
        )
    return everyone.only(kept)


def chosen_vignettes(wanted: Sequence[str], known: Sequence[str], least: int) -> tuple[str, ...]:
    """Return the names of some of the known vignettes, each once."""
    names = vignette_names(wanted, least)
    for name in names:
        if name not in known:
            raise ModelError(f"'{name}' is not one of the vignettes. {suggestion(name, known)}")
        if names.count(name) > 1:
            raise ModelError(f"The vignette '{name}' is named twice. Name each once.")
    return names


def vignette_names(vignettes: str | Sequence[str], least: int) -> tuple[str, ...]:
    """Return the vignettes' names, refusing too few or a collection with no order."""
    names = (vignettes,) if isinstance(vignettes, str) else tuple(vignettes)
    if len(names) < least or isinstance(vignettes, set | frozenset):
        raise ModelError(
            f"List at least {least} vignette column{'s' * (least != 1)}, in order from the one "
            "that should get the lowest answers to the one that should get the highest."
        )
    return names
