"""The pictures of a result show the right numbers, stay small, and need no pyplot."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import cutpoints as cp
from cutpoints.analysis.checks.smoothing import density, local_line
from cutpoints.errors import ModelError
from cutpoints.plot.drawing import canvas

PRICES = ["$10 to $20", "_low", "<b>high</b>"]


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(1)
    people = pd.DataFrame({"age": rng.integers(18, 80, 501), "z": rng.normal(size=501)})
    people["price"] = pd.Categorical(rng.choice(PRICES, 501, p=[0.2, 0.5, 0.3]), PRICES)
    return cp.simulate(people, coef={"age": 0.03, "z": 0.5}, cutpoints=[0.5, 1.5, 2.5], seed=1)


@pytest.fixture(scope="module")
def fit(survey):
    return cp.Ordinal("answer ~ age + z + price", survey).fit()


@pytest.fixture(scope="module")
def posterior(survey):
    return cp.Ordinal("answer ~ age + z + price", survey).sample(draws=250, seed=1)


def axes(count=1):
    return Figure(figsize=(4 * count, 4), layout="constrained").subplots(1, count)


def test_effects_are_the_predictions_at_the_stated_values(fit, survey):
    panels = fit.plot.effects("AGE", by="price", at={"z": 1.5}, ax=axes(3))
    for panel, price in zip(panels, PRICES, strict=True):
        rows = pd.DataFrame({"age": panel.lines[0].get_xdata(), "z": 1.5, "price": price})
        curves = np.array([line.get_ydata() for line in panel.lines]).T
        assert curves == pytest.approx(fit.predict(rows).to_numpy())
        band = panel.collections[0].get_paths()[0].vertices[:, 1]
        lowest = fit.predict_intervals(rows).xs(1, level="answer")
        assert (band.min(), band.max()) == pytest.approx(
            (lowest["low"].min(), lowest["high"].max())
        )
    svg = canvas.as_svg(canvas.figure_of(fit.plot.effects, "z"))
    assert f"Held at age = {survey['age'].median():g}, price = _low" in svg


def test_a_long_scale_is_pooled(survey):
    fit = cp.Ordinal("age ~ z", survey).fit()
    lines = fit.plot.effects("z", ax=axes()).lines
    assert len(lines) == 6
    assert sum(line.get_ydata() for line in lines) == pytest.approx(1)


def test_the_qq_plot_holds_the_sorted_residuals(fit):
    expected, observed = fit.plot.qq(seed=1, ax=axes()).lines[-1].get_data()
    ranks = np.rint(stats.logistic.cdf(expected) * fit.nobs - 0.5).astype(int)
    assert observed == pytest.approx(np.sort(fit.residuals(seed=1))[ranks])
    assert (ranks[0], ranks[-1]) == (0, fit.nobs - 1)


def test_residual_means_and_autocorrelations(fit, survey):
    residuals = fit.residuals(seed=1)
    means = fit.plot.residuals("price", seed=1, ax=axes()).lines[-1].get_ydata()
    assert means == pytest.approx(residuals.groupby(survey["price"]).mean().to_numpy())
    drawn = fit.plot.residual_autocorrelation(lags=3, seed=1, ax=axes()).lines[-1].get_ydata()
    assert drawn == pytest.approx([residuals.autocorr(lag) for lag in (1, 2, 3)], abs=0.005)


def test_the_smoother_follows_a_curve_and_knows_its_error():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 100_000)
    trend = local_line(x, np.sin(x) + rng.normal(size=len(x)), None)
    assert trend.mean == pytest.approx(np.sin(trend.x), abs=0.06)
    noise = [local_line(x[:500], rng.normal(size=500), None) for _ in range(100)]
    assert np.std([each.mean for each in noise], axis=0) == pytest.approx(noise[0].se, rel=0.3)
    grid, height = density(rng.normal(size=100_000))
    assert height == pytest.approx(stats.norm.pdf(grid), abs=0.01)


def test_coefficients_mark_an_infinite_estimate(survey):
    data = survey.assign(top=(survey["answer"] == 4) & (survey["z"] > 1))
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit = cp.Ordinal("answer ~ age + top", data).fit()
    ax = fit.plot.coefficients(ax=axes())
    points, arrow = ax.lines[1:]
    assert list(points.get_xdata()) == [fit.coef["age"]]
    assert (arrow.get_marker(), list(arrow.get_ydata())) == (">", [ax.get_yticks()[1]])
    assert ax.get_xlim()[1] < 0.1
    assert "+inf" in canvas.as_svg(ax.figure)
    assert fit.plot.residuals(seed=1, ax=axes()).get_xlim()[1] < 5


def test_chains_are_drawn_for_labels_terms_and_kinds(posterior):
    ax = posterior.plot.trace("z", ax=axes())
    assert np.array([line.get_ydata() for line in ax.lines]) == pytest.approx(
        posterior.draws[..., 1]
    )
    assert len(canvas.figure_of(posterior.plot.density, ["price", "cutpoints"]).axes) == 5
    first = posterior.plot.autocorrelation("z", ax=axes()).lines
    lag_one = np.mean([line.get_ydata()[1] for line in first])
    assert lag_one == pytest.approx(posterior.tidy().loc["z", "autocorrelation"])


def test_labels_stay_text(fit):
    for picture in (fit.plot.effects, fit.plot.residuals, fit.plot.predictive_check):
        svg = canvas.as_svg(canvas.figure_of(picture, "price"))
        assert "$10 to $20" in svg
        assert "<b>" not in svg


def test_pictures_of_many_rows_are_small():
    fit = cp.Ordinal(
        "answer ~ x", cp.simulate(100_000, coef={"x": 1}, cutpoints=[0, 1], seed=1)
    ).fit()
    for picture in (fit.plot.residuals, fit.plot.qq):
        assert len(canvas.as_svg(canvas.figure_of(picture, seed=1))) < 200_000


def test_a_report_never_loads_pyplot():
    script = """
import sys, cutpoints as cp
from cutpoints.plot.drawing.canvas import as_svg, figure_of
fit = cp.Ordinal("answer ~ x", cp.simulate(99, coef={"x": 1}, cutpoints=[0, 1], seed=1)).fit()
assert "<svg" in as_svg(figure_of(fit.plot.versus, {"x": 0}, {"x": 1}))
assert "matplotlib.pyplot" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda plot: plot.effects("agee"), "Did you mean 'age'"),
        (lambda plot: plot.effects("age", by="age"), "already along"),
        (lambda plot: plot.effects("age", at={"z": range(30)}), "30 panels"),
        (lambda plot: plot.effects("age", by="price", ax=axes()), "3 panels"),
        (lambda plot: plot.coefficients("nothing"), "no parameter"),
        (lambda plot: plot.residual_autocorrelation(lags=0), "lags=0"),
        (lambda plot: plot.trace(), "needs posterior draws"),
    ],
)
def test_refusals(fit, call, message):
    with pytest.raises(ModelError, match=message):
        call(fit.plot)
