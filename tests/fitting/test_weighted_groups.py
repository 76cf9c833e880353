"""Sampling weights with group effects, against a pseudo-likelihood written out here."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import cutpoints as cp

FORMULA = "answer ~ x + (1 | country)"


def countries(count=12, size=40):
    rng = np.random.default_rng(2)
    country = np.repeat(np.arange(count), size)
    data = pd.DataFrame({"country": country, "x": rng.normal(size=len(country))})
    latent = 0.6 * data["x"] + rng.normal(0, 0.8, count)[country] + rng.logistic(size=len(data))
    return data.assign(answer=np.digitize(latent, [-0.7, 0.7]), w=rng.lognormal(0, 0.5, len(data)))


def by_country(data, beta, low, high, sd):
    nodes, mass = special.roots_hermitenorm(120)
    edges, mean = np.array([-np.inf, low, high, np.inf]), beta * data[["x"]].to_numpy() + sd * nodes
    lower, upper = (special.expit(edges[data["answer"] + k, None] - mean) for k in (0, 1))
    scaled = data["w"] / data.groupby("country")["w"].transform("mean")
    terms = pd.DataFrame(np.log(upper - lower + 1e-300) * scaled.to_numpy()[:, None])
    return special.logsumexp(terms.groupby(data["country"]).sum(), b=mass, axis=1)


def test_estimates_and_errors_are_the_pseudo_likelihoods_clustered_on_the_groups():
    data = countries()
    fit = cp.Ordinal(FORMULA, data, weights="w").fit(small_sample=False)

    def scores(values):
        return optimize.approx_fprime(values, lambda at: by_country(data, *at), 1e-6)

    values, steps = fit.params.to_numpy(), 1e-3 * np.eye(4)
    assert abs(scores(values).sum(axis=0)).max() < 5e-3
    bread = np.linalg.inv([(scores(values + h) - scores(values - h)).sum(0) / 2e-3 for h in steps])
    expected = bread @ scores(values).T @ scores(values) @ bread * 12 / 11
    np.testing.assert_allclose(fit.se, np.sqrt(expected.diagonal()), rtol=5e-3)


def test_a_countrys_level_of_weights_changes_nothing():
    data = countries()
    one, other = (
        cp.Ordinal(FORMULA, data.assign(w=data["w"] * level), weights="w").fit()
        for level in (1, 3.0 ** data["country"])
    )
    for ask in (lambda x: x.tidy(), lambda x: x.marginal_effects().tidy(), cp.Fit.group_effects):
        pd.testing.assert_frame_equal(ask(one), ask(other), atol=1e-6)
    assert "scaled within groups" in str(one)


def test_weights_that_belong_to_the_groups_and_other_parts_of_a_design_are_refused():
    panel = countries(100, 3)
    with pytest.raises(cp.DataError, match="differ more between the 100 groups"):
        cp.Ordinal(FORMULA, panel.assign(w=1 + panel["country"] % 4), weights="w")
    with pytest.raises(cp.ModelError, match="Leave out cluster="):
        cp.Ordinal(FORMULA, panel, weights="w", cluster="country")
