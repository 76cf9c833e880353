"""A posterior's results for very many rows, against those from every draw."""

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp
from cutpoints.estimates import expansion

DRAWS = 1_000


def simulated(rows, rare):
    rng = np.random.default_rng(5)
    data = pd.DataFrame({"x": rng.normal(50, 10, rows), "w": rng.lognormal(0, 0.6, rows)})
    data["kind"] = np.where(np.arange(rows) % 700 == 3 if rare else data.w > 1, "b", "a")
    latent = 0.08 * (data.x - 50) + 0.3 * data.w + rng.logistic(size=rows)
    return data.assign(y=np.searchsorted([-2, 0, 0.4, 2.5], latent))


def results(posterior):
    loo = posterior.loo()
    return {
        "predict": posterior.predict().to_numpy().ravel(),
        "each": posterior.predict_intervals(),
        "cumulative": posterior.predict_intervals(cumulative=True),
        "latent": posterior.latent_mean(),
        "loo": loo,
    }


@pytest.mark.parametrize(
    ("options", "rare"),
    [
        ({}, True),
        ({"counts": "people"}, False),
        ({"counts": "people", "link": "probit", "scale": "~ w"}, False),
    ],
)
def test_every_row_is_within_the_monte_carlo_error(monkeypatch, options, rare):
    """Counts narrow the posterior as 500,000 rows would, so that few rows need every draw."""
    model = cp.Ordinal("y ~ x + w + kind", simulated(2_400, rare).assign(people=200), **options)
    posterior = model.sample(seed=1, draws=DRAWS // 4, chains=4)
    found = results(posterior)
    monkeypatch.setenv("CUTPOINTS_THREADS", "1")
    assert posterior.latent_mean().equals(found["latent"])
    monkeypatch.setattr(expansion, "_FEWEST_ROWS", np.inf)
    exact = results(posterior)

    for name in ("each", "cumulative", "latent"):
        error = (found[name] - exact[name]).abs().div(exact[name].se, axis=0) * np.sqrt(DRAWS)
        assert (error.max() < [1, 0.71, 2.67, 2.67]).all(), name
        assert rare or (error.low > 1e-9).mean() > 0.5, name
    error = np.abs(found["predict"] - exact["predict"]) / exact["each"].se * np.sqrt(DRAWS)
    assert 0 < error.max() < 1
    assert rare or (found["loo"].pareto_k != exact["loo"].pareto_k).mean() > 0.5
    assert found["loo"].elpd == pytest.approx(exact["loo"].elpd, abs=np.sqrt(8 / DRAWS))
    assert found["loo"].p == pytest.approx(exact["loo"].p, rel=0.01)
    assert found["loo"].unreliable.equals(exact["loo"].unreliable)
    np.testing.assert_allclose(found["loo"].pareto_k, exact["loo"].pareto_k, atol=0.15)


@pytest.mark.parametrize("wrong", [0, 30, 700, 5_000])
def test_the_check_replaces_wrong_rows_and_stops_at_right_ones(wrong):
    doubt = np.random.default_rng(0).permutation(5_000).astype(float)
    found, asked = (doubt >= 5_000 - wrong).astype(float), []
    found[7] = np.nan

    def exact(rows):
        asked.extend(rows)
        return np.zeros(len(rows))

    assert not expansion.checked(found, np.ones(5_000), doubt, exact).any()
    assert len(set(asked)) == len(asked) < 4 * wrong + 300
