"""How strongly the data say that a quantity is not zero."""

import numpy as np

from cutpoints.estimates.estimate import Distribution, Jacobian, Quantity
from cutpoints.likelihood.links import Array


def evidence_name(parameters: Distribution) -> str:
    """Name the column: a fit has p-values, and draws have the chance of being above zero."""
    return "p_value" if parameters.evaluations == 1 else "p_positive"


def evidence(parameters: Distribution, quantity: Quantity, jacobian: Jacobian | None) -> Array:
    """Return each value's two-sided p-value, or from draws its chance of being above zero."""
    if parameters.evaluations > 1:
        return parameters.chance_positive(quantity, jacobian)
    # The smaller tail is asked for, as one less the larger would lose its digits. A value that is
    # exactly zero whatever the parameters has no tail on either side.
    sign = np.sign(parameters.expected(quantity))
    tail = parameters.chance_positive(lambda theta: -sign * quantity(theta), jacobian)
    return np.where(sign == 0, 1.0, 2 * tail)
