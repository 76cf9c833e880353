"""Fits recover the parameters that surveys were simulated from."""

import numpy as np
import pandas as pd
import pytest
from simulated import LINKS

import cutpoints as cp


def assert_recovers(fit, truth):
    assert ((fit.params[list(truth)] - pd.Series(truth)) / fit.se[list(truth)]).abs().max() < 4


def test_cut_points_turn_latent_values_into_answers():
    answers = cp.to_answers([-0.791, -0.078, -0.341, 0.578, 1.67], [-0.681, -0.107, 0.278, 1.309])
    assert answers.tolist() == [1, 3, 2, 4, 5]


@pytest.mark.parametrize("link", LINKS)
def test_mean_and_scale(link):
    coef = {"x": 0.8, "I(z**2)": -0.2}
    data = cp.simulate(
        20_000, coef=coef, scale={"z": 0.3}, cutpoints=[-1, 0, 1.5], link=link, seed=1
    )
    fit = cp.Ordinal("answer ~ x + I(z**2)", data, scale="~ z", link=link).fit()
    assert_recovers(fit, {"x": 0.8, "I(z ** 2)": -0.2, "scale:z": 0.3, "1|2": -1, "3|4": 1.5})


@pytest.mark.parametrize("form", ["exponential", "linear", "amended"])
def test_vignettes(form):
    people = pd.DataFrame({"home country": np.random.default_rng(1).choice(["A", "B"], 10_000)})
    dummy = "home country[T.B]"
    truth = {
        "cutpoints": [-1, 0, 1],
        "thresholds": {dummy: [0.4, 0.2, -0.1]},
        "vignettes": {"a": -0.5, "b": 0.7},
    }
    data = cp.simulate(
        people,
        coef={dummy: 0.5},
        **truth,
        vignette_scale=0.8,
        form=form,
        levels=list("wxyz"),
        seed=1,
    )
    fit = cp.Chopit("answer ~ `home country`", data, vignettes=["a", "b"], form=form).fit()
    expected = {
        dummy: 0.5,
        "w|x": -1,
        "y|z": 1,
        f"threshold[w|x]:{dummy}": 0.4,
        f"threshold[y|z]:{dummy}": -0.1,
    }
    assert_recovers(fit, expected | {"vignette[b]": 0.7, "vignette_scale": 0.8})


def test_a_seed_repeats_the_survey_without_sharing_numpys_stream():
    people = pd.DataFrame({"x": np.random.default_rng(1).random(5_000)})
    first, second = (cp.simulate(people, cutpoints=[0], seed=1) for _ in range(2))
    assert first.equals(second)
    assert abs(first["x"].corr(first["answer"])) < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutpoints": [1, 0]}, "increasing"),
        ({"cutpoints": [0], "coef": {"sex[T.mael]": 1}}, r"Did you mean 'sex\[T.male\]'"),
        ({"cutpoints": [0, 1], "thresholds": {"sex[T.male]": [1]}}, "needs 2 slopes"),
        ({"cutpoints": [0, 1], "thresholds": {"sex[T.male]": [2, 0]}, "form": "linear"}, "cross"),
        ({"cutpoints": [0], "levels": "abc"}, "make 2 answers"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cp.ModelError, match=message):
        cp.simulate({"sex": ["female", "male"]}, **options)
