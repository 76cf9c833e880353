"""The check of items finds what was planted, and leaves true models alone."""

import numpy as np
import pytest

import cutpoints as cp
from simulations.graded import STUDIES, battery, study


def test_an_item_whose_curve_turns_back_is_found():
    rng = np.random.default_rng(1)
    data, trait, _ = battery(rng, 2000, 8)
    latent = 1.2 * trait - 0.6 * trait**2 + rng.logistic(size=2000)
    found = cp.Graded("q*", data.assign(q3=np.digitize(latent, [-2, -0.5, 1]))).fit().item_fit()
    table = found.tidy()
    assert list(table.index[table["p_adjusted"] < 0.05]) == ["q3"] == [table["misfit"].idxmax()]
    assert "'q3'" in found.verdict


def test_items_that_overlap_are_found():
    rng = np.random.default_rng(1)
    data = battery(rng, 2000, 10).data
    data["q7"] = data["q7"].mask(rng.random(2000) < 0.5, data["q2"])
    found = cp.Graded("q*", data).fit().item_fit()
    assert found.table.loc["q2", "closest"] == "q7" and "they are: 'q2 with q7'." in found.verdict


def test_a_slice_of_the_study_keeps_its_coverage_and_size():
    *design, _ = STUDIES["Fit, 1,000 x 10"]
    found = study(*design, 20)
    assert found["loading covered"] == pytest.approx(0.95, abs=0.04)
    assert found["trait covered"] == pytest.approx(0.95, abs=0.01)
    assert found["item fit rejected"] < 0.09 and not found["refused"]
