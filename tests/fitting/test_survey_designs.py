"""Awkward survey designs on simulated data, against R's survey package.

The numbers come from `svyolr` and `degf` on `svydesign(nest = TRUE)`, with `subset` for subgroups
and zero weights. For CHOPIT, the likelihood was written out in R and its scores given to
`svyrecvar`. R's Hessians are numerical, which limits the agreement of errors to about 1e-6.
"""

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp
from cutpoints.analysis.hypotheses.wald import wald_test

NESTED = {"cluster": "unit", "strata": "stratum", "weights": "w"}
# The answer column, the design, and R's degrees of freedom, estimates and errors.
CASES = {
    "units nested in strata": (
        "y",
        NESTED,
        20,
        [1.27711354, 0.62236419, -1.24159093, 0.14908467, 1.63440798],
        [0.10532745, 0.26197995, 0.13589943, 0.17222701, 0.19667535],
    ),
    "fpc as fractions": (
        "y",
        NESTED | {"fpc": "fraction"},
        20,
        [1.27711354, 0.62236419, -1.24159093, 0.14908467, 1.63440798],
        [0.08404770, 0.19907815, 0.10122744, 0.12651949, 0.14439302],
    ),
    "fpc as populations": (
        "y",
        NESTED | {"fpc": "population"},
        20,
        [1.27711354, 0.62236419, -1.24159093, 0.14908467, 1.63440798],
        [0.08404770, 0.19907815, 0.10122744, 0.12651949, 0.14439302],
    ),
    "a subgroup": (
        "y_sub",
        NESTED,
        18,
        [1.34643215, 0.60497952, -1.36008103, 0.10189929, 1.68030018],
        [0.11545769, 0.26298557, 0.17979924, 0.20976713, 0.21755471],
    ),
    "zero weights": (
        "y",
        NESTED | {"weights": "w_zero"},
        18,
        [1.34643215, 0.60497952, -1.36008103, 0.10189929, 1.68030018],
        [0.11545769, 0.26298557, 0.17979924, 0.20976713, 0.21755471],
    ),
    "a subgroup without one stratum": (
        "y_no_stratum",
        NESTED,
        15,
        [1.25975970, 0.72594995, -1.15377904, 0.23222247, 1.67843866],
        [0.11741132, 0.28519795, 0.15647171, 0.17548868, 0.20762682],
    ),
    "a subgroup without clusters": (
        "y_sub",
        {"strata": "stratum", "weights": "w"},
        373,
        [1.34643215, 0.60497952, -1.36008103, 0.10189929, 1.68030018],
        [0.12278320, 0.21633371, 0.19168760, 0.18312336, 0.18760608],
    ),
    "zero weights alone": (
        "y",
        {"weights": "w_zero"},
        376,
        [1.34643215, 0.60497952, -1.36008103, 0.10189929, 1.68030018],
        [0.12242800, 0.21634468, 0.19126169, 0.18305622, 0.18749871],
    ),
}


@pytest.fixture(scope="module")
def data():
    row, rng = np.arange(480), np.random.RandomState(5)  # This generator's stream never changes.
    d = pd.DataFrame({"stratum": row % 4, "unit": (row // 4) % 6})
    d["x"], d["d"] = rng.normal(size=480).round(3), rng.randint(0, 2, 480)
    d["w"] = rng.uniform(1, 5, 480).round(2)
    own = 0.7 * d["x"] + 0.4 * d["d"] + 0.4 * rng.normal(size=24)[row % 24]
    for name, mean in (("y", own), ("v1", -0.4), ("v2", 0.6)):
        d[name] = 1 + np.searchsorted([-0.8, 0.2, 1.1], mean + rng.normal(size=480) - 0.2 * d["d"])
    fraction = np.array([0.1, 0.3, 0.5, 1.0])[d["stratum"]]
    outside = ((d["stratum"] == 1) & (d["unit"] < 2)) | (row % 7 == 0)
    return d.assign(
        fraction=fraction,
        population=6 / fraction,
        y_sub=d["y"].mask(outside),
        w_zero=d["w"].mask(outside, 0),
        y_no_stratum=d["y"].mask(d["stratum"] == 2),
        v1=d["v1"].mask(row % 5 == 0),
    )


def assert_agrees(fit, estimates, errors):
    np.testing.assert_allclose(fit.params, estimates, rtol=0, atol=1e-6)
    np.testing.assert_allclose(fit.se, errors, rtol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_estimates_and_errors_match_r(data, name):
    answer, design, _, *expected = CASES[name]
    assert_agrees(
        cp.Ordinal(f"{answer} ~ x + d", data, **design).fit(small_sample=False), *expected
    )


@pytest.mark.parametrize("name", CASES)
def test_degrees_of_freedom_match_r(data, name):
    answer, design, df, *_ = CASES[name]
    assert (
        cp.Ordinal(f"{answer} ~ x + d", data, **design)
        .fit(small_sample=False)
        ._estimate.variance.df
        == df
    )


def test_chopit_with_a_design_matches_r(data):
    options = {"vignettes": ["v1", "v2"], "thresholds": "~ d", "fpc": "fraction"}
    fit = cp.Chopit("y_sub ~ x + d", data, **options, **NESTED).fit(small_sample=False)
    assert_agrees(
        fit,
        [
            0.80289795,
            0.44410858,
            -0.78603308,
            0.05998610,
            0.98484635,
            0.01212218,
            0.12775689,
            -0.03446743,
            -0.55608635,
            0.39435765,
            0.92035615,
        ],
        [
            0.04976944,
            0.13171733,
            0.08163536,
            0.07931342,
            0.08290356,
            0.06154726,
            0.06666064,
            0.05632381,
            0.12197799,
            0.08656628,
            0.03523143,
        ],
    )


def test_the_wald_statistic_is_that_of_regtermtest(data):
    fit = cp.Ordinal("y ~ x + d", data, **NESTED).fit(small_sample=False)
    assert wald_test(fit._estimate, ["x", "d"]).statistic / 2 == pytest.approx(75.07017, rel=1e-6)
