"""The density that the Hamiltonian samplers follow is the model's own."""

import numpy as np
import pytest
from scipy import special
from simulated import LINKS, MULTILEVEL, SINGLE_LEVEL, model, slopes, somewhere, survey

import cutpoints as cp
from cutpoints.inference.mcmc import effects as approximations
from cutpoints.inference.mcmc.effects import Part, parts_of_groups, parts_of_trait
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
    grouped = problem.layout.groups
    parts = parts_of_groups(function, somewhere(problem)) if grouped else [Part(function.questions)]
    joint = Joint(parts, prior, coordinates, centre)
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


def test_with_a_trait(monkeypatch):
    monkeypatch.setattr(approximations, "_PART_ROWS", 100)
    names = ["answer", "second", "mild"]
    problem = cp.Graded(" + ".join(names) + " ~ x", DATA)._problem
    prior, coordinates, trait = (
        build_prior(problem).density,
        problem.layout.coordinates,
        problem.trait,
    )
    centre = coordinates.unconstrained(problem.start())
    joint = Joint(parts_of_trait(trait, problem.start()), prior, coordinates, centre)
    x = np.random.default_rng(0).normal(0, 0.2, joint.size) + np.pad(centre, (0, len(DATA)))
    value, gradient = joint(x[None])
    assert gradient[0] == pytest.approx(slopes(lambda x: joint(x[None])[0][0], x), abs=1e-5)

    u, traits = x[: len(centre)], joint.effects(x[None])[0]
    cuts, (coef, *loadings) = np.split(coordinates.theta(u), [9])
    expected = prior.value(u) - ((traits - coef * trait.columns[:, 0]) ** 2).sum() / 2
    expected += np.linalg.slogdet(slopes(lambda x: joint.effects(x[None])[0], x)[len(u) :])[1]
    for name, own, loading in zip(names, cuts.reshape(3, 3), loadings, strict=True):
        given, edges = DATA[name].notna(), np.r_[-np.inf, own, np.inf]
        answer, mean = DATA[name][given].astype(int), loading * traits[given]
        upper, lower = (special.expit(edges[answer - back] - mean) for back in (0, 1))
        expected += np.log(upper - lower).sum()
    assert value[0] == pytest.approx(expected, abs=1e-5)
