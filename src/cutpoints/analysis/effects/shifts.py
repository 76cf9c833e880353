"""A fit's averages at every level of a large factor, from a few passes over the rows.

If the factor only adds δ(level) to everyone's latent mean, all the averages lie on one smooth
curve A(δ), which a Chebyshev series follows to within its last terms.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.polynomial import chebyshev

from cutpoints.analysis.effects.averages import Average, Tangents, tangents
from cutpoints.analysis.effects.changes import Scenario, Variables
from cutpoints.likelihood.links import Array

_DEGREES = (6, 12, 24, 48)  # Each one's nodes are among the next one's.
_TOLERANCE = 1e-6  # for the last two terms, as a share of each answer's least probability


def shifted_tangents(
    variables: Variables,
    scenarios: Sequence[Scenario],
    frame: pd.DataFrame,
    average: Callable[[pd.DataFrame, Scenario], Average],
) -> Tangents | None:
    """Return every scenario's average and its slopes, or None if each needs its own pass."""
    name, *others = {name for scenario in scenarios for name in scenario.setting} or {""}
    degrees = [degree for degree in _DEGREES if 2 * degree < len(scenarios)]
    if others or not degrees or not variables.only_shifts(name):
        return None
    levels = pd.Series([each.setting[name] for each in scenarios], dtype=frame[name].dtype)
    alike = frame.iloc[np.zeros(len(levels), int)].reset_index(drop=True).assign(**{name: levels})
    location = average(alike, Scenario({}, np.ones(len(levels)))).predictive.equation.location
    first = average(frame, scenarios[0])
    theta, columns = first.predictive.parameters.theta, location.columns.dense()
    moves = np.zeros((len(levels), len(theta)))
    moves[:, location.where] = (columns - columns[:, :1]).T
    shifts = moves @ theta
    middle, half = (shifts.max() + shifts.min()) / 2, max(np.ptp(shifts) / 2, 0.1)

    def shifted(shift: float) -> Average:
        equation = first.predictive.equation
        offset = np.full(equation.length, shift) + (
            0 if equation.offset is None else equation.offset
        )
        equation = replace(equation, offset=offset)
        return replace(first, predictive=replace(first.predictive, equation=equation))

    nodes, found = np.empty(0), list[Array]()
    for degree in degrees:
        new = chebyshev.chebpts2(degree + 1)[slice(1, None, 2) if found else slice(None)]
        values, slopes = tangents([shifted(middle + half * node) for node in new], theta)
        nodes = np.append(nodes, new)
        found.append(np.dstack([values, slopes]))
        known = np.concatenate(found)  # (node, answer, its value and then its slopes)
        series = np.tensordot(np.linalg.inv(chebyshev.chebvander(nodes, degree)), known, 1)
        if (np.abs(series[-2:]).max(axis=(0, 2)) < _TOLERANCE * known[..., 0].min(axis=0)).all():
            places = (shifts - middle) / half
            at_levels = np.tensordot(chebyshev.chebvander(places, degree), series, 1)
            rise: Array = chebyshev.chebval(places, chebyshev.chebder(series[..., 0])).T / half
            return at_levels[..., 0], at_levels[..., 1:] + rise[..., None] * moves[:, None]
    return None
