"""A sandwich for independent respondents, from one look at each partition of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutpoints.fitting.variances import textbook_sandwich
from cutpoints.inference.covariance import Covariance
from cutpoints.inference.variances.bell_mccaffrey import corrected
from cutpoints.inference.variances.leverage import NOTICEABLE, principal_axes, screen, whitener
from cutpoints.inference.variances.sandwich import SamplingUnits, Sandwich, outer_sum, sandwich
from cutpoints.likelihood.columns import dense
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.roots import information_roots
from cutpoints.model.spec import ModelSpec


class _Heavy(NamedTuple):
    """The respondents whose leverage is noticeable, and the roots of their information."""

    scores: Array
    weights: Array
    copies: Array
    rows: Array
    owners: Array


class Scatter(NamedTuple):
    """Sums over one partition, and the few of its respondents that sums cannot stand for."""

    meat: Array
    information: Array | float = 0.0
    light_share: float = 0.0
    light_weight: float = 0.0
    heavy: _Heavy | None = None


@dataclass(frozen=True)
class Scattering:
    """A fit whose sandwich is wanted: corrected in the `core` directions, if there are any."""

    theta: Array
    bread: Covariance
    core: Array | None

    def of_part(self, likelihood: Likelihood, weights: Array, copies: Array) -> Scatter:
        """Look at the respondents of one partition."""
        scores = likelihood.scores(self.theta, len(weights))
        meat = outer_sum(scores, weights**2 * copies)
        if self.core is None:
            return Scatter(meat)
        roots = information_roots(likelihood, self.theta)
        information, shares = screen(roots, self.bread, self.core, len(weights))
        chosen, heavy = shares > NOTICEABLE * copies, None
        if len(places := np.flatnonzero(chosen)):
            parts = [
                (root.rows @ self.core, np.searchsorted(places, root.respondents))
                for root in information_roots(likelihood, self.theta, chosen)
            ]
            rows, owners = map(np.concatenate, zip(*parts, strict=True))
            heavy = _Heavy(dense(scores[places]), weights[places], copies[places], rows, owners)
        light = shares[~chosen]
        return Scatter(meat, information, light.sum(), light @ weights[~chosen], heavy)

    def variance(
        self, spec: ModelSpec, parts: Sequence[Scatter], sampled: int, used: int
    ) -> Sandwich:
        """Put the partitions together."""
        meat, information, share, weight = (
            np.sum(each, axis=0) for each in zip(*(part[:4] for part in parts), strict=True)
        )
        df = used - 1.0 if spec.design or self.core is not None else np.inf
        plain = textbook_sandwich(spec, sandwich(self.bread, meat * sampled / (sampled - 1)), df)
        if self.core is None or not (found := [p.heavy for p in parts if p.heavy is not None]):
            return plain
        starts = np.cumsum([0, *(len(heavy.copies) for heavy in found[:-1])])
        found = [h._replace(owners=h.owners + k) for h, k in zip(found, starts, strict=True)]
        scores, weights, copies, rows, owners = map(np.concatenate, zip(*found, strict=True))
        white = whitener(information)
        axes = principal_axes(rows @ white / np.sqrt(copies[owners, None]), owners)
        stratum = np.zeros(len(copies), np.intp)
        units = SamplingUnits(None, stratum, np.array([sampled]), np.ones(1), weights, copies)
        light = weight / max(share, 1e-300)
        totals = units.totals(scores)
        return corrected(
            plain, self.bread, self.core @ white, axes, units, totals, (weights, light)
        )
