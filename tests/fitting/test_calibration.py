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
    return p_values_of(ranks, QUANTITIES)


def p_values_of(ranks, quantities):
    bins = np.array(ranks).T * BINS // (KEPT + 1)
    counts = [np.bincount(each, minlength=BINS) for each in bins]
    p_values = pd.Series(stats.chisquare(counts, axis=1).pvalue, quantities)
    print(len(ranks), p_values.round(4).to_dict())
    return p_values


def slider(rng):
    """Forty levels with three people at each, on average, and some with none."""
    x, coef, cuts = rng.normal(0, 1, 120), rng.normal(), np.sort(rng.normal(0, 2, 39))
    survey = pd.DataFrame({"x": x, "y": np.searchsorted(cuts, coef * x + rng.logistic(size=120))})
    truth = {"x": coef} | {f"{k}|{k + 1}": cuts[k] for k in (0, 1, 10, 19, 20, 38)}
    return cp.Ordinal("y ~ x", survey, levels=range(40)), truth, cp.NormalPrior(1, cutpoints=2)


def with_slopes(rng, link, x, **groups):
    """Each grouping has an intercept at the average x, and a slope for two of its sds."""
    centre, large = x.mean(), 2 * x.std(ddof=1)
    error = stats.norm if link == "probit" else stats.logistic
    coef, cuts = rng.normal(0, 2.5 / large), error.ppf(np.cumsum(rng.dirichlet(np.ones(4)))[:-1])
    latent = coef * (x - centre) + error.rvs(size=len(x), random_state=rng)
    truth = {"x": coef, "0|1": cuts[0] + coef * centre, "2|3": cuts[2] + coef * centre}
    for name, member in groups.items():
        r = 2 * rng.beta(2, 2) - 1  # LKJ(2)
        root = abs(rng.normal(size=(2, 1))) * np.array([[1, 0], [r, np.sqrt(1 - r * r)]])
        root = np.array([[1, -centre / large], [0, 1 / large]]) @ root
        level, slope = (root @ rng.normal(size=(2, member.max() + 1)))[:, member]
        latent += level + slope * x
        sd = np.linalg.norm(root, axis=1)
        truth |= {f"sd({name})": sd[0], f"sd({name}):x": sd[1]}
        truth[f"cor({name}):Intercept,x"] = root[0] @ root[1] / sd.prod()
    survey = pd.DataFrame({"x": x, "y": np.searchsorted(cuts, latent), **groups})
    formula = "y ~ x" + "".join(f" + (1 + x | {name})" for name in groups)
    return cp.Ordinal(formula, survey, link=link, levels=range(4)), truth, None


def panel(rng):
    person, wave = np.divmod(np.arange(160), 4)
    return with_slopes(rng, "probit", wave * 1.0, person=person)


def crossed(rng):
    person, item = np.divmod(np.arange(120), 8)
    return with_slopes(rng, "logit", rng.normal(1, 1, 120), person=person, item=item)


def battery(rng):
    """A loading's sign depends on the way that the trait faces, so only its size is ranked."""
    trait, loadings, survey = rng.normal(size=60), rng.normal(0, 2.5, 4), pd.DataFrame()
    cuts = special.logit(np.cumsum(rng.dirichlet(np.ones(3), 4), axis=1)[:, :-1])
    for name, own, loading in zip("abcd", cuts, loadings, strict=True):
        survey[name] = np.searchsorted(own, loading * trait + rng.logistic(size=60))
    truth = {"loading[a]": loadings[0], "loading[d]": loadings[3], "a:0|1": cuts[0, 0]}
    return cp.Graded("a + b + c + d ~ 1", survey, levels=range(3)), truth, None


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::cutpoints.CutpointsWarning")
@pytest.mark.parametrize("shape", [slider, panel, crossed, battery])
def test_hard_shapes_are_calibrated(shape):
    rng, ranks = np.random.default_rng(1), []
    while len(ranks) < 200:
        try:
            model, truth, prior = shape(rng)
        except cp.DataError:  # Everyone gave one answer.
            continue
        posterior = model.sample(
            draws=2 * KEPT, chains=1, seed=len(ranks), prior=prior, method="hmc"
        )
        draws = pd.DataFrame(posterior.draws[0, ::2], columns=posterior.params.index)[list(truth)]
        truth = pd.Series(truth)
        ranks.append((draws.abs() < truth.abs() if shape is battery else draws < truth).sum())
    assert p_values_of(ranks, truth.index).min() > 0.01 / len(truth)


def test_the_independence_sampler_is_calibrated():
    assert uniformity(100, 5, method="independence").min() > LOWEST_P


def test_a_posterior_under_another_prior_is_caught():
    assert (
        uniformity(30, 5, method="independence", prior=cp.NormalPrior(1, cutpoints=1)).min()
        < LOWEST_P
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "replications", "thinning"),
    [("independence", 2000, 10), ("hmc", 400, 2), ("nuts", 200, 2)],
)
def test_each_sampler_is_calibrated_at_length(method, replications, thinning):
    assert uniformity(replications, thinning, method=method).min() > LOWEST_P


@pytest.mark.slow
def test_a_posterior_a_fifth_too_narrow_is_caught():
    assert uniformity(500, 10, narrowed=0.8, method="independence").min() < LOWEST_P
