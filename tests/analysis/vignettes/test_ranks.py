import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import reference, shared_path

from cutpoints.analysis.vignettes.ranks import scales
from cutpoints.api.ranks import rank, vignette_order
from cutpoints.errors import CutpointsError, CutpointsWarning

CASES = {
    "freedom": ("self", ["vign1", "vign3", "vign6"], ["sex", "age", "educ", "country"], None),
    "mexchn": ("xsayself", ["xsay5", "xsay3", "xsay1"], ["china", "age", "male", "educyrs"], [0]),
}
VIGNETTES = ["a", "b", "c"]


def survey(rows=300, seed=0):
    random = np.random.default_rng(seed)
    means = {"own": 3, "a": 2, "b": 3, "c": 4}
    answers = {k: random.normal(m, 1, rows).round().clip(1, 5) for k, m in means.items()}
    return pd.DataFrame(answers).assign(
        group=random.choice(["x", "y"], rows), people=random.integers(0, 4, rows)
    )


@pytest.mark.parametrize("kind", ["B", "C"])
@pytest.mark.parametrize("name", CASES)
def test_ranks_agree_with_r_anchors(name, kind):
    case = reference(f"vignettes/{name}_nonparametric")
    question, vignettes, covariates, missing = CASES[name]
    data = pd.read_csv(shared_path(case["data"])).dropna(subset=covariates)
    ranks = rank(data, question, vignettes=vignettes, kind=kind, missing=missing)
    expected = case[kind]

    assert ranks.nobs == case["rows_used"]["n"]
    found = {f"{low}-{high}": n for (low, high), n in ranks.intervals.value_counts().items()}
    assert found == expected["interval_counts"]
    # On these data the greedy allocation is also the exact one.
    for method in ("omit", "uniform", "minimum_entropy"):
        shares = expected["distribution"][method.replace("entropy", "entropy_greedy")]
        assert ranks.distribution(method=method).shares.iloc[0].tolist() == pytest.approx(shares)
    subsets = ranks.subsets().rename(columns={"minimum_entropy": "minimum_entropy_exact"})
    for column in ("minimum_entropy_exact", "interval_cases", "mean_span"):
        wanted = {subset: row[column] for subset, row in expected["subsets"].items()}
        assert subsets[column].to_dict() == pytest.approx(wanted, rel=1e-12)


def test_order_agrees_with_r_anchors():
    expected = reference("vignettes/freedom_nonparametric")["order_table"]
    data = pd.read_csv(shared_path("data/freedom.csv"))
    order = vignette_order(data, [f"vign{k}" for k in range(1, 7)])
    varied = order.patterns.query("distinct_answers >= 2")

    assert order.nobs == expected["n"]
    np.testing.assert_allclose(order.below, expected["share_row_below_column"], atol=1e-14)
    assert len(order.patterns) == expected["distinct_patterns"]
    assert order.patterns["count"].head(12).to_dict() == expected["top_patterns"]
    assert varied["count"].sum() == expected["at_least_two_distinct_answers"]
    at_most = [varied["count"][varied["violations"] <= most].sum() for most in range(3)]
    assert at_most == expected["of_those_with_at_most_0_1_2_violations"]
    tied_throughout = order.nobs - varied["count"].sum()
    assert list(order.violations["count"].cumsum()[:3] - tied_throughout) == at_most
    assert order.suggested == ("vign2", "vign1", "vign3", "vign5", "vign4", "vign6")


@pytest.mark.filterwarnings("ignore:.*looks reversed")
@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_every_possible_respondent_gets_the_ranks_of_the_definition(count):
    names = [f"v{k}" for k in range(count)]
    data = pd.DataFrame(product(range(1, 6), repeat=count + 1), columns=["own", *names])
    on_c, on_b = [], []
    for own, *answers in data.to_numpy().tolist():
        padded = [-np.inf, *answers, np.inf]
        gaps = [k for k in range(1, count + 2) if padded[k - 1] < own < padded[k]]
        matches = [k for k in range(1, count + 1) if padded[k] == own]
        c = [2 * k - 1 for k in gaps] + [2 * k for k in matches]
        b = gaps + matches + [k + 1 for k in matches]
        on_c.append([min(c), max(c)])
        on_b.append([min(b), max(b)])

    assert rank(data, "own", names).intervals.to_numpy().tolist() == on_c
    assert rank(data, "own", names, kind="B").intervals.to_numpy().tolist() == on_b


@given(
    st.lists(
        st.tuples(st.integers(1, 5), st.integers(1, 5), st.integers(1, 9)), min_size=1, max_size=6
    )
)
def test_minimum_entropy_is_the_best_of_all_allocations(cases):
    first, second, mass = np.array(cases).T
    low, high = np.minimum(first, second), np.maximum(first, second)
    choices = product(*(range(a - 1, b) for a, b in zip(low, high, strict=True)))
    possible = np.array([np.bincount(choice, mass, 5) for choice in choices]) / mass.sum()
    entropies = [-sum(p * np.log(p) for p in shares if p) for shares in possible]

    shares = scales.minimum_entropy_shares(scales.interval_table(low, high, 5, mass))

    assert scales.entropy(shares) == pytest.approx(min(entropies), abs=1e-12)
    assert np.isclose(possible, shares).all(axis=1).any()


def test_minimum_entropy_beats_filling_the_fullest_rank_first():
    table = scales.interval_table(np.array([1, 1, 2, 2, 3]), np.array([1, 2, 3, 3, 3]), 3)

    assert scales.minimum_entropy_shares(table) == pytest.approx([0.4, 0, 0.6])


def test_intervals_keep_the_index_of_complete_rows():
    data = pd.DataFrame(
        {"own": ["Mild", None, "severe", "None"], "a": ["Mild", "Mild", "Mild", "Refused"]},
        index=["p", "q", "p", "r"],
    )
    ranks = rank(data, "own", ["a"], missing={"A": ["Refused"]})

    assert ranks.intervals.reset_index().to_numpy().tolist() == [["p", 2, 2], ["p", 3, 3]]
    assert "2 rows left out" in str(ranks)


@pytest.mark.parametrize("method", ["omit", "uniform", "minimum_entropy"])
def test_each_group_gets_what_it_would_alone(method):
    data = survey()
    data.loc[:4, "group"] = None
    data.loc[10:30, "a"] = np.nan
    together = rank(data, "own", VIGNETTES).distribution("group", method=method)

    for group, rows in data.groupby("group"):
        alone = rank(rows, "own", VIGNETTES).distribution(method=method)
        np.testing.assert_allclose(together.shares.loc[group], alone.shares.iloc[0])
        assert together.respondents[group] == alone.respondents.iloc[0]
    assert "no group: 5 rows" in together.notes
    assert together.tidy().groupby("group")["share"].sum().tolist() == pytest.approx([1, 1])


def test_counts_and_weights_act_as_repeated_rows():
    data = survey()
    repeated = data.loc[data.index.repeat(data["people"])]
    plain = rank(repeated, "own", VIGNETTES)
    counted = rank(data, "own", VIGNETTES, counts="people")
    weighted = rank(data.assign(w=data["people"] / 7), "own", VIGNETTES, weights="w")

    assert (counted.nobs, weighted.nobs) == (len(repeated), (data["people"] > 0).sum())
    pd.testing.assert_frame_equal(counted.subsets(), plain.subsets())
    for ranks in (counted, weighted):
        pd.testing.assert_frame_equal(
            ranks.distribution("group").shares, plain.distribution("group").shares
        )
    order = vignette_order(data, VIGNETTES, counts="people")
    pd.testing.assert_frame_equal(order.patterns, vignette_order(repeated, VIGNETTES).patterns)
    pd.testing.assert_frame_equal(order.below, vignette_order(repeated, VIGNETTES).below)


def test_a_subset_keeps_the_rows_and_the_order():
    data = survey()
    data.loc[:9, "b"] = np.nan
    subset = rank(data, "own", VIGNETTES).subset(["c", "a"])

    pd.testing.assert_frame_equal(subset.intervals, rank(data[10:], "own", ["a", "c"]).intervals)


def test_a_reversed_order_is_warned_of_with_the_right_one():
    message = "looks reversed.*suggest 'a', 'b', 'c'"
    with pytest.warns(CutpointsWarning, match=message):
        assert vignette_order(survey(), ["c", "b", "a"]).looks_reversed
    with pytest.warns(CutpointsWarning, match=message):
        rank(survey(), "own", ["c", "b", "a"])


def test_omitting_everyone_gives_no_shares_and_no_entropy():
    ranks = rank(pd.DataFrame({"own": [1, 2], "a": [1, 2]}), "own", ["a"], kind="B")
    distribution = ranks.distribution(method="omit")

    assert distribution.shares.isna().all(axis=None)
    assert distribution.entropy.isna().all()
    assert "100% a range" in str(ranks)


def test_results_pickle_and_ignore_later_edits_to_the_data():
    data = survey()
    ranks, order = rank(data, "own", VIGNETTES), vignette_order(data, VIGNETTES)
    before = str(ranks.distribution("group"))
    data.loc[:, "group"] = "z"

    assert str(ranks.distribution("group")) == before
    assert str(pickle.loads(pickle.dumps(ranks))) == str(ranks)
    assert str(pickle.loads(pickle.dumps(order))) == str(order)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: rank(d, "own", []), "at least 1 vignette"),
        (lambda d: rank(d, "own", {"a", "b"}), "in order"),
        (lambda d: rank(d, "own", ["own", "a"]), "'own' is named twice"),
        (lambda d: rank(d, "own", ["a"], kind="c"), "Did you mean 'C'"),
        (lambda d: rank(d.assign(a=np.nan), "own", ["a"]), "Nobody answered"),
        (lambda d: rank(d, "own", ["a"]).distribution(method="even"), "'uniform'"),
        (lambda d: rank(d.assign(g=np.nan), "own", ["a"]).distribution("g"), "0 groups"),
        (lambda d: rank(d, "own", ["a"]).subset(["b"]), "not one of the vignettes"),
        (lambda d: rank(d, "own", ["a"]).subsets(max_size=0), "max_size="),
        (lambda d: vignette_order(d, ["a"]), "at least 2 vignette"),
    ],
)
def test_bad_requests_are_explained(call, message):
    with pytest.raises(CutpointsError, match=message):
        call(survey())
