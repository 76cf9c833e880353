"""The one way to attach uncertainty: a quantity is a function of the parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cutpoints.data.formula import variables
from cutpoints.data.predictors import as_rows
from cutpoints.errors import ModelError
from cutpoints.inference.covariance import difference_jacobian
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.links import Array
from cutpoints.model.blocks import Range
from cutpoints.model.layout import ParameterLayout
from cutpoints.model.problem import Problem

Quantity = Callable[[Array], Array]
"""Maps internal parameters, (parameter,) or (draw, parameter), to (...) or (draw, ...)."""

Jacobian = Callable[[Array], Matrix]
"""Maps one parameter vector to the derivatives of the flattened quantity: (value, parameter)."""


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


class Distribution(ABC):
    """What is known about a vector of parameters: a centre with a covariance, or draws."""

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

    @property
    def gradient_width(self) -> int:
        """How many derivatives a summary holds for each value, so that callers can size work."""
        return 1


class Estimate(Distribution):
    """A model, and the distribution of its parameters."""

    problem: Problem
    notes: tuple[str, ...]

    @property
    def layout(self) -> ParameterLayout:
        """The layout of the parameters."""
        return self.problem.layout

    @property
    def imputations(self) -> tuple["Estimate", ...]:
        """The estimate from each completed table, which whatever reads the rows must pool."""
        return (self,)

    @abstractmethod
    def reported(self, level: float = 0.95) -> Summary:
        """Summarise the parameters in the user's units, in the order of `layout.labels`."""

    @abstractmethod
    def reported_covariance(self) -> Array:
        """Return their covariance."""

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
            return self.problem.data.frame, self.problem.data.index
        frame = as_rows(data)
        return frame.reset_index(drop=True), frame.index

    def predictor_names(self, question: str | None = None, *, with_cuts: bool = True) -> list[str]:
        """Return the columns on which a question's answers depend, groupings aside."""
        spec, columns = self.problem.spec, self.problem.schema.types
        if question is not None and question in spec.vignettes:
            terms = spec.cut_terms * with_cuts + spec.vignette_terms[question]
            return list(variables(terms, columns))
        groups = (group for group in spec.groups if with_cuts or not group.in_cuts)
        slopes = tuple(term for group in groups for term in group.slopes)
        terms = spec.mean + spec.thresholds * with_cuts + spec.scale + slopes
        names = list(variables(terms, columns))
        return list(dict.fromkeys([*names, spec.offset])) if spec.offset else names


def slopes_at(theta: Array, quantity: Quantity, jacobian: Jacobian | None) -> Matrix:
    """Return a quantity's derivatives as (value, parameter), by differences if need be."""
    if jacobian is None:
        return difference_jacobian(quantity, theta).reshape(len(theta), -1).T
    return jacobian(theta)


def check_level(level: float) -> None:
    """Refuse an interval level that is not a share."""
    if not 0 < level < 1:
        raise ModelError(f"level={level!r} must be between 0 and 1; use 0.95 for a 95% interval.")
