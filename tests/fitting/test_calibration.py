"""Simulation-based calibration: a truth drawn from the prior ranks uniformly among the draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cutpoints as cp

# The check for a conflict fires now and then on truths drawn from the prior itself.
pytestmark = pytest.mark.filterwarnings("ignore:The prior conflicts")

PEOPLE, LEVELS, KEPT, BINS = 40, 4, 99, 10
QUANTITIES = ["age", "member", "1|2", "2|3", "3|4", "log-likelihood"]
# Over the six quantities, a right sampler fails one seed in a hundred.
LOWEST_P = 0.01 / len(QUANTITIES)


def surveys_from_the_prior(rng):
    """Yield a truth and its survey. The predictors are uncentred, so that centring is tested."""
    x = np.column_stack([rng.normal(45, 12, PEOPLE), rng.random(PEOPLE) < 0.3])
    while True:
        coef = rng.normal(0, 2.5 / np.array([2 * x[:, 0].std(ddof=1), 1]))
        shares = rng.dirichlet(np.ones(LEVELS))
        cuts = special.logit(np.cumsum(shares)[:-1]) + x.mean(axis=0) @ coef
        answer = 1 + np.searchsorted(cuts, x @ coef + rng.logistic(size=PEOPLE))
        # Choosing surveys by their data alone leaves every posterior as it was.
        if np.ptp(answer):
            yield np.r_[coef, cuts], pd.DataFrame({"age": x[:, 0], "member": x[:, 1], "y": answer})


def with_log_likelihood(parameters, survey):
    mean = parameters[:, :2] @ survey[["age", "member"]].to_numpy().T
    edges = np.pad(parameters[:, 2:], [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    upper, lower = (special.expit(edges[:, survey["y"] - back] - mean) for back in (0, 1))
    return np.column_stack([parameters, np.log(upper - lower).sum(axis=1)])


def uniformity(replications, thinning, narrowed=1.0, **options):
    """Return the p-value of each quantity's ranks, by a chi-squared test."""
    surveys, ranks = surveys_from_the_prior(np.random.default_rng(1)), []
    for seed, (truth, survey) in zip(range(replications), surveys, strict=False):
        model = cp.Ordinal("y ~ age + member", survey, levels=range(1, LEVELS + 1))
        posterior = model.sample(draws=KEPT * thinning, chains=1, seed=seed, **options)
        assert posterior.method == options["method"]
        draws = posterior.draws[0, ::thinning]
        draws = draws.mean(axis=0) + narrowed * (draws - draws.mean(axis=0))
        values = with_log_likelihood(np.vstack([truth, draws]), survey)
        ranks.append((values[1:] < values[0]).sum(axis=0))
    bins = np.array(ranks).T * BINS // (KEPT + 1)
    counts = [np.bincount(each, minlength=BINS) for each in bins]
    p_values = pd.Series(stats.chisquare(counts, axis=1).pvalue, QUANTITIES)
    print(replications, narrowed, options, p_values.round(4).to_dict())
    return p_values


def test_the_independence_sampler_is_calibrated():
    assert uniformity(100, 5, method="independence").min() > LOWEST_P


def test_a_posterior_under_another_prior_is_caught():
    assert (
        uniformity(30, 5, method="independence", prior=cp.NormalPrior(1, cutpoints=1)).min()
        < LOWEST_P
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "replications", "thinning"), [("independence", 2000, 10), ("nuts", 200, 2)]
)
def test_each_sampler_is_calibrated_at_length(method, replications, thinning):
    assert uniformity(replications, thinning, method=method).min() > LOWEST_P


@pytest.mark.slow
def test_a_posterior_a_fifth_too_narrow_is_caught():
    assert uniformity(500, 10, narrowed=0.8, method="independence").min() < LOWEST_P
