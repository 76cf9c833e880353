"""Whose cut points a prediction uses, when they are not the row's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.frames import column_name, is_withheld
from cutpoints.data.predictors import level_places
from cutpoints.display import described
from cutpoints.errors import ModelError, listing, suggestion
from cutpoints.estimates.conditional import GroupTreatment
from cutpoints.estimates.estimate import Estimate
from cutpoints.model.problem import Problem
from cutpoints.model.rows import threshold_columns

POOLED = "pooled"


@dataclass(frozen=True)
class Reference:
    """The cut points of `rows`, by default the predicted ones, once they are given `values`.

    If it is `pooled`, everyone has those of the average respondent: each term of the thresholds,
    and each group's shift, at its weighted mean.
    """

    values: Mapping[str, Any]
    rows: pd.DataFrame | None = None
    pooled: bool = False

    @classmethod
    def of(cls, problem: Problem, given: Any) -> "Reference | None":
        """Read `reference=`: "pooled", a value of one threshold covariate, or a profile."""
        if given is None or isinstance(given, Reference):
            return given
        known = threshold_columns(problem.spec, problem.schema.types)
        if not known:
            raise ModelError(
                "reference= chooses whose cut points to use, and no column moves this model's cut "
                "points. Leave it out, or name covariates in thresholds=."
            )
        if isinstance(given, Mapping | pd.Series):
            return cls.profile(problem, given)
        if not pd.api.types.is_scalar(given):
            raise ModelError(f"reference= takes one group, a dict or '{POOLED}', not {given!r}.")
        holders = [name for name in known if _can_hold(problem.schema.types[name], given)]
        if given == POOLED and not holders:
            return cls({}, pooled=True)
        if len(holders) != 1:
            cause = (
                f"could be a value of each of {listing(holders)}"
                if holders
                else f"is no value of what moves the cut points ({listing(known)})"
            )
            raise ModelError(
                f"reference={given!r} {cause}. Name its column, like "
                f"{{{(holders or known)[0]!r}: ...}}, or use '{POOLED}'."
            )
        return cls.profile(problem, {holders[0]: given})

    @classmethod
    def profile(cls, problem: Problem, given: Any) -> "Reference":
        """Take the values of any threshold covariates, as the fitted columns hold them."""
        known = threshold_columns(problem.spec, problem.schema.types)
        values, covariates = {}, pd.DataFrame(columns=known)
        for key, value in given.items():
            if (name := column_name(covariates, key)) is None:
                source = problem.data.source
                if column_name(source, key) is None and not is_withheld(source, key):
                    raise ModelError(f"The data have no column '{key}'. {suggestion(key, known)}")
                continue
            if not np.ndim(value):
                values[name] = problem.schema.column(pd.DataFrame({name: [value]}), name).iloc[0]
            if pd.isna(values.get(name)):
                raise ModelError(f"The profile needs a single value for '{key}', not {value!r}.")
        if not values:
            raise ModelError(
                f"The profile names nothing that moves the cut points. Give values for some of "
                f"{listing(known)}."
            )
        return cls(values)

    @property
    def whose(self) -> str:
        """The owner of the cut points, in words."""
        return "the average respondent" if self.pooled else described(self.values)

    def description(self, problem: Problem, whose: str | None = None) -> str:
        """Say which cut points everyone gets."""
        known = [] if self.pooled else threshold_columns(problem.spec, problem.schema.types)
        kept = ", ".join(name for name in known if name not in self.values)
        own = f", keeping their own values of {kept}" * bool(kept)
        return f"Everyone gets the cut points of {whose or self.whose}{own}."

    def table(self, problem: Problem, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the rows that lend their cut points to `frame`: one for each, unless pooled."""
        if self.pooled:
            return problem.filled_frame.copy(deep=False)  # A copy has no person's own shift.
        rows = frame if self.rows is None else self.rows
        rows = rows.copy(deep=False) if self.values else rows
        for name, value in self.values.items():
            one = pd.array([value], problem.schema.types[name])
            rows[column_name(rows, name) or name] = one.take(np.zeros(len(rows), np.intp))
        return rows

    def treatment(
        self, estimate: Estimate, groups: str | None, frame: pd.DataFrame
    ) -> GroupTreatment:
        """Treat group effects as `groups` says, but for the shifts that this reference sets."""
        if groups == "new" and any(term.factors for term in estimate.problem.spec.cut_groups):
            raise ModelError(
                "A new group has cut points of its own, so groups='new' cannot take reference=. "
                "Use groups='population'."
            )
        lenders = self.table(estimate.problem, frame)
        if groups == "population" and self.values:
            lenders = lenders[[column_name(lenders, name) for name in self.values]]
        return GroupTreatment.of(estimate, groups, frame, lenders)


def _can_hold(dtype: Any, value: Any) -> bool:
    if isinstance(dtype, pd.CategoricalDtype):
        return bool(level_places([value], dtype.categories)[0] >= 0)
    return isinstance(value, Real)
