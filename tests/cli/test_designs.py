"""Replicate weights and imputations on the command line."""

import pandas as pd
import pytest

import cutpoints as cp


def test_replicate_weights(run, survey):
    data = survey.assign(**{f"r{k}": 0.5 + (survey["town"] // 2**k % 2) for k in range(4)})
    data.to_csv("fay.csv", index=False)
    options = "--weights weight --replicates 'r0,r1,r2,r3' --replicate-method fay --rho 0.5"
    design = {"weights": "weight"}
    design["replicates"] = cp.Replicates(["r0", "r1", "r2", "r3"], "fay", rho=0.5, combined=False)
    found = run(f"fit fay.csv 'y ~ age' {options} --multipliers --json").json
    assert found["se"] == pytest.approx(cp.Ordinal("y ~ age", data, **design).fit().se.to_dict())
    rows = run(f"shares fay.csv y {options} --multipliers --json").json["shares"]["table"]
    assert [x["se"] for x in rows] == pytest.approx(cp.shares(data, "y", **design).tidy()["se"])
    assert "(--multipliers)" in run(f"fit fay.csv 'y ~ age' {options}").error()
    assert "only with --replicates" in run("fit fay.csv 'y ~ age' --rho 0.5").error()


def test_imputations(run, survey):
    tables = [survey.assign(age=survey["age"].mask(survey.index < 50, age)) for age in (30, 60)]
    pd.concat(dict(enumerate(tables, 1)), names=["imp", "id"]).to_csv("long.csv")
    found = run("fit long.csv 'y ~ age' --imputation imp --show effects --json").json
    assert found["se"] == pytest.approx(cp.Ordinal("y ~ age", tables).fit().se.to_dict())
    assert found["nobs"] == 500 and found["loglik"] is None and found["table"][0]["fmi"] > 0
    refusal = run("fit long.csv 'y ~ age' --imputation imp --show brant").error()
    assert "pools several imputations" in refusal
