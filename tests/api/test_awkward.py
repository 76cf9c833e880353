"""Simulated files that break other programs each give the right numbers or message."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp

FOLDER = Path(__file__).parents[1] / "awkward"
CASES = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))["cases"]


def run(case, data):
    fit = cp.Ordinal(case["formula"], data, **case["options"]).fit()
    return fit, fit.predict(pd.DataFrame(case["newdata"])) if "newdata" in case else None


def assert_mentions(message, items):
    for item in items:
        options = item if isinstance(item, list) else [item]
        assert any(option.lower() in message.lower() for option in options), (item, message)


@pytest.mark.parametrize("as_categories", [False, True])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_awkward_file(case, as_categories):
    expect, data = case["expect"], cp.read(FOLDER / case["file"])
    if as_categories and "region" in data:
        data["region"] = data["region"].astype("category")
    if "error" in expect:
        with pytest.raises(cp.CutpointsError) as raised:
            run(case, data)
        assert_mentions(str(raised.value), expect["error"])
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit, predicted = run(case, data)

    said = " ".join(str(warning.message) for warning in caught)
    # That file's outliers are 99 and -999, which look like codes for no answer.
    expect = expect | {"warning": ["'x'", "-999"]} if case["id"] == "outlier_cloglog" else expect
    assert bool(said) == ("warning" in expect), said
    assert_mentions(said, expect.get("warning", []))
    assert fit.nobs == expect["nobs"]
    assert fit.loglik == pytest.approx(expect["loglik"], abs=1e-4)
    estimates, errors = (
        expect["coef"] | expect.get("cuts", {}),
        expect.get("se", {}) | expect.get("cuts_se", {}),
    )
    for name, slopes in expect.get("threshold_coef", {}).items():
        estimates |= {f"threshold[{cut}]:{name}": slope for cut, slope in slopes.items()}
        errors |= {
            f"threshold[{cut}]:{name}": se for cut, se in expect["threshold_se"][name].items()
        }
    for name, value in estimates.items():
        assert fit.params[name] == pytest.approx(value, abs=1e-3 * errors.get(name, fit.se[name]))
    assert fit.se[list(errors)].to_dict() == pytest.approx(errors, rel=1e-3)
    if "cuts" in expect:
        assert np.diff(fit.cutpoints) == pytest.approx(
            np.diff(list(expect["cuts"].values())), abs=1e-3
        )
    if predicted is not None:
        assert predicted.to_numpy() == pytest.approx(np.array(expect["predicted"]), abs=1e-5)
    assert fit.predict().isna().any(axis=1).sum() == expect.get("rows_with_crossing", 0)
