"""What is changed in the respondents' rows, and how the resulting averages are combined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from cutpoints.analysis.effects.steps import NoDerivative, Stepper
from cutpoints.data.design import Design
from cutpoints.data.formula import variables
from cutpoints.data.predictors import is_factor, shown_order
from cutpoints.errors import DataError, ModelError, listing, suggestion
from cutpoints.estimates.estimate import Estimate
from cutpoints.likelihood.links import Array

Setting = dict[str, Any]
"""A value for some predictors: the same for everyone, or an array with one for each row."""


class Scenario(NamedTuple):
    """An average of the rows with `weights` above zero, once `setting` is applied."""

    setting: Setting
    weights: Array


class Change(Protocol):
    """One or several effects that share their scenarios."""

    @property
    def terms(self) -> Sequence[str]: ...

    def scenarios(self, frame: pd.DataFrame, weights: Array) -> tuple[list[Scenario], Array]:
        """Return the scenarios, and the matrix (term, scenario) that combines their averages."""
        ...


@dataclass(frozen=True)
class Differences:
    """The change from `start` to each of `ends`; without a start, the averages themselves."""

    terms: Sequence[str]
    start: Setting | None
    ends: Sequence[Setting]

    def scenarios(self, frame: pd.DataFrame, weights: Array) -> tuple[list[Scenario], Array]:
        scenarios, matrix = [Scenario(end, weights) for end in self.ends], np.eye(len(self.ends))
        if self.start is None:
            return scenarios, matrix
        minus = -np.ones((len(matrix), 1))
        return [*scenarios, Scenario(self.start, weights)], np.hstack([matrix, minus])


@dataclass(frozen=True)
class Derivative:
    """The slope in a number, at each row's own value."""

    stepper: Stepper

    @property
    def terms(self) -> Sequence[str]:
        return [self.stepper.name]

    def scenarios(self, frame: pd.DataFrame, weights: Array) -> tuple[list[Scenario], Array]:
        below, above = self.stepper.around(frame)
        width = above - below
        # Rows with much shorter steps are averaged apart, or they would fill any subsample.
        size = np.round(np.log2(width.max() / width) / 3)
        scenarios, factors = [], []
        for each in np.unique(size):
            per_unit = np.where(size == each, weights / width, 0)
            scenarios += [Scenario({self.stepper.name: x}, per_unit) for x in (above, below)]
            factors += [sign * per_unit.sum() / weights.sum() for sign in (1, -1)]
        return scenarios, np.array([factors])


@dataclass(frozen=True)
class Variables:
    """The predictors of one question."""

    estimate: Estimate
    question: str | None

    @property
    def names(self) -> list[str]:
        """Every column that can be set."""
        return self.estimate.predictor_names(self.question)

    @property
    def designs(self) -> tuple[Design, ...]:
        """Every design that the question uses."""
        layout = self.estimate.layout
        if own := layout.vignette_designs.get(self.question or ""):
            return layout.designs.thresholds, own
        return (*layout.designs, *(group.design for group in layout.groups))

    def check(self, name: object) -> str:
        """Refuse anything but the name of a predictor."""
        if name not in self.names:
            hint = suggestion(name, self.names) if self.names else "It has none."
            raise ModelError(f"'{name}' is not one of the model's variables. {hint}")
        return str(name)

    def setting(self, given: Any) -> Setting:
        """Return the user's values as the fitted columns hold them."""
        if not isinstance(given, Mapping | pd.Series):
            raise ModelError(f"A setting is a dict like {{'age': 30}}, not {given!r}.")
        problem, setting = self.estimate.problem, {}
        for name, value in given.items():
            self.check(name)
            if np.ndim(value):
                raise ModelError(f"Give '{name}' one value in each setting, not {value!r}.")
            coded = problem.schema.column(pd.DataFrame({name: [value]}), name)
            if coded.isna().any():
                raise DataError(f"'{name}' cannot be set to {value!r}, which means missing.")
            setting[name] = coded.iloc[0]
        return setting

    def effects(self, terms: str | Sequence[str] | None) -> tuple[list[Change], list[str]]:
        """Return each variable's usual effect, and notes on what those leave out."""
        if terms is None:
            names = [name for name in self.names if self._terms(name)]
        else:
            names = [self.check(name) for name in ([terms] if isinstance(terms, str) else terms)]
        changes: list[Change] = []
        notes: list[str] = []
        for name in dict.fromkeys(names):
            try:
                changes.append(self._effect(name, notes))
            except NoDerivative as error:
                if terms is not None:
                    raise
                notes.append(str(error))
        if not changes:
            raise ModelError(
                " ".join(notes)
                or "There is no predictor to take an effect of. average_probabilities() gives "
                "the probability of each answer."
            )
        return changes, notes

    def only_shifts(self, name: str) -> bool:
        """Say whether setting a factor adds the same to everyone's latent mean, and no more."""
        problem = self.estimate.problem
        spec, frame = problem.spec, problem.filled_frame
        if spec.items or self.question not in spec.answers or name not in self.names:
            return False
        elsewhere = [term for group in spec.groups for term in group.slopes]
        elsewhere += [*spec.thresholds, *spec.scale]
        elsewhere += [term for term in spec.mean if len(variables((term,), frame.columns)) > 1]
        used = {*variables(tuple(elsewhere), frame.columns)}
        used.update(factor for group in spec.groups for factor in group.factors)
        return is_factor(frame[name]) and name not in used

    def _terms(self, name: str) -> set[str]:
        """Return the terms that use a variable and kept any of their columns."""
        columns = self.estimate.problem.data.frame.columns
        return {
            str(term)
            for design in self.designs
            for term in design.terms
            if name in variables((term,), columns) and str(term) in design.term_of
        }

    def _dropped(self, terms: set[str]) -> list[str]:
        """Return the columns that these terms lost, as an empty cell of an interaction does."""
        return [
            column
            for design in self.designs
            for column, term in zip(design.coding.names, design.coding.term_of, strict=True)
            if term in terms and column in design.dropped
        ]

    def _effect(self, name: str, notes: list[str]) -> Change:
        problem, terms = self.estimate.problem, self._terms(name)
        if not terms and name != problem.spec.offset:
            raise ModelError(
                f"'{name}' was dropped from the model as constant or collinear, so the data say "
                "nothing of its own effect."
            )
        column = problem.filled_frame[name]
        if is_factor(column):
            if dropped := self._dropped(terms):
                notes.append(
                    f"The effects of '{name}' take the dropped {listing(dropped)} to be zero, "
                    "which the data cannot check."
                )
            return self._from_reference(name, column.dtype)
        low, high = column.min(), column.max()
        if low < high and ((column == low) | (column == high)).all():
            return Differences([name], {name: low}, [{name: high}])
        stepper = Stepper(name, self.designs, problem.filled_frame)
        if steps := stepper.step_terms():
            advice = "Compare two of its values with contrast()."
            if terms <= set(steps):
                raise NoDerivative(
                    f"'{name}' acts only by the jumps of {listing(steps)}, so it has no slope. "
                    f"{advice}"
                )
            notes.append(
                f"The slope in '{name}' leaves out the jumps of {listing(steps)}. {advice}"
            )
        return Derivative(stepper)

    def _from_reference(self, name: str, dtype: pd.CategoricalDtype) -> Differences:
        """Take the reference and the labels from the coefficients, where they show them."""
        levels = list(dtype.categories[shown_order(dtype)])
        prefix, others = name, [level for level in levels if level != dtype.categories[0]]
        for term in sorted(self._terms(name)):
            columns = {column for design in self.designs for column in design.coding.names}
            coded = [level for level in levels if f"{term}[T.{level}]" in columns]
            if len(coded) == len(levels) - 1 and term.startswith((f"C({name}", f"C(`{name}")):
                prefix, others = term, coded
        (reference,) = set(levels) - set(others)
        labels = [f"{prefix}[T.{level}]" for level in others]
        return Differences(labels, {name: reference}, [{name: level} for level in others])


def applied(frame: pd.DataFrame, setting: Setting) -> pd.DataFrame:
    """Return the rows with a setting in place of their own values."""
    frame = frame.copy(deep=False)
    for name, value in setting.items():
        if is_factor(frame[name]):
            dtype = frame[name].dtype
            codes = np.full(len(frame), dtype.categories.get_loc(value))
            value = pd.Categorical.from_codes(codes, dtype=dtype)
        frame[name] = value
    return frame
