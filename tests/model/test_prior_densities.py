"""Prior densities against a change of variables done numerically."""

import numpy as np
import pytest
from scipy import stats
from simulated import MULTILEVEL, SINGLE_LEVEL, model, slopes, somewhere, survey

import cutpoints as cp
from cutpoints.inference.priors import DirichletCuts, GroupSpread
from cutpoints.likelihood.links import LINKS
from cutpoints.likelihood.random.rows import lower_triangle
from cutpoints.model.priors.density import build_prior


def assert_induced(prior, forward, log_density, points):
    """The prior in u must be the density of forward(u), times the Jacobian."""
    gaps = [
        prior.value(u) - log_density(forward(u)) - np.linalg.slogdet(slopes(forward, u))[1]
        for u in points
    ]
    assert np.ptp(gaps) < 1e-6
    assert prior.gradient(points[0]) == pytest.approx(
        slopes(prior.value, points[0]), abs=1e-5, rel=1e-6
    )


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("concentration", [[1.0] * 4, [0.3, 1, 0.3, 0.3]])
@pytest.mark.parametrize("pivot", [0, 1, 2])
def test_dirichlet_cuts(link, concentration, pivot):
    def shares(u):
        steps = np.cumsum([0, *np.exp(u[1:])])
        return np.diff(LINKS[link].cdf(u[0] + steps - steps[pivot]), prepend=0)

    prior = DirichletCuts(LINKS[link], 0, np.array([1, 2]), np.array(concentration), pivot)
    points = np.random.default_rng(0).normal(-0.8, 0.4, (3, 3))
    assert_induced(prior, shares, stats.dirichlet(concentration).logpdf, points)


@pytest.mark.parametrize("width", [1, 2, 3])
def test_group_spread_is_half_normal_and_lkj(width):
    effects = np.triu(np.random.default_rng(1).uniform(0.5, 1.5, (width, width)))
    upper = np.triu_indices(width, 1)

    def spreads_and_correlations(u):
        root = lower_triangle(u, width)
        root = effects @ (np.exp(root.diagonal())[:, None] * (np.tril(root, -1) + np.eye(width)))
        sd = np.linalg.norm(root, axis=1)
        return np.append(sd, (root @ root.T / np.outer(sd, sd))[upper])

    def log_density(values):
        matrix = np.eye(width)
        matrix[upper] = matrix.T[upper] = values[width:]
        return stats.halfnorm.logpdf(values[:width]).sum() + np.linalg.slogdet(matrix)[1]

    size = width * (width + 1) // 2
    points = np.random.default_rng(0).normal(0, 0.5, (3, size))
    assert_induced(
        GroupSpread(np.arange(size), effects), spreads_and_correlations, log_density, points
    )


@pytest.mark.parametrize(
    "kind", [k for k in SINGLE_LEVEL if k not in ("many values", "equidistant")]
)
def test_normal_prior_is_on_the_reported_parameters(kind):
    problem = model(kind, survey(150))._problem
    layout = problem.layout
    scales = layout.of_kind("vignette_scale")

    def log_density(values):
        return (
            stats.norm(0, 2).logpdf(values[~scales]).sum()
            + stats.lognorm(0.5).logpdf(values[scales]).sum()
        )

    points = [layout.coordinates.unconstrained(somewhere(problem, seed)) for seed in range(3)]
    prior = build_prior(problem, cp.NormalPrior(2, cutpoints=2)).density
    assert_induced(
        prior, lambda u: layout.natural(layout.coordinates.theta(u)), log_density, points
    )


@pytest.mark.parametrize(
    ("kind", "label"),
    [("scale", "x"), ("scale", "scale:age"), ("partial odds", "threshold[2|3]:country[T.B]")],
)
def test_a_named_prior_replaces_only_its_own(kind, label):
    problem = model(kind, survey(150))._problem
    layout = problem.layout
    place = layout.labels.get_loc(label)
    default, position = build_prior(problem), layout.positions[place]
    sd = 1 / abs(default.blocks[0].density.root[:, position]).max()

    def with_one_reported(u):
        value = layout.natural(layout.coordinates.theta(u))[place]
        return np.where(np.arange(len(u)) == position, value, u)

    def log_density(values):
        own = values[position]
        others = default.density.value(values) - stats.norm(0, sd).logpdf(own)
        return others + stats.norm(0.1, 0.3).logpdf(own)

    points = [layout.coordinates.unconstrained(somewhere(problem, seed)) for seed in range(3)]
    prior = build_prior(problem, {label: cp.NormalPrior(0.3, mean=0.1)}).density
    assert_induced(prior, with_one_reported, log_density, points)


@pytest.mark.parametrize("kind", ["equidistant", "many values", *MULTILEVEL])
def test_default_prior_gradient(kind):
    problem = model(kind, survey(150))._problem
    prior, u = (
        build_prior(problem, None).density,
        problem.layout.coordinates.unconstrained(somewhere(problem)),
    )
    assert prior.gradient(u) == pytest.approx(slopes(prior.value, u), abs=1e-5)
