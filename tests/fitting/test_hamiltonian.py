"""The Hamiltonian transitions leave a known density as it is, and say when they cannot."""

import numpy as np
import pytest
from scipy import stats

from cutpoints.inference.mcmc.hamiltonian import State, metropolis, no_u_turn
from cutpoints.inference.mcmc.lanes import run_lanes
from cutpoints.inference.mcmc.sampling import Request, by_gradients
from cutpoints.inference.target import Laplace

SHAPES = np.array([0.5, 1, 6])


def log_gammas(x, rough=False):
    """The logs of gamma variables. The rough gradient is wrong on purpose."""
    gradient = SHAPES - np.exp(x)
    return (None, 0.8 * gradient + 0.2) if rough else ((SHAPES * x - np.exp(x)).sum(1), gradient)


@pytest.mark.parametrize("nuts", [False, True])
def test_exact_draws_stay_exact(nuts):
    rng, lanes = np.random.default_rng(0), 20_000
    start = np.log(rng.gamma(SHAPES, size=(lanes, 3)))
    state, angle = State(start, *log_gammas(start)), rng.uniform(0.4, 0.8, lanes)
    for _ in range(6):
        if nuts:
            state = no_u_turn(log_gammas, state, angle, rng).state
        else:
            state = metropolis(log_gammas, state, angle, 4, rng).state
    assert (state.position != start).all(axis=1).mean() > 0.9
    uniform = stats.gamma.cdf(np.exp(state.position), SHAPES)
    assert stats.kstest(uniform, "uniform").pvalue.min() > 0.003


class Toy:
    logs, kept, cells = np.zeros(0, int), np.zeros(0, int), 1

    def __init__(self, density, size):
        self.density, self.parameters, self.size = density, size, size
        self.mode = Laplace(np.zeros(size), np.eye(size))

    def __call__(self, x, rough=False):
        return self.density(x)


@pytest.mark.parametrize("nuts", [False, True])
def test_a_poor_metric_is_mended(nuts):
    sd = np.array([0.05, 1, 8])
    toy = Toy(lambda x: (-((x / sd) ** 2).sum(1) / 2, -x / sd**2), 3)
    run = run_lanes(toy, toy.mode, nuts, 3, 1_001, np.random.default_rng(0))
    assert (run.draws.shape, run.thinning) == ((3, 1_001, 3), 1)
    assert run.draws.std(axis=(0, 1)) == pytest.approx(sd, rel=0.07)


@pytest.mark.parametrize("method", ["hmc", "nuts"])
def test_a_wall_is_reported_as_divergences(method):
    toy = Toy(lambda x: (np.where(x[:, 0] < 1.6, -(x * x).sum(1) / 2, -np.inf), -x), 2)
    chains, _ = by_gradients(toy, [toy.mode], Request(method, 4, 200, np.random.default_rng(0)))
    assert "transitions diverged" in chains.problems[0]
    assert chains.draws[..., 0].max() < 1.6
