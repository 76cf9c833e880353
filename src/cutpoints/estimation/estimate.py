"""The one way to attach uncertainty: a quantity is a function of the parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from cutpoints.data.design import check_finite
from cutpoints.data.formula import variables
from cutpoints.data.predictors import as_rows, coded_like
from cutpoints.errors import ModelError, suggestion
from cutpoints.estimation.predictor import Predictor
from cutpoints.estimation.spec import Spec, filled, stand_in
from cutpoints.estimation.structure import Structure
from cutpoints.inference.covariance import difference_jacobian
from cutpoints.likelihood.columns import Dense, Index, Matrix
from cutpoints.likelihood.links import Array

if TYPE_CHECKING:
    from cutpoints.estimation.conditional import GroupView

Quantity = Callable[[Array], Array]
"""Maps internal parameters, (parameter,) or (draw, parameter), to (...) or (draw, ...)."""

Jacobian = Callable[[Array], Matrix]
"""Maps one parameter vector to the derivatives of the flattened quantity: (value, parameter)."""

Range = Literal["real", "latent", "positive", "probability", "correlation"]
"""Where a quantity lives. A fit builds its interval on a scale that keeps it there, and
shows a "latent" quantity as infinite if separation carries it off."""


class Summary(NamedTuple):
    """A quantity's estimate, standard error or posterior sd, and interval."""

    estimate: Array
    se: Array
    low: Array
    high: Array

    def infinite_at(self, places: Array) -> "Summary":
        """Return the marked values as infinite, with no error or interval."""
        return Summary(
            np.where(places, np.copysign(np.inf, self.estimate), self.estimate),
            *(np.where(places, np.nan, part) for part in self[1:]),
        )

    def frame(self, index: pd.Index | None = None) -> pd.DataFrame:
        """Return a row for each value."""
        return pd.DataFrame(
            {name: np.asarray(part).flatten() for name, part in self._asdict().items()},
            index,
            copy=False,
        )


class Estimate(ABC):
    """What is known about a model's parameters: a maximum with a covariance, or draws."""

    spec: Spec
    notes: tuple[str, ...]
    view: "GroupView | None"

    @property
    def structure(self) -> Structure:
        """The layout of the parameters."""
        return self.spec.structure

    @property
    @abstractmethod
    def theta(self) -> Array:
        """One central internal parameter vector."""

    @property
    @abstractmethod
    def evaluations(self) -> int:
        """How many parameter vectors `expected` evaluates, so that callers can size their work."""

    @abstractmethod
    def expected(self, quantity: Quantity) -> Array:
        """Return the quantity at the maximum, or its posterior mean."""

    @abstractmethod
    def summarise(
        self,
        quantity: Quantity,
        level: float = 0.95,
        *,
        jacobian: Jacobian | None = None,
        within: Range = "real",
    ) -> Summary:
        """Return the quantity with its uncertainty; `jacobian` saves a fit its differences."""

    @abstractmethod
    def chance_positive(self, quantity: Quantity, jacobian: Jacobian | None = None) -> Array:
        """Return the share of draws, or of the normal approximation, in which it is above zero."""

    @abstractmethod
    def plausible(self, count: int, rng: np.random.Generator) -> Array:
        """Return parameter vectors that reflect the uncertainty, as (draw, parameter)."""

    @abstractmethod
    def reported(self, level: float = 0.95) -> Summary:
        """Summarise the parameters in the user's units, in the order of `structure.labels`."""

    @abstractmethod
    def reported_covariance(self) -> Array:
        """Return their covariance."""

    @property
    def gradient_width(self) -> int:
        """How many derivatives a summary holds for each value, so that callers can size work."""
        return 1

    @property
    def caution(self) -> str | None:
        """A warning that everything printed from this estimate must carry, if it needs one."""
        return None

    @cached_property
    def point(self) -> Summary:
        """`reported` at the usual level, computed once."""
        return self.reported()

    def rows(self, data: Any = None) -> tuple[pd.DataFrame, pd.Index]:
        """Return new rows, or by default the respondents, on a plain index; and their own index."""
        if data is None:
            return self.spec.sample.frame, self.spec.sample.index
        frame = as_rows(data)
        return frame.reset_index(drop=True), frame.index

    def predictor(
        self,
        frame: pd.DataFrame | None = None,
        question: str | None = None,
        *,
        thresholds_of: pd.DataFrame | None = None,
    ) -> Predictor:
        """Return the predictor of a question (by default the first self-assessment) for rows.

        `thresholds_of` takes each row's cut points from the same row of another table.
        A multilevel model is averaged over the group effects that its `view` does not know.
        """
        request, structure = self.spec.request, self.structure
        question = request.answers[0] if question is None else question
        if question not in request.questions:
            raise ModelError(
                f"The model has no question '{question}'. {suggestion(question, request.questions)}"
            )
        frame = self.spec.sample.frame if frame is None else frame
        is_self = question in request.answers
        own, incomplete = self._coded(frame, self.predictor_names(question))
        inputs = structure.inputs(own)
        if thresholds_of is not None:
            other, gaps = self._coded(
                thresholds_of, list(variables(request.thresholds, own.columns))
            )
            inputs = inputs._replace(thresholds=structure.designs.thresholds.coding.columns(other))
            incomplete |= gaps
        if frame is not self.spec.template or thresholds_of is not None:
            for design, raw in zip(structure.designs, inputs[1:4], strict=True):
                check_finite(design.coding, raw)
        if is_self:
            incomplete |= self.spec.unrated(inputs)
        equation = structure.equation(question, inputs)
        groups = zip(structure.groups, structure.group_where, strict=True) if is_self else ()
        unknown = tuple(Index(Dense(group.effects(own)), where) for group, where in groups)
        predictor = Predictor(equation.undefined_at(incomplete), unknown)
        return self.view.apply(self.spec, predictor, frame) if self.view and unknown else predictor

    def predictor_names(self, question: str | None = None) -> list[str]:
        """Return the columns on which a question's answers depend, groupings aside."""
        request, columns = self.spec.request, self.spec.template.columns
        if question in request.vignettes:
            return list(variables(request.thresholds, columns))
        slopes = tuple(term for group in request.groups for term in group.slopes)
        names = list(variables(request.mean + request.thresholds + request.scale + slopes, columns))
        return list(dict.fromkeys([*names, request.offset])) if request.offset else names

    def _coded(self, frame: pd.DataFrame, needed: list[str]) -> tuple[pd.DataFrame, Array]:
        """Code rows as the fitted ones were, with stand-ins for gaps and for columns not needed."""
        fitted, missing = self.spec.template, self.spec.request.missing
        if frame is fitted:
            incomplete = (
                fitted[needed].isna().any(axis=1).to_numpy(copy=True)
                if not self.spec.sample.complete.all()
                else np.zeros(len(fitted), bool)
            )
            return self.spec.filled_frame, incomplete
        columns = {name: coded_like(frame, name, fitted[name], missing) for name in needed}
        coded, incomplete = filled(pd.DataFrame(columns, index=frame.index, copy=False), fitted)
        for name in self.predictor_names():
            if name not in needed:
                coded[name] = pd.Series(stand_in(fitted[name]), coded.index, fitted[name].dtype)
        return coded.reset_index(drop=True), incomplete


def slopes_at(theta: Array, quantity: Quantity, jacobian: Jacobian | None) -> Matrix:
    """Return a quantity's derivatives as (value, parameter), by differences if need be."""
    if jacobian is None:
        return difference_jacobian(quantity, theta).reshape(len(theta), -1).T
    return jacobian(theta)


def check_level(level: float) -> None:
    """Refuse an interval level that is not a share."""
    if not 0 < level < 1:
        raise ModelError(f"level={level!r} must be between 0 and 1; use 0.95 for a 95% interval.")
