"""The density that the Hamiltonian samplers follow is the model's own."""

import numpy as np
import pytest
from simulated import LINKS, MULTILEVEL, SINGLE_LEVEL, model, slopes, somewhere, survey

import cutpoints as cp
from cutpoints.inference.mcmc.joint import Joint
from cutpoints.inference.target import Target
from cutpoints.model.integration import integrated
from cutpoints.model.priors.density import build_prior

DATA = survey(100)


def prepared(ready):
    problem = ready._problem
    prior, coordinates = build_prior(problem, None).density, problem.layout.coordinates
    function = integrated(problem) if problem.layout.groups else problem.likelihood
    centre = coordinates.unconstrained(somewhere(problem))
    joint = Joint(function, prior, coordinates, centre)
    points = np.random.default_rng(0).normal(0, 0.5, (3, joint.size))
    points[:, : len(centre)] = centre + 0.02 * points[:, : len(centre)]
    return joint, points, Target(function, None, prior, coordinates)


def assert_is_the_likelihood_times_the_prior(ready):
    joint, points, target = prepared(ready)
    values, gradients = zip(*map(target.value_and_gradient, points), strict=True)
    assert joint(points)[0] == pytest.approx(values, abs=1e-8)
    assert joint(points)[1] == pytest.approx(np.array(gradients), abs=1e-7)
    assert abs(joint(points, True)[1] - gradients).max() < 0.01 * np.abs(gradients).max()


@pytest.mark.parametrize("kind", SINGLE_LEVEL)
@pytest.mark.parametrize("link", LINKS)
def test_without_groups(kind, link):
    assert_is_the_likelihood_times_the_prior(model(kind, DATA, link=link))


def test_with_a_sparse_factor():
    data = survey(3_000).assign(place=lambda table: (table.index % 120).astype(str))
    assert_is_the_likelihood_times_the_prior(cp.Ordinal("answer ~ place", data, scale="~ place"))


@pytest.mark.parametrize("kind", [kind for kind in MULTILEVEL if kind != "two questions"])
def test_with_groups(kind):
    joint, points, target = prepared(model(kind, DATA))
    values, gradients = joint(points)
    assert gradients[0] == pytest.approx(
        slopes(lambda x: joint(x[None])[0][0], points[0]), abs=1e-5
    )
    assert abs(joint(points, True)[1] - gradients).max() < 0.01 * abs(gradients).max()

    def by_hand(x):
        u, effects, rows = x[: joint.parameters], joint.effects(x[None])[0], target.likelihood.rows
        theta = target.coordinates.theta(u)
        shifted = rows.placed(theta).shifted(rows.shift(rows.loadings(theta), effects))
        value = (rows.weights * rows.link.log_interval(*shifted)).sum() - effects @ effects / 2
        volume = np.linalg.slogdet(slopes(lambda x: joint.effects(x[None])[0], x)[len(u) :])[1]
        others = target.likelihood.others.value_and_gradient(theta)[0]
        return value + others + target.prior.value(u) + volume

    assert values[1] == pytest.approx(by_hand(points[1]), abs=1e-5)
