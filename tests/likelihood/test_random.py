"""The integral over group effects against brute force, and its gradient against differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, sparse, special, stats
from simulated import LINKS, MULTILEVEL, model, slopes, somewhere, survey

import cutpoints as cp
from cutpoints.likelihood.random.batch import BatchIntegral
from cutpoints.likelihood.random.importance import ImportanceIntegral
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.likelihood.random.rows import GroupedRows, Move
from cutpoints.model.integration import integrated, random_terms

SCALAR = ["intercept", "intercept, scale, hopit", "two questions"]


def with_nodes(problem, nodes):
    function = integrated(problem)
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
    problem = model(kind, survey(200), link=link)._problem
    # The gradient of expectation propagation is only as exact as each answer's own integral.
    nodes = 1 if rough else 85 if kind == "crossed" else 4
    assert_gradient(with_nodes(problem, nodes), somewhere(problem))


def brute_force(rows, theta, nodes):
    """Integrate over all the effects at once, on one fixed grid."""
    points, weights = np.polynomial.hermite_e.hermegauss(nodes)
    grid = np.indices([nodes] * rows.size).reshape(rows.size, -1).T
    shifts = rows.shift(rows.loadings(theta), points[grid])
    log_p = rows.weights * rows.link.log_interval(*rows.placed(theta).shifted(shifts))
    return special.logsumexp(log_p.sum(axis=1), b=(weights / weights.sum())[grid].prod(axis=1))


def brute_force_by_school(problem, theta, nodes):
    """Add up the schools, each with its own effects and those of the groups within it."""
    total = 0
    for school in np.unique(problem.data.frame["school"]):
        question = problem.likelihood.questions[0]
        inside = (problem.data.frame["school"] == school).to_numpy()
        question = question.take(np.flatnonzero(inside[question.respondents]))
        likelihood, terms = replace(problem.likelihood, questions=(question,)), []
        for term in random_terms(problem, likelihood):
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
    problem = cp.Ordinal(f"answer ~ x + {effects}", data, scale="~ x", counts="people")._problem
    theta = somewhere(problem)
    exact = brute_force_by_school(problem, theta, 12 if "old" in effects else 24)

    assert with_nodes(problem, 12).value_and_gradient(theta)[0] == pytest.approx(exact, abs=2e-5)
    assert abs(with_nodes(problem, 1).value_and_gradient(theta)[0] - exact) > 1e-3
    assert_gradient(with_nodes(problem, 3), theta)


def test_crossed_effects_agree_with_brute_force():
    """Given two raters' effects, each pair is an integral of its own."""
    rng = np.random.default_rng(0)
    people = {"pair": np.arange(400) // 2, "rater": rng.integers(0, 2, 400)}
    data = cp.simulate(people, cutpoints=[-1, 1], group_sd={"pair": 2, "rater": 0.5}, seed=1)
    problem = cp.Ordinal("answer ~ 1 + (1 | pair) + (1 | rater)", data)._problem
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
    exact, function = special.logsumexp(heights), with_nodes(problem, 22)

    value = function.value_and_gradient(theta)[0] + function.propagation.shortfall(theta, 22)
    assert value == pytest.approx(exact, abs=0.02)
    assert with_nodes(problem, 1).value_and_gradient(theta)[0] < exact - 4


def test_nodes_follow_a_region_whose_mode_is_far_from_its_mean():
    people = {"home": np.arange(6_000) // 2, "region": np.arange(6_000) // 3_000}
    data = cp.simulate(people, cutpoints=[-1, 1], group_sd={"home": 2}, seed=1)
    problem = cp.Ordinal("answer ~ 1 + (1 | home) + (1 | region)", data)._problem
    theta, few, many = np.array([-4, -2, 2, 2.0]), integrated(problem), integrated(problem)
    few.nodes, many.nodes = (12, 3), (12, 42)
    exact = many.value_and_gradient(theta, recentre=False)[0]
    assert few.value_and_gradient(theta)[0] == pytest.approx(exact, abs=0.01)


def test_a_term_may_move_cut_points_and_have_a_loading_for_each_question():
    problem = cp.Chopit(
        "answer ~ x + (1 | school)", survey(40), vignettes=["mild", "severe"], thresholds="x"
    )._problem
    size, likelihood = problem.layout.size, problem.likelihood
    (in_mean,) = random_terms(problem, likelihood)
    loadings = [slice(size + k, size + k + 1) for k in range(3)]
    in_cuts = replace(in_mean, moves=tuple(Move(-1.0, where) for where in loadings))
    likelihood = replace(likelihood, size=size + 3)
    rows = GroupedRows(likelihood, [in_mean, in_cuts])
    function = Integrated(rows, replace(likelihood, questions=()), likelihood.total_weight)
    function.nodes, theta = (16, 16), np.append(somewhere(problem), [0.3, 0.5, 0.7])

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


def group_density(problem, theta, group):
    """Return one school's likelihood times the density of its standardised effect."""
    question = problem.likelihood.questions[0]
    rows = question.take(np.flatnonzero(problem.members[0][question.respondents] == group))
    lower, upper = rows.equation.limits(theta, rows.low, rows.high)
    reach = theta[-1] / rows.equation.scale(theta)

    def density(a):
        chances = stats.logistic.cdf(upper - reach * a) - stats.logistic.cdf(lower - reach * a)
        return np.prod(chances**rows.weight) * stats.norm.pdf(a)

    return density


@pytest.mark.parametrize("kind", SCALAR[:2])
def test_quadrature_agrees_with_direct_integration(kind):
    problem = model(kind, survey(100))._problem
    function, theta = with_nodes(problem, 16), somewhere(problem)
    grid = np.linspace(-8, 8, 81)
    groups = range(len(problem.layout.groups[0].groups))
    densities = [list(map(group_density(problem, theta, group), grid)) for group in groups]
    expected = np.log(integrate.trapezoid(densities, grid)).sum()

    assert function.value_and_gradient(theta)[0] == pytest.approx(expected, abs=1e-7)
    assert BatchIntegral(function, somewhere(problem, 1))(theta[None])[0] == pytest.approx(
        expected, abs=1e-7
    )


def test_effects_are_drawn_from_their_exact_conditional():
    problem = model("intercept", survey(60))._problem
    theta = somewhere(problem)
    theta[-1] = 3  # wide enough for the conditional to be skewed
    effects = BatchIntegral(integrated(problem), theta).draw_effects(np.tile(theta, (3_000, 1)))
    grid = np.linspace(-6, 6, 601)
    for group in range(3):
        cdf = integrate.cumulative_trapezoid(
            list(map(group_density(problem, theta, group), grid)), grid, initial=0
        )
        assert (
            stats.kstest(np.interp(effects[:, group], grid, cdf / cdf[-1]), "uniform").pvalue > 0.01
        )


@pytest.mark.parametrize("kind", ["slope", "nested", "crossed", "two questions in schools"])
def test_curvature_agrees_with_dense_algebra(kind):
    problem = model(kind, survey(150))._problem
    function, rng = integrated(problem), np.random.default_rng(0)
    modes, rows = function.modes(somewhere(problem)), function.rows
    design = np.zeros((len(rows), rows.size))
    design[np.arange(len(rows)), rows.slots] = modes.loadings
    inverse = np.linalg.inv(np.eye(rows.size) + design.T * modes.information @ design)
    vectors = rng.standard_normal((4, rows.size))

    assert modes.curvature.log_det == pytest.approx(-np.linalg.slogdet(inverse)[1])
    assert modes.curvature.solve(vectors[0]) == pytest.approx(inverse @ vectors[0])
    variances = ((vectors @ inverse) * vectors).sum(axis=1)
    assert modes.curvature.variances(sparse.csr_array(vectors)) == pytest.approx(variances)
    assert (modes.curvature.noise(20_000, rng) @ vectors.T).var(axis=0) == pytest.approx(
        variances, rel=0.04
    )


@pytest.mark.parametrize("formula", ["(1 + x | school)", "(1 | school) + (1 | rater)"])
def test_importance_estimate_is_unbiased(formula):
    data = survey(400).query("school < 2 and rater < 2")
    problem = cp.Ordinal(f"answer ~ x + {formula}", data)._problem
    function, theta = integrated(problem), somewhere(problem)
    theta[problem.layout.where["groups"]] *= 4  # wide enough for Laplace to be off
    exact = brute_force(function.rows, theta, 24)

    nearby = theta + 1e-5 * np.random.default_rng(0).standard_normal((400, len(theta)))
    ratios = np.exp(ImportanceIntegral(function, theta)(nearby) - exact)
    assert abs(ratios.mean() - 1) < 4 * ratios.std() / 20
    assert abs(np.exp(function.value_and_gradient(theta)[0] - exact) - 1) > 4 * ratios.std() / 20
