"""The kernel's derivatives against differences, for every kind of equation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import LINKS, SINGLE_LEVEL, model, slopes, somewhere, survey

import cutpoints as cp
from cutpoints.likelihood.batch import BatchLikelihood

each_kind = pytest.mark.parametrize("kind", SINGLE_LEVEL)


def assert_derivatives(likelihood, theta):
    value, gradient, information = likelihood.derivatives(theta)
    assert likelihood.value_and_gradient(theta)[0] == pytest.approx(value)
    of_value = slopes(lambda t: likelihood.value_and_gradient(t)[0], theta, 1e-7)
    of_gradient = slopes(lambda t: likelihood.value_and_gradient(t)[1], theta, 1e-7)
    assert gradient == pytest.approx(of_value, abs=1e-6 * np.abs(gradient).max() + 1e-4)
    assert information.dense() == pytest.approx(-of_gradient, abs=1e-6 * np.abs(of_gradient).max())


@each_kind
@pytest.mark.parametrize("link", LINKS)
def test_gradient_and_information(kind, link):
    problem = model(kind, survey(150), link=link)._problem
    assert_derivatives(problem.likelihood, somewhere(problem))


@pytest.mark.parametrize("kind", ["scale", "hopit", "amended chopit"])
def test_blocks_of_one_answer(kind):
    problem = model(kind, survey(6_000))._problem
    assert isinstance(problem.likelihood.blocks[0].low, int)
    assert_derivatives(problem.likelihood, somewhere(problem))


def test_sparse_dummies_give_the_fit_of_dense_ones():
    data = survey(3_000).assign(town=lambda d: "t" + (d.index % 50).astype(str).str.zfill(2))
    dummies = pd.get_dummies(data["town"], prefix="in", drop_first=True, dtype=float)
    by_hand = cp.Ordinal(f"answer ~ x + {' + '.join(dummies)}", data.join(dummies), scale="~ sex")
    by_factor = cp.Ordinal("answer ~ x + town", data, scale="~ sex")
    first, second = by_factor.fit(robust=True), by_hand.fit(robust=True)

    assert (
        type(by_factor._problem.likelihood.questions[0].equation.location.columns).__name__
        == "Sparse"
    )
    assert first.params.to_numpy() == pytest.approx(second.params.to_numpy(), abs=1e-8)
    assert first.se.to_numpy() == pytest.approx(second.se.to_numpy(), rel=1e-7)


@each_kind
def test_batches_merged_rows_and_scores_agree(kind):
    problem = model(kind)._problem
    likelihood, thetas = (
        problem.likelihood,
        np.array([somewhere(problem, seed) for seed in range(3)]),
    )
    values, gradients = zip(*map(likelihood.value_and_gradient, thetas), strict=True)
    weights = problem.data.weighting.each

    assert BatchLikelihood(likelihood)(thetas) == pytest.approx(values, rel=1e-11)
    assert BatchLikelihood(likelihood.collapsed())(thetas) == pytest.approx(values, rel=1e-11)
    assert weights @ likelihood.scores(thetas[0], len(weights)) == pytest.approx(gradients[0])


@pytest.mark.parametrize("kind", ["scale", "hopit", "partial odds"])
def test_expected_information_is_the_mean_observed_one(kind):
    problem = model(kind)._problem
    theta, question = somewhere(problem), problem.likelihood.questions[0]
    every_answer = tuple(
        replace(question, low=answer, high=answer + 1, weights=probabilities)
        for answer, probabilities in enumerate(question.equation.probabilities(theta))
    )
    observed = replace(problem.likelihood, questions=every_answer).derivatives(theta).information
    assert problem.likelihood.expected_information(theta) == pytest.approx(
        observed.dense(), abs=1e-9
    )


@each_kind
def test_reported_parameters_have_exact_derivatives(kind):
    problem = model(kind, survey(150))._problem
    theta = somewhere(problem)
    jacobian = problem.layout.jacobian(theta) @ np.eye(len(theta))
    assert jacobian == pytest.approx(slopes(problem.layout.natural, theta).T, abs=1e-7)


@pytest.mark.parametrize("stretch", [1, 30, 3_000])
def test_the_logit_shortcut_survives_extreme_draws(stretch):
    problem = model("plain")._problem
    thetas = stretch * np.array([somewhere(problem, seed) for seed in range(3)])
    expected = [problem.likelihood.value_and_gradient(theta)[0] for theta in thetas]
    assert BatchLikelihood(problem.likelihood)(thetas) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("rows", range(1_001, 1_009))
def test_equal_rows_merge_wherever_they_stand(rows):
    rng = np.random.default_rng(rows)
    people = pd.DataFrame(rng.normal(size=(40, 9)), columns=list("abcdefghi"))
    data = people.assign(answer=people.index % 3).sample(rows, replace=True, random_state=rng)
    likelihood = cp.Ordinal(f"answer ~ {' + '.join(people)}", data)._problem.likelihood
    assert likelihood.collapsed().rows == len(people)
