"""What is checked in a trial. Each function yields the intervals or tests of one public method."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import integrate

import cutpoints as cp
from simulations.population import ERRORS, column
from simulations.scenario import Trial

# An interval's outcome is its estimate's `error` and whether it `covers`; a test's is whether it
# `rejects`. NaN means that the product gave none.
Outcomes = Iterator[tuple[str, dict[str, float]]]
CHECKS: dict[str, Callable[[Trial], Outcomes]] = {}

PERSON = {"age": 70, "income": 60.0, "female": 1, "year": 2018, "region": "b", "minority": 1}
OTHER = {"age": 30, "income": 20.0, "female": 0, "year": 2004, "region": "a", "minority": 0}


def check(function: Callable[[Trial], Outcomes]) -> Callable[[Trial], Outcomes]:
    CHECKS[function.__name__] = function
    return function


def interval(row: Any, truth: float) -> dict[str, float]:
    low, high, error = row["low"], row["high"], row["estimate"] - truth
    covers = np.nan if pd.isna(low) or pd.isna(high) else float(low <= truth <= high)
    return {"error": float(error) if np.isfinite(error) else np.nan, "covers": covers}


def intervals(table: pd.DataFrame, truth: Mapping[str, float]) -> Outcomes:
    rows = table.reindex(list(truth)).to_dict("index")
    return ((label, interval(rows[label], value)) for label, value in truth.items())


def ends(name: str, table: pd.DataFrame, truth: np.ndarray) -> Outcomes:
    """Yield the intervals for the lowest and highest answers, where approximations are worst."""
    rows = {row["answer"]: row for row in table.to_dict("records")}
    yield f"{name}, lowest answer", interval(rows[1], truth[0])
    yield f"{name}, highest answer", interval(rows[len(truth)], truth[-1])


def test(p_value: float) -> dict[str, float]:
    return {"rejects": np.nan if pd.isna(p_value) else float(p_value <= 0.05)}


def tests(table: pd.DataFrame) -> Outcomes:
    return ((str(term), test(p_value)) for term, p_value in table["p_value"].items())


def variables(trial: Trial) -> list[str]:
    """Return the numeric predictors that have an effect."""
    words = re.findall(r"\w+", " ".join([*trial.truth.coef, *trial.truth.scale]))
    return [name for name in (*PERSON, "gdp", "wave") if name in words and name != "region"]


@check
def parameters(trial: Trial) -> Outcomes:
    """`tidy()`: coefficients, three cut points, scale and threshold slopes, sds and vignettes"""
    truth = trial.truth.parameters(trial.people)
    if trial.scenario.model.get("vignette_scale") == "fixed":
        del truth["vignette_scale"]
    truth.pop(trial.scenario.model.get("offset", ""), None)
    if name := trial.scenario.model.get("first_cut", "").strip("~ "):
        first, *_ = (truth.pop(label) for label in [*truth] if label.endswith(f"]:{name}"))
        truth[f"threshold[all]:{name}"] = first
    yield from intervals(trial.result.tidy(), truth)


@check
def profile(trial: Trial) -> Outcomes:
    """`profile_intervals()` of the coefficients and scale slopes"""
    labels = [*trial.truth.coef, *(f"scale:{label}" for label in trial.truth.scale)]
    truth = trial.truth.parameters(trial.people)
    table = trial.result.profile_intervals(labels).tidy()
    for label, outcome in intervals(table, {label: truth[label] for label in labels}):
        yield label, {"covers": outcome["covers"]}  # The estimate is that of `parameters`.


@check
def predictions(trial: Trial) -> Outcomes:
    """`predict_intervals()` for one person, well away from the average"""
    table = trial.result.predict_intervals(PERSON).reset_index()
    yield from ends("probability", table, trial.truth.probabilities(PERSON)[0])


@check
def outcomes(trial: Trial) -> Outcomes:
    """`predict_mean()` and `predict_exceedance()` for that person"""
    chances = trial.truth.probabilities(PERSON)[0]
    mean, middle = chances @ np.arange(1, len(chances) + 1), len(chances) // 2
    yield "mean", interval(trial.result.predict_mean(PERSON).iloc[0], mean)
    upper = trial.result.predict_exceedance(PERSON, at_least=middle + 1).iloc[0]
    yield "exceedance", interval(upper, chances[middle:].sum())


@check
def averages(trial: Trial) -> Outcomes:
    """`average_probabilities()`"""
    yield from ends("share", trial.result.average_probabilities().tidy(), trial.shares_at())


@check
def effects(trial: Trial) -> Outcomes:
    """`marginal_effects()` of each predictor, and a `contrast()` of ages 30 and 60"""
    names = variables(trial)
    table = trial.result.marginal_effects(names).tidy()
    for name in names:
        values = trial.people[name]
        low, high, step = (0, 1, 1) if values.max() == 1 else (values - 1e-3, values + 1e-3, 2e-3)
        change = trial.shares_at(**{name: high}) - trial.shares_at(**{name: low})
        yield from ends(name, table[table["term"] == name], change / step)
    if "age" in names:
        change = trial.shares_at(age=60) - trial.shares_at(age=30)
        yield from ends("contrast", trial.result.contrast("age", 30, 60).tidy(), change)


@check
def versus(trial: Trial) -> Outcomes:
    """`versus()`: the chances that one person's latent value and answer are above another's"""
    truth, error = trial.truth, ERRORS[trial.truth.link]
    first, second = (truth.probabilities(person)[0] for person in (PERSON, OTHER))
    gap = (truth.linear(truth.coef, PERSON) - truth.linear(truth.coef, OTHER)).item()
    own, other = (np.exp(truth.linear(truth.scale, person)).item() for person in (PERSON, OTHER))
    # P(gap + own e1 > other e2), as an integral over the quantiles of e1.
    grid = np.linspace(0, 1, 2001)
    latent = integrate.trapezoid(error.cdf((gap + own * error.ppf(grid)) / other), grid)
    known = {"latent_higher": latent, "answer_higher": first[1:] @ second.cumsum()[:-1]}
    yield from intervals(trial.result.versus(PERSON, OTHER).tidy(), known)


@check
def comparisons(trial: Trial) -> Outcomes:
    """`pairwise()` and `test()` of true nulls; `at_least=`, `scores=` and an averaged `versus()`"""
    result, null, people = trial.result, trial.scenario.null, trial.people
    for name, options in {"Holm": {}, "Tukey": {"adjust": "tukey", "at_least": 3}}.items():
        yield f"any pair, {name}", test(result.pairwise(null, **options).tidy()["p_adjusted"].min())
    yield "equations", test(result.test(f"female = {trial.truth.coef['female']}, {null}").p_value)
    change = trial.shares_at(female=1) - trial.shares_at(female=0)
    top = result.marginal_effects("female", at_least=3).tidy().iloc[0]
    yield "at least 3", interval(top, change[2:].sum())
    mean = result.pairwise("female", scores="mean").tidy().iloc[0]
    yield "mean answer", interval(mean, change @ np.arange(len(change)))
    hers, his = (trial.truth.probabilities({**people, "female": value}) for value in (1, 0))
    higher = trial.average((hers[:, 1:] * his.cumsum(axis=1)[:, :-1]).sum(axis=1, keepdims=True))
    found = result.versus({"female": 1}, {"female": 0}).tidy().loc["answer_higher"]
    yield "answers higher", interval(found, higher.item())


@check
def new_group(trial: Trial) -> Outcomes:
    """`predict_intervals(groups="new")` for that person, against a group drawn afresh"""
    truth, person = trial.truth, PERSON | {"gdp": 25.0}
    effect = np.random.default_rng(trial.number).normal(0, truth.groups["country"].sd)
    below = ERRORS[truth.link].cdf(truth.cuts(person) - truth.linear(truth.coef, person) - effect)
    table = trial.result.predict_intervals(person, groups="new").reset_index()
    for name, outcome in ends("probability", table, np.diff(below[0], prepend=0, append=1)):
        yield name, {"covers": outcome["covers"]}


@check
def icc(trial: Trial) -> Outcomes:
    """`icc()`"""
    variances = {name: groups.sd**2 for name, groups in trial.truth.groups.items()}
    total = sum(variances.values()) + ERRORS[trial.truth.link].var()
    yield from intervals(trial.result.icc(), {name: v / total for name, v in variances.items()})


@check
def gaps(trial: Trial) -> Outcomes:
    """`split_gap()` of the mean answer and `adjusted_shares()`, for women against men"""
    truth, people, women = trial.truth, trial.people, trial.people["female"] == 1
    own = truth.probabilities(people)
    adjusted = trial.average(truth.probabilities(people, {**people, "female": 0}), women)
    scores = np.arange(1, len(adjusted) + 1)
    known = {
        "real": (adjusted - trial.average(own, ~women)) @ scores,
        "reporting": (trial.average(own, women) - adjusted) @ scores,
    }
    table = trial.result.split_gap("female", reference=0).tidy()
    yield from intervals(table[table["answer"] == "mean answer"].set_index("part"), known)
    table = trial.result.adjusted_shares("female", reference=0).tidy()
    chosen = (table["thresholds"] != "own") & (table["group"].astype(str) == "1")
    yield from ends("adjusted share", table[chosen], adjusted)


@check
def common(trial: Trial) -> Outcomes:
    """`reference=` on effects and predictions, `split_gap(at="age")` and `latent_level(by=)`"""
    truth, people, result = trial.truth, trial.people, trial.result
    pooled = {name: trial.average(column(name, people)[:, None]) for name in truth.thresholds}
    men = {**people, "female": 0}

    def shares(cuts_of: Any, **values: Any) -> np.ndarray:
        return trial.average(truth.probabilities({**people, **values}, cuts_of))

    table = result.marginal_effects("female", reference="pooled").tidy()
    yield from ends("pooled effect", table, shares(pooled, female=1) - shares(pooled, female=0))
    table = result.contrast("age", 30, 60, reference={"female": 0}).tidy()
    yield from ends("contrast", table, shares(men, age=60) - shares(men, age=30))
    table = result.predict_intervals(PERSON, reference="pooled").reset_index()
    yield from ends("pooled probability", table, truth.probabilities(PERSON, pooled)[0])
    # Age is the only other true predictor, so both sexes take everyone's.
    real = (shares(men, female=1) - shares(men, female=0)) @ np.arange(len(truth.shares))
    table = result.split_gap("female", reference=0, at="age").mean
    yield "standardised gap", interval(table.xs("real", level="part").iloc[0], real)
    latent = truth.linear(truth.coef, people) - truth.linear(truth.coef, None)
    level = trial.average(latent, people["female"] == 1).item()
    yield "women's level", interval(result.latent_level(by="female").loc["1"], level)


@check
def league(trial: Trial) -> Outcomes:
    """`league()` and `split_gap()` of the countries drawn, at one age and sex"""
    truth, data, at = trial.truth, trial.data, {"age": 50, "female": 1}
    drawn = data.groupby("country")[["level of country", "shift of country"]].first().to_numpy()
    levels, shifts = drawn.T
    spread = np.hypot(1, truth.threshold_sd.get("person", 0.0))

    def means(cuts_of: Any, shift: float) -> np.ndarray:
        room = truth.linear(truth.coef, at) + levels[:, None] - truth.cuts(cuts_of) - shift
        return 1 + ERRORS["probit"].cdf(room / spread).sum(axis=1)

    scores = means(data[list(truth.thresholds)].mean().to_dict(), data["shift of country"].mean())
    row = trial.result.league("country", at=at).adjusted.loc["1"]
    yield "a country's mean", interval(row, scores[1])
    # Of tied countries, each truly holds every rank that they share.
    best, worst = 1 + (scores > scores[1]).sum(), (scores >= scores[1]).sum()
    holds = row["rank_low"] <= best and worst <= row["rank_high"]
    yield "its rank", {"covers": float(holds)}
    gap = trial.result.split_gap("country", 1, 0, at=at).mean.xs("real", level="part").iloc[0]
    yield "its real gap", interval(gap, np.diff(means(at, shifts[0])[:2]).item())


@check
def terms(trial: Trial) -> Outcomes:
    """`test_terms()` of a term with no effect, by the default method and by Wald's"""
    null = trial.scenario.null
    yield null, test(trial.result.test_terms().tidy().loc[null, "p_value"])
    yield f"{null}, Wald", test(trial.result.test_terms("wald").tidy().loc[null, "p_value"])


@check
def compare(trial: Trial) -> Outcomes:
    """`cp.compare()` with the model that lacks that term"""
    null = trial.scenario.null
    smaller = trial.estimate(trial.scenario.predictors.replace(f" + {null}", ""))
    p_value = cp.compare(smaller, trial.result).tidy()["p_value"].iloc[1]
    yield null, test(p_value)


@check
def variances(trial: Trial) -> Outcomes:
    """`test_variances()`"""
    yield from tests(trial.result.test_variances().tidy())


@check
def parallel(trial: Trial) -> Outcomes:
    """`test_parallel()` of each term"""
    yield from tests(trial.result.test_parallel().tidy())


@check
def scale(trial: Trial) -> Outcomes:
    """`test_scale()` of each term that is not in the true scale"""
    yield from tests(trial.result.test_scale().tidy().drop(index=list(trial.truth.scale)))


@check
def brant(trial: Trial) -> Outcomes:
    """`brant()`, overall and for each term"""
    yield from tests(trial.result.brant().tidy())


@check
def goodness(trial: Trial) -> Outcomes:
    """`goodness_of_fit()`: Lipsitz, and Hosmer-Lemeshow where there is no survey design"""
    table = trial.result.goodness_of_fit().tidy()
    has_design = {"weights", "cluster"} & set(trial.scenario.model)
    yield from tests(table.loc[["Lipsitz"]] if has_design else table)


@check
def reporting(trial: Trial) -> Outcomes:
    """`test_reporting()` of a term that moves no cut point"""
    null = trial.scenario.null
    yield null, test(trial.result.test_reporting().tidy().loc[null, "p_value"])


@check
def assumptions(trial: Trial) -> Outcomes:
    """`test_assumptions()`: the score tests of RC, VE and both, in `own_model`"""
    yield from tests(trial.result.test_assumptions().own_model)


@check
def breakdown(trial: Trial) -> Outcomes:
    """Whether their `breakdown` by vignette and term flags any row"""
    yield "any", test(trial.result.test_assumptions().breakdown["p_adjusted"].min())


@check
def sensitivity(trial: Trial) -> Outcomes:
    """`sensitivity()` to each choice of vignettes, after adding the violation that all share"""
    shared = trial.truth.vignette_shifts.get("v1", 0.0)
    table = trial.result.sensitivity("female").tidy()[["estimate", "low", "high"]] + shared
    yield from intervals(table, dict.fromkeys(table.index, trial.truth.coef["female"]))


@check
def greene(trial: Trial) -> Outcomes:
    """The same tests in `greene`"""
    yield from tests(trial.result.test_assumptions().greene)
