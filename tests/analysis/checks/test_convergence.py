"""The report on convergence, and intervals where other packages keep them."""

import pickle
from dataclasses import replace

import pytest
from simulated import model

import cutpoints as cp


@pytest.mark.parametrize("kind", ["plain", "equidistant", "many values", "chopit", "intercept"])
def test_a_fit_has_converged_also_after_pickling(kind):
    fit = model(kind).fit()
    for each in (fit, pickle.loads(pickle.dumps(fit))):
        assert each.convergence().converged
        assert each.convergence().tidy()["correct_decimals"].min() >= 3


def test_a_fit_moved_off_its_maximum_shows_how_far():
    fit = model("plain").fit()
    estimate = fit._estimate
    moved = cp.Fit(
        replace(estimate, optimum=replace(estimate.optimum, theta=estimate.theta * 1.002))
    )
    report = moved.convergence()
    assert not report.converged
    distance = (moved.params - fit.params).abs()
    assert report.tidy()["error"].tolist() == pytest.approx(distance.tolist(), rel=0.05)


def test_too_few_draws_have_not_converged():
    assert model("plain").sample(seed=1).convergence().converged
    assert not model("plain").sample(draws=20, seed=1).convergence().converged


def test_conf_int_takes_a_coverage_and_not_an_alpha():
    fit = model("plain").fit()
    assert fit.conf_int(0.9).equals(fit.tidy(0.9)[["low", "high"]])
    with pytest.raises(cp.ModelError, match=r"level=0\.95"):
        fit.conf_int(0.05)
