"""Independence Metropolis from a multivariate t fitted to each mode of the posterior.

Every proposal is known in advance, so their densities come from a few large array
operations. The accept step keeps the chain exact however rough the fit is.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from cutpoints.inference.target import Laplace, Target
from cutpoints.likelihood.links import Array
from cutpoints.progress import progress

_FIRST_PILOT = 300
_REFITS = 4
_GOOD_EFFICIENCY = 0.75
_NORMAL = 0.94
_WARM_UP = 25
_EVEN_SHARE = 0.2  # of a mixture's proposals, in case a pilot underrates a mode
# A run is long enough once its draws are worth this share of independent ones...
_WANTED_SHARE = 0.3
# ... and no importance weight was so large that a chain stuck for longer than this.
_LONGEST_STAY = 25


@dataclass(frozen=True)
class Proposal:
    """A multivariate t: centre + root @ z."""

    centre: Array
    root: Array
    df: float

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Return points, the z that made them, and their log density up to a constant."""
        z = rng.standard_normal((count, len(self.centre)))
        z *= np.sqrt(self.df / rng.chisquare(self.df, count))[:, None]
        distance = np.einsum("ij,ij->i", z, z)
        log_density = -(self.df + len(self.centre)) / 2 * np.log1p(distance / self.df)
        return self.centre + z @ self.root.T, z, log_density

    def log_density(self, points: Array) -> Array:
        """Return the log density of any points, with its constant."""
        size, df = len(self.centre), self.df
        distance = (np.linalg.solve(self.root, (points - self.centre).T) ** 2).sum(axis=0)
        constant = special.gammaln((df + size) / 2) - special.gammaln(df / 2)
        constant -= size / 2 * np.log(df * np.pi) + np.linalg.slogdet(self.root)[1]
        return constant - (df + size) / 2 * np.log1p(distance / df)


@dataclass(frozen=True)
class Mixture:
    """A t for each mode, and the share of the proposals that it makes."""

    parts: list[Proposal]
    shares: Array

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Return points, the part that made each, and their log density."""
        which = rng.choice(len(self.parts), count, p=self.shares)
        points = np.empty((count, len(self.parts[0].centre)))
        for k, part in enumerate(self.parts):
            points[which == k] = part.draw(int((which == k).sum()), rng)[0]
        return points, which, self.log_density(points)

    def log_density(self, points: Array) -> Array:
        """Return the log density of any points."""
        each = [part.log_density(points) for part in self.parts]
        return special.logsumexp(each, axis=0, b=self.shares[:, None])


class Run(NamedTuple):
    """Draws as (chain, draw, coordinate), and how the sampler judged them."""

    draws: Array
    acceptance: float
    thinning: int
    sound: bool


def fit_proposal(
    target: Target, mode: Laplace, rng: np.random.Generator, lowest: float
) -> tuple[Proposal, float]:
    """Refit a t at the mode on pilot runs; return it and its importance-sampling efficiency.

    Give up as soon as it is plain that the efficiency will stay under `lowest`.
    """
    size = len(mode.centre)
    proposal, pilot = Proposal(*mode, df=max(20, 4 * size)), _FIRST_PILOT
    best = (proposal, 0.0)
    for attempt in range(_REFITS + 1):
        points, z, log_density = proposal.draw(pilot, rng)
        with progress("Tuning the sampler", pilot) as advance:
            log_weights = target.values(points, advance) - log_density
        if not np.isfinite(log_weights.max()):
            break
        weights = np.exp(log_weights - log_weights.max())
        weights /= weights.sum()
        efficiency = float(1 / (pilot * weights @ weights))
        # Equally small flaws cost more in more dimensions, and more pilots would not mend them.
        if efficiency >= _GOOD_EFFICIENCY ** max(1, size / 15):
            found = _recentred(proposal, z, weights)
            # Here the posterior is all but normal, and the t's own tails are the main loss.
            return replace(found, df=4 * found.df) if efficiency > _NORMAL else found, efficiency
        # The first proposal has light tails, which hide its own largest weights.
        trusted = efficiency * (0.7 if attempt == 0 else 1)
        improved = trusted > 1.1 * best[1]
        best = max(best, (_recentred(proposal, z, weights), trusted), key=lambda pair: pair[1])
        hopeless = efficiency < lowest * (0.25, 0.5, 1, 1, 1)[attempt]
        if hopeless or (attempt >= 2 and not improved) or (attempt >= 1 and efficiency >= 0.5):
            break
        proposal, pilot = _refitted(proposal, z, weights), min(4_000, 1_000 + 30 * size)
    return best


def fit_mixture(
    target: Target, modes: list[Laplace], rng: np.random.Generator
) -> tuple[Mixture, float]:
    """Fit each part to its share of the posterior; return the mixture and its efficiency."""
    count, size = len(modes), len(modes[0].centre)
    parts, pilot = [Proposal(*mode, df=max(6, size)) for mode in modes], 1_000 + 30 * size
    mixture = Mixture(parts, np.full(count, 1 / count))
    for _ in range(_REFITS):
        points, z, _ = zip(*(part.draw(pilot, rng) for part in mixture.parts), strict=True)
        together = np.concatenate(points)
        with progress("Tuning the sampler", len(together)) as advance:
            log_weights = target.values(together, advance) - mixture.log_density(together)
        weights = np.exp(log_weights - log_weights.max()).reshape(count, pilot) + 1e-300
        masses = mixture.shares * weights.mean(axis=1)
        efficiency = masses.sum() ** 2 / (mixture.shares @ (weights**2).mean(axis=1))
        parts = [
            _refitted(part, own, each / each.sum())
            for part, own, each in zip(mixture.parts, z, weights, strict=True)
        ]
        mixture = Mixture(parts, (1 - _EVEN_SHARE) * masses / masses.sum() + _EVEN_SHARE / count)
    return mixture, float(efficiency)


def run_chains(
    target: Target,
    proposal: Proposal | Mixture,
    chains: int,
    draws: int,
    rng: np.random.Generator,
    most_thinning: int,
) -> Run:
    """Run the chains, for longer and thinned if they stay put too often."""
    size = target.coordinates.basis.shape[1]
    points, log_weights = np.empty((chains, 0, size)), np.empty((chains, 0))
    thresholds, thinning = log_weights, 1
    while True:
        wanted = (draws + _WARM_UP) * thinning - points.shape[1]
        fresh, _, log_density = proposal.draw(chains * wanted, rng)
        with progress("Sampling", len(fresh)) as advance:
            fresh_weights = target.values(fresh, advance) - log_density
        points = np.hstack([points, fresh.reshape(chains, wanted, -1)])
        log_weights = np.hstack([log_weights, fresh_weights.reshape(chains, wanted)])
        thresholds = np.hstack([thresholds, rng.standard_exponential((chains, wanted))])
        states = np.array([_walk(*chain) for chain in zip(log_weights, thresholds, strict=True)])
        kept = states[:, _WARM_UP * thinning :: thinning]
        stays = np.concatenate([np.unique(chain, return_counts=True)[1] for chain in kept])
        share = kept.size / float(stays @ stays)
        started = np.isfinite(np.take_along_axis(log_weights, kept[:, :1], axis=1)).all()
        sound = bool(share >= _WANTED_SHARE and stays.max() <= _LONGEST_STAY and started)
        if sound or thinning == most_thinning:
            acceptance = float((np.diff(states) > 0).mean())
            return Run(points[np.arange(chains)[:, None], kept], acceptance, thinning, sound)
        longer = max(2, np.ceil(1.3 * _WANTED_SHARE / share))
        thinning = int(min(thinning * longer, most_thinning))


def _walk(log_weights: Array, thresholds: Array) -> list[int]:
    """Return which proposal the chain holds at each step."""
    states, state, held = [], 0, -np.inf
    for step, (weight, slack) in enumerate(
        zip(log_weights.tolist(), thresholds.tolist(), strict=True)
    ):
        if weight + slack > held:
            state, held = step, weight
        states.append(state)
    return states


def _recentred(proposal: Proposal, z: Array, weights: Array) -> Proposal:
    return Proposal(
        proposal.centre + proposal.root @ _shift(z, weights), proposal.root, proposal.df
    )


def _shift(z: Array, weights: Array) -> Array:
    """Estimate the posterior mean of z, shrunk towards zero by its own noise."""
    # z averages zero by design, so subtracting its sample mean cancels most of the noise.
    excess = weights - 1 / len(weights)
    shift = excess @ z
    noise = (excess * excess) @ np.einsum("ij,ij->i", z, z)
    return shift * max(0.0, 1 - 0.5 * noise / (shift @ shift + 1e-300))


def _refitted(proposal: Proposal, z: Array, weights: Array) -> Proposal:
    """Match the pilot's moments, with tails heavy enough for a skewed posterior."""
    size = z.shape[1]
    shift, effective = _shift(z, weights), 1 / (weights @ weights)
    trust = effective / (effective + 3 * size)
    spread = ((z - shift).T * weights) @ (z - shift)
    root = np.linalg.cholesky(trust * spread + (1 - trust) * np.eye(size))
    return Proposal(proposal.centre + proposal.root @ shift, proposal.root @ root, max(6, size))
