"""The defaults that keep results right, and the errors for input that cannot be used."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated import MULTILEVEL, SINGLE_LEVEL, model, survey

import cutpoints as cp

DATA = survey()


@pytest.mark.parametrize("kind", [*SINGLE_LEVEL, *MULTILEVEL])
def test_units_change_nothing(kind):
    # The amended form and an offset beside a scale depend on the origin, but never on the unit.
    origin = 0 if kind in ("amended chopit", "offset and counts") else 1990
    moved = DATA.assign(x=DATA["x"] * 1e6, age=DATA["age"] / 12 + origin)
    first, second = model(kind).fit(), model(kind, moved).fit()

    assert second.loglik == pytest.approx(first.loglik, abs=1e-6)
    assert second.predict().to_numpy() == pytest.approx(first.predict().to_numpy(), abs=1e-5)
    if "x" in first.coef and kind != "scale":
        assert second.coef["x"] * 1e6 == pytest.approx(first.coef["x"], rel=1e-4)


@pytest.mark.parametrize("kind", [*SINGLE_LEVEL, "intercept", "crossed", "two questions"])
def test_counts_equal_expanded_rows(kind):
    expanded = DATA.loc[DATA.index.repeat(DATA["people"])]
    first, second = model(kind, counts="people").fit(), model(kind, expanded, counts=None).fit()

    assert (first.nobs, first.bic) == (second.nobs, pytest.approx(second.bic))
    pd.testing.assert_frame_equal(first.tidy(), second.tidy(), rtol=1e-4, atol=1e-6)


def test_transforms_learn_from_people_and_not_from_rows():
    formula = "answer ~ scale(age) + bs(x, df=4)"
    expanded = cp.Ordinal(formula, DATA.loc[DATA.index.repeat(DATA["people"])]).fit()
    pd.testing.assert_series_equal(
        cp.Ordinal(formula, DATA, counts="people").fit().params, expanded.params
    )


@given(
    terms=st.lists(
        st.sampled_from(
            ["x", "sex", "country", "x:sex", "C(rater)", "log(age)", "sex:country", "flag"]
        ),
        min_size=1,
        max_size=4,
        unique=True,
    )
)
def test_columns_are_those_of_formulaic(terms):
    from formulaic import model_matrix

    data, side = DATA.assign(flag=DATA["x"] > 0.3), " + ".join(terms)
    matrix = model_matrix(side, data).drop(columns="Intercept")
    fit = cp.Ordinal(f"answer ~ {side}", data).fit()
    assert list(fit.coef.index) == list(matrix.columns)
    assert fit.latent_mean()["estimate"].to_numpy() == pytest.approx(matrix.to_numpy() @ fit.coef)


def test_rows_are_dropped_before_any_transform_and_keep_their_labels():
    data = DATA.set_axis(["same"] * 200 + list(range(200))).assign(
        age=lambda d: d["age"].mask(np.arange(400) % 10 == 0)
    )
    fit = cp.Ordinal("answer ~ center(age)", data).fit()

    assert fit.params.to_numpy() == pytest.approx(
        cp.Ordinal("answer ~ center(age)", data.dropna(subset="age")).fit().params
    )
    assert fit.predict().index.equals(data.dropna(subset="age").index)
    assert fit.predict(data).isna().all(axis=1).sum() == 40
    assert "360 of 400 rows used; 40 dropped. Missing: age 40." in str(fit)


def test_missing_codes_for_each_column():
    data = DATA.assign(
        age=DATA["age"].mask(DATA.index < 5, 999), answer=DATA["answer"].mask(DATA.index > 389, 9)
    )
    fit = cp.Ordinal("answer ~ age", data, missing={"Age": [999], "answer": [9]}).fit()
    assert fit.params.to_numpy() == pytest.approx(
        cp.Ordinal("answer ~ age", DATA[5:390]).fit().params
    )
    assert fit.predict({"age": 999}).isna().all(axis=None)


def test_later_edits_to_the_data_do_not_reach_the_model():
    data = DATA.copy()
    ready = cp.Ordinal("answer ~ x", data)
    data.loc[:, "x"] = 0.0
    data.loc[:50, "answer"] = 1
    assert ready.fit().loglik == cp.Ordinal("answer ~ x", DATA).fit().loglik


def test_an_unused_level_has_no_probability_in_a_fit_but_some_in_a_posterior():
    ready = cp.Ordinal("answer ~ x", DATA, levels=[1, 2, 2.5, 3, 4])
    with pytest.warns(cp.CutpointsWarning, match="Nobody chose '2.5'"):
        fit = ready.fit()
    assert (fit.predict()[2.5] == 0).all()
    assert fit.predict().sum(axis=1).to_numpy() == pytest.approx(1)
    assert (ready.sample(seed=1).predict()[2.5] > 0).all()


@pytest.mark.parametrize(
    ("link", "mirror"), [("logit", "logit"), ("cloglog", "loglog"), ("cauchit", "cauchit")]
)
def test_reversing_the_levels_mirrors_the_fit(link, mirror):
    up = cp.Ordinal("answer ~ x + sex", DATA, link=link).fit()
    down = cp.Ordinal("answer ~ x + sex", DATA, link=mirror, levels=[4, 3, 2, 1]).fit()
    assert down.coef.to_numpy() == pytest.approx(-up.coef.to_numpy())
    assert down.cutpoints.to_numpy() == pytest.approx(-up.cutpoints.to_numpy()[::-1])


def test_a_missing_mean_predictor_keeps_the_vignettes():
    data = DATA.assign(x=DATA["x"].mask(DATA.index >= 300))
    options = {"vignettes": ["mild", "severe"], "thresholds": "~ country"}
    blanked = DATA.assign(answer=DATA["answer"].mask(DATA.index >= 300))
    fit = cp.Chopit("answer ~ x + country", data, **options).fit()
    assert fit.nobs == 400
    assert fit.loglik == pytest.approx(
        cp.Chopit("answer ~ x + country", blanked, **options).fit().loglik
    )
    assert fit.predict()[300:].isna().all(axis=None)
    assert fit.predict(question="mild").notna().all(axis=None)


IDS = DATA.loc[DATA.index.repeat(5)].assign(id=[f"person {k}" for k in range(2_000)])
REFUSALS = [
    ("answer ~ agee", {}, "Did you mean 'age'"),
    ("answer ~ x", {"link": "probt"}, "Did you mean 'probit'"),
    ("answer ~ x", {"thresholds": "equidistant"}, "spacing='equidistant'"),
    ("answer ~ x", {"counts": "weight"}, "weights="),
    ("answer ~ x", {"weights": DATA["weight"]}, "name of a column"),
    ("answer ~ x", {"offset": "sex"}, "'sex' must hold finite numbers"),
    ("answer ~ x + (", {}, "cannot be read"),
    ("answer", {}, "with a ~"),
    ("~ x", {}, "needs the answer"),
    ("log(answer) ~ x", {}, "must name the answer"),
    ("answer ~ x | sex", {}, r"like \(1 \| country\)"),
    ("answer ~ answer", {}, "both an answer and a predictor"),
    ("answer ~ I(x - x.mean())", {}, "depends on the other rows"),
    ("answer ~ nonsense(x)", {}, "cannot be computed"),
    ("answer + second ~ x", {}, "several answers"),
    ("answer ~ x + country", {"thresholds": "~ country"}, "not identified: 'country'"),
    (
        "answer ~ I(2 * age)",
        {"thresholds": "~ age", "form": "amended"},
        r"not identified: 'I\(2 \* age\)'",
    ),
    (
        "answer ~ 1",
        {"thresholds": "~ sex", "form": "linear", "scale": "~ sex"},
        r"not identified.*scale:sex",
    ),
    ("score ~ x", {"thresholds": "~ sex"}, "limit is 101"),
    ("answer ~ x + (1 | school) + (1 | school)", {}, "twice"),
    ("answer ~ x", {"strata": "country", "cluster": "country"}, "single sampling unit"),
]


@pytest.mark.parametrize(("formula", "options", "message"), REFUSALS)
def test_refusals_name_the_cause(formula, options, message):
    with pytest.raises(cp.CutpointsError, match=message):
        cp.Ordinal(formula, DATA, **options).fit()


@pytest.mark.parametrize("term", ["id", "C(id)", "id:x"])
def test_an_identifier_is_refused_as_a_factor(term):
    with pytest.raises(cp.DataError, match="'id' has 2,000 different values"):
        cp.Ordinal(f"answer ~ x + {term}", IDS)


def test_a_group_with_no_vignettes_is_not_identified():
    data = DATA.assign(
        **{name: DATA[name].mask(DATA["country"] == "C") for name in ("mild", "severe")}
    )
    ready = cp.Chopit("answer ~ country", data, vignettes=["mild", "severe"])
    for estimate in (ready.fit, ready.sample):
        with pytest.raises(cp.ModelError, match=r"not identified.*country\[T.C\]"):
            estimate()


def test_new_rows_are_checked():
    fit = cp.Ordinal("answer ~ log(age) + sex + C(rater)", DATA).fit()
    person = {"age": 30, "sex": "male", "rater": 2}
    assert fit.predict(person | {"sex": " MALE", "rater": "2"}).equals(fit.predict(person))
    for change, message in [
        ({"rater": 9}, "'rater' has '9'"),
        ({"age": "old"}, "held numbers"),
        ({"age": 0}, "finite"),
        ({"sex": 1}, "'sex' has '1'"),
    ]:
        with pytest.raises(cp.DataError, match=message):
            fit.predict(person | change)
    with pytest.raises(cp.DataError, match="needs a value for 'sex'"):
        fit.predict({"age": 30, "rater": 2})


def test_levels_by_name_are_never_ignored():
    reversed_fit = cp.Ordinal("answer ~ x", DATA, levels={"Answer": [4, 3, 2, 1]}).fit()
    assert reversed_fit.coef["x"] == pytest.approx(-cp.Ordinal("answer ~ x", DATA).fit().coef["x"])
    with pytest.raises(cp.CutpointsError, match=r"given for '4'.*'answer'"):
        cp.Ordinal("answer ~ x", DATA, levels={4: "top"})


@pytest.mark.parametrize(
    ("terms", "advice"),
    [
        ("age + age^2", "I(age**2)"),
        ("age**2", "I(age**2)"),
        ("age * age", "I(age**2)"),
        ("x + log(age)^2", "I(age**2)"),
        ("I(age^2)", "I(age**2)"),
        ("as.factor(rater)", "C(name)"),
        ("relevel(sex, 'male')", "Treatment"),
        ("i.rater", "C(rater)"),
    ],
)
def test_other_programs_formulas_are_translated_not_misread(terms, advice):
    with pytest.raises(cp.CutpointsError) as raised:
        cp.Ordinal(f"answer ~ {terms}", DATA)
    assert advice in str(raised.value)


@pytest.mark.parametrize(
    ("terms", "count"),
    [
        ("(age + x)^2", 3),
        ("age + I(age**2) + I(x * x)", 3),
        ("cr(age, df=3, constraints='center')", 3),
        ("C(country, Treatment('B'))", 2),
    ],
)
def test_powers_that_mean_something_are_kept(terms, count):
    assert len(cp.Ordinal(f"answer ~ {terms}", DATA).fit().coef) == count


def test_identifiers_that_differ_by_case_stay_apart():
    names = np.array([a + b for a in "aAbBc" for b in "xXyY"])
    data = DATA.assign(code=names[DATA["school"]])
    by_code, by_number = (cp.Ordinal("answer ~ x", data, cluster=c) for c in ("code", "school"))
    assert by_code.fit().se.to_numpy() == pytest.approx(by_number.fit().se.to_numpy())


@pytest.mark.parametrize(
    "analysis",
    [
        lambda data, **options: (
            model("plain", data, **options).fit().average_probabilities(by="age")
        ),
        lambda data, **options: cp.rank(data, "answer", ["mild"], **options).distribution("age"),
    ],
)
def test_counts_bin_a_number_as_the_expanded_rows_do(analysis):
    data = DATA.assign(people=np.where(DATA["age"] < 30, 9, 1))
    expanded = data.loc[data.index.repeat(data["people"])]
    counted = analysis(data, counts="people").tidy()
    pd.testing.assert_frame_equal(counted, analysis(expanded).tidy(), rtol=1e-5)


@pytest.mark.parametrize("silent", ["A", "C"])
@pytest.mark.parametrize("terms", ["x + country", "x + b + c"])
def test_a_group_that_rated_only_vignettes_has_cut_points_but_no_level(silent, terms):
    data = DATA.assign(b=DATA["country"] == "B", c=DATA["country"] == "C")
    unrated = data["country"] == silent
    data["answer"] = data["answer"].mask(unrated)
    with pytest.warns(cp.CutpointsWarning, match="Dropped|only vignettes"):
        fit = cp.Chopit(f"answer ~ {terms}", data, vignettes=["mild", "severe"]).fit()

    assert fit.predict().isna().all(axis=1).equals(unrated)
    assert fit.thresholds().notna().all(axis=None)
    assert fit.predict(question="mild").notna().all(axis=None)
    assert silent not in fit.split_gap("country").tidy().reset_index().to_numpy().ravel().tolist()
    with pytest.raises(cp.CutpointsError, match="only vignettes"):
        fit.versus(data[unrated].iloc[0], data[~unrated].iloc[0])


@pytest.mark.parametrize("groups", ["known", "new", "population"])
def test_separation_is_infinite_for_any_group(groups):
    data = DATA.assign(keen=1.0 * ((DATA["answer"] == 4) & (DATA.index % 5 == 0)))
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit = cp.Ordinal("answer ~ keen + (1 | school)", data).fit()
    means = fit.latent_mean({"keen": [0, 1], "school": [3, 3]}, groups=groups)["estimate"]
    assert list(np.isinf(means)) == [False, True]


def test_a_plain_sum_means_what_the_parser_says():
    plain, parsed = (cp.Ordinal(f"answer ~ x + sex + x{end}", DATA) for end in ("", " + 1"))
    assert plain._problem.spec.mean == parsed._problem.spec.mean
    assert plain.fit().params.equals(parsed.fit().params)
