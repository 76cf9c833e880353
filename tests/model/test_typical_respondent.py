"""Nothing is reported for the year zero."""

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp


def survey(rows=3_000):
    rng = np.random.default_rng(1)
    t, x, country = rng.integers(-10, 11, rows), rng.standard_normal(rows), np.arange(rows) % 30
    effects = rng.normal(0, [[0.4], [0.04]], (2, 30))[:, country]
    latent = 0.6 * x + effects[0] + effects[1] * t + np.exp(0.015 * t) * rng.logistic(size=rows)
    columns = {"x": x, "c": country, "year": t + 2010, "age": t + 15, "centred": t - t.mean()}
    return pd.DataFrame({"y": np.searchsorted([-1, 0, 1], latent), **columns})


@pytest.mark.parametrize(
    "scales", [("~ year", "~ centred"), ("~ year * x", "~ I(year - 1900) * x")]
)
def test_a_scale_in_years_gives_the_average_respondents_coefficients(scales):
    raw, centred = (cp.Ordinal("y ~ x", survey(), scale=scale).fit() for scale in scales)
    assert raw.coef["x"] == pytest.approx(0.6, abs=2 * raw.se["x"])
    assert "The scale is 1 at the means" in str(raw)
    columns = ["estimate", "se", "statistic"]
    assert raw.tidy().loc["x", columns].tolist() == pytest.approx(
        centred.tidy().loc["x", columns].tolist(), rel=1e-6
    )


def test_a_slope_in_years_gives_the_average_respondents_spread():
    raw, centred = (
        cp.Ordinal(f"y ~ x + (1 + {name} | c)", survey()).fit() for name in ("year", "centred")
    )
    assert raw.params.to_numpy() == pytest.approx(centred.params.to_numpy(), abs=1e-4)
    assert "The intercepts of c are at the means" in str(raw)
    assert raw.group_effects().to_numpy() == pytest.approx(centred.group_effects(), abs=1e-4)


@pytest.mark.parametrize("name", ["year", "age"])
@pytest.mark.parametrize(("effects", "scale"), [("1 + {}", None), ("1", "~ {}")])
def test_the_icc_is_the_average_respondents(name, effects, scale):
    raw, centred = (
        cp.Ordinal(
            f"y ~ x + ({effects.format(n)} | c)", survey(), scale=scale and scale.format(n)
        ).fit()
        for n in (name, "centred")
    )
    variance, icc = centred.params["sd(c)"] ** 2, raw.icc().loc["c"]
    assert icc["estimate"] == pytest.approx(variance / (variance + np.pi**2 / 3), rel=1e-4)
    assert icc.tolist() == pytest.approx(centred.icc().loc["c"].tolist(), rel=1e-3)
    assert icc["low"] < 0.16 / (0.16 + np.pi**2 / 3) < icc["high"]


def test_the_icc_counts_an_uncorrelated_slope_at_its_average():
    data = survey()
    fit = cp.Ordinal("y ~ x + (1 | c) + (0 + age | c)", data).fit()
    variance = fit.params["sd(c)"] ** 2 + (fit.params["sd(c):age"] * data["age"].mean()) ** 2
    assert fit.icc().loc["c", "estimate"] == pytest.approx(variance / (variance + np.pi**2 / 3))
