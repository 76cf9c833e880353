"""Cut points that differ between people: CHOPIT, its tests, and HOPIT."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

import cutpoints as cp
from benchmarks import surveys
from benchmarks.agreement import Disagreement, recovers, same_fit
from benchmarks.comparison import Comparison
from benchmarks.measure import Run, shared_path, timed, timed_fit
from benchmarks.peers import r

VIGNETTES = ["v1", "v2", "v3"]
COVARIATES = 6


def chopit(quick: bool) -> Iterator[Comparison]:
    rows = 2000 if quick else 25_000
    survey = surveys.with_vignettes(rows, COVARIATES, len(VIGNETTES))
    size = f"{rows:,} × {len(VIGNETTES)} vignettes × {COVARIATES} covariates"

    def model(form: str) -> Any:
        return cp.Chopit(survey.formula, survey.data, vignettes=VIGNETTES, form=form)

    linear = cache(lambda: timed_fit(lambda: model("linear"), robust=False))  # as clm's errors
    exponential = cache(lambda: timed_fit(lambda: model("exponential"), robust=False))
    yield Comparison(
        f"Linear CHOPIT, {size}",
        "ordinal::clm on stacked answers",
        linear,
        lambda: _stacked_clm(survey),
        same_fit,
        faster=10,
    )
    yield Comparison(
        f"Exponential CHOPIT, {size}",
        "cutpoints, linear",
        exponential,
        linear,
        lambda ours, _: recovers(ours, survey.truth),
        at_most=2,
    )
    yield Comparison(
        f"χ² tests of the assumptions, {size}",
        "cutpoints, one exponential fit",
        lambda: timed(_both_tests, prepare=lambda: model("exponential").fit()),
        exponential,
        lambda tests, _: _true_null_stands(tests["own_model"]),
        at_most=3,
    )


def person_shift(quick: bool) -> Iterator[Comparison]:
    rows = 2000 if quick else 25_000
    survey = surveys.with_vignettes(rows, COVARIATES, len(VIGNETTES), shift_sd=0.5)

    def run(shift: bool) -> Run:
        return timed_fit(
            lambda: cp.Chopit(survey.formula, survey.data, vignettes=VIGNETTES, person_shift=shift)
        )

    yield Comparison(
        f"CHOPIT with a person shift, {rows:,} × {len(VIGNETTES)} vignettes",
        "cutpoints, without the shift",
        lambda: run(True),
        lambda: run(False),
        lambda ours, _: recovers(ours, survey.truth),
        at_most=10,
    )


def hopit(quick: bool) -> Iterator[Comparison]:
    data = pd.read_csv(shared_path("data/healthsurvey.csv"))
    reference = json.loads(shared_path("reference/vignettes/healthsurvey_hopit.json").read_text())
    known = pd.DataFrame(reference["parameters"]).T
    slopes = known[known.index.str.startswith("beta:")]
    conditions = [label.removeprefix("beta:").removesuffix("=yes") for label in slopes.index]
    slopes.index = [f"{condition}[T.yes]" for condition in conditions]
    people = ["sex", "ageclass", "country"]

    # Products with three common conditions bring the probit up to HOPIT's 39 parameters.
    dummies = pd.get_dummies(data[people], drop_first=True).to_numpy()
    common = (data[["hypertension", "depression", "other_diseases"]] == "yes").to_numpy()
    products = pd.DataFrame((dummies[:, :, None] * common[:, None]).reshape(len(data), -1))
    products = products.add_prefix("product").astype(float)
    data = data.join(products)

    def run(terms: list[str], **options: Any) -> Run:
        formula = "health ~ " + " + ".join(terms)
        levels = list(reference["reported_counts"])
        return timed_fit(lambda: cp.Ordinal(formula, data, link="probit", levels=levels, **options))

    def check(ours: pd.DataFrame, probit: pd.DataFrame) -> None:
        same_fit(ours, slopes)
        if len(ours) != len(probit):
            raise Disagreement(f"HOPIT has {len(ours)} parameters and the probit {len(probit)}")

    yield Comparison(
        f"HOPIT, the simulated health survey of R's hopit, {len(data):,} rows",
        "cutpoints, probit with as many parameters",
        lambda: run(conditions, thresholds="~ " + " + ".join(people)),
        lambda: run([*conditions, *people, *products.columns]),
        check,
        at_most=3,
    )


def _stacked_clm(survey: surveys.Survey) -> Run:
    """Fit linear CHOPIT in clm, with a row for each answer. Stacking is not timed."""
    stacked = survey.data.rename(columns={"y": "own"}).melt(
        survey.predictors, var_name="question", value_name="y"
    )
    stacked = stacked.join(pd.get_dummies(stacked.pop("question")))
    stacked["described"] = ~stacked["own"]
    labels = {f"own_{name}": name for name in survey.predictors}
    for own, name in labels.items():
        stacked[own] = stacked[name] * stacked["own"]
    labels |= {name: f"vignette[{name}]" for name in VIGNETTES}
    run = r.fit(
        "clm",
        stacked,
        formula="y ~ " + " + ".join(labels),
        nominal="~ " + " + ".join(survey.predictors),
        scale="~ described",
        link="probit",
    )
    table = run.answer.rename(labels | {"scale:described": "vignette_scale"})
    log_scale, error = table.loc["vignette_scale"]
    table.loc["vignette_scale"] = np.exp(log_scale), np.exp(log_scale) * error
    return replace(run, answer=table)


def _both_tests(fit: Any) -> dict[str, pd.DataFrame]:
    tests = fit.test_assumptions(p_values="chi2")
    return {"greene": tests.greene, "own_model": tests.own_model}


def _true_null_stands(table: pd.DataFrame) -> None:
    """No peer has these tests, but both assumptions hold in the simulated survey."""
    if table.loc["VE", "df"] != (len(VIGNETTES) - 1) * COVARIATES:
        raise Disagreement(f"the VE test has {table.loc['VE', 'df']} degrees of freedom")
    if not (table["p_value"] > 1e-4).all():
        raise Disagreement(f"a true assumption is rejected: {table['p_value'].to_dict()}")
