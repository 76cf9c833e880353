"""The integral over group effects against brute force, and its gradient against differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, sparse, special, stats
from simulated import LINKS, MULTILEVEL, model, slopes, somewhere, survey

import cutpoints as cp
from cutpoints.estimation.integration import integrated, random_terms
from cutpoints.estimation.priors import build_prior
from cutpoints.inference.joint import Joint
from cutpoints.inference.target import find_mode
from cutpoints.likelihood.groups.batch import BatchIntegral
from cutpoints.likelihood.groups.importance import ImportanceIntegral
from cutpoints.likelihood.groups.integral import Integrated
from cutpoints.likelihood.groups.rows import GroupedRows, Move

SCALAR = ["intercept", "intercept, scale, hopit", "two questions"]


def with_nodes(spec, nodes):
    function = integrated(spec)
    function.nodes = function.evenly(nodes)
    return function


def assert_gradient(function, theta):
    directions = np.random.default_rng(0).standard_normal((3, len(theta)))
    gradient = function.value_and_gradient(theta)[1]
    expected = slopes(
        lambda step: function.value_and_gradient(theta + step @ directions)[0], np.zeros(3), 1e-5
    )
    assert directions @ gradient == pytest.approx(expected, rel=1e-6, abs=1e-5)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("kind", MULTILEVEL)
@pytest.mark.parametrize("rough", [True, False])
def test_gradient(kind, rough, link):
    spec = model(kind, survey(200), link=link)._spec
    # The gradient of expectation propagation is only as exact as each answer's own integral.
    nodes = 1 if rough else 85 if kind == "crossed" else 4
    assert_gradient(with_nodes(spec, nodes), somewhere(spec))


def brute_force(rows, theta, nodes):
    """Integrate over all the effects at once, on one fixed grid."""
    points, weights = np.polynomial.hermite_e.hermegauss(nodes)
    grid = np.indices([nodes] * rows.size).reshape(rows.size, -1).T
    shifts = rows.shift(rows.loadings(theta), points[grid])
    log_p = rows.weights * rows.link.log_interval(*rows.placed(theta).shifted(shifts))
    return special.logsumexp(log_p.sum(axis=1), b=(weights / weights.sum())[grid].prod(axis=1))


def brute_force_by_school(spec, theta, nodes):
    """Add up the schools, each with its own effects and those of the groups within it."""
    total = 0
    for school in np.unique(spec.sample.frame["school"]):
        question = spec.likelihood.questions[0]
        inside = (spec.sample.frame["school"] == school).to_numpy()
        question = question.take(np.flatnonzero(inside[question.respondents]))
        likelihood, terms = replace(spec.likelihood, questions=(question,)), []
        for term in random_terms(spec, likelihood):
            present = np.unique(term.members[inside])
            members = np.searchsorted(present, term.members)
            terms.append(replace(term, members=members, count=len(present)))
        total += brute_force(GroupedRows(likelihood, terms), theta, nodes)
    return total


@pytest.mark.parametrize(
    "effects",
    [
        "(1 + x | school)",
        "(1 | school) + (0 + x | school)",
        "(1 + x + age | school)",
        "(1 | school/sex)",
        "(1 + x | school) + (1 | school:sex)",
        "(1 | school/sex/old)",
    ],
)
def test_several_effects_agree_with_brute_force(effects):
    data = survey(100).query("school < 3").assign(old=lambda d: d["age"] > 50)
    if "old" in effects:  # Few groups in a school keep the grid small.
        data = data.assign(sex=data["old"] & (data["school"] == 0))
    spec = cp.Ordinal(f"answer ~ x + {effects}", data, scale="~ x", counts="people")._spec
    theta = somewhere(spec)
    exact = brute_force_by_school(spec, theta, 12 if "old" in effects else 24)

    assert with_nodes(spec, 12).value_and_gradient(theta)[0] == pytest.approx(exact, abs=2e-5)
    assert abs(with_nodes(spec, 1).value_and_gradient(theta)[0] - exact) > 1e-3
    assert_gradient(with_nodes(spec, 3), theta)


def test_crossed_effects_agree_with_brute_force():
    """Given two raters' effects, each pair is an integral of its own."""
    rng = np.random.default_rng(0)
    people = {"pair": np.arange(400) // 2, "rater": rng.integers(0, 2, 400)}
    data = cp.simulate(people, cutpoints=[-1, 1], group_sd={"pair": 2, "rater": 0.5}, seed=1)
    spec = cp.Ordinal("answer ~ 1 + (1 | pair) + (1 | rater)", data)._spec
    theta, codes = np.array([-1, 1, 2, 0.5]), data["answer"].astype(int).to_numpy()
    edges, grid = np.array([-np.inf, -1, 1, np.inf]), np.linspace(-6, 6, 49)
    shifts = 2 * grid[:, None, None] + 0.5 * grid[:, None]
    chances = stats.logistic.cdf(edges[codes] - shifts) - stats.logistic.cdf(
        edges[codes - 1] - shifts
    )
    weights = stats.norm.pdf(grid) * 0.25
    heights = np.log(np.outer(weights, weights))
    for first in range(0, 400, 2):
        one, other = (
            chances[:, None, :, row] if people["rater"][row] else chances[:, :, None, row]
            for row in (first, first + 1)
        )
        heights += np.log(np.tensordot(weights, one * other, 1))
    exact, function = special.logsumexp(heights), with_nodes(spec, 22)

    value = function.value_and_gradient(theta)[0] + function.propagation.shortfall(theta, 22)
    assert value == pytest.approx(exact, abs=0.02)
    assert with_nodes(spec, 1).value_and_gradient(theta)[0] < exact - 4


def test_nodes_follow_a_region_whose_mode_is_far_from_its_mean():
    people = {"home": np.arange(6_000) // 2, "region": np.arange(6_000) // 3_000}
    data = cp.simulate(people, cutpoints=[-1, 1], group_sd={"home": 2}, seed=1)
    spec = cp.Ordinal("answer ~ 1 + (1 | home) + (1 | region)", data)._spec
    theta, few, many = np.array([-4, -2, 2, 2.0]), integrated(spec), integrated(spec)
    few.nodes, many.nodes = (12, 3), (12, 42)
    exact = many.value_and_gradient(theta, recentre=False)[0]
    assert few.value_and_gradient(theta)[0] == pytest.approx(exact, abs=0.01)


def test_a_term_may_move_cut_points_and_have_a_loading_for_each_question():
    spec = cp.Chopit("answer ~ x + (1 | school)", survey(40), vignettes=["mild", "severe"])._spec
    size, likelihood = spec.structure.size, spec.likelihood
    (in_mean,) = random_terms(spec, likelihood)
    loadings = [slice(size + k, size + k + 1) for k in range(3)]
    in_cuts = replace(in_mean, moves=tuple(Move(-1.0, where) for where in loadings))
    likelihood = replace(likelihood, size=size + 3)
    rows = GroupedRows(likelihood, [in_mean, in_cuts])
    function = Integrated(rows, replace(likelihood, questions=()), likelihood.total_weight)
    function.nodes, theta = (16, 16), np.append(somewhere(spec), [0.3, 0.5, 0.7])

    points, weights = np.polynomial.hermite_e.hermegauss(40)
    own, style = (axis.reshape(-1, 1) for axis in np.meshgrid(points, points))
    heights = np.zeros((in_mean.count, len(own)))
    for k, question in enumerate(likelihood.questions):
        lower, upper = question.equation.limits(theta, question.low, question.high)
        rise = theta[size + k] * style - (k == 0) * theta[size - 1] * own
        rise = rise / question.equation.scale(theta)
        log_p = rows.link.log_interval(lower + rise, upper + rise)
        np.add.at(heights, in_mean.members[question.respondents], log_p.T)
    exact = special.logsumexp(heights, b=np.outer(weights, weights).ravel() / (2 * np.pi), axis=1)

    assert function.value_and_gradient(theta)[0] == pytest.approx(exact.sum(), abs=1e-5)
    assert_gradient(function, theta)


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
    function, theta = with_nodes(spec, 16), somewhere(spec)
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
    exact = brute_force(function.rows, theta, 24)

    nearby = theta + 1e-5 * np.random.default_rng(0).standard_normal((400, len(theta)))
    ratios = np.exp(ImportanceIntegral(function, theta)(nearby) - exact)
    assert abs(ratios.mean() - 1) < 4 * ratios.std() / 20
    assert abs(np.exp(function.value_and_gradient(theta)[0] - exact) - 1) > 4 * ratios.std() / 20
