"""Posterior sampling, scored by the smallest bulk effective sample size per second."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from types import ModuleType
from typing import Any

import pandas as pd

import cutpoints as cp
from benchmarks import surveys
from benchmarks.agreement import same_posterior
from benchmarks.comparison import Comparison
from benchmarks.measure import CHAINS, Run, optional, sampled, shared_path, timed
from benchmarks.peers import r


def small(quick: bool) -> Iterator[Comparison]:
    rows = 300 if quick else 1000
    survey = surveys.plain(rows, 4)
    job = f"Sampling, {rows:,} × 4"
    ours = cache(lambda: _sample(lambda: cp.Ordinal(survey.formula, survey.data)))
    yield Comparison(
        job,
        "NumPyro, already compiled",
        ours,
        lambda: _numpyro().ordered(survey.data, survey.predictors),
        same_posterior,
        faster=3,
    )
    yield Comparison(
        job,
        "JAGS",
        ours,
        lambda: r.sample("jags", survey.data, chains=CHAINS, warmup=200, draws=4000 // CHAINS),
        same_posterior,
    )


def large(quick: bool) -> Iterator[Comparison]:
    rows = 1000 if quick else 10_000
    survey = surveys.plain(rows, 20)
    yield Comparison(
        f"Sampling, {rows:,} × 20",
        "NumPyro, already compiled",
        lambda: _sample(lambda: cp.Ordinal(survey.formula, survey.data)),
        lambda: _numpyro().ordered(survey.data, survey.predictors),
        same_posterior,
        faster=10,
    )


def chopit(quick: bool) -> Iterator[Comparison]:
    data = pd.read_csv(shared_path("data/mexchn.csv"))
    predictors = ["china", "age", "male", "educyrs"]
    vignettes = [f"xsay{number}" for number in range(1, 6)]
    formula = "xsayself ~ " + " + ".join(predictors)
    answered = data[data[["xsayself", *vignettes]].any(axis=1)]
    for shift in (False, True):
        options = {"vignettes": vignettes, "missing": [0], "person_shift": shift}
        yield Comparison(
            f"Sampling CHOPIT{' with a person shift' * shift}, WHO political efficacy survey",
            "NumPyro, already compiled",
            partial(_sample, partial(cp.Chopit, formula, data, **options)),
            lambda shift=shift: _numpyro().chopit(
                answered, "xsayself", vignettes, predictors, shift=shift
            ),
            same_posterior,
            faster=2,
        )


def slider(quick: bool) -> Iterator[Comparison]:
    yield _hard("a 0 to 100 slider, 600 × 4", surveys.slider(600, 4))


def random_intercept(quick: bool) -> Iterator[Comparison]:
    rows, groups = (1000, 50) if quick else (2000, 100)
    job = f"a random intercept, {rows:,} rows in {groups} groups"
    yield _hard(job, surveys.grouped(rows, groups), "g")


def panel(quick: bool) -> Iterator[Comparison]:
    people = 100 if quick else 300
    yield _hard(f"a panel, {people} people × 4 waves", surveys.panel(people, 4), "g", slope=True)


def crossed_slopes(quick: bool) -> Iterator[Comparison]:
    people, items = (30, 20) if quick else (60, 40)
    job = f"crossed slopes, {people} people × {items} items"
    yield _hard(job, surveys.crossed_slopes(people, items), "g", "h", slope=True)


def graded(quick: bool) -> Iterator[Comparison]:
    data = surveys.battery(300 if quick else 1000, 6)
    yield Comparison(
        f"Sampling a graded model, {len(data):,} people × 6 items",
        "NumPyro, already compiled",
        lambda: _sample(lambda: cp.Graded(" + ".join(data) + " ~ 1", data)),
        lambda: _numpyro().graded(data),
        same_posterior,
        faster=2,
    )


def _hard(job: str, survey: surveys.Survey, *groups: str, slope: bool = False) -> Comparison:
    formula = survey.formula + "".join(f" + (1{' + x1' * slope} | {name})" for name in groups)
    return Comparison(
        f"Sampling {job}",
        "NumPyro, already compiled",
        lambda: _sample(lambda: cp.Ordinal(formula, survey.data)),
        lambda: _numpyro().ordered(survey.data, survey.predictors, groups=groups, slope=slope),
        same_posterior,
        faster=2,
    )


def _sample(model: Callable[[], Any]) -> Run:
    run = timed(lambda prepared: prepared.sample(seed=1), prepare=model)
    return sampled(run.spent, run.answer.draws, run.answer.params.index)


def _numpyro() -> ModuleType:
    return optional("nuts", needs="numpyro")
