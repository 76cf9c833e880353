"""The rows that a model uses, with their answers coded and an account of those left out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.answers import code_answers
from cutpoints.data.cases import Cases, Sampling
from cutpoints.data.coding import Population
from cutpoints.data.formula import variables
from cutpoints.data.frames import column, is_ordered
from cutpoints.data.missing import blanked, missing_for
from cutpoints.data.predictors import (
    gaps,
    is_factor,
    read_predictor,
    without_unused_levels,
)
from cutpoints.data.schema import Schema
from cutpoints.data.view.labelling import with_labels
from cutpoints.data.view.subset import subset_rows
from cutpoints.data.weights import Weights
from cutpoints.errors import DataError, ModelError, listing
from cutpoints.likelihood.links import Array
from cutpoints.model.spec import ModelSpec

_MOST_EXPANDED = 100_000_000


@dataclass(frozen=True, eq=False)
class ModelData(Cases):
    """A model's respondents, with their predictors and coded answers.

    Attributes
    ----------
    frame
        Their predictors, each float64 or categorical, on a plain index.
    levels
        The declared or observed answers of each question, from lowest to highest.
    answers, highest
        Each question's codes into `levels`, with -1 for no answer; and the upper ends
        if the answer is a range.
    complete
        Who has every predictor of the self-assessment. Only vignettes can keep anyone else in.
    missing
        How many rows of the subset lack each column.
    population
        Where transforms learn their constants, if these rows only stand for a larger table.
    outside
        How many rows are not in the subset, besides those that weigh nothing.
    """

    frame: pd.DataFrame
    levels: dict[str, tuple]
    answers: dict[str, Array]
    highest: Array | None
    complete: Array
    missing: dict[str, int]
    population: Population | None = None
    outside: int = 0

    @classmethod
    def from_arrays(
        cls,
        frame: pd.DataFrame,
        answers: dict[str, Array],
        levels: dict[str, tuple],
        highest: Array | None = None,
        weights: Weights | None = None,
    ) -> "ModelData":
        """Take complete rows that are already coded, as they are and with no survey design."""
        rows, complete = np.arange(len(frame)), np.ones(len(frame), bool)
        sampling = Sampling(weights or Weights(len(frame)))
        return cls(frame, rows, sampling, (), frame, levels, answers, highest, complete, {})

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"population": None}

    @cached_property
    def has_gaps(self) -> bool:
        """Whether any respondent lacks a predictor."""
        return any(self.frame[name].hasnans for name in self.missing if name in self.frame)

    @property
    def weight_scale(self) -> float:
        """What sampling weights are divided by in the likelihood."""
        return self.weighting.scale

    @property
    def unweighted(self) -> int:
        """The number of rows with a count or weight of zero."""
        return self.sampling.unweighted

    def table(self, names: list[str], missing: Any) -> pd.DataFrame:
        """Return any of the user's columns for the respondents; prepared, if the model uses it."""
        columns = {
            name: self.frame[name]
            if name in self.frame
            else blanked(self.source, name, missing).iloc[self.rows].reset_index(drop=True)
            for name in names
        }
        return pd.DataFrame(columns, index=self.frame.index, copy=False)

    def people(self, names: list[str], rows: Array | None = None) -> pd.DataFrame:
        """Return predictors with a row for each person who has them all, counts expanded."""
        if self.nobs > max(len(self), _MOST_EXPANDED):
            raise ModelError(
                f"A transform of {listing(names)} would learn from {self.nobs:,} people, "
                f"and the limit is {_MOST_EXPANDED:,}. Add the transformed column to the data."
            )
        rows = self.weighting.per_person(np.arange(len(self)) if rows is None else rows)
        return self.frame[names].take(rows).dropna().reset_index(drop=True)

    def population_of(self, rows: Array | None) -> Population | None:
        """Return where transforms of these rows should learn, unless it is the rows themselves."""
        expanded = None if self.weighting.counts is None else partial(self.people, rows=rows)
        return self.population or expanded

    def with_columns(self, **columns: Any) -> "ModelData":
        """Return the same rows with further predictors, each float64 or categorical."""
        return replace(self, frame=self.frame.assign(**columns))

    def answered(self, questions: tuple[str, ...]) -> Array:
        """Count how many of these questions each respondent answered."""
        return np.sum([self.answers[name] >= 0 for name in questions], axis=0)

    def answer_counts(self, question: str) -> Array:
        """Return how many people gave each answer; a range counts at its lower end."""
        codes, counts = self.answers[question], self.weighting.counts
        return np.bincount(codes + 1, counts, len(self.levels[question]) + 1)[1:].astype(np.int64)


def predictor_names(spec: ModelSpec, columns: Any) -> dict[str, bool]:
    """Return every predictor column, and whether it must be read as a factor."""
    names = _own_predictors(spec, columns)
    for name, factor in variables(sum(spec.vignette_terms.values(), ()), columns).items():
        names[name] = factor and names.get(name, True)
    return names


def _own_predictors(spec: ModelSpec, columns: Any) -> dict[str, bool]:
    """Return those that a self-assessment needs."""
    slopes = tuple(term for group in spec.groups for term in group.slopes)
    names = variables(spec.mean + spec.thresholds + spec.scale + slopes, columns)
    if spec.offset:
        names[spec.offset] = False
    for group in spec.groups:
        for name in group.factors:
            names.setdefault(name, True)
    return names


def threshold_columns(spec: ModelSpec, columns: Any) -> list[str]:
    """Return the columns on which the cut points depend, groupings among them."""
    groupings = (name for group in spec.cut_groups for name in group.factors)
    return list(dict.fromkeys([*variables(spec.cut_terms, columns), *groupings]))


def columns_used(spec: ModelSpec, columns: Any) -> list[str]:
    """Return every column that a model reads."""
    names = (
        *spec.questions,
        spec.highest,
        *predictor_names(spec, columns),
        *spec.sampling.values(),
    )
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def with_spelling_of(spec: ModelSpec, data: pd.DataFrame) -> ModelSpec:
    """Key the missing codes by the model's own spelling of each column too."""
    if not isinstance(spec.missing, Mapping):
        return spec
    respelt = missing_for(data, columns_used(spec, data.columns), spec.missing)
    return replace(spec, missing={**spec.missing, **respelt})


def prepare_data(spec: ModelSpec, data: pd.DataFrame, like: Schema | None = None) -> ModelData:
    """Read a model's columns, and keep the rows that it can use.

    For one part of a larger table, `like` gives the predictors' types and levels. Such a
    part may be empty.
    """
    # Later edits by the user must not reach the model. `assign` copies lazily where pandas can.
    source = with_labels(data, spec.labels).assign()
    data = source.copy(deep=False)
    data.index = pd.RangeIndex(len(data))
    names = predictor_names(spec, data.columns)
    if reused := [name for name in spec.questions if name in names]:
        raise ModelError(f"{listing(reused)} is both an answer and a predictor. Use it as one.")
    levels, answers, highest = read_answers(spec, data)
    predictors = {
        name: read_predictor(data, name, spec.missing, factor=factor)
        if like is None
        else like.column(data, name)
        for name, factor in names.items()
    }
    _check_offset(predictors.get(spec.offset or ""))
    sampling = Sampling.read(data, spec.missing, **spec.sampling)

    absent = {name: codes < 0 for name, codes in answers.items()}
    absent |= {name: rows for name, x in predictors.items() if (rows := gaps(x)) is not None}
    complete = _none_of(absent, list(_own_predictors(spec, data.columns)), len(data))
    used = complete & ~np.all([absent[name] for name in spec.answers], axis=0)
    if spec.vignettes:
        # A vignette needs only the threshold covariates and its own, and every answer counts.
        for name, terms in spec.vignette_terms.items():
            described = _none_of(absent, list(variables(terms, data.columns)), len(data))
            answers[name] = np.where(described, answers[name], -1)
        answers |= {name: np.where(complete, answers[name], -1) for name in spec.answers}
        placed = _none_of(absent, threshold_columns(spec, data.columns), len(data))
        used = placed & np.any([codes >= 0 for codes in answers.values()], axis=0)
    absent |= sampling.gaps
    domain = subset_rows(source, spec.subset, spec.missing, list(answers))
    outside = 0
    if spec.subset is not None:
        outside = int(np.count_nonzero(~domain & (sampling.weights.each != 0)))
        used, absent = used & domain, {name: rows & domain for name, rows in absent.items()}
    missing = {name: n for name, rows in absent.items() if (n := int(np.count_nonzero(rows)))}
    rows = np.flatnonzero(used & sampling.eligible)
    if not len(rows) and like is None:
        _refuse_empty(missing, len(data) - outside)

    frame = pd.DataFrame(predictors, index=data.index, copy=False)
    keep = slice(None) if len(rows) == len(data) else rows
    if len(rows) < len(data):
        frame = frame.take(rows).reset_index(drop=True)
    for name in (name for name, series in predictors.items() if is_factor(series) and like is None):
        frame[name] = without_unused_levels(frame[name])
    answers = {name: codes[keep] for name, codes in answers.items()}
    if len(rows) < len(data) and highest is None:
        _forget_dropped_answers(spec, data, levels, answers)
    for name in spec.reverse:
        levels[name] = reversed_levels(levels[name])
        answers[name] = np.where(answers[name] < 0, -1, len(levels[name]) - 1 - answers[name])
    highest = None if highest is None else highest[keep]
    if spec.groups and spec.weights:
        factors = list(dict.fromkeys(name for term in spec.groups for name in term.factors))
        groups = frame.groupby(factors, observed=True, dropna=False).ngroup().to_numpy()
        sampling = replace(sampling, weights=sampling.weights.within(groups, rows, spec.weights))
    columns = tuple(columns_used(spec, data.columns))
    prepared = ModelData(
        source,
        rows,
        sampling,
        columns,
        frame,
        levels,
        answers,
        highest,
        complete[keep],
        missing,
        outside=outside,
    )
    if like is None:
        _ = prepared.units  # A design with no variance is refused before anything is fitted.
    return prepared


def reversed_levels(levels: tuple) -> tuple:
    """Return the levels of a reversed item: numbers mirrored, and labels in the opposite order."""
    if all(isinstance(level, Real) and not isinstance(level, bool) for level in levels):
        return tuple(round(levels[0] + levels[-1] - level, 10) for level in levels[::-1])
    return levels[::-1]


def _none_of(absent: dict[str, Array], names: list[str], length: int) -> Array:
    present = np.ones(length, bool)
    for name in names:
        if name in absent:
            present &= ~absent[name]
    return present


def read_answers(
    spec: ModelSpec, data: pd.DataFrame
) -> tuple[dict[str, tuple], dict[str, Array], Array | None]:
    """Return each question's levels and codes, and the upper ends of ranges."""
    levels: dict[str, tuple] = {}
    codes: dict[str, Array] = {}
    for place, name in enumerate(spec.answers):
        coded = code_answers(
            data,
            [name, spec.highest] if spec.highest else [name],
            levels=spec.levels_of(name),
            missing=spec.missing,
            vignettes=() if place else spec.vignettes,
        )
        codes |= coded.codes
        levels |= dict.fromkeys(coded.codes, coded.levels)
    if spec.highest is None:
        return levels, {name: codes[name] for name in spec.questions}, None
    name, high = spec.answer, codes[spec.highest]
    low = np.where(high < 0, -1, codes[name])
    if backwards := int((low > high).sum()):
        raise DataError(
            f"Column '{name}' is above '{spec.highest}' in {backwards:,} of the rows. "
            "Give the lower end of each range first."
        )
    return {name: levels[name]}, {name: low}, high


def _forget_dropped_answers(
    spec: ModelSpec, data: pd.DataFrame, levels: dict[str, tuple], answers: dict[str, Array]
) -> None:
    """Remove levels that were never declared and that only dropped rows gave."""
    for answer in spec.answers:
        if spec.levels_of(answer) is not None or is_ordered(column(data, answer)):
            continue
        sharing = spec.sharing(answer)
        given = np.zeros(len(levels[answer]) + 1, bool)
        for name in sharing:
            given[answers[name]] = True
        if not given[:-1].all():
            recode = np.append(np.cumsum(given[:-1]) - 1, -1)
            kept = tuple(compress(levels[answer], given))
            for name in sharing:
                levels[name], answers[name] = kept, recode[answers[name]]


def _check_offset(offset: pd.Series | None) -> None:
    if offset is not None and (is_factor(offset) or np.isinf(offset.to_numpy()).any()):
        raise DataError(f"Column '{offset.name}' must hold finite numbers to serve as the offset.")


def _refuse_empty(missing: dict[str, int], rows: int) -> None:
    causes = ", ".join(f"'{name}' is missing in {count:,}" for name, count in missing.items())
    raise DataError(
        f"None of the {rows:,} rows can be used{f' ({causes})' if causes else ''}. A row needs an "
        "answer, every predictor, and a count or weight above zero."
    )
