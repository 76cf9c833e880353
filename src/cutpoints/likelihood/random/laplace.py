"""The Laplace approximation, and the gradient of any integral that is centred on the modes.

Such an integral depends on the parameters directly, through the modes, and through the
curvature there. The gradient follows all three backwards, so it costs one more pass.

With loadings m_i and each row's observed information d_i, K = I + sum_i d_i m_i m_i'. The modes
solve k'(a) = 0, so a value V that depends on them gains λ' dk'/dθ, where λ = K⁻¹ dV/da.
"""

from typing import NamedTuple

import numpy as np

from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.modes import ConditionalModes
from cutpoints.likelihood.random.rows import GroupedRows, RowGradient
from cutpoints.likelihood.thresholds import Rate, sum_of_products


class Direct(NamedTuple):
    """An integral's derivatives, with the modes and what each row contributes there held fixed."""

    by_row: RowGradient
    by_modes: Array
    by_curvature: Array  # dvalue/dK times each row's loadings: (slot, row)
    by_slope: Rate = 0.0
    by_information: Rate = 0.0  # other than through K


def laplace(rows: GroupedRows, modes: ConditionalModes) -> tuple[float, RowGradient]:
    """Return k(modes) - log det(K) / 2 and its derivatives."""
    by_row = RowGradient(
        sum_of_products(rows.weights, modes.terms.d_lower).copy(),
        sum_of_products(rows.weights, modes.terms.d_upper).copy(),
        -modes.shift * modes.slope,
        modes.slope * modes.effects[rows.slots],
    )
    direct = Direct(by_row, modes.residual, modes.curvature.at_rows(modes.loadings) / -2)
    return modes.value - modes.curvature.log_det / 2, through_modes(rows, modes, direct)


def through_modes(rows: GroupedRows, modes: ConditionalModes, direct: Direct) -> RowGradient:
    """Add the effects that pass through the curvature and through the modes."""
    terms, precision, loadings = modes.terms, modes.placed.precision, modes.loadings
    first = terms.d_lower + terms.d_upper
    second = terms.dd_lower + 2 * terms.dd_mixed + terms.dd_upper + first * first
    of_slope, of_information = [], []
    for z, ratio in zip(modes.placed.shifted(modes.shift), terms[1:3], strict=True):
        steepness = rows.link.slope(z)
        of_first = ratio * (steepness - first)
        of_second = ratio * steepness * steepness + ratio * (rows.link.slope_derivative(z) - second)
        of_slope.append(-precision * rows.weights * of_first)
        of_information.append(
            -precision * precision * rows.weights * (of_second - 2 * first * of_first)
        )

    by_information = direct.by_information + np.einsum("ij,ij->j", direct.by_curvature, loadings)
    by_shift = (
        -precision * by_information * (of_information[0] + of_information[1])
        - direct.by_slope * modes.information
    )
    # The modes solve k'(a) = 0, so whatever depends on them acts through that equation.
    multiplier = modes.curvature.solve(direct.by_modes + rows.gathered(loadings, by_shift))
    through_root = rows.shift(loadings, multiplier)
    by_slope = direct.by_slope + through_root
    by_shift -= through_root * modes.information

    by_row = direct.by_row
    by_row.lower += by_information * of_information[0] + by_slope * of_slope[0]
    by_row.upper += by_information * of_information[1] + by_slope * of_slope[1]
    by_row.log_scale -= (
        2 * by_information * modes.information + by_slope * modes.slope + by_shift * modes.shift
    )
    by_row.loadings += by_shift * modes.effects[rows.slots] + modes.slope * multiplier[rows.slots]
    by_row.loadings += 2 * modes.information * direct.by_curvature
    return by_row
