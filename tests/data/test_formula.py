"""Code inside formulas: what it may do, the names it can reach, and its limits."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from simulated import survey

import cutpoints as cp
from cutpoints.data.coding import Coding, spread_out
from cutpoints.data.formula import parse_terms

DATA = survey()


def columns(terms, fitted, new):
    coding = Coding.learn(parse_terms(terms, "terms"), pd.DataFrame({"x": fitted}, dtype=float))[0]
    raw = coding.columns(pd.DataFrame({"x": new}, dtype=float))
    return np.transpose([spread_out(column, len(new)) for column in raw])


@pytest.mark.parametrize(
    "term",
    [
        "I(x > x.median())",
        "I(x > np.median(x))",
        "I(x == max(x))",
        "C(x > x.quantile(0.9))",
        "I(x.clip(upper=x.quantile(0.999)))",
        "np.minimum(x, np.percentile(x, 99))",
        "I(x.rank())",
        "I(x.apply('rank'))",
        "I(x.where(x < 2, np.median))",
        "lag(x)",
        "I(x / len(x))",
        "I(x - x[0])",
        "I(x.values[::-1])",
        "I(rater.isin(school))",
        "I(x.groupby(sex).transform('mean'))",
        "I(rater.astype('category').cat.codes)",
        "np.mean([x, age])",
        "C(sex, Treatment(sex.mode()[0]))",
        "scale(x > x.median())",
        "scale(x, center=age)",
        "I(np.arange(400))",
    ],
)
def test_code_that_uses_other_rows_is_refused_in_any_row_order(term):
    for seed in range(6):
        with pytest.raises(cp.ModelError, match="depends on the other rows"):
            cp.Ordinal(f"answer ~ {term}", DATA.sample(frac=1, random_state=seed))


@pytest.mark.parametrize(
    "term",
    [
        "I((x > 0) & (age < 50))",
        "np.where(sex == 'male', x, 0)",
        "np.log1p(abs(x))",
        "I(x.clip(-1, 1).round(1))",
        "I(rater.isin([1, 2]).astype(int))",
        "I(sex.map({'male': 2, 'female': 5}).astype(float))",
        "I(sex.str.startswith('m'))",
        "C(np.digitize(age, [30, 50]))",
        "np.select([x < -1, x < 1], [0, x], 3)",
        "np.mean([x, age], axis=0)",
        "I(poly(x, 2)[:, 1])",
        "bs(x, knots=[x.median()])",
        "scale(x, center=x.median())",
        "I(center(x) * center(x))",
        "ns(age, 3):sex",
        "log(Q('age'))",
        "np.polyval([1, 2, 0], x.astype(np.float64))",
        "2:x",
    ],
)
def test_row_wise_code_gives_a_row_the_same_value_alone(term):
    fit = cp.Ordinal(f"answer ~ {term}", DATA).fit()
    alone = [fit.predict(DATA.iloc[[row]]) for row in range(0, 400, 100)]
    assert pd.concat(alone).to_numpy() == pytest.approx(fit.predict().to_numpy()[::100])


@pytest.mark.parametrize(
    "names",
    [
        ("`spend (€)`", "`spend ($)`"),
        ("`a b`", "a_b"),
        ("`a b`", "`a b c`"),
        ("class", "m²"),
        ("`class`", "`m²`"),
        ("µg", "μg"),
        ("`in`", '`it\'s (a) "b"`'),
        ("scale", "ns"),
    ],
)
def test_any_name_works_inside_a_call(names):
    data = DATA.rename(columns={"age": names[0].strip("`"), "x": names[1].strip("`")})
    terms = "scale({0}) + scale({1}) + ns({0}, 2):{1}"
    fit = cp.Ordinal("answer ~ " + terms.format(*names), data).fit()
    plain = cp.Ordinal("answer ~ " + terms.format("age", "x"), DATA).fit()

    assert fit.params.to_numpy() == pytest.approx(plain.params.to_numpy())
    assert fit.predict(data[:3]).to_numpy() == pytest.approx(plain.predict()[:3].to_numpy())
    assert names[1].strip("`") in fit.coef.index[1]


def test_a_keyword_can_be_a_factor_a_grouping_and_an_end_of_a_range():
    data = DATA.assign(**{"class": DATA["rater"], "from": DATA["answer"], "to": DATA["answer"]})
    fit = cp.Ordinal("between(from, to) ~ C(class)", data).fit()
    plain = cp.Ordinal("answer ~ C(rater)", DATA).fit()
    assert list(fit.coef.index) == [name.replace("rater", "class") for name in plain.coef.index]
    assert fit.loglik == pytest.approx(plain.loglik)
    assert "class" in str(cp.Ordinal("answer ~ x + (1 | class)", data))


# R 4.5.3: predict(ns(x, ...), c(-2, 0.5, 4, 20)), the second and last rows.
TIED = [0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 3, 3, 5, 8, 13, 13, 13, 13]
R_SPLINES = {
    "ns(x)": [[0.0308378356], [1.2335134242]],
    "ns(x, 2)": [[0.0835250486, -0.0440577704], [-0.2204908422, 1.9741379979]],
    "ns(x, df=3)": [
        [-0.1122388043, 0.2764601974, -0.1585037643],
        [-1.1616851024, 0.4726994587, 1.6889856437],
    ],
    "ns(x, 5)": [
        [0.2026700035, 0.0028923939, -0.0935146182, 0.5610877091, -0.4675730910],
        [0, 0, -1.9435483871, 1.1612903226, 1.7822580645],
    ],
    "ns(x, knots=[2, 6], lower_bound=1, upper_bound=10)": [
        [0.0659062163, -0.1977186488, 0.1318124325],
        [-2.8214285714, 0.9642857143, 2.8571428571],
    ],
    "ns(x, 2, lower_bound=1, upper_bound=10)": [
        [-0.1094829447, 0.0615841564],
        [-0.7084193354, 3.2734858762],
    ],
}


@pytest.mark.parametrize("term", R_SPLINES)
def test_the_natural_spline_is_that_of_r(term):
    assert columns(term, TIED, [0.5, 20]) == pytest.approx(np.array(R_SPLINES[term]), abs=1e-9)


def test_a_spline_with_no_room_for_its_knots_says_so():
    with pytest.raises(cp.ModelError, match="choose the knots yourself"):
        columns("ns(x, 2)", [0] * 9 + [1, 2], [1])


@pytest.mark.parametrize(
    "terms",
    [
        "poly(x, 3000)",
        "poly(x, degree=10**9, raw=True)",
        "bs(x, df=3000)",
        "bs(x, degree=3000)",
        "cr(x, knots=np.linspace(-1, 1, 3000))",
        "ns(x, 3000)",
        "hashed(sex, levels=10**9)",
        "poly(x, 20):poly(age, 20):ns(x, 20)",
        "C(x * 1)",
        "x + C(x)",
        "(x + age + sex)**30",
        pytest.param(" + ".join(f"x{k}" for k in range(20_000)), id="long sum"),
        " * ".join(f"I(x + {k})" for k in range(30)),
    ],
)
def test_absurd_sizes_are_refused_before_the_memory_is_spent(terms):
    rng = np.random.default_rng(0)
    data = DATA.sample(5000, replace=True, random_state=0).assign(x=rng.normal(size=5000))
    cp.Ordinal("answer ~ ns(x, 2)", DATA)  # Imports are not what is measured.
    tracemalloc.start()
    try:
        with pytest.raises(cp.CutpointsError, match=r"limit is|may have 1,000|multiplies out"):
            cp.Ordinal(f"answer ~ {terms}", data)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_polars_columns_of_128_bits_are_read():
    table = pl.from_pandas(DATA[["answer", "rater"]]).with_columns(
        pl.col("rater").cast(pl.Int128),
        id=pl.Series([2**100 + k for k in range(400)], dtype=pl.Int128),
        nested=pl.Series([[1]] * 400, dtype=pl.List(pl.UInt128)),
    )
    expected = cp.Ordinal("answer ~ rater", DATA).fit().loglik
    for data in (table, table.lazy(), table.to_dict()):
        assert cp.Ordinal("answer ~ rater", data).fit().loglik == pytest.approx(expected)
