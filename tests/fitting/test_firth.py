import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cutpoints as cp

CDF = {
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda z: -np.expm1(-np.exp(z)),
    "loglog": lambda z: np.exp(-np.exp(-z)),
    "cauchit": stats.cauchy.cdf,
}
SEPARATED = pd.DataFrame({"x": np.arange(-7, 8), "y": np.repeat([1, 2, 3], 5)})


def reduced(formula, data, **options):
    return cp.Ordinal(formula, data, **options).fit(bias_reduction=True)


def cells(link, cuts, mean, scale=1.0):
    """Return (row, answer) probabilities from (row, cut) or (cut,) cut points."""
    below = CDF[link]((cuts - mean[:, None]) / np.reshape(scale, (-1, 1)))
    return np.diff(below, prepend=0, append=1, axis=1)


def scoring_step(probabilities, theta, answers):
    """Firth's step, from the general multinomial formula and finite differences alone."""
    steps = 2e-4 * np.eye(len(theta))
    p = probabilities(theta)

    def first(at):
        return np.array([probabilities(at + h) - probabilities(at - h) for h in steps]) / 4e-4

    d = first(theta)
    dd = np.array([first(theta + h) - first(theta - h) for h in steps]) / 4e-4
    covariance = np.linalg.inv(np.einsum("aij,bij->ab", d / p, d))
    score = (d / p)[:, np.arange(len(p)), answers].sum(axis=1)
    adjustment = np.einsum("ab,abij,tij->t", covariance, dd, d / p) / 2
    return covariance @ (score + adjustment), covariance


@pytest.fixture(scope="module")
def small():
    data = cp.simulate(90, coef={"x": 0.8, "w": 0.4}, cutpoints=[-1, 0, 1.2], seed=3)
    data[["x", "w"]] -= data[["x", "w"]].mean()
    return data


def test_without_predictors_half_a_person_joins_each_end():
    data = pd.DataFrame({"y": [1, 2, 3, 4], "n": [3, 7, 5, 1]})
    expected = special.logit(np.cumsum([3.5, 7, 5]) / 17)
    assert reduced("y ~ 1", data, counts="n").cutpoints.to_numpy() == pytest.approx(expected)


def test_complete_separation_has_the_known_slope():
    assert reduced("y ~ x", SEPARATED).coef["x"] == pytest.approx(1.414979, abs=1e-6)


def test_an_empty_cell_of_a_two_by_two_table_gives_the_haldane_odds_ratio():
    data = pd.DataFrame({"g": [0, 0, 1], "y": [1, 2, 2], "n": [6, 4, 9]})
    fit = reduced("y ~ g", data, counts="n")
    assert fit.coef["g"] == pytest.approx(np.log(9.5 / 0.5 * 6.5 / 4.5))


@pytest.mark.parametrize("link", CDF)
def test_every_link_solves_the_equations_under_separation(link):
    fit, x = reduced("y ~ x", SEPARATED, link=link), SEPARATED["x"].to_numpy()
    step, _ = scoring_step(
        lambda t: np.maximum(cells(link, t[1:], t[0] * x), 1e-300),
        fit.params.to_numpy(),
        SEPARATED["y"] - 1,
    )
    assert fit.coef["x"] > 0
    assert step == pytest.approx(0, abs=1e-3)


def test_complete_separation_of_many_rows_converges():
    x = np.random.default_rng(0).normal(size=2_000)
    fit = reduced("y ~ x", {"x": x, "y": np.digitize(x, [-0.6, 0, 0.6])}, link="cloglog")
    assert list(fit.cutpoints / fit.coef["x"]) == pytest.approx([-0.6, 0, 0.6], abs=0.01)


@pytest.mark.parametrize("link", CDF)
def test_scale_and_offset_match_finite_differences(small, link):
    fit = reduced("answer ~ x", small, link=link, scale="~ w", offset="w")
    x, w = small["x"].to_numpy(), small["w"].to_numpy()
    step, covariance = scoring_step(
        lambda t: cells(link, t[1:4], t[0] * x + w, np.exp(t[4] * w)) + 1e-300,
        fit.params.to_numpy(),
        small["answer"] - 1,
    )
    assert step == pytest.approx(0, abs=2e-6)
    assert fit.vcov.to_numpy() == pytest.approx(covariance, abs=1e-6)


def test_equidistant_cuts_match_finite_differences(small):
    fit, x = reduced("answer ~ x", small, spacing="equidistant"), small["x"].to_numpy()
    slope, first, second, _ = fit.params
    step, _ = scoring_step(
        lambda t: cells("logit", t[1] + t[2] * np.arange(3), t[0] * x),
        np.array([slope, first, second - first]),
        small["answer"] - 1,
    )
    assert step == pytest.approx(0, abs=1e-6)


def growing(table, w):
    values = table[:3] + w[:, None] * table[3:]
    return np.cumsum(np.column_stack([values[:, 0], np.exp(values[:, 1:])]), axis=1)


def with_log_gaps(params):
    theta = params.to_numpy().copy()
    theta[2:4] = np.log(np.diff(theta[1:4]))
    return theta


def test_linear_thresholds_match_finite_differences(small):
    data = small.assign(w=np.sign(small["w"]))
    fit = reduced("answer ~ x", data, thresholds="~ w", form="linear")
    x, w = data["x"].to_numpy(), data["w"].to_numpy()
    step, _ = scoring_step(
        lambda t: cells("logit", t[1:4] + w[:, None] * t[4:], t[0] * x),
        fit.params.to_numpy(),
        data["answer"] - 1,
    )
    assert step == pytest.approx(0, abs=1e-6)


def test_exponential_thresholds_match_finite_differences(small):
    fit = reduced("answer ~ x", small, thresholds="~ w")
    x, w = small["x"].to_numpy(), small["w"].to_numpy()
    step, _ = scoring_step(
        lambda t: cells("logit", growing(t[1:], w), t[0] * x),
        with_log_gaps(fit.params),
        small["answer"] - 1,
    )
    assert step == pytest.approx(0, abs=1e-6)


@pytest.fixture(scope="module")
def silent_country():
    """Simulated vignette answers in which one country never uses the second answer."""
    people = pd.DataFrame({"c": np.repeat([-0.5, 0.5], 60)})
    data = cp.simulate(
        people, coef={"c": 0.5}, cutpoints=[-1, 0, 1], vignettes={"a": -0.5, "b": 0.6}, seed=2
    )
    questions = ["answer", "a", "b"]
    data.loc[60:, questions] = data.loc[60:, questions].replace(2, 3)
    return data


def test_chopit_is_finite_for_a_country_that_never_uses_an_answer(silent_country):
    data, c = silent_country, silent_country["c"].to_numpy()
    fit = cp.Chopit("answer ~ c", data, vignettes=["a", "b"]).fit(bias_reduction=True)

    def probabilities(t):
        cuts = growing(t[1:7], c)
        rated = [cells("probit", cuts, mean + 0 * c, np.exp(t[9])) for mean in t[7:9]]
        return np.vstack([cells("probit", cuts, t[0] * c), *rated])

    theta = with_log_gaps(fit.params)
    theta[9] = np.log(theta[9])
    answers = data[["answer", "a", "b"]].to_numpy().T.ravel() - 1
    assert np.isfinite(fit.se).all()
    assert scoring_step(probabilities, theta, answers)[0] == pytest.approx(0, abs=1e-5)


def test_the_amended_form_is_finite_too(silent_country):
    model = cp.Chopit("answer ~ c", silent_country, vignettes=["a", "b"], form="amended")
    assert model.fit(bias_reduction=True).params.abs().max() < 10


def test_linear_thresholds_say_why_an_unused_answer_has_no_estimate(silent_country):
    model = cp.Chopit("answer ~ c", silent_country, vignettes=["a", "b"], form="linear")
    with pytest.raises(cp.CutpointsError, match="never gave a middle answer"):
        model.fit(bias_reduction=True)


def test_counts_equal_the_expanded_rows(small):
    data = small.assign(n=np.arange(len(small)) % 3 + 1)
    counted = reduced("answer ~ x", data, scale="~ w", counts="n")
    expanded = reduced("answer ~ x", data.loc[data.index.repeat(data["n"])], scale="~ w")
    pd.testing.assert_frame_equal(counted.tidy(), expanded.tidy(), atol=1e-7)


@pytest.mark.parametrize("options", [{}, {"scale": "~ w"}, {"thresholds": "~ w"}])
def test_units_and_origins_do_not_matter(small, options):
    other = small.assign(x=1e6 * small["x"] + 3e7, w=small["w"] / 1000 + 0.002)
    one, two = (reduced("answer ~ x", data, **options) for data in (small, other))
    pd.testing.assert_frame_equal(one.predict(), two.predict(), atol=1e-7)


@pytest.mark.parametrize(
    ("formula", "options", "reason"),
    [
        ("y ~ x + (1 | g)", {}, "group effects"),
        ("y ~ x", {"weights": "m"}, "survey design"),
        ("y ~ x", {"cluster": "g"}, "survey design"),
        ("between(y, top) ~ x", {}, "ranges"),
        ("x ~ m", {}, "Round the answers"),
    ],
)
def test_refusals_give_the_reason(formula, options, reason):
    data = cp.simulate(300, coef={"x": 1}, cutpoints=[-1, 1], answer="y", seed=1)
    data = data.assign(g=data.index % 20, m=1 + data.index % 3, top=np.maximum(data["y"], 2))
    with pytest.raises(cp.CutpointsError, match=reason):
        reduced(formula, data, **options)


@pytest.mark.slow
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_the_bias_falls(link):
    rng = np.random.default_rng(1)
    people = pd.DataFrame(rng.standard_normal((50, 3)), columns=["x", "u", "v"])
    slopes = []
    for seed in range(600):
        data = cp.simulate(people, coef={"x": 1}, cutpoints=[-1, 0, 0.8], link=link, seed=seed)
        model = cp.Ordinal("answer ~ x + u + v", data, link=link)
        slopes.append([model.fit(bias_reduction=choice).coef["x"] for choice in (False, True)])
    bias, error = np.mean(slopes, axis=0) - 1, stats.sem(slopes)
    print(link, bias, error)
    assert bias[0] > 5 * error[0]
    assert abs(bias[1]) < 3 * error[1]
