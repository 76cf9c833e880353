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

    Any sum over rows of a function h(z) of z = (lower, upper) can be differentiated here, from
    its gradient g and Hessian H in z. A linear predictor k moves z at the rate r_k / scale, and
    the log scale s at the rate -z, so

        dh/dk = g' r_k / scale,   dh/ds = -g' z.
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

            d2h/dk dl = r_k' H r_l / scale^2   (+ g' r_k / scale if k = l enters through exp)
            d2h/dk ds = -r_k' (H z + g) / scale
            d2h/ds2   = z' (H z + g)

        `second` is H (lower, mixed, upper) and `first` is g, which is taken as zero if left out.
        """
        dd_lower, dd_mixed, dd_upper = second
        d_lower, d_upper = first or (0.0, 0.0)
        square = self.precision * self.precision
        by_lower, by_mixed, by_upper = (sum_of_products(square, values) for values in second)
        for k, part in enumerate(self.parts):
            h_lower = sum_of_products(part.lower, by_lower, part.upper, by_mixed)
            h_upper = sum_of_products(part.lower, by_mixed, part.upper, by_upper)
            for other in self.parts[k:]:
                weights = sum_of_products(other.lower, h_lower, other.upper, h_upper)
                if other is part and part.curved:
                    own_curvature = sum_of_products(part.lower, d_lower, part.upper, d_upper)
                    weights = sum_of_products(1.0, weights, self.precision, own_curvature)
                _add_product(information, part, weights, other)
        if self.log_scale is None:
            return
        scale = Part(*self.log_scale, 0.0, 0.0)
        h_lower = dd_lower * self.lower + dd_mixed * self.upper + d_lower
        h_upper = dd_mixed * self.lower + dd_upper * self.upper + d_upper
        _add_product(information, scale, h_lower * self.lower + h_upper * self.upper, scale)
        for part in self.parts:
            weights = -self.precision * sum_of_products(part.lower, h_lower, part.upper, h_upper)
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
