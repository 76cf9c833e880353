"""The shares command, --where and --labels, and columns by pattern, number and fragment."""

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp

PAY, BOSS = "Do you agree? [I am paid fairly]", "Do you agree? [My manager listens]"
TEAM = "Which department, of these, are you in?"
rng = np.random.default_rng(1)
STAFF = pd.DataFrame({TEAM: rng.choice(["IT", "Sales"], 200), "years": rng.integers(0, 9, 200)})
STAFF[[PAY, BOSS]] = rng.integers(1, 6, (200, 2))


@pytest.fixture
def staff(tmp_path):
    STAFF.to_csv(tmp_path / "staff.csv", index=False)
    return tmp_path / "staff.csv"


def test_shares_are_the_librarys(run, staff):
    found = run(f"shares {staff} 'do you*' --by 1 --at-least 4 --where 'year > 2' --json").json
    result = cp.shares(STAFF[STAFF["years"] > 2], [PAY, BOSS], TEAM, at_least=4)
    pd.testing.assert_frame_equal(pd.DataFrame(found["shares"]["table"]), result.tidy())
    assert [row["p_value"] for row in found["test"]["table"]] == list(result.test().table.p_value)


def test_a_formula_and_a_condition_take_fragments_and_numbers(run, staff):
    outcome = run(f"""fit {staff} 'paid ~ log(#2 + 1)' --where "department = 'IT'" --json""")
    fit = cp.Ordinal(f"`{PAY}` ~ log(years + 1)", STAFF[STAFF[TEAM] == "IT"]).fit()
    assert outcome.json["params"] == pytest.approx(fit.params.to_dict())
    assert f"'paid' is column '{PAY}'" in outcome.err


def test_labels(run, staff):
    out = run(f"fit {staff} 'paid ~ department' --labels 1=Team,1:Sales=Shops,years=Tenure").out
    assert "Team: Shops" in out


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("agree", f"fits 2 columns: #3 '{PAY}'; #4"),
        ("age", "no column 'age'"),
        ("5", "the file has 4"),
        ("paid --where 'department == manager'", "text needs quotes"),
        ("paid --at-least 6", "(--at-least)"),
    ],
)
def test_refusals(run, staff, typed, message):
    assert message in run(f"shares {staff} {typed}").error()
