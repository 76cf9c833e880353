"""Posterior sampling, scored by the smallest bulk effective sample size per second."""

from collections.abc import Callable, Iterator
from functools import cache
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
        lambda: _numpyro().ordered_logit(survey.data, survey.predictors, compiling=False),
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
        lambda: _numpyro().ordered_logit(survey.data, survey.predictors, compiling=False),
        same_posterior,
        faster=10,
    )


def chopit(quick: bool) -> Iterator[Comparison]:
    data = pd.read_csv(shared_path("data/mexchn.csv"))
    predictors = ["china", "age", "male", "educyrs"]
    vignettes = [f"xsay{number}" for number in range(1, 6)]
    formula = "xsayself ~ " + " + ".join(predictors)
    answered = data[data[["xsayself", *vignettes]].any(axis=1)]
    yield Comparison(
        "Sampling CHOPIT, WHO political efficacy survey",
        "NumPyro, compiling included",
        lambda: _sample(lambda: cp.Chopit(formula, data, vignettes=vignettes, missing=[0])),
        lambda: _numpyro().chopit(answered, "xsayself", vignettes, predictors),
        same_posterior,
        faster=10,
    )


def random_intercept(quick: bool) -> Iterator[Comparison]:
    rows, groups = (1000, 50) if quick else (2000, 100)
    survey = surveys.grouped(rows, groups)
    yield Comparison(
        f"Sampling a random intercept, {rows:,} rows in {groups} groups",
        "NumPyro, compiling included",
        lambda: _sample(lambda: cp.Ordinal(survey.formula + " + (1 | g)", survey.data)),
        lambda: _numpyro().ordered_logit(survey.data, survey.predictors, compiling=True),
        same_posterior,
        faster=2,
    )


def _sample(model: Callable[[], Any]) -> Run:
    run = timed(lambda prepared: prepared.sample(seed=1), prepare=model)
    return sampled(run.spent, run.answer.draws, run.answer.params.index)


def _numpyro() -> ModuleType:
    return optional("nuts", needs="numpyro")
