"""The shared grid against the general integral, brute force and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import cutpoints as cp
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.likelihood.random.rows import GroupedRows, Move, RandomTerm
from cutpoints.model.layout import ParameterLayout
from cutpoints.model.problem import observed_likelihood
from simulations.graded import battery


def problem_of(people, items, predictors="1", link="logit", **options):
    data = battery(np.random.default_rng(1), people, items, **options).data
    return cp.Graded(f"q* ~ {predictors}", data, link=link)._problem


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_equals_the_general_integral_with_a_loading_for_each_question(link):
    problem = problem_of(300, 4, link=link)
    layout, theta, people = problem.layout, problem.start(), len(problem.data)
    theta[-1] *= -1
    plain = ParameterLayout(layout.spec, layout.designs, layout.cuts, 0.0)
    inputs = plain.inputs(problem.data.frame)
    questions = observed_likelihood(plain, inputs, problem.data.answers, None, None).questions
    moves = tuple(Move(1.0, slice(at, at + 1)) for at in np.r_[layout.where["loading"]])
    term = RandomTerm(np.arange(people), np.ones((1, people)), people, moves)
    rows = GroupedRows(Likelihood(questions, layout.size), [term], whole_groups=True)
    general = Integrated(rows, Likelihood((), layout.size), people)
    general.nodes = (42,)
    for ours, theirs in zip(
        problem.trait.value_and_gradient(theta), general.value_and_gradient(theta), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-5, rtol=0)


@pytest.mark.parametrize(("items", "strength"), [(100, 1), (4, 5), (30, 3), (3, 0.2)])
def test_is_accurate_with_many_items_or_strong_loadings(items, strength):
    problem = problem_of(200, items, "age", strength=strength)
    trait, theta = problem.trait, problem.start()
    theta[trait.items.loadings], theta[trait.items.coef] = 2.0 * strength, 0.8
    nodes = np.linspace(-12, 12, 4001)
    joint = stats.norm.logpdf(nodes, 0.8 * trait.columns) + np.log(nodes[1] - nodes[0])
    for answers, cuts in zip(problem.data.answers.values(), problem.layout.cuts.values()):  # noqa: B905
        edges = np.r_[-np.inf, theta[cuts.where], np.inf][:, None] - 2.0 * strength * nodes
        chances = np.diff(special.expit(edges), axis=0) + 1e-300
        joint += np.vstack([np.log(chances), 0 * nodes])[answers]
    exact = special.logsumexp(joint, axis=1).sum()
    assert trait.values(theta[None])[0] == pytest.approx(exact, abs=1e-4)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_derivatives_match_differences(link):
    problem, rng = problem_of(700, 4, "age + focal", link), np.random.default_rng(0)
    trait = replace(problem.trait, free_sd=True, weights=rng.uniform(0.5, 2, len(problem.data)))
    theta = np.append(problem.start(), 0.2)
    theta[trait.items.coef] = 0.3, -0.2
    _, gradient, information = trait.derivatives(theta)
    for step in rng.normal(0, 1e-5, (3, len(theta))):
        (high, above), (low, below) = map(trait.value_and_gradient, (theta + step, theta - step))
        assert high - low == pytest.approx(2 * gradient @ step, rel=1e-5)
        np.testing.assert_allclose(below - above, 2 * information.dense() @ step, atol=2e-7)
    scores = trait.scores(theta, len(trait.weights))
    np.testing.assert_allclose(trait.weights @ scores, gradient, atol=1e-8)
    assert trait.merged().values(theta[None]) == pytest.approx(trait.values(theta[None]))
