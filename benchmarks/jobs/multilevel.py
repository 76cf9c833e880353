"""Maximum likelihood with group effects."""

from collections.abc import Iterator

import pandas as pd

import cutpoints as cp
from benchmarks import surveys
from benchmarks.agreement import recovers, same_rough_fit
from benchmarks.comparison import Comparison
from benchmarks.measure import Run, estimates, resident_bytes, timed_fit
from benchmarks.peers import r


def intercept(quick: bool) -> Iterator[Comparison]:
    rows, groups = (500, 50) if quick else (10_000, 1000)
    job = f"Random intercept, {rows:,} rows in {groups:,} groups, 10 nodes"
    yield _beside_clmm(job, surveys.grouped(rows, groups), "(1 | g)", nodes=10, faster=50)


def slopes(quick: bool) -> Iterator[Comparison]:
    rows, groups = (600, 30) if quick else (10_000, 500)
    job = f"Random slope, {rows:,} rows in {groups:,} groups"
    survey = surveys.grouped(rows, groups, slope=True)
    yield _beside_clmm(job, survey, "(1 + x1 | g)", nodes=None, faster=10)


def crossed(quick: bool) -> Iterator[Comparison]:
    rows, first, second = (600, 30, 20) if quick else (10_000, 500, 50)
    job = f"Crossed factors, {rows:,} rows in {first} × {second} groups"
    survey = surveys.grouped(rows, first, crossed=second)
    yield _beside_clmm(job, survey, "(1 | g) + (1 | h)", nodes=None, faster=10)


def memory(quick: bool) -> Iterator[Comparison]:
    rows, groups = (20_000, 2000) if quick else (1_000_000, 100_000)
    survey = surveys.grouped(rows, groups)

    def whole_process() -> Run:
        answer = estimates(cp.Ordinal(survey.formula + " + (1 | g)", survey.data).fit())
        return Run(resident_bytes(peak=True), answer)

    yield Comparison(
        f"Peak memory of the process, {rows:,} rows in {groups:,} groups",
        "a limit of 2 GB",
        whole_process,
        lambda: Run(2e9, survey.truth),
        recovers,
        at_most=1,
        unit="bytes",
    )


def _beside_clmm(
    job: str, survey: surveys.Survey, terms: str, *, nodes: int | None, faster: float
) -> Comparison:
    """Without `nodes`, time the accurate default against clmm's Laplace, and check ours by it."""
    formula = f"{survey.formula} + {terms}"

    def agree(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
        if nodes is None:
            recovers(ours, survey.truth)
            ours = estimates(cp.Ordinal(formula, survey.data).fit(quadrature=1, small_sample=False))
        same_rough_fit(ours, theirs)

    return Comparison(
        job,
        "ordinal::clmm",
        lambda: timed_fit(lambda: cp.Ordinal(formula, survey.data), quadrature=nodes),
        lambda: r.fit("clmm", survey.data, formula=formula, nodes=nodes or 1),
        agree,
        faster=faster,
    )
