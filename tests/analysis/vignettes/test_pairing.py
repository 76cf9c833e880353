"""The lattice that stands for all pairs of people checks its own error."""

import numpy as np

import cutpoints as cp
from cutpoints.analysis.vignettes.adjusted import scenarios


def test_a_lattice_that_is_too_coarse_grows(monkeypatch):
    rng = np.random.default_rng(0)
    people = {"x": rng.normal(size=400), "z": rng.normal(size=400), "g": np.arange(400) % 2}
    data = cp.simulate(people, coef={"x": 1.5, "z": 1.5}, cutpoints=[-1, 0, 1], seed=1)
    fit = cp.Ordinal("answer ~ x", data, thresholds="~ z + g").fit()

    def shares():
        return fit.adjusted_shares("g", method="average").adjusted.to_numpy()

    all_pairs = shares()
    monkeypatch.setattr(scenarios, "_FIRST_PAIRS", 5)
    assert 0 < abs(shares() - all_pairs).max() < 0.005
    monkeypatch.setattr(scenarios, "_TOLERANCE", np.inf)
    assert abs(shares() - all_pairs).max() > 0.02
