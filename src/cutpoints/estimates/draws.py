"""Posterior draws, with intervals from their quantiles."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cutpoints.estimates.estimate import (
    Distribution,
    Estimate,
    Jacobian,
    Quantity,
    Range,
    Summary,
    check_level,
)
from cutpoints.inference.mcmc.diagnostics import Diagnostics, diagnose
from cutpoints.inference.mcmc.lanes import effect_spacing
from cutpoints.inference.mcmc.sampling import Chains
from cutpoints.inference.priors import PriorChoice
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.batch import BatchIntegral
from cutpoints.likelihood.random.importance import ImportanceIntegral
from cutpoints.model.integration import integrated
from cutpoints.model.problem import Problem
from cutpoints.parallel import in_order, slices

EffectSource = Array | BatchIntegral | ImportanceIntegral

_CELLS = 60_000  # draws x values in one evaluation; larger temporaries cost page faults


class Sampled(Distribution):
    """A distribution that is known by its draws."""

    @property
    @abstractmethod
    def flat(self) -> Array:
        """The draws, (draw, parameter)."""

    @cached_property
    def theta(self) -> Array:
        return self.flat.mean(axis=0)

    @property
    def evaluations(self) -> int:
        return len(self.flat)

    def expected(self, quantity: Quantity) -> Array:
        def totals(theta: Array) -> tuple[Array, Array | int]:
            values = quantity(theta)
            total = values.sum(axis=0)
            if not np.isnan(total).any():
                return total, len(theta)
            return np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0)

        total, count = np.zeros(()), np.zeros(())
        for part, defined in self._batches(totals, np.size(quantity(self.theta))):
            total, count = total + part, count + defined
        # Linear thresholds may cross in a few draws. Where most do, there is no answer.
        return total / np.where(2 * count > self.evaluations, count, np.nan)

    def values(self, quantity: Quantity) -> Array:
        """Return the quantity for every draw, along the first axis."""
        return np.concatenate(list(self._batches(quantity, np.size(quantity(self.theta)))))

    def summarise(
        self,
        quantity: Quantity,
        level: float = 0.95,
        *,
        jacobian: Jacobian | None = None,
        within: Range = "real",
    ) -> Summary:
        return _summary(self.values(quantity), level)

    def chance_positive(self, quantity: Quantity, jacobian: Jacobian | None = None) -> Array:
        return (self.values(quantity) > 0).mean(axis=0)

    def plausible(self, count: int, rng: np.random.Generator) -> Array:
        return self.flat[rng.choice(len(self.flat), count, replace=count > len(self.flat))]

    def _batches(self, work: Callable[[Array], Any], size: int) -> Iterator:
        # A small quantity may still sum over many rows, which only it can split further.
        step = min(250, max(1, _CELLS // max(size, self.flat.shape[1])))
        return in_order(work, [self.flat[part] for part in slices(len(self.flat), step)])


class JointDraws(Sampled):
    """Draws of several vectors side by side, such as the parameters and group effects."""

    def __init__(self, pieces: list[Array]) -> None:
        self._flat = np.hstack(pieces)

    @property
    def flat(self) -> Array:
        return self._flat


@dataclass(frozen=True)
class Draws(Sampled, Estimate):
    """A sampled model. `chains.draws` holds internal parameters, (chain, draw, parameter).

    `effects` holds the standardised group effects, (draw, effect), or draws them on demand.
    """

    problem: Problem
    chains: Chains
    priors: tuple[str, ...] = ()
    seed: int | None = None
    notes: tuple[str, ...] = ()
    effects: EffectSource | None = None
    prior: PriorChoice = None
    requested_method: str = "auto"

    @property
    def flat(self) -> Array:
        """All chains one after another: (draw, parameter)."""
        return self.chains.draws.reshape(-1, self.chains.draws.shape[-1])

    @cached_property
    def natural(self) -> Array:
        """The reported parameters, (chain, draw, parameter)."""
        return self.layout.natural(self.chains.draws)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """R-hat and the rest, which cost more than the draws and so wait for first use."""
        return diagnose(self.natural)

    @property
    def caution(self) -> str | None:
        if problems := [*self.chains.problems, *self.diagnostics.failures()]:
            causes = "; ".join(problems)
            return f"Do not rely on these draws: {causes}. Take more, or simplify the model."
        return None

    @cached_property
    def group_draws(self) -> tuple[Array, Array, list[slice]]:
        """Parameters, the standardised effects drawn with them, and each grouping's share."""
        rows = integrated(self.problem).rows
        assert self.effects is not None
        theta = self.flat[:: effect_spacing(self.evaluations, rows.size)]
        if isinstance(self.effects, np.ndarray):
            return theta, self.effects, rows.spans_as_given
        return theta, self.effects.draw_effects(theta), rows.spans_as_given

    def reported(self, level: float = 0.95) -> Summary:
        return _summary(self.natural.reshape(self.evaluations, -1), level)

    def reported_covariance(self) -> Array:
        return np.atleast_2d(np.cov(self.natural.reshape(self.evaluations, -1).T))


@np.errstate(all="ignore")
def _summary(values: Array, level: float) -> Summary:
    """Summarise along the first axis, passing over a minority of undefined draws."""
    check_level(level)
    ordered = np.moveaxis(values, 0, -1).astype(float, order="C")
    count = np.full(ordered.shape[:-1], len(values))
    if np.isnan(ordered.sum()):
        ordered.sort(axis=-1)  # NaN goes last.
        count = np.asarray((~np.isnan(ordered)).sum(axis=-1))
    else:
        sort_tails(ordered, int((1 - level) / 2 * len(values)) + 2)
    ends = []
    for tail in ((1 - level) / 2, (1 + level) / 2):
        place = tail * np.maximum(count - 1, 0)
        below, above = (
            np.take_along_axis(ordered, np.asarray(at, int)[..., None], axis=-1)[..., 0]
            for at in (np.floor(place), np.ceil(place))
        )
        ends.append(below + (above - below) * (place % 1))
    if (count < len(values)).any():
        ordered = np.nan_to_num(ordered)
    mean = ordered.sum(axis=-1) / count
    ordered -= mean[..., None]
    scatter = np.einsum("...i,...i->...", ordered, ordered) - (len(values) - count) * mean * mean
    defined = np.where(2 * count > len(values), 1, np.nan)
    return Summary(
        *(np.asarray(part * defined) for part in (mean, np.sqrt(scatter / (count - 1)), *ends))
    )


def sort_tails(values: Array, length: int) -> None:
    """Put the `length` lowest and highest values of the last axis in their sorted places."""
    if 4 * length > values.shape[-1]:
        values.sort(axis=-1)
        return
    # NumPy vectorises a partition only when it has a single pivot.
    values.partition(length, axis=-1)
    values[..., length:].partition(-length, axis=-1)
    values[..., :length].sort(axis=-1)
    values[..., -length:].sort(axis=-1)
