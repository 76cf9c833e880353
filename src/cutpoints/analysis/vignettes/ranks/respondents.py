"""The respondents who answered the self-assessment and every vignette."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.answers import code_answers
from cutpoints.data.frames import as_frame, only_columns
from cutpoints.data.missing import missing_for
from cutpoints.data.weights import read_weights
from cutpoints.errors import DataError, ModelError, listing, suggestion
from cutpoints.model.problem import Problem

_MOST_VIGNETTES = 50


@dataclass(frozen=True, eq=False)
class Respondents:
    """The complete rows of a survey, with their answers coded from 0."""

    frame: pd.DataFrame
    """All rows, complete or not."""
    used: np.ndarray
    """Whether each row of `frame` is complete. The arrays below cover those rows only."""
    levels: tuple
    codes: dict[str, np.ndarray]
    mass: np.ndarray | None
    """Counts or sampling weights, if there are any."""
    missing: Any
    counts: str | None
    weights: str | None
    design: dict[str, str | None] = field(default_factory=dict)
    """The columns of a survey design besides the weights, by the option that names them."""

    def __getstate__(self) -> dict[str, Any]:
        design = filter(None, (self.counts, self.weights, *self.design.values()))
        return vars(self) | {"frame": only_columns(self.frame, [*self.codes, *design])}

    def __deepcopy__(self, memo: dict) -> "Respondents":
        return self  # It never changes, and a copy must not lose columns as a pickle does.

    @property
    def people(self) -> np.ndarray | None:
        """How many people each row stands for, or None for one each."""
        return None if self.counts is None else self.mass

    @property
    def nobs(self) -> int:
        """The number of people."""
        return int((self.used if self.people is None else self.people).sum())

    def only(self, kept: np.ndarray) -> "Respondents":
        """Keep the complete rows that are marked."""
        if kept.all():
            return self
        used = self.used.copy()
        used[self.used] = kept
        codes = {name: own[kept] for name, own in self.codes.items()}
        mass = None if self.mass is None else self.mass[kept]
        return replace(self, used=used, codes=codes, mass=mass)

    def collapse(self, keys: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each combination of keys as a column, and the weight and people in it."""
        each = np.ones(len(keys[0]))
        mass = each if self.mass is None else self.mass
        people = each if self.people is None else self.people
        totals = pd.DataFrame({"mass": mass, "people": people}).groupby(keys).sum()
        distinct = np.ascontiguousarray(totals.index.to_frame().to_numpy(keys[0].dtype).T)
        return distinct, totals["mass"].to_numpy(), totals["people"].to_numpy(np.int64)

    def describe(self) -> str:
        """Say who was used, and how their answers were read."""
        text = f"{self.nobs:,} respondents"
        if self.weights is not None:
            text += f", weighted by {self.weights}"
        if dropped := len(self.used) - int(self.used.sum()):
            cause = "a missing value" + ("" if self.mass is None else " or no weight")
            text += f"; {dropped:,} row{'s' * (dropped != 1)} left out for {cause}"
        return f"{text}. Answers: {' < '.join(map(str, self.levels))}."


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
    frame = as_frame(data).copy(deep=False)
    declared = missing_for(frame, names, missing)
    answers = code_answers(
        frame, names, levels=levels, missing=declared, vignettes=vignettes, narrow=True
    )
    mass = read_weights(frame, counts=counts, weights=weights, missing=missing)
    codes = answers.codes
    used = np.ones(len(frame), dtype=bool) if mass is None else mass > 0
    for own_codes in codes.values():
        used &= own_codes >= 0
    _check_anyone(used, names, weighted=mass is not None)
    rows = np.flatnonzero(used)
    codes = {name: own_codes.take(rows) for name, own_codes in codes.items()}
    mass = None if mass is None else mass[used]
    return Respondents(frame, used, answers.levels, codes, mass, missing, counts, weights)


def model_respondents(problem: Problem, questions: Sequence[str]) -> Respondents:
    """Return those of a model's respondents who answered all these questions."""
    spec, data = problem.spec, problem.data
    used = np.zeros(len(data.source), bool)
    used[data.rows] = True
    codes = {name: data.answers[name].astype(np.int8) for name in questions}
    complete = np.all([own >= 0 for own in codes.values()], axis=0)
    _check_anyone(complete, questions, weighted=False)
    return Respondents(
        data.source,
        used,
        data.levels[spec.answers[0]],
        codes,
        data.weights,
        spec.missing,
        spec.counts,
        spec.weights,
        {"cluster": spec.cluster, "strata": spec.strata, "fpc": spec.fpc},
    ).only(complete)


def _check_anyone(complete: np.ndarray, names: Sequence[str], *, weighted: bool) -> None:
    if not complete.any():
        raise DataError(
            f"Nobody answered all of {listing(names)}{' and has a weight above zero' * weighted}. "
            "If people were given different vignettes, analyse each set on its own."
        )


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
