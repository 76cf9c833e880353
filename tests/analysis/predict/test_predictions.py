"""Predictions against the reported parameters, and their errors against differences."""

import numpy as np
import pytest
from scipy import special
from simulated import MULTILEVEL, SINGLE_LEVEL, model, survey

import cutpoints as cp
from cutpoints.analysis.effects.averages import Average, Combination
from cutpoints.estimates.predictive import Predictive

DATA = survey()


def test_probabilities_follow_from_the_reported_parameters():
    fit = model("hopit", scale="~ age", offset=None).fit()
    p, rows = fit.params, DATA[:20]
    mean = p["age"] * rows["age"] + p["x"] * rows["x"] + p["sex[T.male]"] * (rows["sex"] == "male")
    z = {
        "country[T.B]": rows["country"] == "B",
        "country[T.C]": rows["country"] == "C",
        "shift": rows["shift"],
    }
    moves = [
        sum(p[f"threshold[{cut}]:{name}"] * values for name, values in z.items())
        for cut in fit.cutpoints.index
    ]
    gaps = np.diff(fit.cutpoints)[:, None] * np.exp(moves[1:])
    cuts = np.cumsum([fit.cutpoints.iloc[0] + moves[0], *gaps], axis=0)
    expected = special.expit(
        (cuts - mean.to_numpy()) / np.exp(p["scale:age"] * rows["age"].to_numpy())
    )

    assert fit.latent_mean(rows)["estimate"].to_numpy() == pytest.approx(mean)
    assert fit.predict(rows).cumsum(axis=1).to_numpy()[:, :-1] == pytest.approx(expected.T)


@pytest.mark.parametrize("groups", ["population", "known"])
@pytest.mark.parametrize("kind", [*SINGLE_LEVEL, *MULTILEVEL])
def test_exact_errors_equal_those_by_differences(kind, groups):
    fit, rows = model(kind).fit(), DATA[:3]
    predictive = Predictive.of(fit._estimate, rows, groups=groups)
    estimate = predictive.parameters

    def latent(theta):
        return fit._estimate.layout.latent(theta, predictive.equation.mean(theta))

    expected = estimate.summarise(predictive.probabilities).se.T.ravel()
    assert fit.predict_intervals(rows, groups=groups)["se"].to_numpy() == pytest.approx(
        expected, rel=1e-5, abs=1e-9
    )
    assert fit.latent_mean(rows, groups=groups)["se"].to_numpy() == pytest.approx(
        estimate.summarise(latent).se, rel=1e-5
    )
    average = Average.of(predictive)
    assert Combination.of(estimate, [average], np.eye(1)).summary(0.95).se[0] == pytest.approx(
        estimate.summarise(average).se, rel=1e-5, abs=1e-9
    )


def test_an_average_over_many_rows_is_within_monte_carlo_error_in_every_draw():
    estimate = model("scale", survey(6_000)).sample(seed=1, draws=50)._estimate
    average = Average.of(Predictive.of(estimate))
    exact = average(estimate.flat)
    monte_carlo_error = exact.std(axis=0).min() / np.sqrt(4_000)  # of a default run
    assert np.abs(average.as_quantity()(estimate.flat) - exact).max() < monte_carlo_error


@pytest.mark.parametrize("kind", ["scale", "chopit", "slope"])
def test_simulated_answers_follow_the_predictions(kind):
    posterior = model(kind).sample(seed=1, draws=200, method="independence")
    person = DATA.iloc[[7] * 20].drop(columns="school")
    answers = posterior.simulate(person, repeats=800, seed=1)
    shares = answers.stack().value_counts(normalize=True, sort=False).sort_index()
    assert shares.to_numpy() == pytest.approx(posterior.predict(person).iloc[0], abs=0.015)
    assert answers.equals(posterior.simulate(person, repeats=800, seed=1))


def test_a_tiny_probability_is_not_rounded_to_zero():
    fit = model("plain", link="probit").fit()
    person = {"age": 40, "x": -60, "sex": "male"}
    z = fit.cutpoints.iloc[-1] - fit.latent_mean(person)["estimate"].item()
    assert fit.predict(person)[4].item() == pytest.approx(special.ndtr(-z), rel=1e-9, abs=0)


def test_explained_variance_near_zero_has_a_useful_interval():
    data = cp.simulate(1_000, coef={"x": 0}, cutpoints=[-1, 1], seed=3)
    ready = cp.Ordinal("answer ~ x", data)
    fitted, sampled = (
        r.pseudo_r2().tidy()["high"].dropna().item() for r in (ready.fit(), ready.sample(seed=1))
    )
    assert fitted == pytest.approx(sampled, abs=0.003)
