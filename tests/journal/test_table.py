"""Models side by side: every number is its result's own, in the row that its label names."""

import pickle

import numpy as np
import pandas as pd
import pytest
import simulated

import cutpoints as cp
from cutpoints.documents.parts import Grid

DATA = simulated.survey()


def fit(formula, data=DATA, **options):
    return cp.Ordinal(formula, data, **options).fit()


def rows(table):
    (grid,) = [block for block in table.blocks() if isinstance(block, Grid)]
    return [[cell.text for cell in row.cells] for row in grid.rows]


def labelled(table):
    return {label: cells for label, *cells in rows(table)}


@pytest.mark.filterwarnings("ignore::cutpoints.errors.CutpointsWarning")
@pytest.mark.parametrize("kind", [*simulated.SINGLE_LEVEL, "slope", "two questions"])
def test_every_parameter_stands_once_with_its_own_numbers(kind):
    result = simulated.model(kind, DATA).fit()
    table = cp.table(result)
    found, numbers = table.tidy().set_index("term"), ["estimate", "se", "low", "high", "p_value"]
    assert len(found) == len(result.params) == len(found.groupby(["panel", "label"]))
    pd.testing.assert_frame_equal(
        found.loc[result.params.index, numbers], result.tidy()[numbers], check_names=False
    )
    errors = [float(cell[1:-1]) for label, cell in rows(table) if not label]
    assert errors == pytest.approx(list(found["se"].dropna()), abs=5e-4)
    assert not found["label"].str.contains(r"\[").any()


def test_each_model_shows_its_own_reference_in_shared_rows():
    first = fit("answer ~ country")
    second = fit("answer ~ x + C(country, contr.treatment('B'))")
    shown = labelled(cp.table(first, second, stars=False))
    assert shown["A"] == ["ref.", f"{second.coef.iloc[1]:.3f}"]
    assert shown["B"] == [f"{first.coef['country[T.B]']:.3f}", "ref."]
    assert shown["x"][0] == ""


def test_interactions_share_a_row_only_if_they_mean_the_same():
    models = fit("answer ~ x*sex"), fit("answer ~ sex*x"), fit("answer ~ sex + x:sex")
    shown = labelled(cp.table(*models))
    first, second, nested = shown["x × sex: male"]
    assert first == second != "" and nested == ""
    assert shown["x × sex = male"][:2] == ["", ""]


def test_a_files_labels_are_used_however_awkward_the_names(tmp_path):
    import pyreadstat

    data = DATA[["answer", "x", "age"]].assign(q2=DATA["country"].map({"A": 1, "B": 2, "C": 3}))
    pyreadstat.write_sav(
        data,
        tmp_path / "a.sav",
        column_labels={"answer": "Trust", "x": "Score", "age": "Score", "q2": "Region"},
        variable_value_labels={"q2": {1: "North: [old]", 2: "T.x", 3: "South]"}},
    )
    table = cp.table(fit("answer ~ age + q2*x", cp.read(tmp_path / "a.sav")))
    labels = [label for label, _ in rows(table) if label]
    assert labels[:9] == [
        *("Coefficients", "Score (age)", "Region", "North: [old]", "T.x", "South]", "Score (x)"),
        *("Region: T.x × Score (x)", "Region: South] × Score (x)"),
    ]
    assert str(table).startswith("Outcome: Trust")


def test_odds_ratios_are_those_of_the_two_by_two_table():
    counts = pd.DataFrame({"y": [0, 1, 0, 1], "arm": list("aabb"), "n": [300, 100, 200, 200]})
    result = cp.Ordinal("y ~ arm", counts, counts="n").fit(small_sample=False)
    low, high = 3 * np.exp(np.array([-1.959964, 1.959964]) * np.sqrt((1 / counts["n"]).sum()))
    shown = rows(cp.table(result, fit("y ~ 1", counts, counts="n"), odds_ratios=True))
    assert shown[3:5] == [["b", "3.000***", ""], ["", f"[{low:.3f}, {high:.3f}]", ""]]
    assert shown[6][:2] == ["0 | 1", f"{np.log(3):.3f}"]
    assert ["Observations", "800", "800"] in shown


def test_shifts_and_log_gaps_never_share_a_row():
    forms = [fit("answer ~ x", thresholds="~ sex", form=form) for form in ("linear", "exponential")]
    found = cp.table(*forms).tidy().groupby("panel")["model"].apply(list)
    assert found["Threshold 1 | 2 (shift)"] == ["(1)", "(2)"]
    assert found["Threshold 2 | 3 (shift)"] == ["(1)"]
    assert found["Threshold 2 | 3 (log gap)"] == ["(2)"]


def test_a_posterior_has_intervals_and_no_stars_and_a_design_has_no_likelihood():
    posterior = cp.Ordinal("answer ~ x", DATA).sample(seed=1)
    low, high = np.quantile(posterior.draws[..., 0], [0.05, 0.95])
    alone = cp.table(posterior, level=0.9)
    assert rows(alone)[2] == ["", f"[{low:.3f}, {high:.3f}]"]
    assert "*" not in str(alone) and "90% credible" in str(alone)
    shown = labelled(
        cp.table(posterior, fit("answer ~ x", weights="weight"), one := fit("answer ~ x"))
    )
    assert shown["AIC"] == ["", "", f"{one.aic:,.1f}"]
    assert shown["Standard errors"] == ["", "design-based", ""]


def test_tiny_dropped_and_infinite_estimates_say_so():
    data = DATA.assign(
        income=DATA["x"] * 1e5, twin=DATA["x"], best=DATA["answer"] * (DATA.index < 9) == 4
    )
    data.loc[:8, ["answer", "best"]] = 4, True
    with pytest.warns(cp.CutpointsWarning):
        result = fit("answer ~ income + twin + best", data)
    table = cp.table(Odd=result, Plain=fit("answer ~ sex"))
    shown = labelled(table)
    assert float(shown["income"][0].rstrip("*")) == pytest.approx(result.coef["income"], rel=0.01)
    assert shown["twin"][0] == "dropped" and "+inf" in str(table)
    assert all(f"Odd: {note}" in table.blocks() for note in result.notes)


def test_different_outcomes_are_named_and_what_is_omitted_is_listed():
    models = fit("answer ~ x + country"), fit("second ~ C(country)", DATA[:300])
    table = cp.table(*models, omit=["country", "cutpoints"])
    assert rows(table)[0] == ["Outcome", "answer", "second"]
    assert list(table.tidy()["term"]) == ["x"] and "ref." not in str(table)
    assert table.blocks()[-1].endswith("compared. Estimated but not shown: country, cutpoints.")


def test_a_fit_on_partitions_gives_the_same_table():
    partitions = pytest.importorskip("dask.dataframe").from_pandas(DATA, npartitions=2)
    formula = "answer ~ sex + C(age > 40)"
    table = cp.table(fit(formula, partitions))
    assert rows(table) == rows(cp.table(fit(formula)))
    assert labelled(table)["False"] == ["ref."]


def test_bad_requests_are_refused():
    probit = fit("answer ~ x", link="probit")
    for arguments, options, message in [
        ((), {}, "each result"),
        (([probit],), {}, "each result"),
        ((), {"Mine": probit, "odds_ratios": True}, "'Mine' has no odds ratios"),
        ((), {"title": probit}, "Capitalise"),
        ((probit,), {"(1)": probit}, "Name all"),
        ((probit,), {"omit": "cutpiont"}, "Did you mean 'cutpoint'"),
        ((probit,), {"digits": -1}, "whole number"),
        ((probit,), {"level": 95}, "between 0 and 1"),
    ]:
        with pytest.raises(cp.ModelError, match=message):
            cp.table(*arguments, **options)


def test_a_table_survives_pickling():
    table = cp.table(fit("answer ~ x"))
    assert str(pickle.loads(pickle.dumps(table))) == str(table)


def test_a_number_with_two_labelled_codes_says_which_way_it_runs():
    data = DATA.assign(arm=(DATA["x"] > 0) * 1)
    table = cp.table(fit("answer ~ arm", data, labels={"arm": {0: "Placebo", 1: "Drug"}}))
    assert table.tidy()["label"][0] == "arm (0 = Placebo, 1 = Drug)"
