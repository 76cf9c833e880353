"""The one way in to sampling: choose a sampler, and move to a better one if it struggles."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cutpoints.inference.mcmc.independence import fit_mixture, fit_proposal, run_chains
from cutpoints.inference.mcmc.lanes import Posterior, run_lanes
from cutpoints.inference.target import Laplace, Target
from cutpoints.likelihood.links import Array

_LOWEST_EFFICIENCY = 0.25  # Below it, gradients give more effective draws for their cost.
_MOST_THINNING = 40


@dataclass(frozen=True)
class Chains:
    """Draws as (chain, draw, coordinate), and an account of the sampler that made them."""

    draws: Array
    method: str
    thinning: int
    acceptance: float | None = None
    problems: tuple[str, ...] = ()
    statistics: dict[str, Array] = field(default_factory=dict)


class Request(NamedTuple):
    """What the user asked of the sampler."""

    method: str
    chains: int
    draws: int
    rng: np.random.Generator


def by_independence(target: Target, modes: list[Laplace], request: Request) -> Chains | None:
    """Run the independence sampler, or return None if gradients should take over."""
    method, chains, draws, rng = request
    if method not in ("auto", "independence"):
        return None
    several = len(modes) > 1
    # A Hamiltonian sampler would stay in one mode, so it is no way out if there are several.
    lowest = _LOWEST_EFFICIENCY * (method == "auto" and not several)
    proposal, efficiency = (
        fit_mixture(target, modes, rng) if several else fit_proposal(target, modes[0], rng, lowest)
    )
    if efficiency < lowest:
        return None
    run = run_chains(target, proposal, chains, draws, rng, 4 if lowest else _MOST_THINNING)
    if lowest and not run.sound:
        return None
    problems = () if run.sound else ("the independence sampler stayed too long on some draws",)
    return Chains(run.draws, "independence", run.thinning, run.acceptance, problems)


def by_gradients(
    posterior: Posterior, modes: list[Laplace], request: Request
) -> tuple[Chains, Array]:
    """Run a Hamiltonian sampler. Return the effects of evenly spaced draws too."""
    method = "nuts" if request.method == "nuts" else "hmc"
    run = run_lanes(posterior, modes[0], method == "nuts", *request[1:])
    divergences, count = int(run.diverging.sum()), len(modes)
    problems = (f"{divergences:,} transitions diverged",) * bool(divergences)
    problems += (f"{method.upper()} may not move between the posterior's {count} modes",) * (
        count > 1
    )
    statistics = {"diverging": run.diverging, "energy": run.energy}
    acceptance = None if method == "nuts" else run.acceptance
    return Chains(run.draws, method, run.thinning, acceptance, problems, statistics), run.effects
