"""The prior's factor for many coefficients among few people."""

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp
from cutpoints.model.priors.crowding import Crowding

TRUTH = {f"x{k}": b for k, b in enumerate([0.8] * 3 + [0.4] * 6 + [0.0] * 10)}


def model(people, seed, **changes):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(people, 19)), columns=list(TRUTH))
    data = cp.simulate(frame, coef=TRUTH, cutpoints=[-1.5, -0.5, 0.5, 1.5], seed=seed + 100)
    return cp.Ordinal(f"answer ~ {' + '.join(TRUTH)}", data.assign(**changes))


def test_nineteen_slopes_among_a_hundred_people_are_not_inflated():
    truth = pd.Series(TRUTH)
    found = [model(100, seed).sample(seed=seed, draws=250).coef @ truth for seed in range(15)]
    assert np.mean(found) / (truth @ truth) == pytest.approx(1, abs=0.12)  # 1.25 without it


def test_only_crowded_default_priors_are_damped_whatever_the_units():
    def table(people, prior=None, **changes):
        return model(people, 0, **changes).sample(seed=1, draws=250, prior=prior).tidy()

    plain, moved = table(100), table(100, x1=lambda data: 2000 + 10 * data["x1"])
    assert moved.loc["x0", "estimate"] == pytest.approx(plain.loc["x0", "estimate"], abs=0.05)
    damped = table(100, {"x0": cp.NormalPrior(1)})["prior"].str.endswith("damped")
    assert list(damped.index[damped]) == list(TRUTH)[1:]
    assert not table(600)["prior"].str.endswith("damped").any()


def test_the_gradient_matches_differences():
    factor = Crowding(np.array([0, 2]), np.array([[2.0, 0.5], [0.5, 1.0]]), 7)
    u, steps = np.array([0.3, 1.0, -0.8]), 1e-6 * np.eye(3)
    slopes = (factor.value(u + steps) - factor.value(u - steps)) / 2e-6
    assert factor.gradient(u) == pytest.approx(slopes)
