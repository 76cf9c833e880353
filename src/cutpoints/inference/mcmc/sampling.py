"""The one way in to sampling: choose a sampler, and move to a better one if it struggles."""

from dataclasses import dataclass, field

import numpy as np

from cutpoints.inference.mcmc.independence import fit_mixture, fit_proposal, run_chains
from cutpoints.inference.mcmc.nuts import NutsRun, run_nuts
from cutpoints.inference.target import Laplace, Target
from cutpoints.likelihood.links import Array


@dataclass(frozen=True)
class Chains:
    """Draws as (chain, draw, coordinate), and an account of the sampler that made them."""

    draws: Array
    method: str
    thinning: int
    acceptance: float | None = None
    problems: tuple[str, ...] = ()
    statistics: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of_nuts(cls, run: NutsRun, draws: Array, modes: int) -> "Chains":
        """Describe a run of NUTS whose draws have been mapped to `draws`."""
        divergences = int(run.diverging.sum())
        problems = (f"{divergences:,} transitions diverged",) * bool(divergences)
        problems += (f"NUTS may not move between the posterior's {modes} modes",) * (modes > 1)
        statistics = {"diverging": run.diverging, "energy": run.energy}
        return cls(draws, "nuts", run.thinning, None, problems, statistics)


def sample(
    target: Target,
    modes: list[Laplace],
    method: str,
    chains: int,
    draws: int,
    rng: np.random.Generator,
) -> Chains:
    """Draw from the target in its unconstrained coordinates."""
    if found := by_independence(target, modes, method, chains, draws, rng):
        return found
    mode = modes[0]

    def unwhitened(z: Array) -> Array:
        return mode.centre + z @ mode.root.T

    def whitened_density(z: Array) -> tuple[float, Array]:
        value, gradient = target.value_and_gradient(unwhitened(z))
        return value, gradient @ mode.root

    nuts = run_nuts(whitened_density, len(mode.centre), chains, draws, rng, unwhitened)
    return Chains.of_nuts(nuts, unwhitened(nuts.draws), len(modes))


def by_independence(
    target: Target,
    modes: list[Laplace],
    method: str,
    chains: int,
    draws: int,
    rng: np.random.Generator,
    lowest_efficiency: float = 0.05,
) -> Chains | None:
    """Run the independence sampler, or return None if NUTS should take over."""
    if method == "nuts":
        return None
    several = len(modes) > 1
    proposal, efficiency = (
        fit_mixture(target, modes, rng) if several else fit_proposal(target, modes[0], rng)
    )
    # NUTS would stay in one mode, so it is no way out if there are several.
    may_switch = method == "auto" and not several
    if may_switch and efficiency < lowest_efficiency:
        return None
    most_thinning = int(2 / lowest_efficiency) if may_switch else 40
    run = run_chains(target, proposal, chains, draws, rng, most_thinning)
    if may_switch and not run.sound:
        return None
    problems = () if run.sound else ("the independence sampler stayed too long on some draws",)
    return Chains(run.draws, "independence", run.thinning, run.acceptance, problems)
