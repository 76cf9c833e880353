"""Blocks and terms that the package lacks, added from outside, work with no other edit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

import cutpoints as cp
from cutpoints.data.design import Design
from cutpoints.estimates.predictive import Predictive
from cutpoints.inference.mcmc.effects import parts_of_groups
from cutpoints.inference.mcmc.joint import Joint
from cutpoints.likelihood.columns import Index
from cutpoints.likelihood.random.batch import BatchIntegral
from cutpoints.likelihood.random.rows import Move
from cutpoints.likelihood.thresholds import raised
from cutpoints.model import problem
from cutpoints.model.blocks import Constraint, Kind, NormalDefault, ParameterBlock
from cutpoints.model.groupings import GroupLayout
from cutpoints.model.integration import integrated
from cutpoints.model.layout import ParameterLayout
from cutpoints.model.priors.density import build_prior

VIGNETTES = ["mild", "severe"]
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(60)
WEIGHTS = WEIGHTS / WEIGHTS.sum()


@dataclass(frozen=True)
class Leniency(ParameterBlock):
    """Raises every cut point of the vignettes by a constant times the mean's one predictor."""

    design: Design
    key, size, stretched = "leniency", 1, True
    kinds = (Kind("leniency", "Leniency towards others", tested=True),)

    def reported(self):
        return [("leniency", "leniency", None)]

    def natural(self, values, shift, stretch):
        return values / self.design.spread * stretch[..., None]

    def normal_priors(self):
        return [NormalDefault(np.arange(1), 1.0, "mean")]

    def enter(self, equation, at, inputs, rows):
        if equation.question not in VIGNETTES:
            return equation
        columns = self.design.columns(inputs.mean, inputs.length, rows, centred=False)
        return replace(equation, thresholds=raised(equation.thresholds, Index(columns, at)))


class Loadings(GroupLayout):
    """One effect, which each question multiplies by a loading of its own."""

    size = property(lambda self: len(self.questions))
    diagonal = property(lambda self: np.arange(self.size))
    labels = property(lambda self: [(f"loading[{q}]", "loading") for q in self.questions])
    kinds = (Kind("loading", "Loadings", "positive"),)

    def move(self, question, at):
        moved = question in self.questions
        place = at.start + (self.questions.index(question) if moved else 0)
        return Move(float(moved), slice(place, place + 1))

    def natural(self, values, shift, stretch):
        return values

    def normal_priors(self):
        return [NormalDefault(self.diagonal, 1.0)]

    def constraint(self):
        return Constraint(np.eye(self.size), self.diagonal, self.diagonal)


def answers(rng, latent):
    return 1 + np.searchsorted([-0.7, 0.2, 1.0], latent + rng.normal(size=len(latent)))


def people(count=400):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"x": rng.normal(1, 1, count), "town": rng.integers(0, 25, count)})
    return rng, data


def change_groupings(monkeypatch, change):
    learn = problem.learn_groupings

    def changed(*arguments):
        return [(change(group), members) for group, members in learn(*arguments)]

    monkeypatch.setattr(problem, "learn_groupings", changed)


def chance(cuts, mean, scale, answer):
    """The probit probability of each row's answer, given its mean at each node."""
    edges = np.r_[-np.inf, cuts, np.inf]
    upper, lower = (special.ndtr((edges[answer - k, None] - mean) / scale) for k in (0, 1))
    return upper - lower


def test_a_new_block_is_fitted_printed_and_sampled(monkeypatch):
    rng, data = people()
    data["own"] = answers(rng, 0.5 * data.x)
    data["mild"], data["severe"] = (answers(rng, level - 0.4 * data.x) for level in (0, 1))
    blocks = ParameterLayout.blocks.func
    monkeypatch.setattr(
        ParameterLayout,
        "blocks",
        property(lambda self: [*blocks(self), Leniency(self.designs.mean)]),
    )
    model = cp.Chopit("own ~ x", data, vignettes=VIGNETTES, thresholds="~ 1")
    fit = model.fit()
    p, x = fit.params, data.x.to_numpy()[:, None]
    total = np.log(chance(fit.cutpoints, p["x"] * x, 1, data.own)).sum()
    for name in VIGNETTES:
        mean = p[f"vignette[{name}]"] - p["leniency"] * x
        total += np.log(chance(fit.cutpoints, mean, p["vignette_scale"], data[name])).sum()
    assert fit.loglik == pytest.approx(total, abs=1e-8)
    assert abs(p["leniency"] - 0.4) < 3 * fit.se["leniency"]
    assert fit.tidy().loc["leniency", "p_value"] < 1e-6
    assert "Leniency towards others" in str(fit)
    drawn = model.sample(seed=1, draws=300).params["leniency"]
    assert drawn == pytest.approx(p["leniency"], abs=0.3 * fit.se["leniency"])


def test_each_question_can_have_its_own_loading(monkeypatch):
    rng, data = people(200)
    trait, truth = rng.normal(size=len(data)), {"a": 0.6, "b": 1.0, "c": 1.3}
    data = data.assign(**{name: answers(rng, size * trait) for name, size in truth.items()})
    data["mild"] = answers(rng, 0 * trait)
    change_groupings(monkeypatch, lambda g: Loadings(g.term, g.design, g.groups, g.questions))
    model = cp.Chopit("a + b + c ~ 1", data, vignettes=["mild"], vignette_scale="fixed")
    fit = model.fit(robust=False)
    p, estimate, cuts = fit.params, fit._estimate, fit.cutpoints.to_numpy().reshape(3, 3)
    given = [
        chance(own, p[f"loading[{name}]"] * NODES, 1, data[name])
        for name, own in zip(truth, cuts, strict=True)
    ]
    joint = np.prod(given, axis=0) * WEIGHTS
    total = np.log(joint.sum(axis=1) * chance(cuts[0], p["vignette[mild]"], 1, data.mild)[:, 0])
    assert fit.loglik == pytest.approx(total.sum(), abs=1e-3)

    function, theta = integrated(estimate.problem), estimate.theta
    function.nodes = (16,)
    near = theta + rng.normal(0, 0.05, (3, len(theta)))
    exact = [function.value_and_gradient(each)[0] for each in near]
    np.testing.assert_allclose(BatchIntegral(function, theta)(near), exact, atol=1e-3)

    prior, coordinates = build_prior(estimate.problem).density, estimate.layout.coordinates
    density = Joint(
        parts_of_groups(function, theta), prior, coordinates, coordinates.unconstrained(theta)
    )
    z, step = rng.normal(0, 0.5, density.size), rng.normal(0, 1e-6, density.size)
    values, gradients = density(np.array([z + step, z - step, z]))
    assert 2 * step @ gradients[2] == pytest.approx(values[0] - values[1], rel=1e-4)

    modes = estimate.group_modes[0].effects
    for name in truth:
        known = Predictive.of(estimate, question=name, groups="known")
        mean = known.equation.mean(known.parameters.theta)
        np.testing.assert_allclose(mean, p[f"loading[{name}]"] * modes, atol=1e-9)

    drawn = model.sample(seed=1, draws=150, chains=2, method="independence")
    labels = [f"loading[{name}]" for name in truth]
    assert (abs(drawn.params - p)[labels] < fit.se[labels]).all()
