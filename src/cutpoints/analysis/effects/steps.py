"""How far to move a number, row by row, for a difference to be its derivative.

A transform can end (log, a spline's boundary knots), bend sharply near that end, or jump.
The steps stay within the data's range, and shrink until the design columns are straight.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cutpoints.data.coding import spread_out
from cutpoints.data.design import Design
from cutpoints.data.formula import is_lookup, variables
from cutpoints.errors import DataError, ModelError, listing
from cutpoints.likelihood.links import Array
from cutpoints.parallel import slices

_STEP = 1e-5  # in standard deviations
_SHRINK = 8.0
_STRAIGHT = 1e-3
_ONE_SIDED = 256  # A one-sided difference is only of first order, so it needs a shorter step.
_ROWS_AT_ONCE = 50_000


class NoDerivative(ModelError):
    """A variable has no slope to average."""


@dataclass(frozen=True)
class Stepper:
    """One numeric variable, the designs of the question, and the fitted rows."""

    name: str
    designs: tuple[Design, ...]
    fitted: pd.DataFrame

    @cached_property
    def _transforms(self) -> list[str]:
        """The terms in which the variable is not simply a factor of a product."""
        return [
            str(term)
            for design in self.designs
            for term in design.terms
            if self.name in variables((term,), self.fitted.columns)
            and not all(map(is_lookup, term.factors))
        ]

    @cached_property
    def _sd(self) -> float:
        return float(self.fitted[self.name].std())

    def step_terms(self) -> list[str]:
        """Return the terms that change only by jumps, such as `I(age >= 65)`."""
        sloped: set[str] = set()
        if self._transforms:
            values = self.fitted[self.name]
            for rows in slices(len(values), _ROWS_AT_ONCE):
                frame, step = self.fitted.iloc[rows], _STEP * self._sd
                moved = (
                    (frame[self.name] + by).clip(values.min(), values.max()).to_numpy()
                    for by in (-step, 0, step)
                )
                for (term, down), (_, here), (_, up) in zip(
                    *(self._columns(frame, x) for x in moved), strict=True
                ):
                    if ((down != here) & (here != up)).any():
                        sloped.add(term)
                if sloped >= set(self._transforms):
                    break
        return [term for term in dict.fromkeys(self._transforms) if term not in sloped]

    def around(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        """Return a value just below and one just above each row's own."""
        x = frame[self.name].to_numpy()
        first = np.maximum(_STEP * self._sd, 1e-12 * np.abs(x))
        if not self._transforms:
            return x - first, x + first
        fitted = self.fitted[self.name]
        ends = min(fitted.min(), x.min()), max(fitted.max(), x.max())
        down, up = (
            np.concatenate(
                [
                    self._straight_step(frame.iloc[rows], first[rows], end)
                    for rows in slices(len(x), _ROWS_AT_ONCE)
                ]
            )
            for end in ends
        )
        if (stuck := (down == 0) & (up == 0)).any():
            raise NoDerivative(
                f"{listing(dict.fromkeys(self._transforms))} has no finite slope at "
                f"{self.name} = {x[stuck][0]:g}, so '{self.name}' has no average derivative. "
                "Compare two of its values with contrast()."
            )
        both = np.minimum(down, up)
        alone = np.maximum(np.maximum(down, up) / _ONE_SIDED, 1e-13 * np.abs(x))
        step = np.where(both > 0, both, alone)
        return x - step * (down > 0), x + step * (up > 0)

    @np.errstate(all="ignore")
    def _straight_step(self, frame: pd.DataFrame, first: Array, end: float) -> Array:
        """Return the longest step towards `end` over which every column is straight, or zero."""
        x = frame[self.name].to_numpy()
        shortest = np.where(x == 0, 1e-8 * first, np.minimum(first, 1e-10 * np.abs(x)))
        step, found = np.minimum(first, np.abs(end - x)), np.zeros(len(x))
        rows = np.flatnonzero(step >= shortest)
        while len(rows):
            part, here = frame.iloc[rows], x[rows]
            far, near = (here + np.sign(end - here) * step[rows] / by for by in (1, _SHRINK))
            straight = np.ones(len(rows), bool)
            for (_, at_here), (_, at_near), (_, at_far) in zip(
                *(self._columns(part, values) for values in (here, near, far)), strict=True
            ):
                slope = (at_near - at_here) / (near - here)
                slope_change = (at_far - at_here) / (far - here) - slope
                straight &= np.abs(slope_change) <= _STRAIGHT * (np.abs(slope) + 1 / self._sd)
            found[rows[straight]] = step[rows[straight]]
            step /= _SHRINK
            rows = rows[~straight & (step[rows] > shortest[rows])]
        return found

    def _columns(self, frame: pd.DataFrame, values: Array) -> Iterator[tuple[str, Array]]:
        """Yield the term and the scaled values of each column that transforms the variable."""
        frame = frame.assign(**{self.name: values}).reset_index(drop=True)
        for design in self.designs:
            if not set(design.term_of) & set(self._transforms):
                continue
            try:
                raw = design.coding.columns(frame)
            except DataError:
                raise NoDerivative(
                    f"'{self.name}' is also read as a factor, so it has no derivative. "
                    "Compare two of its values with contrast()."
                ) from None
            for place, term, spread in zip(design.kept, design.term_of, design.spread, strict=True):
                if term in self._transforms:
                    yield term, spread_out(raw[place], len(frame)) / spread
