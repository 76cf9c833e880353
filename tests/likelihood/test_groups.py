"""The integral over group effects against brute force, and its gradient against differences."""

import numpy as np
import pytest
from scipy import integrate, sparse, stats
from simulated import LINKS, MULTILEVEL, model, slopes, somewhere, survey

import cutpoints as cp
from cutpoints.estimation.multilevel import integrated
from cutpoints.estimation.priors import build_prior
from cutpoints.inference.joint import Joint
from cutpoints.inference.target import find_mode
from cutpoints.likelihood.groups.batch import BatchIntegral
from cutpoints.likelihood.groups.importance import ImportanceIntegral

SCALAR = ["intercept", "intercept, scale, hopit", "two questions"]


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize(
    ("kind", "nodes"), [*((k, 1) for k in MULTILEVEL), *((k, 4) for k in SCALAR)]
)
def test_gradient(kind, nodes, link):
    spec = model(kind, survey(200), link=link)._spec
    function, theta = integrated(spec, nodes=nodes), somewhere(spec)
    directions = np.random.default_rng(0).standard_normal((3, len(theta)))
    expected = slopes(
        lambda step: function.value_and_gradient(theta + step @ directions)[0], np.zeros(3), 1e-5
    )
    assert directions @ function.value_and_gradient(theta)[1] == pytest.approx(
        expected, rel=1e-6, abs=1e-5
    )


def group_density(spec, theta, group):
    """Return one school's likelihood times the density of its standardised effect."""
    question = spec.likelihood.questions[0]
    rows = question.take(np.flatnonzero(spec.members[0][question.respondents] == group))
    lower, upper = rows.equation.limits(theta, rows.low, rows.high)
    reach = theta[-1] / rows.equation.scale(theta)

    def density(a):
        chances = stats.logistic.cdf(upper - reach * a) - stats.logistic.cdf(lower - reach * a)
        return np.prod(chances**rows.weight) * stats.norm.pdf(a)

    return density


@pytest.mark.parametrize("kind", SCALAR[:2])
def test_quadrature_agrees_with_direct_integration(kind):
    spec = model(kind, survey(100))._spec
    function, theta = integrated(spec, nodes=16), somewhere(spec)
    grid = np.linspace(-8, 8, 81)
    groups = range(len(spec.structure.groups[0].groups))
    densities = [list(map(group_density(spec, theta, group), grid)) for group in groups]
    expected = np.log(integrate.trapezoid(densities, grid)).sum()

    assert function.value_and_gradient(theta)[0] == pytest.approx(expected, abs=1e-7)
    assert BatchIntegral(function, somewhere(spec, 1))(theta[None])[0] == pytest.approx(
        expected, abs=1e-7
    )


def test_effects_are_drawn_from_their_exact_conditional():
    spec = model("intercept", survey(60))._spec
    theta = somewhere(spec)
    theta[-1] = 3  # wide enough for the conditional to be skewed
    effects = BatchIntegral(integrated(spec), theta).draw_effects(np.tile(theta, (3_000, 1)))
    grid = np.linspace(-6, 6, 601)
    for group in range(3):
        cdf = integrate.cumulative_trapezoid(
            list(map(group_density(spec, theta, group), grid)), grid, initial=0
        )
        assert (
            stats.kstest(np.interp(effects[:, group], grid, cdf / cdf[-1]), "uniform").pvalue > 0.01
        )


@pytest.mark.parametrize("kind", ["slope", "nested", "crossed", "two questions in schools"])
def test_curvature_agrees_with_dense_algebra(kind):
    spec = model(kind, survey(150))._spec
    function, rng = integrated(spec), np.random.default_rng(0)
    modes, rows = function.modes(somewhere(spec)), function.rows
    design = np.zeros((len(rows), rows.size))
    design[np.arange(len(rows)), rows.slots] = modes.loadings
    inverse = np.linalg.inv(np.eye(rows.size) + design.T * modes.bend @ design)
    vectors = rng.standard_normal((4, rows.size))

    assert modes.curvature.log_det == pytest.approx(-np.linalg.slogdet(inverse)[1])
    assert modes.curvature.solve(vectors[0]) == pytest.approx(inverse @ vectors[0])
    variances = ((vectors @ inverse) * vectors).sum(axis=1)
    assert modes.curvature.variances(sparse.csr_array(vectors)) == pytest.approx(variances)
    assert (modes.curvature.noise(20_000, rng) @ vectors.T).var(axis=0) == pytest.approx(
        variances, rel=0.04
    )


@pytest.mark.parametrize("kind", ["slope", "crossed", "two questions in schools"])
def test_joint_density(kind):
    spec = model(kind, survey(100))._spec
    function, prior, coordinates = (
        integrated(spec),
        build_prior(spec, None).density,
        spec.structure.coordinates,
    )
    joint = Joint(
        function, prior, coordinates, find_mode(function, prior, coordinates, somewhere(spec))
    )
    points = np.random.default_rng(0).normal(0, 0.5, (2, joint.size))
    assert joint(points[0])[1] == pytest.approx(slopes(lambda z: joint(z)[0], points[0]), abs=1e-5)

    def by_hand(z):
        u, effects, rows = joint.unconstrained(z), joint.effects(z), function.rows
        theta = coordinates.theta(u)
        shifted = rows.placed(theta).shifted(rows.shift(rows.loadings(theta), effects))
        value = (rows.weights * rows.link.log_interval(*shifted)).sum() - effects @ effects / 2
        volume = np.linalg.slogdet(slopes(joint.effects, z)[len(u) :])[1]
        return value + function.others.value_and_gradient(theta)[0] + prior.value(u) + volume

    assert joint(points[0])[0] - joint(points[1])[0] == pytest.approx(
        by_hand(points[0]) - by_hand(points[1]), abs=1e-5
    )


@pytest.mark.parametrize("formula", ["(1 + x | school)", "(1 | school) + (1 | rater)"])
def test_importance_estimate_is_unbiased(formula):
    data = survey(400).query("school < 2 and rater < 2")
    spec = cp.Ordinal(f"answer ~ x + {formula}", data)._spec
    function, theta = integrated(spec), somewhere(spec)
    theta[spec.structure.where["groups"]] *= 4  # wide enough for Laplace to be off
    rows, (points, weights) = function.rows, np.polynomial.hermite_e.hermegauss(24)
    grid = np.indices([24] * 4).reshape(4, -1).T
    shifts = rows.shift(rows.loadings(theta), points[grid])
    chances = np.exp(rows.link.log_interval(*rows.placed(theta).shifted(shifts)).sum(axis=1))
    exact = np.log(chances @ (weights / weights.sum())[grid].prod(axis=1))

    nearby = theta + 1e-5 * np.random.default_rng(0).standard_normal((400, len(theta)))
    ratios = np.exp(ImportanceIntegral(function, theta)(nearby) - exact)
    assert abs(ratios.mean() - 1) < 4 * ratios.std() / 20
    assert abs(np.exp(function.value_and_gradient(theta)[0] - exact) - 1) > 4 * ratios.std() / 20
