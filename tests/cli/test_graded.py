"""`cutpoints graded` gives the library's numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp
from simulations.graded import battery


@pytest.fixture
def data(tmp_path):
    data = battery(np.random.default_rng(1), 500, 4, unfair=1, shift=1.5).data
    data.loc[2, ["q0", "q1", "q2", "q3"]] = np.nan
    data.assign(q3=6 - data["q3"]).fillna(-9).to_csv(tmp_path / "scale.csv", index=False)
    return data


def test_estimates_analyses_and_files(run, data):
    fit = cp.Graded("q* ~ focal", data).fit()
    found = run(
        "graded scale.csv 'q* ~ focal' --missing -9 --reverse q3 --dif focal --json --seed 1 "
        "--show item-fit,information,curves --scores out.csv --plausible 2 --keep age "
        "--report page.html"
    ).json
    assert found["loadings"] == pytest.approx(fit.loadings.to_dict())
    assert found["analyses"]["dif"]["flagged"] == ["q0"]
    assert found["analyses"]["reliability"]["table"][2]["reliability"] == pytest.approx(
        fit.reliability()["alpha"]
    )
    scores = pd.read_csv("out.csv")
    assert list(scores) == ["row", "age", "score", "score_se", "plausible_1", "plausible_2"]
    np.testing.assert_allclose(scores["score"], fit.scores()["estimate"].reindex(data.index))
    page = Path("page.html").read_text(encoding="utf-8")
    assert "answer “q0” differently" in page and "not shown" not in page


def test_the_advice_on_a_wrong_way_item_can_be_pasted(run, data):
    assert "--reverse q3" in run("graded scale.csv 'q*' --missing -9").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--anchors q1", "only with --dif"),
        ("--show brant", "item-fit"),
        ("--bayes --dif focal", "Leave out --bayes"),
        ("--quadrature 3", "does not apply"),
        ("--scores scale.csv", "overwrite"),
    ],
)
def test_refusals(run, data, options, message):
    assert message in run(f"graded scale.csv 'q*' --missing -9 {options}").error()
