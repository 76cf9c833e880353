"""One question for a set of rows: its latent mean, its scale and its cut points."""

from dataclasses import dataclass, replace

import numpy as np

from cutpoints.likelihood.bounds import Bounds
from cutpoints.likelihood.columns import Index, Rows, row_count
from cutpoints.likelihood.links import FAR, Array, Link
from cutpoints.likelihood.thresholds import Edge, Part, Rate, Thresholds, VaryingCuts


@dataclass(frozen=True)
class Equation:
    """P(answer <= j) = F((cut_j - mean) / scale), in the parameters' internal units.

    `theta` is one parameter vector or a batch of them, (draw, parameter), and results
    gain the same leading axis. Rows are always the last axis.
    """

    link: Link
    length: int
    thresholds: Thresholds
    location: Index
    log_scale: Index | None = None
    offset: Array | None = None
    group_effects: Index | None = None  # those that are known, added to the mean
    question: str = ""

    @property
    def levels(self) -> int:
        """The number of possible answers."""
        return self.thresholds.count + 1

    def take(self, rows: Rows) -> "Equation":
        """Return the equation of the given rows."""
        return Equation(
            self.link,
            row_count(rows, self.length),
            self.thresholds.take(rows),
            self.location.take(rows),
            None if self.log_scale is None else self.log_scale.take(rows),
            None if self.offset is None else self.offset[rows],
            None if self.group_effects is None else self.group_effects.take(rows),
            self.question,
        )

    def undefined_at(self, rows: Array) -> "Equation":
        """Return this equation with a mean of NaN in the marked rows."""
        if not rows.any():
            return self
        return replace(
            self, offset=np.where(rows, np.nan, 0 if self.offset is None else self.offset)
        )

    def mean(self, theta: Array) -> Array:
        """Return the latent mean, (..., row)."""
        mean = self.location(theta) if self.offset is None else self.location(theta) + self.offset
        if self.group_effects is not None:
            mean = mean + self.group_effects(theta)
        return self._for_each_row(theta, mean)

    def scale(self, theta: Array) -> Array:
        """Return the scale of the latent error, (..., row)."""
        return self._for_each_row(theta, np.asarray(1 / self.precision(theta)))

    def precision(self, theta: Array) -> Rate:
        """Return 1 / scale, as a plain 1.0 when the equation has no scale."""
        return 1.0 if self.log_scale is None else np.exp(-self.log_scale(theta))

    def cuts(self, theta: Array) -> Array:
        """Return the cut points, (..., cut, row)."""
        shape = (*theta.shape[:-1], self.levels - 1, self.length)
        return np.broadcast_to(self.thresholds.cuts(theta), shape)

    def crossed(self, theta: Array) -> Array:
        """Say for each row whether its cut points are out of order."""
        gaps = np.diff(self.thresholds.cuts(theta), axis=-2)
        return self._for_each_row(theta, np.asarray((gaps < 0).any(axis=-2)))

    def standardised_cuts(self, theta: Array) -> Array:
        """Return (cut - mean) / scale as (..., cut, row); NaN for rows whose cuts cross."""
        cuts = self.thresholds.cuts(theta)
        z = cuts - self.mean(theta)[..., None, :]
        if self.log_scale is not None:
            z *= np.exp(-self.log_scale(theta))[..., None, :]
        if isinstance(self.thresholds, VaryingCuts) and not any(self.thresholds.curved):
            z = np.where((np.diff(cuts, axis=-2) < 0).any(axis=-2, keepdims=True), np.nan, z)
        return z

    @np.errstate(all="ignore")
    def probabilities(self, theta: Array) -> Array:
        """Return each answer's probability, (..., answer, row); NaN where the cuts cross."""
        z = self.standardised_cuts(theta)
        probabilities = between(self.link.cdf(z))
        # A difference of two numbers near one has lost its digits: redo those in the tails.
        if len(places := np.flatnonzero(probabilities < 1e-7)):
            *batch, answer, row = rare = np.unravel_index(places, probabilities.shape)
            lower = np.where(answer > 0, z[(*batch, answer - 1, row)], -FAR)
            top = self.levels - 1
            upper = np.where(answer < top, z[(*batch, np.minimum(answer, top - 1), row)], FAR)
            probabilities[rare] = np.exp(self.link.log_interval(lower, np.maximum(lower, upper)))
        return probabilities

    def limits(self, theta: Array, low: Edge, high: Edge) -> tuple[Array, Array]:
        """Return the standardised bounds at edges `low` and `high`; they broadcast over rows."""
        lower, upper = self.thresholds.edges(theta, low, high)
        mean = self.mean(theta)
        # An end of the scale that all rows share stays a single number, which costs nothing.
        if not (isinstance(low, int) and low == 0):
            lower = lower - mean
        if not (isinstance(high, int) and high == self.levels) or lower.shape != mean.shape:
            upper = upper - mean
        if self.log_scale is None:
            return lower, upper
        precision = self.precision(theta)
        return _scaled(lower, precision, low, 0), _scaled(upper, precision, high, self.levels)

    def log_probability(self, theta: Array, low: Edge, high: Edge) -> Array:
        """Return the log probability of an answer between the two edges, (..., row)."""
        return self.link.log_interval(*self.limits(theta, low, high))

    def bounds(self, theta: Array, low: Edge, high: Edge) -> Bounds:
        """Return those bounds, ready to differentiate, for one parameter vector."""
        parts = self.thresholds.parts(theta, low, high, self.length)
        for index in (self.location, self.group_effects):
            if index is not None and index.where.stop > index.where.start:
                parts.append(Part(*index, -1.0, -1.0))
        return Bounds(*self.limits(theta, low, high), parts, self.log_scale, self.precision(theta))

    def indices(self) -> list[Index]:
        """Return every linear predictor that varies between rows."""
        of_cuts = self.thresholds.indices if isinstance(self.thresholds, VaryingCuts) else ()
        indices = (self.location, self.log_scale, self.group_effects, *of_cuts)
        return [index for index in indices if index is not None]

    def _for_each_row(self, theta: Array, values: Array) -> Array:
        shape = (*theta.shape[:-1], self.length)
        return values if values.shape == shape else np.broadcast_to(values, shape)


def between(cumulative: Array) -> Array:
    """Turn cumulative probabilities (..., cut, row) into each answer's, (..., answer, row)."""
    *batch, cuts, rows = cumulative.shape
    probabilities = np.empty((*batch, cuts + 1, rows))
    probabilities[..., 0, :] = cumulative[..., 0, :]
    np.subtract(cumulative[..., 1:, :], cumulative[..., :-1, :], out=probabilities[..., 1:-1, :])
    np.subtract(1, cumulative[..., -1, :], out=probabilities[..., -1, :])
    return probabilities


def _scaled(bound: Array, precision: Rate, edge: Edge, end: int) -> Array:
    """Divide a bound by the scale, leaving an end of the scale exactly where it is."""
    if isinstance(edge, int):
        return bound if edge == end else bound * precision
    return np.where(edge == end, bound, bound * precision)
