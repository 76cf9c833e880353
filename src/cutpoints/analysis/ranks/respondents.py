"""The respondents who answered the self-assessment and every vignette."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.answers import code_answers
from cutpoints.data.frames import as_frame
from cutpoints.data.groups import missing_for
from cutpoints.data.weights import read_weights
from cutpoints.errors import DataError, ModelError, listing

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

    @property
    def people(self) -> np.ndarray | None:
        """How many people each row stands for, or None for one each."""
        return None if self.counts is None else self.mass

    @property
    def nobs(self) -> int:
        """The number of people."""
        return int((self.used if self.people is None else self.people).sum())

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
            cause = "a missing answer" + ("" if self.mass is None else " or no weight")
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
    answers = code_answers(frame, names, levels=levels, missing=declared, vignettes=vignettes)
    mass = read_weights(frame, counts=counts, weights=weights)
    small = np.min_scalar_type(-len(answers.levels) - 1)
    codes = {name: answers.codes[name].astype(small) for name in names}
    used = np.ones(len(frame), dtype=bool) if mass is None else mass > 0
    for own_codes in codes.values():
        used &= own_codes >= 0
    if not used.any():
        raise DataError(
            f"Nobody answered all of {listing(names)}"
            f"{'' if mass is None else ' and has a weight above zero'}. If people were given "
            "different vignettes, analyse each set on its own."
        )
    rows = np.flatnonzero(used)
    codes = {name: own_codes.take(rows) for name, own_codes in codes.items()}
    mass = None if mass is None else mass[used]
    return Respondents(frame, used, answers.levels, codes, mass, missing, counts, weights)


def vignette_names(vignettes: str | Sequence[str], least: int) -> tuple[str, ...]:
    """Return the vignettes' names, refusing too few or a collection with no order."""
    names = (vignettes,) if isinstance(vignettes, str) else tuple(vignettes)
    if len(names) < least or isinstance(vignettes, set | frozenset):
        raise ModelError(
            f"List at least {least} vignette column{'s' * (least != 1)}, in order from the one "
            "that should get the lowest answers to the one that should get the highest."
        )
    return names
