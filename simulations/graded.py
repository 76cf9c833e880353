"""Coverage and size for `cp.Graded`: `python -m simulations.graded [TIMES [NAME ...]]`."""

import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import cutpoints as cp

CUTS = np.array([-3.2, -1.7, -0.3, 1.4])  # skewed, so that the lowest answer is rare
COEF = {"focal": -0.5, "age": 0.015}


class Battery(NamedTuple):
    """Simulated answers, each person's trait, and the true parameters."""

    data: pd.DataFrame
    trait: np.ndarray
    truth: pd.Series


def battery(
    rng: np.random.Generator,
    people: int,
    items: int,
    *,
    unfair: int = 0,
    shift: float = 0.6,
    clusters: int = 0,
    focal: float = 0.4,
    skipped: float = 0.05,
    strength: float = 1.0,
) -> Battery:
    """Draw logit items q0, q1, ..., the first of which the focal group finds `shift` easier."""
    data = pd.DataFrame(
        {"focal": 1 * (rng.random(people) < focal), "age": rng.integers(18, 80, people)}
    )
    noise = rng.normal(size=people)
    if clusters:
        data["unit"] = unit = rng.integers(clusters, size=people)
        data["weight"] = rng.lognormal(0, 0.5, people)
        noise = 0.15**0.5 * rng.normal(size=clusters)[unit] + 0.85**0.5 * noise
    trait = data[list(COEF)].to_numpy() @ list(COEF.values()) + noise
    truth, answers = dict(COEF), {}
    for k in range(items):
        loading = strength * (1.0 + 1.4 * (0.618 * (k + 1) % 1))
        cuts = strength * CUTS + 0.55 * loading + 0.4 * np.sin(k)
        latent = loading * trait + shift * (k < unfair) * data["focal"] + rng.logistic(size=people)
        given = 1 + np.searchsorted(cuts, latent)
        answers[f"q{k}"] = np.where(rng.random(people) < skipped, np.nan, given)
        truth |= {f"loading[q{k}]": loading, f"q{k}:3|4": cuts[2]}
    return Battery(pd.concat([data, pd.DataFrame(answers)], axis=1), trait, pd.Series(truth))


Outcomes = Iterator[tuple[str, Any]]


def _model(drawn: Battery, predictors: str) -> cp.Graded:
    design = {"cluster": "unit", "weights": "weight"} if "unit" in drawn.data else {}
    return cp.Graded(f"q* ~ {predictors}", drawn.data, **design)


def estimates(drawn: Battery, *, bayes: bool = False) -> Outcomes:
    """Yield whether intervals cover, and whether the check of items rejects a true model."""
    model = _model(drawn, "focal + age")
    result = model.sample(draws=250, seed=1) if bayes else model.fit()
    table = result.tidy().reindex(drawn.truth.index)
    covers = (table["low"] <= drawn.truth) & (drawn.truth <= table["high"])
    for kind, rows in covers.groupby(table["kind"]):
        yield f"{kind} covered", rows.mean()
    scores = result.scores()
    errors = scores["estimate"] - drawn.trait[scores.index]
    # The origin is arbitrary, and its error is common to everyone.
    yield "trait covered", (abs(errors - errors.mean()) < 1.96 * scores["se"]).mean()
    if not bayes:
        found = result.item_fit()
        yield "item fit rejected", (found.table["p_value"].dropna() < 0.05).mean()
        yield "any overlap claimed", "share more" in found.verdict


def dif(drawn: Battery, *, unfair: int, anchors: str = "purified") -> Outcomes:
    """Yield the shares of fair and unfair items that fail, and whether the gaps are covered."""
    tests = _model(drawn, "1").fit().test_dif("focal", anchors=anchors)
    fair, others = tests.table[unfair:], tests.table[:unfair]
    yield "fair item p < 0.05", (fair["p_value"].dropna() < 0.05).mean()
    yield "any fair item flagged", (fair["p_adjusted"] < 0.05).any()
    if unfair:
        yield "unfair item flagged", (others["p_adjusted"] < 0.05).mean()
    gap = COEF["focal"] / np.sqrt(1 + COEF["age"] ** 2 * (62**2 - 1) / 12)
    for (_, when), row in tests.gap.iterrows():
        yield f"gap covered {when}", row["low"] <= gap <= row["high"]


def _dif(people: int, items: int, unfair: int, anchors: str = "purified", **more: Any) -> tuple:
    draw = partial(battery, people=people, items=items, unfair=unfair, **more)
    return draw, partial(dif, unfair=unfair, anchors=anchors)


# What to draw, what to check, and the number of surveys.
STUDIES: dict[str, tuple] = {
    "Fit, 150 x 5": (partial(battery, people=150, items=5), estimates, 300),
    "Fit, 1,000 x 10": (partial(battery, people=1000, items=10), estimates, 200),
    "Fit, 1,000 x 6, 25 weighted clusters": (
        partial(battery, people=1000, items=6, clusters=25),
        estimates,
        300,
    ),
    "Posterior, 150 x 5": (
        partial(battery, people=150, items=5),
        partial(estimates, bayes=True),
        40,
    ),
    "DIF in none of 10, 300 people": (*_dif(300, 10, 0), 100),
    "DIF in 1 of 5, 1,000 people": (*_dif(1000, 5, 1), 200),
    "DIF in 2 of 10, 500 people": (*_dif(500, 10, 2), 100),
    "DIF in 2 of 10, 2,000 people": (*_dif(2000, 10, 2), 100),
    "DIF in 4 of 20, 2,000 people": (*_dif(2000, 20, 4), 50),
    "DIF in 2 of 10, 2,000 people, not purified": (*_dif(2000, 10, 2, "others"), 50),
    "DIF in 2 of 10, 2,000 people, 60 weighted clusters": (*_dif(2000, 10, 2, clusters=60), 80),
}


def study(draw: Callable, check: Callable, surveys: int) -> dict[str, float]:
    """Return the mean of each outcome, and the share of surveys that were refused."""
    found = defaultdict(list)
    for number in range(surveys):
        try:
            with warnings.catch_warnings(action="ignore", category=cp.CutpointsWarning):
                outcomes = [*check(draw(np.random.default_rng(number))), ("refused", False)]
        except cp.CutpointsError:
            outcomes = [("refused", True)]
        for name, value in outcomes:
            found[name].append(value)
    return {name: float(np.nanmean(values)) for name, values in found.items()}


if __name__ == "__main__":
    times, *names = sys.argv[1:] or ["1"]
    for title, (*design, surveys) in STUDIES.items():
        if any(name in title for name in names or [""]):
            shares = study(*design, surveys=round(float(times) * surveys))
            print(f"{title}:", ", ".join(f"{k} {v:.1%}" for k, v in shares.items()), flush=True)
