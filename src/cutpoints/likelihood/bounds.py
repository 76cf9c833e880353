"""The chain rule from a row's two standardised bounds back to the parameters."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cutpoints.likelihood.columns import Columns, Index, Matrix, Runs
from cutpoints.likelihood.information import Information, Where, add_rows
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.thresholds import Part, Rate, is_zero, sum_of_products

MOST_DENSE = 300

Rates = list[tuple[Columns, Where, Array]]


@dataclass(frozen=True)
class Bounds:
    """`(edge - mean) / scale` below and above each row's answer, at one parameter vector.

    Any sum over rows of a function of these two numbers can be differentiated here:
    the caller gives that function's derivatives in `lower` and `upper`.
    """

    lower: Array
    upper: Array
    parts: list[Part]  # Their rates are for the bounds before division by the scale.
    log_scale: Index | None
    precision: Rate  # 1 / scale

    def rates(self, d_lower: Array, d_upper: Array, d_log_scale: Rate = 0.0) -> Rates:
        """Return (columns, where, each row's derivative in that predictor) for every predictor.

        `d_log_scale` is any effect of the scale that does not pass through the bounds.
        """
        by_lower, by_upper = (
            sum_of_products(self.precision, d_lower),
            sum_of_products(self.precision, d_upper),
        )
        rates = [
            (part.columns, part.where, sum_of_products(part.lower, by_lower, part.upper, by_upper))
            for part in self.parts
        ]
        if self.log_scale is not None:
            stretch = d_lower * self.lower + d_upper * self.upper
            rates.append((*self.log_scale, d_log_scale - stretch))
        return rates

    def add_gradient(
        self, gradient: Array, d_lower: Array, d_upper: Array, d_log_scale: Rate = 0.0
    ) -> None:
        """Add the gradient of the sum over rows."""
        add_totals(gradient, self.rates(d_lower, d_upper, d_log_scale))

    def add_curvature(
        self,
        information: Information,
        second: tuple[Array, Rate, Array],
        first: tuple[Array, Array] | None = None,
    ) -> None:
        """Add the Hessian of the sum over rows.

        `second` holds the second derivatives (lower, mixed, upper) and `first` the first
        (lower, upper). Without `first` the bounds count as linear in the parameters.
        """
        dd_lower, dd_mixed, dd_upper = second
        d_lower, d_upper = first or (0.0, 0.0)
        square = self.precision * self.precision
        by_lower, by_mixed, by_upper = (sum_of_products(square, values) for values in second)
        for k, part in enumerate(self.parts):
            pull_lower = sum_of_products(part.lower, by_lower, part.upper, by_mixed)
            pull_upper = sum_of_products(part.lower, by_mixed, part.upper, by_upper)
            for other in self.parts[k:]:
                weights = sum_of_products(other.lower, pull_lower, other.upper, pull_upper)
                if other is part and part.curved:
                    own_bend = sum_of_products(part.lower, d_lower, part.upper, d_upper)
                    weights = sum_of_products(1.0, weights, self.precision, own_bend)
                _add_product(information, part, weights, other)
        if self.log_scale is None:
            return
        scale = Part(*self.log_scale, 0.0, 0.0)
        pull_lower = dd_lower * self.lower + dd_mixed * self.upper + d_lower
        pull_upper = dd_mixed * self.lower + dd_upper * self.upper + d_upper
        _add_product(information, scale, pull_lower * self.lower + pull_upper * self.upper, scale)
        for part in self.parts:
            weights = -self.precision * sum_of_products(
                part.lower, pull_lower, part.upper, pull_upper
            )
            _add_product(information, part, weights, scale)


def add_totals(gradient: Array, rates: Rates) -> None:
    """Add the gradient of a sum over rows, given its derivatives in the linear predictors."""
    for columns, where, rate in rates:
        add_rows(gradient, where, columns.total(rate))


def row_gradients(rates: Rates, length: int, size: int) -> Matrix:
    """Return each row's gradient as (row, parameter): sparse if there are many parameters."""
    if size <= MOST_DENSE:
        gradients = np.zeros((size, length))
        for columns, where, rate in rates:
            add_rows(gradients, where, columns.dense() * rate)
        return gradients.T
    pieces = []
    for columns, where, rate in rates:
        rows, places, values = columns.entries()
        pieces.append((values * rate[rows], rows, np.r_[where][places]))
    values, rows, places = map(np.concatenate, zip(*pieces, strict=True))
    return sparse.csr_array((values, (rows, places)), shape=(length, size))


def _add_product(information: Information, one: Part, weights: Array, other: Part) -> None:
    if is_zero(weights):
        return
    mirror = one is not other
    if isinstance(other.where, slice):
        block = one.columns.gram(weights, other.columns)
        information.add(one.where, other.where, block, mirror=mirror)
    elif isinstance(one.where, slice):
        _add_product(information, other, weights, one)
    else:
        # Fixed cuts below and above share their runs, so their product is diagonal.
        assert isinstance(one.columns, Runs)
        information.add_pairs(one.where, other.where, one.columns.total(weights), mirror=mirror)
