"""Maximum likelihood for one question."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd

import cutpoints as cp
from benchmarks import surveys
from benchmarks.agreement import recovers, same_fit, same_rough_fit
from benchmarks.comparison import Comparison
from benchmarks.measure import Run, estimates, optional, resident_bytes, timed, timed_fit
from benchmarks.peers import r


def large(link: str, target: float, quick: bool) -> Iterator[Comparison]:
    rows = 20_000 if quick else 1_000_000
    survey = surveys.plain(rows, 20, link)
    family = "logistic" if link == "logit" else link
    yield Comparison(
        f"{link.title()} fit, {rows:,} × 20",
        "rms::orm",
        lambda: timed_fit(lambda: cp.Ordinal(survey.formula, survey.data, link=link)),
        lambda: r.fit("orm", survey.data, formula=survey.formula, family=family),
        same_fit,
        faster=target,
    )


def memory(quick: bool) -> Iterator[Comparison]:
    rows = 100_000 if quick else 1_000_000
    survey = surveys.plain(rows, 20)

    def extra_memory() -> Run:
        # A small fit first, so that the libraries which it loads are not counted.
        estimates(cp.Ordinal(survey.formula, survey.data.head(1000)).fit())
        before = resident_bytes()
        answer = estimates(cp.Ordinal(survey.formula, survey.data).fit())
        return Run(resident_bytes(peak=True) - before, answer)

    yield Comparison(
        f"Peak extra memory of a logit fit, {rows:,} × 20",
        "the size of the data",
        extra_memory,
        lambda: Run(int(survey.data.memory_usage().sum()), survey.truth),
        recovers,
        at_most=3,
        unit="bytes",
    )


def medium(quick: bool) -> Iterator[Comparison]:
    rows = 2_000 if quick else 50_000
    survey = surveys.plain(rows, 10)
    job = f"Logit fit, {rows:,} × 10"
    ours = cache(lambda: timed_fit(lambda: cp.Ordinal(survey.formula, survey.data)))

    def statsmodels() -> Run:
        peer = optional("statsmodels_fit", needs="statsmodels")
        return timed(lambda: peer.estimates(peer.fit(survey.data, survey.predictors)))

    for package, function, target in [("rms", "orm", 15), ("ordinal", "clm", None)]:
        theirs = partial(r.fit, function, survey.data, formula=survey.formula)
        yield Comparison(job, f"{package}::{function}", ours, theirs, same_fit, faster=target)
    yield Comparison(job, "statsmodels", ours, statsmodels, same_rough_fit)


def small(quick: bool) -> Iterator[Comparison]:
    survey = surveys.plain(1000, 5)
    yield Comparison(
        "Logit fit, 1,000 × 5",
        "ordinal::clm",
        lambda: timed_fit(lambda: cp.Ordinal(survey.formula, survey.data)),
        lambda: r.fit("clm", survey.data, formula=survey.formula),
        same_fit,
        faster=1,
    )


def scale(quick: bool) -> Iterator[Comparison]:
    rows = 5_000 if quick else 100_000
    survey = surveys.unequal_scale(rows, 10)
    yield Comparison(
        f"Scale on 2 of 10 predictors, {rows:,} rows",
        "ordinal::clm",
        lambda: timed_fit(lambda: cp.Ordinal(survey.formula, survey.data, scale="~ x1 + x2")),
        lambda: r.fit("clm", survey.data, formula=survey.formula, scale="~ x1 + x2"),
        same_fit,
        faster=10,
    )


def partial_odds(quick: bool) -> Iterator[Comparison]:
    rows = 5_000 if quick else 100_000
    survey = surveys.partial_odds(rows, 8)
    free = "~ z1 + z2"
    yield Comparison(
        f"Partial proportional odds on 2 of 10 predictors, {rows:,} rows",
        "ordinal::clm",
        lambda: timed_fit(
            lambda: cp.Ordinal(survey.formula, survey.data, thresholds=free, form="linear")
        ),
        lambda: r.fit("clm", survey.data, formula=survey.formula, nominal=free),
        same_fit,
        faster=10,
    )


def many_values(quick: bool) -> Iterator[Comparison]:
    rows, values = (5_000, 250) if quick else (100_000, 5_000)
    survey = surveys.many_values(rows, 10, values)
    yield Comparison(
        f"{values:,} distinct answers, {rows:,} × 10",
        "rms::orm",
        lambda: timed_fit(lambda: cp.Ordinal(survey.formula, survey.data)),
        # orm is spared the errors of its cut points, which it gives only as a dense matrix.
        lambda: r.fit("orm", survey.data, formula=survey.formula, intercepts="none"),
        same_fit,
        faster=2,
    )


def replicates(quick: bool) -> Iterator[Comparison]:
    rows, count = (1_000, 8) if quick else (20_000, 80)
    survey, rng = surveys.plain(rows, 5), np.random.default_rng(count)
    weight = rng.lognormal(0, 0.5, rows)
    factors = rng.choice([0.5, 1.5], (4 * count, count))[np.arange(rows) % (4 * count)]
    data = survey.data.assign(weight=weight).join(
        pd.DataFrame(factors * weight[:, None]).add_prefix("rep")
    )
    design = cp.Replicates("rep*", "fay", rho=0.5)
    yield Comparison(
        f"{count} replicate weights, {rows:,} × 5",
        "survey::svyolr",
        lambda: timed_fit(
            lambda: cp.Ordinal(survey.formula, data, weights="weight", replicates=design)
        ),
        lambda: r.fit("svyolr", data, formula=survey.formula),
        same_rough_fit,
        faster=100,
    )


def effects(quick: bool) -> Iterator[Comparison]:
    rows = 300 if quick else 10_000
    survey = surveys.plain(rows, 5)

    def same_effects(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
        labels = ours["term"].astype(str) + " on " + ours["answer"].astype(str)
        same_rough_fit(ours.set_index(labels), theirs)

    yield Comparison(
        f"Average marginal effects with errors, {rows:,} × 5",
        "marginaleffects::avg_slopes",
        lambda: timed(
            lambda fit: fit.marginal_effects().tidy(),
            prepare=lambda: cp.Ordinal(survey.formula, survey.data).fit(),
        ),
        lambda: r.fit("avg_slopes", survey.data, formula=survey.formula),
        same_effects,
        faster=100,
    )
