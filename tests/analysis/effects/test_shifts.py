"""The effects of a large factor from one curve, against a pass over the rows for each level."""

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp
from cutpoints.analysis.effects import averaging


def simulated(spread):
    rng, rows = np.random.default_rng(2), 2_400
    data = pd.DataFrame({"x": rng.lognormal(0, 0.5, rows), "g": rng.integers(12, size=rows)})
    area = rng.integers(50, size=rows)
    latent = data.x + np.linspace(-spread, spread, 50)[area] + data.g / 8 + rng.logistic(size=rows)
    return data.assign(area=[f"a{k}" for k in area], y=np.searchsorted([0.5, 2, 3], latent))


@pytest.mark.parametrize(
    ("formula", "options", "on_a_curve"),
    [
        ("y ~ area + x", {}, True),
        ("y ~ area + x", {"link": "probit", "scale": "~ x"}, True),
        ("y ~ area + x + (1 | g)", {}, True),
        ("y ~ area * x", {}, False),
        ("y ~ area + x", {"scale": "~ area"}, False),
    ],
)
def test_the_curve_gives_each_levels_own_effect(monkeypatch, formula, options, on_a_curve):
    fit, real, used = (
        cp.Ordinal(formula, simulated(1), **options).fit(),
        averaging.shifted_tangents,
        [],
    )
    monkeypatch.setattr(
        averaging, "shifted_tangents", lambda *given: used.append(real(*given)) or used[-1]
    )
    found = fit.marginal_effects("area").tidy()
    assert (used[0] is not None) == on_a_curve
    if used[0] is not None:
        monkeypatch.setattr(averaging, "shifted_tangents", lambda *given: None)
        pd.testing.assert_frame_equal(
            found, fit.marginal_effects("area").tidy(), rtol=1e-5, atol=1e-8
        )
