"""The profile likelihood of one reported parameter, followed outwards to a given height.

A reported parameter g(theta) is curved, so it is held by a quadratic penalty, not eliminated:

    maximise  loglik(theta) - k (g(theta) - anchor)^2 / 2.

The solution is exactly a point of the profile, the Lagrange multiplier k (anchor - g) is the
slope of its fall there, and a banded information stays banded.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from cutpoints.inference.covariance import exact_slopes
from cutpoints.inference.newton import maximise, newton_step
from cutpoints.likelihood.information import BandedInformation, Information, empty_information
from cutpoints.likelihood.kernel import Derivatives
from cutpoints.likelihood.links import Array
from cutpoints.model.layout import ParameterLayout

_STIFFNESS = 100.0  # The spring's curvature, as a multiple of the profile's.
_CLOSE = 1e-4  # In standard errors. A last Newton step squares it.
_MOST_STEPS = 150
_MOST_FAILURES = 8
_FLAT_STEPS = 3
_RANGES = {"positive": (0.0, np.inf), "correlation": (-1.0, 1.0)}


@dataclass(frozen=True)
class Reported:
    """One reported parameter as a function of the internal ones that are `involved` in it."""

    layout: ParameterLayout
    place: int
    involved: Array

    @property
    def range(self) -> tuple[float, float]:
        """The values that it can take."""
        kind = self.layout.kinds[self.layout.parameters[self.place].kind]
        return _RANGES.get(kind.within, (-np.inf, np.inf))

    def value(self, theta: Array) -> float:
        """Return the parameter."""
        return float(self.layout.natural(theta)[self.place])

    def slopes(self, theta: Array) -> Array:
        """Return its derivatives in the involved parameters."""
        return exact_slopes(self.layout.natural, theta, self._directions)[:, self.place]

    def curvature(self, theta: Array) -> Array:
        """Return its second derivatives in them. They set only the speed of the search."""
        matrix = np.zeros((len(self.involved),) * 2)
        slopes = self.slopes(theta) if len(self._curved) else None
        for k in self._curved:
            matrix[k] = matrix[:, k] = (
                self.slopes(theta + 1e-7 * self._directions[k]) - slopes
            ) / 1e-7
        return matrix

    @cached_property
    def _directions(self) -> Array:
        return 1.0 * (self.involved[:, None] == np.arange(self.layout.size))

    @cached_property
    def _curved(self) -> Array:
        layout = self.layout
        curved = np.ones(layout.size, bool)
        for block, at in layout.placed:
            curved[at] = not block.stretched
        for cut_layout in layout.cuts.values():
            curved[cut_layout.table] = cut_layout.log_gaps
        return np.flatnonzero(curved[self.involved])


class ProfileStart(NamedTuple):
    """Parameters at which the likelihood's derivatives are known."""

    theta: Array
    at: Derivatives


class _Point(NamedTuple):
    """A point of the profile: the parameter, the fall from the top, and that fall's slope."""

    value: float
    fall: float
    slope: float
    near: ProfileStart


@dataclass(frozen=True)
class Profile:
    """The likelihood, maximised within `basis` at each value of a parameter.

    It is a sum of about `terms` log probabilities, and `top` is its maximum.
    """

    parameter: Reported
    derivatives: Callable[[Array], Derivatives]
    terms: float
    basis: Array | None
    top: float

    @np.errstate(all="ignore")
    def limit(self, start: ProfileStart, estimate: float, side: int, root: float) -> float:
        """Return where twice the fall is `root` squared, below (-1) or above (1) the estimate.

        That is the end of the parameter's range if it never is, and NaN if the search fails.
        """
        end = self.parameter.range[side > 0]
        if side * (end - estimate) < 1e-7 or estimate == end:
            return end
        # Everything below is multiplied by `side`, so that outwards is upwards.
        inside, outside, crossed = side * estimate, side * end, False
        here = _Point(self.parameter.value(start.theta), 0.0, 0.0, start)
        loosest, failures, flat = min(self._spread(start)[1], 1.0), 0, 0
        step = 0.0 if np.isinf(estimate) else np.nan
        for _ in range(_MOST_STEPS):
            unit, spread = self._spread(here.near)
            se, place = unit * min(spread, loosest), side * here.value
            travelled = float(np.abs(here.near.theta - start.theta).max())
            longest = unit * max(2.0, travelled) / 2**failures
            if np.isnan(step):
                step = root * unit * spread
            target = place + np.clip(step, -longest, longest)
            if step and not inside < target < outside:
                # The end of a range is often the answer, so approach it quickly.
                target = inside + (outside - inside) * (0.5 if crossed else 0.9)
                target = target if np.isfinite(target) else place + np.sign(step) * longest
            multiplier = here.slope if here.fall else side * min(root, (target - place) / se) / se
            found = self._constrained_maximum(
                here.near, side * target, multiplier, _STIFFNESS / se**2
            )
            if found is None:
                if flat and not crossed:  # It had levelled off before the arithmetic gave out.
                    return end
                failures, step = failures + 1, (target - place) / 2
                if failures > _MOST_FAILURES:
                    break
                continue
            level = abs(found.fall - here.fall) < 1e-5 and side * found.value - place > unit
            flat = flat + 1 if level else 0
            here, place, failures = found, side * found.value, 0
            height = np.sqrt(2 * here.fall)
            rising = side * here.slope > 0 and height > 1e-3
            step = (root - height) * (height / (side * here.slope) if rising else np.inf)
            if abs(root - height) < _CLOSE and rising:
                return here.value + side * step
            if height > root:
                outside, crossed = min(outside, place), True
                continue
            inside = max(inside, place)
            at_end = outside - inside < 1e-5 * min(unit, 1.0) or flat >= _FLAT_STEPS
            if not crossed and (at_end or travelled > 1e6):
                return end
        return np.nan

    def allows_no_spread(self, start: ProfileStart, root: float) -> bool:
        """Say whether this is one spread among several, and its interval reaches zero.

        Such a spread is the length of a row of L, which has a kink at zero that stops `limit`.
        """
        layout, size = self.parameter.layout, len(start.theta)
        label = layout.labels[self.parameter.place]
        for group, where in zip(layout.groups, layout.group_where, strict=True):
            spreads = [name for name, _ in group.labels[: group.width]]
            if group.width > 1 and label in spreads:
                row, column = np.tril_indices(group.width)
                held = np.zeros((group.width, size))
                held[column, np.r_[where]] = group.to_user[spreads.index(label), row]
                basis = np.eye(size) if self.basis is None else self.basis
                free = basis @ linalg.null_space(held @ basis)
                theta = start.theta - np.linalg.lstsq(held, held @ start.theta)[0]
                found = maximise(self.derivatives, theta, self.terms, basis=free, enough=1e-4)
                return bool(2 * (self.top - found.value) < root * root)
        return False

    def _spread(self, near: ProfileStart) -> tuple[float, float]:
        """Return the parameter's change per internal unit, and its error in such units."""
        slopes = np.zeros(len(near.theta))
        slopes[self.parameter.involved] = self.parameter.slopes(near.theta)
        unit = float(np.linalg.norm(slopes))
        variance = slopes @ newton_step(near.at._replace(gradient=slopes), self.basis)
        return unit, float(np.sqrt(variance) / unit)

    def _constrained_maximum(
        self, start: ProfileStart, target: float, multiplier: float, stiffness: float
    ) -> _Point | None:
        """Find the profile near `target`, where its slope should be about `multiplier`."""
        parameter, last = self.parameter, start
        anchor = target + multiplier / stiffness
        if not parameter.range[0] < anchor < parameter.range[1]:
            anchor = target

        def penalised(theta: Array) -> Derivatives:
            nonlocal last
            if not np.array_equal(theta, last.theta):
                last = ProfileStart(theta, self.derivatives(theta))
            violation, slopes = parameter.value(theta) - anchor, parameter.slopes(theta)
            gradient = np.zeros(len(theta))
            gradient[parameter.involved] = -stiffness * violation * slopes
            # k (anchor - g) is the multiplier only at the solution, so use the expected one.
            block = stiffness * np.outer(slopes, slopes) - multiplier * parameter.curvature(theta)
            information = _placed(block, parameter.involved, last.at.information)
            return last.at.plus(Derivatives(-stiffness * violation**2 / 2, gradient, information))

        theta = off_zero(parameter.layout, start.theta)
        found = maximise(penalised, theta, self.terms, basis=self.basis, enough=1e-8)
        if not found.converged:
            return None
        value = parameter.value(found.theta)
        fall = self.top - found.value - stiffness * (value - anchor) ** 2 / 2
        return _Point(value, max(fall, 0.0), stiffness * (anchor - value), last)


def off_zero(layout: ParameterLayout, theta: Array) -> Array:
    """Move group spreads off zero, where the gradient vanishes even if it is not the maximum."""
    theta = theta.copy()
    for group, part in zip(layout.groups, layout.group_where, strict=True):
        places = part.start + group.diagonal
        theta[places] = np.where(np.abs(theta[places]) < 1e-3, 0.02, theta[places])
    return theta


def _placed(block: Array, involved: Array, like: Information) -> Information:
    """Return an information that is zero outside a block with at most one banded cut point."""
    if not isinstance(like, BandedInformation):
        information = empty_information(len(like.matrix))
        information.dense()[np.ix_(involved, involved)] = block
        return information
    cuts, bands, border = like.bands.shape[1], np.zeros_like(like.bands), np.zeros_like(like.border)
    is_cut = involved < cuts
    bands[1, involved[is_cut]] = block.diagonal()[is_cut]
    border[np.ix_(involved, involved[~is_cut] - cuts)] = block[:, ~is_cut]
    return BandedInformation(bands, border)
