import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import special
from support import classical_model, reference

import cutpoints as cp

NUMBERS = ["estimate", "se", "low", "high"]


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 600).astype(float),
            "income": np.exp(rng.normal(0, 4, 600)),
            "kids": rng.poisson(1.5, 600),
            "sex": rng.integers(1, 3, 600),
            "land": rng.choice(["a", "b", "c"], 600),
            "n": rng.integers(1, 4, 600),
        }
    )
    coef = {"age": 0.02, "log(income)": 0.1, "sex": 0.4, "land[T.b]": 0.5}
    vignettes = {"v1": 1.0, "v2": 2.2}
    return cp.simulate(people, coef=coef, cutpoints=[0.8, 1.7, 2.6], vignettes=vignettes, seed=1)


def estimates(result):
    return result.tidy()["estimate"].to_numpy()


def mean_prediction(fit, data, weights=None, question=None, **setting):
    values = fit.predict(data.assign(**setting), question=question)
    return np.average(values, axis=0, weights=weights)


def slope(fit, data, name, down, up, **options):
    above, below = (fit.predict(data.assign(**{name: x}), **options) for x in (up, down))
    return (above - below).div(up - down, axis=0).mean().to_numpy()


@pytest.mark.parametrize("name", ["wvs_ame", "wvs_scale_ame"])
def test_effects_agree_with_r(name):
    case = reference(f"classical/{name}")
    table = classical_model(case).fit().marginal_effects().tidy()
    expected = case["average_marginal_effects"]["effects"]
    assert list(table.columns) == ["term", "answer", *NUMBERS]
    assert list(table["term"].unique()) == list(expected)
    for term, rows in table.groupby("term"):
        assert list(rows["answer"]) == case["levels"]
        for column in ("estimate", "se"):
            assert list(rows[column]) == pytest.approx(expected[term][column], rel=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"link": "cauchit"},
        {"scale": "~ age + land", "link": "cloglog"},
        {"thresholds": "~ kids:age"},
        {"thresholds": "~ kids", "form": "linear"},
        {"spacing": "equidistant", "offset": "kids"},
    ],
)
def test_effects_follow_a_variable_everywhere(survey, options):
    fit = cp.Ordinal("answer ~ age * land + I(age ** 2) + sex", survey, **options).fit()
    age = survey["age"]
    assert estimates(fit.marginal_effects("age")) == pytest.approx(
        slope(fit, survey, "age", age - 1e-4, age + 1e-4), abs=1e-9
    )
    lands = [mean_prediction(fit, survey, land=land) for land in "abc"]
    assert estimates(fit.marginal_effects("land")) == pytest.approx(
        np.r_[lands[1] - lands[0], lands[2] - lands[0]]
    )
    assert estimates(fit.marginal_effects("sex")) == pytest.approx(
        mean_prediction(fit, survey, sex=2) - mean_prediction(fit, survey, sex=1)
    )


def test_a_log_of_values_near_zero_has_its_exact_slope(survey):
    fit = cp.Ordinal("answer ~ log(income)", survey).fit()
    below = fit.predict().cumsum(axis=1).to_numpy()
    by_cut = -below * (1 - below) * fit.coef.iloc[0] / survey[["income"]].to_numpy()
    expected = np.diff(by_cut, prepend=0, axis=1).mean(axis=0)
    assert estimates(fit.marginal_effects()) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("term", ["bs(age, df=5)", "cr(age, df=3, constraints='center')"])
def test_splines_have_slopes_at_their_boundary_knots(survey, term):
    fit, age = cp.Ordinal(f"answer ~ {term}", survey).fit(), survey["age"]
    down, up = ((age + by).clip(age.min(), age.max()) for by in (-1e-6, 1e-6))
    expected = slope(fit, survey, "age", down, up)
    assert estimates(fit.marginal_effects()) == pytest.approx(expected, abs=1e-8)
    assert np.isfinite(estimates(fit.marginal_effects(at={"age": [18, 79]}))).all()


def test_an_infinite_slope_is_refused_or_left_out(survey):
    fit = cp.Ordinal("answer ~ np.sqrt(kids) + age", survey).fit()
    with pytest.raises(cp.CutpointsError, match="no finite slope at kids = 0"):
        fit.marginal_effects("kids")
    with pytest.warns(cp.CutpointsWarning, match="no finite slope"):
        assert set(fit.marginal_effects().tidy()["term"]) == {"age"}
    assert np.isfinite(estimates(fit.marginal_effects("kids", at={"kids": 1}))).all()


def test_rows_at_a_jump_do_not_blow_up_the_slope(survey):
    fit, age = cp.Ordinal("answer ~ age + I(age >= 50)", survey).fit(), survey["age"]
    with pytest.warns(cp.CutpointsWarning, match="leaves out the jumps"):
        found = estimates(fit.marginal_effects())
    assert found == pytest.approx(slope(fit, survey, "age", age, age + 1e-6), abs=1e-8)


@pytest.mark.parametrize("term", ["I(age >= 50)", "C(age // 20)", "np.floor(age / 10)"])
def test_a_pure_step_points_to_contrasts(survey, term):
    fit = cp.Ordinal(f"answer ~ {term}", survey).fit()
    with pytest.raises(cp.CutpointsError, match="contrast"):
        fit.marginal_effects()
    assert estimates(fit.contrast("age", 30, 60))[-1] > 0.05


def test_a_chosen_reference_level_is_kept(survey):
    fit = cp.Ordinal("answer ~ C(land, contr.treatment('b'))", survey).fit()
    effects = fit.marginal_effects()
    assert list(effects.tidy()["term"].unique()) == list(fit.coef.index)
    assert estimates(effects)[:4] == pytest.approx(estimates(fit.contrast("land", "b", "a")))


def test_groups_and_settings(survey):
    fit = cp.Ordinal("answer ~ age * land + sex", survey, weights="n").fit()
    table = fit.contrast("sex", 1, 2, by="land", at={"age": [30, 60]}).tidy()
    assert list(table.columns) == ["term", "group", "age", "answer", *NUMBERS]
    for (land, age), rows in table.groupby(["group", "age"]):
        own = survey[survey["land"] == land]
        one, two = (mean_prediction(fit, own, own["n"], age=age, sex=sex) for sex in (1, 2))
        assert rows["estimate"].to_numpy() == pytest.approx(two - one)
    settings = fit.contrast({}, {"age": 60, "land": "B"})
    assert estimates(settings) == pytest.approx(
        mean_prediction(fit, survey, survey["n"], age=60, land="b")
        - mean_prediction(fit, survey, survey["n"])
    )


def test_a_fully_set_average_is_one_persons_prediction(survey):
    fit = cp.Ordinal("answer ~ age + land", survey, scale="~ land").fit()
    person = {"age": 40, "land": "c"}
    table = fit.average_probabilities(at=person, level=0.8).tidy()
    assert table[NUMBERS].to_numpy() == pytest.approx(
        fit.predict_intervals(person, level=0.8).to_numpy()
    )


def test_counts_equal_the_expanded_rows(survey):
    formula, expanded = "answer ~ bs(age, df=4) + land", survey.loc[survey.index.repeat(survey.n)]
    counted = cp.Ordinal(formula, survey, counts="n").fit().marginal_effects(by="sex")
    repeated = cp.Ordinal(formula, expanded).fit().marginal_effects(by="sex")
    pd.testing.assert_frame_equal(counted.tidy(), repeated.tidy(), atol=1e-8)


def test_chopit_averages_the_rows_that_have_every_predictor(survey):
    data = survey.assign(age=survey["age"].mask(survey.index < 50))
    fit = cp.Chopit("answer ~ age + sex", data, vignettes=["v1", "v2"], thresholds="~ sex").fit()
    for question, rows in (("answer", data[50:]), ("v1", data)):
        one, two = (mean_prediction(fit, rows, question=question, sex=sex) for sex in (1, 2))
        assert estimates(fit.marginal_effects("sex", question=question)) == pytest.approx(two - one)


@pytest.mark.parametrize("rows", [300, 6_000])
def test_a_posterior_summarises_each_draws_effect_and_pickles(rows):
    people = pd.DataFrame({"x": np.exp(np.random.default_rng(1).normal(0, 1.5, rows))})
    data = cp.simulate(people, coef={"log(x)": 0.5}, cutpoints=[-1, 1], seed=1)
    posterior = cp.Ordinal("answer ~ log(x)", data).sample(draws=250, seed=1)
    beta, _, cut = posterior.draws.reshape(-1, 3).T[:, :, None]
    below = special.expit(cut - beta * np.log(data["x"].to_numpy()))
    top = (below * (1 - below) * beta / data["x"].to_numpy()).mean(axis=1)
    effects = pickle.loads(pickle.dumps(posterior.marginal_effects()))
    expected = [top.mean(), top.std(ddof=1), *np.quantile(top, [0.025, 0.975])]
    # Over many rows, a subsample supplies the second-order part.
    slack = top.std() * (1e-4 if rows < 1_000 else 0.02)
    assert list(effects.tidy()[NUMBERS].iloc[-1]) == pytest.approx(expected, abs=slack)
    assert "Average marginal effects on answer" in repr(effects)


def test_group_effects_are_averaged_over(survey):
    data = survey.assign(town=survey.index % 25)
    data = cp.simulate(data, coef={"age": 0.03}, cutpoints=[1, 2], group_sd={"town": 1}, seed=1)
    fit, age = cp.Ordinal("answer ~ age + (1 | town)", data).fit(), data["age"]
    for groups in (None, "population"):
        expected = slope(fit, data, "age", age - 1e-4, age + 1e-4, groups="population")
        assert estimates(fit.marginal_effects(groups=groups)) == pytest.approx(expected, abs=1e-8)


def test_unused_levels_and_separation(survey):
    data = survey.assign(answer=survey["answer"].mask(survey["land"] == "c", 4))
    with pytest.warns(cp.CutpointsWarning):
        fit = cp.Ordinal("answer ~ age + land", data, levels=[0, 1, 2, 3, 4]).fit()
    table = fit.marginal_effects().tidy().set_index(["term", "answer"])
    assert np.isfinite(table).all().all()
    assert (table.xs(0, level="answer") == 0).all().all()
    top = mean_prediction(fit, data, land="a")[-1]
    assert table.loc[("land[T.c]", 4), "estimate"] == pytest.approx(1 - top)


def test_dropped_columns_are_not_passed_off_as_no_effect(survey):
    data = survey[(survey["land"] != "c") | (survey["sex"] == 1)].assign(months=12 * survey["age"])
    with pytest.warns(cp.CutpointsWarning, match="Dropped"):
        fit = cp.Ordinal("answer ~ age + months + land * C(sex)", data).fit()
    with pytest.warns(cp.CutpointsWarning, match="the data cannot check"):
        assert "months" not in set(fit.marginal_effects().tidy()["term"])
    with pytest.raises(cp.CutpointsError, match="dropped from the model"):
        fit.marginal_effects("months")


def test_settings_that_cross_the_thresholds_are_blank(survey):
    fit = cp.Ordinal("answer ~ sex", survey, thresholds="~ age", form="linear").fit()
    with pytest.warns(cp.CutpointsWarning, match="cross"):
        table = fit.marginal_effects("sex", at={"age": [-1e5, 40, 1e5]}).tidy()
    assert table.loc[table["age"] == 40, NUMBERS].notna().all().all()
    assert table[NUMBERS].isna().all(axis=1).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.marginal_effects("agee"), "Did you mean 'age'"),
        (lambda fit: fit.marginal_effects(at={"kids": 1}), "not one of the model's variables"),
        (lambda fit: fit.marginal_effects(at={"land": "z"}), "has not seen"),
        (lambda fit: fit.marginal_effects(at={"age": np.nan}), "missing"),
        (lambda fit: fit.marginal_effects(at="means"), "takes a dict"),
        (lambda fit: fit.marginal_effects(by="nowhere"), "nowhere"),
        (lambda fit: fit.marginal_effects(level=95), "between 0 and 1"),
        (lambda fit: fit.marginal_effects(question="v1"), "no question"),
        (lambda fit: fit.contrast("age", 30), "two values"),
    ],
)
def test_bad_requests_name_the_cause(survey, call, message):
    with pytest.raises(cp.CutpointsError, match=message):
        call(cp.Ordinal("answer ~ age + land", survey).fit())


def test_memory_does_not_grow_with_the_number_of_scenarios():
    rows, names = 5_000, [f"x{k}" for k in range(20)]
    data = cp.simulate(rows, coef=dict.fromkeys(names, 0.1), cutpoints=[-1, 1], seed=1)
    fit = cp.Ordinal("answer ~ " + " + ".join(names), data).fit()
    tracemalloc.start()
    fit.marginal_effects()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * rows * len(names) * 8
