"""The one way in to sampling: choose a sampler, and move to a better one if it struggles."""

from dataclasses import dataclass, field

import numpy as np

from cutpoints.inference.independence import fit_proposal, is_usable, run_chains
from cutpoints.inference.nuts import NutsRun, run_nuts
from cutpoints.inference.target import Mode, Target
from cutpoints.likelihood.links import Array

METHODS = ("auto", "independence", "nuts")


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
    def of_nuts(cls, run: NutsRun, draws: Array) -> "Chains":
        """Describe a run of NUTS whose draws have been mapped to `draws`."""
        divergences = int(run.diverging.sum())
        problems = (f"{divergences:,} transitions diverged",) if divergences else ()
        statistics = {"diverging": run.diverging, "energy": run.energy}
        return cls(draws, "nuts", run.thinning, None, problems, statistics)


def sample(
    target: Target, mode: Mode, method: str, chains: int, draws: int, rng: np.random.Generator
) -> Chains:
    """Draw from the target in its unconstrained coordinates."""
    if method != "nuts":
        proposal, efficiency = fit_proposal(target, mode, rng)
        if method == "independence" or is_usable(efficiency):
            run = run_chains(target, proposal, chains, draws, rng)
            if run.sound or method == "independence":
                stuck = ("the independence sampler stayed too long on some draws",)
                problems = () if run.sound else stuck
                return Chains(run.draws, "independence", run.thinning, run.acceptance, problems)

    def unwhitened(z: Array) -> Array:
        return mode.centre + z @ mode.root.T

    def whitened_density(z: Array) -> tuple[float, Array]:
        value, gradient = target.value_and_gradient(unwhitened(z))
        return value, gradient @ mode.root

    nuts = run_nuts(whitened_density, len(mode.centre), chains, draws, rng, unwhitened)
    return Chains.of_nuts(nuts, unwhitened(nuts.draws))
